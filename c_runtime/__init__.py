"""Written C, shipped as data."""
