"""A C function as it stands in someone's tree, built into a program that runs it on blocks."""

import hashlib
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path

from galactics.core.fixed_point import IntegerType
from galactics.templates import render
from galactics.verify.running.compiler import CompileError, run_compiler

# Unrolling lets the compiler discharge most checks on table reads.
_UNDEFINED = ["-O3", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
_TRAPS = [*_UNDEFINED, "-fsanitize-undefined-trap-on-error"]  # needs no run-time library
# What stays in a program whose optimiser could not account for every use of a pointer.
_USES_POINTERS = re.compile(rb"handle_(type_mismatch|pointer_overflow|nonnull)|alloc|\0(mem|str)")
# Other functions in the file may call code that lives elsewhere.
_DROP_UNUSED = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"


@dataclass(frozen=True)
class Subject:
    """In `arguments`, None is the input and the rest are C literals.

    With `exponent`, a last argument receives a power of two by which the output is scaled. A
    `batch` function takes arrays. `watched` builds it with sanitizers.
    """

    source: Path
    symbol: str
    input: IntegerType
    output: IntegerType
    arguments: tuple[str | None, ...] = (None,)
    flags: tuple[str, ...] = ()
    exponent: bool = False
    batch: bool = False
    watched: bool = False

    @property
    def preprocessing(self) -> list[str]:
        """The flags that put the source in front of a file of ours."""
        return ["-Dmain=galactics_unused_main", *self.flags, "-include", str(self.source.resolve())]


@dataclass(frozen=True)
class Executable:
    """`identity` changes whenever the preprocessed code, the compiler or its flags do."""

    image: bytes
    identity: str
    checks_memory: bool


def build(subject: Subject) -> Executable:
    with tempfile.TemporaryDirectory(prefix="galactics-") as name:
        folder = Path(name)
        harness = (resources.files(__package__) / "harness.c").read_text()
        (folder / "harness.c").write_text(harness)
        (folder / "subject.c").write_text(render("check/subject.c.j2", subject=subject))
        flags = ["-O2", "-Werror=implicit-function-declaration", *subject.preprocessing]
        expanded = run_compiler([*flags, "-E", "-P", "subject.c"], folder)
        version = run_compiler(["--version"], folder)
        run_compiler(["-O2", "-ffp-contract=off", "-c", "harness.c"], folder)
        link = partial(_link, folder, flags, harness + expanded + version)
        if not subject.watched:
            return link([], False)
        try:
            # AddressSanitizer slows table reads by half, so it is added only where it has work.
            probe = link([*_UNDEFINED, "-fno-sanitize=object-size"], True)
            needed = bool(_USES_POINTERS.search(probe.image))
            return link(_UNDEFINED + ["-fsanitize=address"] * needed, True)
        except CompileError:
            return link(_TRAPS, False)


def _link(
    folder: Path, flags: Sequence[str], text: str, checks: Sequence[str], checks_memory: bool
) -> Executable:
    sections = ["-ffunction-sections", "-fdata-sections"]
    run_compiler([*flags, *checks, *sections, "-c", "subject.c"], folder)
    run_compiler([*checks, _DROP_UNUSED, "harness.o", "subject.o", "-lm", "-o", "run"], folder)
    identity = hashlib.sha256((text + repr(checks)).encode()).hexdigest()
    return Executable((folder / "run").read_bytes(), identity, checks_memory)
