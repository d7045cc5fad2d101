"""Running the user's C compiler."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from galactics.core.errors import BadInput

STRICT = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
_TIME_LIMIT = 300


class CompileError(BadInput):
    """The compiler ran, and refused the code."""


def compiler() -> list[str]:
    """The command in CC, or cc."""
    try:
        command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    except ValueError as error:
        raise BadInput(f"CC is not a command: {error}") from None
    if not (found := shutil.which(command[0])):
        raise BadInput(
            f"the C compiler {command[0]!r} was not found. Install gcc or clang, or name one in CC."
        )
    return [os.path.abspath(found), *command[1:]]


def run_compiler(arguments: Sequence[str | Path], folder: Path) -> str:
    """Run it in `folder`, and return what it wrote to standard output."""
    done = _run(arguments, folder)
    if done.returncode:
        lines = done.stderr.splitlines() or [f"{done.args[0]} exited with status {done.returncode}"]
        causes = [line for line in lines if "error" in line or "undefined" in line] or lines
        raise CompileError("the C compiler failed:\n  " + "\n  ".join(causes[:3]))
    return done.stdout


def diagnostics(arguments: Sequence[str | Path], folder: Path) -> str:
    """Its warnings and errors, whether or not it succeeds."""
    return _run(arguments, folder).stderr


def _run(arguments: Sequence[str | Path], folder: Path) -> "subprocess.CompletedProcess[str]":
    command = compiler()
    try:
        return subprocess.run(
            [*command, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"the C compiler {command[0]} could not be run: {error}") from None
