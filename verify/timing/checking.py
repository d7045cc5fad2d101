"""Settling a claim of constant time, with each entry at its place in the source."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from galactics.core.claims.constant_time import Operation
from galactics.core.claims.timing_results import ConstantTime, Finding
from galactics.core.numbers.problem import Verdict
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.asking import Asking
from galactics.verify.timing.debugging import Debugging, is_named
from galactics.verify.timing.image import Image, demangled
from galactics.verify.timing.question import NOT_FOLLOWED, Answer, Entry

if TYPE_CHECKING:
    from galactics.verify.timing.flow import Flow

_ADDRESS = re.compile(r"0x[0-9a-f]{8}\b")
ASSUMED = (
    "The code stays within its buffers, its blocks of the heap and its frames of the stack.",
    "The buffers do not overlap each other or the files' variables, and no other thread or "
    "interrupt writes to them.",
    "Only branches, addresses, divisions and floating-point operations take variable time.",
)


def check(operation: Operation, folder: Path) -> ConstantTime:
    """The operation's files are found from `folder`."""
    paths = [folder / name for name in operation.files]
    return Checker(Image(paths, operation.symbol, operation.public_globals)).check(operation)


class Checker:
    """For several claims about the same files, whose code is then decoded once."""

    def __init__(self, image: Image) -> None:
        self.image, self._debugging = image, Debugging(image)

    @cached_property
    def _flow(self) -> "Flow":
        from galactics.verify.timing.flow import Flow  # which bad input should not wait for

        return Flow(self.image)

    def check(self, operation: Operation) -> ConstantTime:
        image, debugging = self.image, self._debugging
        asking = Asking(operation, image, debugging)
        try:
            question = asking.question()
        except Unsupported as refusal:
            entry = image.function(operation.symbol) & ~image.architecture.thumb
            answer = Answer(not_followed={Entry(entry, NOT_FOLLOWED, "", str(refusal))})
        else:
            answer = self._flow.analyse(question)
        # A leak that is certain on one path need not be listed as possible on another.
        certain = {each.address for each in answer.findings}
        doubts = {
            e for e in answer.not_followed if e.kind == NOT_FOLLOWED or e.address not in certain
        }
        findings, not_followed, declassified = (
            _placed(entries, image, debugging)
            for entries in (answer.findings, doubts, answer.declassified)
        )
        verdict: Verdict = "fails" if findings else "undecided" if not_followed else "holds"
        notes = list(asking.assumed)
        if findings and not_followed:
            notes.append(
                "Not all of the code was followed, so there may be more findings than these."
            )
        if verdict != "holds" and (names := image.variables_at(answer.globals_)):
            notes.append(
                f"The code uses writable globals, which count as secret: {', '.join(names)}. "
                "If one holds no secret, name it in public_globals, or with --public-global."
            )
        return ConstantTime(
            verdict,
            operation.symbol,
            image.architecture.name,
            findings,
            tuple(notes),
            not_followed,
            declassified,
            (*asking.assumed, *ASSUMED),
        )


def _named(number: str, image: Image) -> str:
    """The addresses at which the files were laid out here would mean nothing to the user."""
    address = int(number, 16)
    if address in image.outside:
        return demangled(image.outside[address])
    if not image.is_code(address):
        return number
    symbol, offset = image.place(address)
    return demangled(symbol) + (f"+{offset:#x}" if offset else "")


def _placed(entries: Iterable[Entry], image: Image, debugging: Debugging) -> tuple[Finding, ...]:
    """One for each instruction, with all of its causes."""
    found = []
    for address, group in groupby(sorted(entries), key=lambda entry: entry.address):
        same, source = list(group), debugging.source(address)
        symbol, offset = image.place(address)
        is_own = not source.names or any(is_named([symbol], name) for name in source.names)
        found.append(
            Finding(
                same[0].kind,
                demangled(symbol),
                offset,
                _ADDRESS.sub(lambda found: _named(found[0], image), same[0].instruction),
                "; ".join(each.cause for each in same),
                source.file,
                source.line,
                None if is_own else demangled(source.names[0]),
            )
        )
    return tuple(found)
