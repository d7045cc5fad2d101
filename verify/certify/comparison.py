"""Comparing a stored certificate with one that was just computed."""

from collections.abc import Iterator
from typing import Any

from galactics.verify.certify.evidence import Evidence

# Bounds come from a search that stops within 0.01 bit, which another Arb may end elsewhere. A
# stored bound may therefore be a little weaker than ours, but never stronger.
_PLAY = 0.02
# Past this, the bound from a run is the resolution of its reference rather than an error.
_UNRESOLVED = 70
# Whether these were run depends on the machine and on --exhaust.
_OPTIONAL = ("exhaustion", "avx2_exhaustion")
_MOST_SHOWN = 6


def differences(stored: Any, evidence: Evidence) -> list[str]:
    """Those that point at a line of C come first, and hashes last."""
    found = list(_walk("", stored, evidence.certificate, evidence))
    found.sort(key=lambda entry: (entry[0] not in evidence.places, entry[0].startswith("sha256")))
    lines = []
    for path, theirs, ours in found[:_MOST_SHOWN]:
        source = f"{evidence.places[path]} has" if path in evidence.places else "recomputing gives"
        lines.append(f"certificate.json: {path} is {_short(theirs)}, but {source} {_short(ours)}")
    return lines


def _walk(path: str, stored: Any, ours: Any, evidence: Evidence) -> Iterator[tuple[str, Any, Any]]:
    if path.endswith(".constants") and isinstance(stored, list):
        # Their order and their repeats depend on how the core is written, and not on what it is.
        yield from ((f"{path}.{n}", "missing", n) for n in ours if n not in stored)
        return
    if isinstance(stored, list) and isinstance(ours, list):
        stored, ours = dict(enumerate(stored)), dict(enumerate(ours))
    if isinstance(stored, dict) and isinstance(ours, dict):
        for key in dict.fromkeys([*ours, *stored]):
            inner = f"{path}.{key}".lstrip(".")
            if key in stored and key in ours:
                yield from _walk(inner, stored[key], ours[key], evidence)
            elif inner == "coverage":  # which earlier releases did not store
                continue
            elif key in _OPTIONAL or path.endswith(".methods"):
                if key in _OPTIONAL and key in stored and evidence.complete:
                    evidence.notes.append(f"{inner} in the certificate was not run again here.")
            elif key in ours or evidence.complete:
                yield inner, stored.get(key, "missing"), ours.get(key, "nothing")
    elif not _agree(path, stored, ours):
        yield path, stored, ours


def _agree(path: str, stored: Any, ours: Any) -> bool:
    figure = path.endswith("_bits") and not path.endswith("required_bits")
    if figure and isinstance(stored, float) and isinstance(ours, float):
        if path.endswith("attained_bits"):  # earlier releases could round it down, at a tie
            return round(ours - stored, 3) in (0, 0.001)
        return ours - _PLAY <= stored <= ours or _UNRESOLVED <= stored <= ours
    return bool(stored == ours) and isinstance(stored, bool) == isinstance(ours, bool)


def _short(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 66 else text[:63] + "..."
