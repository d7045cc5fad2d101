"""Rigorous bounds on real functions, in ball arithmetic."""
