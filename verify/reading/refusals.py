"""The two ways in which code can fail to get a proof. Each message says where."""


class Mismatch(Exception):
    """The code is not what it should be."""


class Unsupported(Mismatch):
    """The code may well be right, but the reader or the prover cannot follow it."""
