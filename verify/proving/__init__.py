"""Proving programs: a solver for bit tricks, and algebra for products."""
