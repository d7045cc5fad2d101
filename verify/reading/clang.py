"""The clang that `ziglang` ships, which settles macros, promotions and C++ for the reader.

Code is read unoptimised, where it still looks like its source. An optimiser would replace products
and comparisons by tricks of its own.
"""

import json
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from galactics.core.errors import BadInput
from galactics.core.programs.program import deeply
from galactics.verify.reading.syntax import unmarked
from galactics.verify.running.compiler import CompileError

# No pass is run. -O1 then only adds each variable's scope, the type of each access and the bodies
# of C's inline functions. The checks show undefined behaviour that the instructions alone would
# not: a signed shift that overflows, an index that leaves its row, a bool or an enum out of range,
# a count of the zeros of zero, and a null pointer where an attribute promised none.
TO_IR = (
    *("-O1", "-Xclang", "-disable-llvm-passes", "-gline-tables-only", "-fno-discard-value-names"),
    "-fsanitize=shift,array-bounds,bool,enum,builtin,nonnull-attribute,returns-nonnull-attribute",
    *("-fsanitize-trap=all", "-fno-stack-protector", "-ffp-contract=off"),
    *("-Werror=unsequenced", "-Werror=ignored-attributes"),
)
_TIME_LIMIT = 120
MAX_TREE = 1 << 30  # bytes of JSON, whose indentation grows as the square of an expression's depth


def home() -> Path:
    found = find_spec("ziglang")
    if found is None or found.origin is None:
        raise BadInput("reading C needs the package ziglang; install galactics again")
    return Path(found.origin).parent


def _command(arguments: Sequence[str | Path]) -> list[str | Path]:
    return [home() / "zig", "clang", *arguments, "-nostdinc", "-isystem", home() / "lib/include"]


def clang(arguments: Sequence[str | Path], folder: Path, output: str = "-") -> str:
    """Run it in `folder`, with no header but the compiler's own, and return its output."""
    done = _run([*_command(arguments), "-o", output], folder)
    if done.returncode:
        raise CompileError(f"clang could not read the code:\n  {_first_errors(done.stderr)}")
    return done.stdout


def declarations(
    arguments: Sequence[str | Path], folder: Path, name: str
) -> tuple[list[dict[str, Any]], str]:
    """The trees of the declarations whose names contain `name`, and the first errors.

    clang goes on past an error, so a declaration that does not depend on it is still read.
    """
    dump = ["-Xclang", "-ast-dump=json", "-Xclang", f"-ast-dump-filter={name}"]
    done = _run(_command([*arguments, "-fsyntax-only", "-ferror-limit=0", *dump]), folder)
    # Each tree is an object of its own, and only those begin at the start of a line.
    with deeply():
        trees = json.loads("[" + done.stdout.replace("}\n{", "},{") + "]")
    return trees, _first_errors(done.stderr)


def _run(command: Sequence[str | Path], folder: Path) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"clang could not be run: {error}") from None


def _first_errors(report: str) -> str:
    causes = [line for line in report.splitlines() if "error" in line]
    return unmarked("\n  ".join(causes[:3]))


def syntax_tree(arguments: Sequence[str | Path], folder: Path) -> dict[str, Any]:
    """Of a text that clang has already read without an error."""
    command = _command([*arguments, "-fsyntax-only", "-Xclang", "-ast-dump=json"])
    text, size = bytearray(), 0
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        for line in process.stdout or ():
            if (size := size + len(line)) > MAX_TREE:
                process.kill()
                raise CompileError(f"code whose syntax tree is above {MAX_TREE >> 20} MiB")
            text += line.strip()
    if process.returncode:
        raise CompileError("clang could not write the code's syntax tree")
    with deeply():
        return dict(json.loads(text))
