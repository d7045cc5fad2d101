"""Running the user's compilers."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.specs.languages import LANGUAGES
from galactics.core.storage.scratch import scratch_folder

STRICT = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wfatal-errors")
_TIME_LIMIT = 300


class CompileError(BadInput):
    """The compiler ran, and refused the code."""


def compiler(language: str = "c") -> list[str]:
    """The command in CC, CXX or RUSTC, or else the usual one."""
    entry = LANGUAGES[language]
    title, variable, usual, advice = entry.title, entry.variable, entry.compiler, entry.advice
    try:
        command = shlex.split(os.environ.get(variable, "")) or [usual]
    except ValueError as error:
        raise BadInput(f"{variable} is not a command: {error}") from None
    if not (found := shutil.which(command[0])):
        raise BadInput(
            f"the {title} compiler {command[0]!r} was not found. Install {advice}, or name one in "
            f"{variable}."
        )
    return [os.path.abspath(found), *command[1:]]


def optimisation(language: str, flags: Sequence[str], usual: str = "-O2") -> list[str]:
    """The flag for the usual level, unless the user's command or flags have a level."""
    return [] if any(word.startswith("-O") for word in (*compiler(language), *flags)) else [usual]


def version(language: str) -> str:
    """The first line that the compiler gives of itself."""
    return _version(language, tuple(compiler(language)))


@cache
def _version(language: str, _command: tuple[str, ...]) -> str:
    with scratch_folder() as folder:
        return run_compiler(["--version"], folder, language).partition("\n")[0]


def run_compiler(arguments: Sequence[str | Path], folder: Path, language: str = "c") -> str:
    """Run it in the scratch folder `folder`, and return what it wrote to standard output."""
    done = _run(arguments, folder, language)
    if done.returncode:
        lines = done.stderr.splitlines() or [f"{done.args[0]} exited with status {done.returncode}"]
        causes = [line for line in lines if "error" in line or "undefined" in line] or lines
        raise CompileError(
            f"the {LANGUAGES[language].title} compiler failed:\n  " + "\n  ".join(causes[:3])
        )
    return done.stdout


def diagnostics(arguments: Sequence[str | Path], folder: Path, language: str = "c") -> str:
    """Its warnings and errors, whether or not it succeeds."""
    return _run(arguments, folder, language).stderr


def _run(
    arguments: Sequence[str | Path], folder: Path, language: str
) -> "subprocess.CompletedProcess[str]":
    command = compiler(language)
    try:
        return subprocess.run(
            [*command, *arguments],
            cwd=folder,
            # Some of what it says is read. Its own temporary files go when the folder does.
            env=os.environ | {"LC_MESSAGES": "C", "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        title = LANGUAGES[language].title
        raise BadInput(f"the {title} compiler {command[0]} could not be run: {error}") from None
