"""Exact numbers, expressions, polynomials and number formats."""
