"""The check for constant time of the build that was run: a claim for each public function."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from galactics.core.claims.constant_time import Operation
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.errors import BadInput
from galactics.core.numbers.problem import PROVED
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import Spec
from galactics.verify.certify.evidence import Evidence
from galactics.verify.proving.equivalence import KNOWN
from galactics.verify.running.recordings import BUILDS
from galactics.verify.timing.checking import Checker
from galactics.verify.timing.image import Image

KEY = "constant_time"
Results = Sequence[ConstantTime] | str
"""Or else why this machine's programs cannot be read."""

_ANY, _FILL = {"buffer": "any"}, {"fill": True}


def check_build(spec: Spec, program: Path, symbols: dict[str, str], buffered: int) -> Results:
    """`symbols` go by their functions. A sampler's state holds at most `buffered` samples."""
    key = KEY, hashlib.sha256(program.read_bytes()).digest()
    if key not in KNOWN:
        try:
            checker = Checker(Image([program]))
        except BadInput as error:
            return str(error).replace(str(program), "the program")
        word = checker.image.architecture.word
        stated = (
            {
                "files": ["program"],
                "symbol": symbol,
                "arguments": _arguments(spec, function, word, buffered),
            }
            for function, symbol in symbols.items()
        )
        KNOWN[key] = [checker.check(Operation.of(each)) for each in stated]
    found: Results = KNOWN[key]
    return found


def _arguments(spec: Spec, function: str, word: int, buffered: int) -> list[object]:
    """Only the counts and a public sigma are public. Every byte that `fill` gives is secret."""
    number = {"wide": word < 8}
    fields = {0: _FILL, word: "public", 2 * word: {"range": [0, buffered]}}
    if isinstance(spec, SamplerSpec) and spec.public_sigma:
        fields[3 * word] = "public"  # the bytes that a group of candidates draws
    state = _ANY | {"pointers": fields}
    if function == "set_sigma":
        return [state, number | {"public": True}, "public"]
    if function.startswith("samples"):
        return [state, _ANY, "size"]
    if function.endswith("batch"):
        return [*[_ANY] * (2 if isinstance(spec, FunctionSpec) else 3), "size"]
    if function.startswith("bernoulli"):
        return [number, _FILL, "public"]
    if function.startswith("gaussian"):
        return [_ANY, "size", _FILL, "public"]
    if function in ("exp", "cosh"):
        return [number, {"buffer": 4}]
    if function == "sample_wide":
        return [state, _ANY]
    return [state] if function.startswith("sample") else [_ANY] if function else []


def record(results: Results, evidence: Evidence) -> None:
    if isinstance(results, str):
        evidence.notes.append(f"Constant time was not checked, since {results}")
        return
    causes = {entry.cause for result in results for entry in result.declassified}
    evidence.certificate[KEY] = {
        "method": PROVED,
        "build": BUILDS[0],
        "architecture": results[0].architecture,
        "functions": {result.symbol: result.verdict for result in results},
        "declassified": ["which candidates are accepted"] if causes else [],
    }
    for result in results:
        built = f"{result.symbol}, as built by {BUILDS[0]},"
        evidence.findings += [f"{built} is not constant-time: {each}" for each in result.findings]
        if result.verdict == "undecided":
            evidence.notes.append(
                f"Whether {built} is constant-time is undecided: {result.not_followed[0]}"
            )
