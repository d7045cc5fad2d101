"""The constants of each signature scheme, derived from its parameters."""
