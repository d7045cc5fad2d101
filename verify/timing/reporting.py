"""Recording findings, what was not followed, and declassifications."""

from collections.abc import Callable

from galactics.verify.timing.question import NOT_FOLLOWED, Answer, Entry
from galactics.verify.timing.values import Base

_OBJECTS = {
    "buffer": "a buffer, whose size in the claim may be too small",
    "heap": "a block of the heap",
    "stack": "the stack",
}


class Reporter:
    """`text` gives the instruction at an address. While the model of a function is at work,
    `callee` is its name."""

    def __init__(self, text: Callable[[int], str]) -> None:
        self.answer, self.callee, self._text = Answer(), "", text

    def leak(self, at: int, kind: str, is_sure: bool) -> None:
        subject = (
            f"{'an' if kind == 'address' else 'a'} {kind} in {self.callee}"
            if self.callee
            else f"this {kind}"
        )
        subject = subject.replace("floating point", "floating-point operation")
        if is_sure:
            self.answer.findings.add(
                Entry(at, kind, self._text(at), f"{subject} depends on a secret")
            )
        else:
            cause = f"{subject} may depend on a secret: a value was lost track of, or never set"
            self.answer.not_followed.add(Entry(at, kind, self._text(at), cause))

    def lost(self, at: int, cause: str) -> None:
        self.answer.not_followed.add(Entry(at, NOT_FOLLOWED, self._text(at), cause))

    def outside(self, at: int, base: Base) -> None:
        self.lost(at, f"an access outside {_OBJECTS.get(base.kind, 'its object')}")

    def declassified(self, at: int, cause: str) -> None:
        self.answer.declassified.add(Entry(at, "declassified", self._text(at), cause))
