"""The clang that `ziglang` ships, which settles macros, promotions and C++ for the reader.

Code is read unoptimised, where it still looks like its source. An optimiser would replace products
and comparisons by tricks of its own.
"""

import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.verify.running.compiler import CompileError

# The checks show undefined behaviour that the instructions alone would not: a signed shift that
# overflows, an index that leaves its row but not its table, and a bool or an enum out of range.
TO_IR = (
    *("-O0", "-S", "-emit-llvm", "-gline-tables-only", "-Xclang", "-disable-llvm-passes"),
    *("-fsanitize=shift,array-bounds,bool,enum", "-fsanitize-trap=all", "-fno-stack-protector"),
    *("-Wno-everything", "-Werror=unsequenced"),
)
# Still with no pass run, this adds each variable's scope, the type of each access, the bodies of
# C's inline functions, and the names by which `sequencing.py` knows temporaries.
IN_DETAIL = ("-O1", "-fno-discard-value-names")
_TIME_LIMIT = 120


def home() -> Path:
    found = find_spec("ziglang")
    if found is None or found.origin is None:
        raise BadInput("reading C needs the package ziglang; install galactics again")
    return Path(found.origin).parent


def clang(arguments: Sequence[str | Path], folder: Path, output: str = "-") -> str:
    """Run it in `folder`, with no header but the compiler's own, and return its output."""
    headers: list[str | Path] = ["-nostdinc", "-isystem", home() / "lib/include"]
    try:
        done = subprocess.run(
            [home() / "zig", "clang", *arguments, *headers, "-o", output],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"clang could not be run: {error}") from None
    if done.returncode:
        causes = [line for line in done.stderr.splitlines() if "error" in line]
        raise CompileError("clang could not read the code:\n  " + "\n  ".join(causes[:3]))
    return done.stdout
