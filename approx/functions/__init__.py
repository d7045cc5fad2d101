"""Polynomials for the pieces of a reduced function, under the constraints of its shape."""
