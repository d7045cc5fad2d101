"""The second opinion on emitted code: real builds, given recorded calls and random bytes.

Nothing here comes from the reader. The builds are of the files as they are shipped, and what each
call must give is worked out from the definitions.
"""

import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from galactics.core.specs.spec import MAX_NAME_LENGTH, Spec
from galactics.templates import render
from galactics.verify.reading.clang import clang
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.units import user_options
from galactics.verify.running.compiler import STRICT, CompileError, optimisation, run_compiler
from galactics.verify.running.crates import FLAGS

GUARD = 77
"""The word after the end of each array, which a call must leave alone."""
PRIVATE = "galactics_".ljust(MAX_NAME_LENGTH + 2, "_")
"""The prefix of the symbols that are added to a folder's own. It is longer than any name."""
BUILDS = ("the user's compiler", "clang -O0", "clang -O2")
RUST_BUILD = "rustc -O"
# A loop that runs too far may read zeros and pass. Here it traps, or reads something else.
WATCHED = ["-O0", "-fsanitize=undefined", "-fsanitize-trap=all", "-ftrivial-auto-var-init=pattern"]
_SECONDS = 20  # and as many again for each 2^26 inputs that are swept


@dataclass(frozen=True)
class Call:
    """With its two arguments, it must ask `fill` for each of `draws` in turn, and give `words`."""

    function: str
    arguments: tuple[int, int]
    draws: Sequence[bytes]
    words: Sequence[int]


@dataclass(frozen=True)
class Build:
    title: str
    functions: tuple[str, ...]
    program: Path


def users_build(spec: Spec, folder: Path, functions: Sequence[str]) -> Build:
    """`folder` has the files as they are shipped."""
    _write_driver(spec, folder, functions, "")
    return _build(BUILDS[0], [*STRICT, *optimisation("c", ())], folder / "build", functions)


def other_builds(spec: Spec, folder: Path, functions: Sequence[str]) -> Iterator[Build]:
    _write_driver(spec, folder, functions, "")
    ways = {BUILDS[1]: WATCHED, BUILDS[2]: ["-O2"]}
    if spec.features.lanes or spec.features.int128_on_x86:
        ways["the user's compiler with GALACTICS_PORTABLE"] = ["-O1", "-DGALACTICS_PORTABLE"]
    for number, (title, flags) in enumerate(ways.items()):
        yield _build(title, flags, folder / f"build{number}", functions)


def _build(title: str, flags: Sequence[str], program: Path, functions: Sequence[str]) -> Build:
    source, folder = "driver.in", program.parent
    try:
        if title.startswith("clang"):
            clang([*user_options("c"), *flags, "-fPIC", "-c", "-xc", source], folder, "driver.o")
            run_compiler(["driver.o", "-o", program], folder)
        else:
            run_compiler([*flags, "-xc", source, "-o", program], folder)
    except CompileError as error:
        raise Unsupported(f"no build by {title} could be made: {error}") from None
    return Build(title, tuple(functions), program)


def rust_build(
    spec: Spec, folder: Path, functions: Sequence[str], module: Path, prefix: str
) -> Build:
    """With overflow checks on, as in a debug build. The C is in the program too."""
    _write_driver(spec, folder, functions, prefix)
    run_compiler(
        [*FLAGS, "-O", f"./{module.name}", "-o", folder / "module.a"], module.parent, "rust"
    )
    libraries = ["-xnone", "module.a", "-lpthread", "-ldl", "-lm"]
    run_compiler(["-O2", "-xc", f"driver{prefix}.in", *libraries, "-o", "build-rust"], folder)
    return Build(RUST_BUILD, tuple(functions), folder / "build-rust")


def _write_driver(spec: Spec, folder: Path, functions: Sequence[str], prefix: str) -> None:
    values = {"functions": functions, "prefix": prefix, "private": PRIVATE, "guard": GUARD}
    text = render("check/driver.c.j2", spec=spec, **values)
    (folder / f"driver{prefix}.in").write_text(text)


def replay(name: str, build: Build, calls: Sequence[Call], swept: int = 0) -> None:
    """Raise `Mismatch`, with the input, unless the build gives what each call should."""
    script, expected = list[bytes](), list[bytes]()
    for call in calls:
        number = build.functions.index(call.function)
        script.append(struct.pack("=3Q", number, *(each % 2**64 for each in call.arguments)))
        script += [struct.pack("=2Q", 2**64 - 1, len(draw)) + draw for draw in call.draws]
        expected.append(struct.pack(f"={len(call.words) + 1}Q", *call.words, number))
    try:
        limit = _SECONDS * (1 + (swept >> 26))
        done = subprocess.run(
            build.program, input=b"".join(script), capture_output=True, timeout=limit
        )
        output, status = done.stdout, done.returncode
        cause = done.stderr.decode(errors="replace").strip() or f"it ends with the status {status}"
        cause = "it does not draw the random bytes that it should" if status in (3, 4) else cause
    except subprocess.TimeoutExpired as error:
        output, status, cause = error.stdout or b"", 1, "it hangs"
    at = 0
    for call, wanted in zip(calls, expected, strict=True):
        found, at = output[at : at + len(wanted)], at + len(wanted)
        if found != wanted or (status and call is calls[-1]):
            for k, word in enumerate(memoryview(found[: len(found) // 8 * 8]).cast("Q")):
                if k < len(call.words) and word != call.words[k]:
                    cause = f"word {k} of its result is {word:#x}, and not {call.words[k]:#x}"
                    break
            raise Mismatch(f"{_shown(name, call)}, as built by {build.title}: {cause}")


def _shown(name: str, call: Call) -> str:
    arguments = ", ".join(
        map(str, call.arguments[: 1 + (call.function in ("sample_at", "set_sigma"))])
    )
    drawn = b"".join(call.draws)
    on_bytes = f" on the bytes {drawn[:64].hex()}{'...' if drawn[64:] else ''}" if drawn else ""
    return f"{name}_{call.function}".rstrip("_") + f" at the input {arguments}{on_bytes}"
