module lattigopeer

go 1.24

require github.com/tuneinsight/lattigo/v6 v6.2.0
