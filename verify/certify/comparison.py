"""Comparing a stored certificate with one that was just computed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from galactics.verify.certify import timing
from galactics.verify.certify.evidence import Evidence, bits
from galactics.verify.timing.architectures import ARCHITECTURES

# Bounds come from a search that stops within 0.01 bit, which another Arb may end elsewhere. A
# stored bound may therefore be a little weaker than ours, but never stronger.
_PLAY = 0.02
# Past this, the bound from a run is the resolution of its reference rather than an error.
_UNRESOLVED = 70
# Whether these were run depends on the machine and on --exhaust.
_OPTIONAL = ("exhaustion", "avx2_exhaustion")
_ELSEWHERE = [each.name for each in ARCHITECTURES.values()]
_MOST_SHOWN = 6
# A certificate of revision 1 came from another prover, and describes other runs. Each of its bounds
# must be true, but its way of dividing an error into parts is not retraced.
_NOT_IN_REVISION_1 = re.compile(
    r"revision|second_opinion|coverage|rust|.*\.proof\.(polynomial|rounding)_bits"
)


def differences(stored: Any, evidence: Evidence) -> list[str]:
    """Those that point at a line of C come first, and hashes last."""
    found = list(
        _Comparison(evidence, "revision" not in stored).walk("", stored, evidence.certificate)
    )
    found.sort(key=lambda entry: (entry[0] not in evidence.places, entry[0].startswith("sha256")))
    lines = []
    for path, theirs, ours in found[:_MOST_SHOWN]:
        source = f"{evidence.places[path]} has" if path in evidence.places else "recomputing gives"
        lines.append(f"certificate.json: {path} is {_short(theirs)}, but {source} {_short(ours)}")
    return lines


def lost_shape(stored: Any, evidence: Evidence) -> list[str]:
    """Restyled code must keep what its certificate has promised, even if it keeps its bound."""
    promised, proved = stored.get("shape"), evidence.certificate.get("shape")
    if not (isinstance(promised, dict) and isinstance(proved, dict)):
        return []
    return [
        f"certificate.json: shape.{key} is no longer proved. To give it up, delete it there."
        for key, value in promised.items()
        if proved.get(key) != value
        and not (isinstance(value, dict) and value.items() <= proved.get("exact", {}).items())
    ]


@dataclass(frozen=True)
class _Comparison:
    evidence: Evidence
    is_revision_1: bool

    def walk(self, path: str, stored: Any, ours: Any) -> Iterator[tuple[str, Any, Any]]:
        evidence = self.evidence
        if path.endswith(".constants") and isinstance(stored, list):
            # Their order and their repeats depend only on how the core is written.
            yield from ((f"{path}.{n}", "missing", n) for n in ours if n not in stored)
            return
        is_recut = (
            path.endswith(".polynomials") and self.is_revision_1 and evidence.polynomial_error
        )
        if is_recut and isinstance(stored, list) and all(map(self._is_true, stored)):
            return
        if isinstance(stored, list) and isinstance(ours, list):
            stored, ours = dict(enumerate(stored)), dict(enumerate(ours))
        if not (isinstance(stored, dict) and isinstance(ours, dict)):
            yield from [] if self._agree(path, stored, ours) else [(path, stored, ours)]
            return
        for key in dict.fromkeys([*ours, *stored]):
            inner = f"{path}.{key}".lstrip(".")
            if self.is_revision_1 and _NOT_IN_REVISION_1.fullmatch(inner):
                continue
            if inner == timing.KEY:
                yield from self._timing(stored.get(key), ours.get(key))
            elif key in stored and key in ours:
                yield from self.walk(inner, stored[key], ours[key])
            elif key in _OPTIONAL or path.endswith(".methods"):
                if key in _OPTIONAL and key in stored and evidence.complete:
                    evidence.notes.append(f"{inner} in the certificate was not run again here.")
            elif key in ours or evidence.complete:
                yield inner, stored.get(key, "missing"), ours.get(key, "nothing")

    def _timing(self, stored: Any, ours: Any) -> Iterator[tuple[str, Any, Any]]:
        """This is about one machine's build, and a certificate may lack it. Here it was checked
        anew, and so what counts is that a stored `holds` has not become `undecided`."""
        if stored is None or not self.evidence.complete:
            return
        if ours is None or (
            isinstance(stored, dict)
            and ours["architecture"] != stored.get("architecture") in _ELSEWHERE
        ):
            self.evidence.notes.append(
                f"{timing.KEY} in the certificate is about another machine's build."
            )
            return
        for path, theirs, found in self.walk(f"{timing.KEY}", stored, ours):
            if theirs == "holds" and found == "undecided":
                self.evidence.unconfirmed.append(
                    f"certificate.json: {path} is holds, which is undecided here"
                )
            elif found != "fails" and (theirs, found) != ("undecided", "holds"):
                yield path, theirs, found

    def _is_true(self, entry: Any) -> bool:
        """Whether a stored polynomial has the bits that stand beside it."""
        assert self.evidence.polynomial_error is not None
        try:
            (claimed,) = (value for key, value in entry.items() if key.endswith("_bits"))
            proved = bits(self.evidence.polynomial_error(entry, 2.0 ** -(claimed or 0)))
        except (AttributeError, KeyError, TypeError, ValueError):  # it is no such entry
            return False
        return proved == claimed or self._agree("proved_bits", claimed, proved)

    def _agree(self, path: str, stored: Any, ours: Any) -> bool:
        figure = path.endswith("_bits") and not path.endswith("required_bits")
        if figure and isinstance(stored, float) and isinstance(ours, float):
            if path.endswith("attained_bits"):  # earlier releases could round it down, at a tie
                return round(ours - stored, 3) in (0, 0.001)
            return stored <= ours and (
                self.is_revision_1 or stored >= min(ours - _PLAY, _UNRESOLVED)
            )
        if path.endswith("proved_ulps") and isinstance(stored, float):
            return bool(ours <= stored <= ours * 2**_PLAY + 0.001)
        if self.is_revision_1 and path.endswith("within_budget") and ours is True:
            return isinstance(stored, bool)
        return bool(stored == ours) and isinstance(stored, bool) == isinstance(ours, bool)


def _short(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 66 else text[:63] + "..."
