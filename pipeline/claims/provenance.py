"""What a verdict is about: the files, the compiler and its flags."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from galactics.verify.running.compiler import compiler, optimisation, version
from galactics.verify.running.crates import crate_files
from galactics.verify.running.includes import included_files
from galactics.verify.running.subject import Subject


def digests(paths: Iterable[Path], folder: Path) -> dict[str, str]:
    """The SHA-256 of each file's bytes, by its path from the folder."""
    found = {}
    for path in paths:
        with path.open("rb") as file:
            name = os.path.relpath(path.resolve(), folder.resolve())
            found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def provenance(subject: Subject, folder: Path) -> dict[str, Any]:
    """As fields of an `Audit`. The system's own headers are not among the sources."""
    language, is_rust = subject.language, subject.language == "rust"
    level = [] if is_rust else optimisation(language, subject.flags)
    return {
        "sources": digests(crate_files(subject) if is_rust else included_files(subject), folder),
        "compiler": version(language),
        "flags": (*compiler(language)[1:], *level, *subject.flags),
    }
