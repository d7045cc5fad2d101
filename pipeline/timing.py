"""Whether one compiled function takes constant time, as the command asks it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from galactics.core.claims.constant_time import MAX_ARGUMENTS, Operation
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.errors import BadInput
from galactics.verify.timing.checking import check

_POINTERS = "If an argument is a pointer or a length, name it with --public."


def check_function(
    paths: Sequence[Path],
    symbol: str,
    public: Collection[int],
    wide: Collection[int],
    public_globals: Sequence[str],
) -> ConstantTime:
    if any(not 1 <= number <= MAX_ARGUMENTS for number in (*public, *wide)):
        raise BadInput(f"arguments are counted from 1 to {MAX_ARGUMENTS}")
    numbers = range(1, max((*public, *wide), default=0) + 1)
    stated = {
        "files": list(map(str, paths)),
        "symbol": symbol,
        "arguments": [{"public": each in public, "wide": each in wide} for each in numbers],
        "public_globals": public_globals,
    }
    result = check(Operation.of(stated), Path())
    if any(finding.kind == "address" for finding in result.findings):
        return replace(result, notes=(*result.notes, _POINTERS))
    return result
