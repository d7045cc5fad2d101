"""A function between fixed-point formats, as the search and the verifier both see it."""
