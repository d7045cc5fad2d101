"""From polynomials to integer programs and their C text. Knows nothing of lattices."""
