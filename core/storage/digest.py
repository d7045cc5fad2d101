"""The hash by which a certificate names a file."""

import hashlib


def digest(text: str) -> str:
    """Of text read with universal newlines, so that a checkout's line ends do not count."""
    return hashlib.sha256(text.encode()).hexdigest()
