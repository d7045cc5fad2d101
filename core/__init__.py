"""What the generator and the verifier share: the expression parser and the data types."""
