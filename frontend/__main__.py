from galactics.cli import main

main()
