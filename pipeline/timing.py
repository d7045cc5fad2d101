"""Whether a compiled function takes constant time."""

from collections.abc import Collection
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.numbers.problem import Verdict
from galactics.pipeline.results import ConstantTime, Finding
from galactics.verify.timing.image import Image

_MOST_ARGUMENTS = 64
# Joining states at once is quick, and mostly enough. Keeping them apart loses less.
_PATIENCE = (1, 40)
_LEAKS = ("branch", "address", "division", "floating point")
_POINTERS = "If an argument is a pointer or a length, name it with --public."


def check_function(
    path: Path, symbol: str, public: Collection[int], wide: Collection[int]
) -> ConstantTime:
    if any(not 1 <= number <= _MOST_ARGUMENTS for number in (*public, *wide)):
        raise BadInput(f"arguments are counted from 1 to {_MOST_ARGUMENTS}")
    image = Image(path)
    entry = image.function(symbol)

    from galactics.verify.timing.flow import Flow

    for patience in _PATIENCE:
        flow = Flow(image, patience)
        if not (leaks := flow.run(entry, public, wide)):
            break
    sure = [leak for leak in leaks if leak.sure]
    findings = []
    for leak in sure or leaks:
        (function, offset), kind = image.place(leak.address), leak.kind
        cause = f"this {kind} {'depends' if sure else 'may depend'} on a secret"
        if kind not in _LEAKS:
            kind, cause = "not followed", kind
        findings.append(Finding(kind, function, offset, leak.instruction, cause))
    verdict: Verdict = "fails" if sure else "undecided" if leaks else "holds"
    notes = [_POINTERS] * any(leak.kind == "address" for leak in sure)
    return ConstantTime(verdict, symbol, image.architecture.name, tuple(findings), tuple(notes))
