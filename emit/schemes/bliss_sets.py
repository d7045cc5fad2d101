"""The parameter sets of "Lattice Signatures and Bimodal Gaussians", by Ducas, Durmus, Lepoint and
Lyubashevsky."""

_KEYS = ("sigma", "n", "q", "d1", "d2", "kappa", "key_bound", "dropped_bits", "b2", "b_infinity")
# key_bound is the paper's C^2 * 5 * (d1 + 4 d2) * kappa, to the nearest integer.
_ROWS = {
    "bliss-0": (100, 256, 7681, 141, 39, 12, 40095, 5, 2492, 530),
    "bliss-1": (215, 512, 12289, 154, 0, 23, 46478, 10, 12872, 2100),
    "bliss-2": (107, 512, 12289, 154, 0, 23, 46478, 10, 11074, 1563),
    "bliss-3": (250, 512, 12289, 216, 16, 30, 128625, 9, 10206, 1760),
    "bliss-4": (271, 512, 12289, 231, 31, 39, 244669, 8, 9901, 1613),
}
SETS = {name: dict(zip(_KEYS, row, strict=True)) for name, row in _ROWS.items()}
