"""Judges polynomials and C text. Imports nothing from `approx` or `emit`."""
