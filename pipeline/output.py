"""Writing files without losing anything: only over our own, and all of them or none."""

import fcntl
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.specs.spec import MARK
from galactics.core.storage.digest import digest
from galactics.core.storage.documents import read_json
from galactics.core.storage.scratch import scratch_folder

CERTIFICATE = "certificate.json"
_HEAD = 600


def check_writable(paths: Iterable[Path]) -> None:
    """Fail now rather than after the work. This also clears away what a killed run had staged."""
    tried = set()
    for path in paths:
        try:
            if path.exists() or path.is_symlink():
                _check_ours(path)
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            if folder not in tried:
                with scratch_folder(folder):
                    tried.add(folder)
        except OSError as error:
            raise BadInput(f"cannot write to {path.parent}: {error.strerror}") from None


def certified_sources(folder: Path) -> dict[str, object]:
    """The hash of each source that the folder's certificate lists, and that is still there."""
    try:
        hashes = dict(read_json(folder / CERTIFICATE)["sha256"])
    except (BadInput, ValueError, KeyError, TypeError):
        return {}
    listed = ((str(name), stored) for name, stored in hashes.items() if name != "spec.toml")
    return {name: stored for name, stored in listed if os.path.isfile(folder / name)}


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Also refuse to replace C that was edited, or a certificate that other files still need."""
    names = set(names)
    check_writable(folder / name for name in sorted(names))
    for name, stored in certified_sources(folder).items():
        path = folder / name
        if name not in names:
            raise BadInput(
                f"{folder} holds the certificate of {name}, which this would not write again. "
                "Move or delete that file, or use another folder."
            )
        if digest(path.read_text(encoding="utf-8-sig", errors="replace")) != stored:
            raise BadInput(f"{path} was edited after it was generated. Move or delete it first.")


def write_all(files: Mapping[Path, str], certificate: Path | None = None) -> None:
    """Stage every file, then rename them all. An interruption while renaming lets that finish.

    `certificate` is the one among them that has the hashes of the others.
    """
    check_writable(files)
    staged: dict[Path, Path] = {}
    scratches: dict[Path, Path] = {}
    with ExitStack() as stack:
        try:
            for path, text in files.items():
                if path.exists() and path.read_bytes() == text.encode():
                    continue  # so that it keeps its time, and `make` does not compile it again
                if path.parent not in scratches:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    scratches[path.parent] = stack.enter_context(scratch_folder(path.parent))
                staged[path] = scratches[path.parent] / f"{path.name}.new"
                with staged[path].open("x", encoding="utf-8", newline="\n") as file:
                    file.write(text)
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None
        try:
            _rename(staged, certificate)
        except KeyboardInterrupt:
            _rename(staged, certificate)
            raise


def write_folder(folder: Path, names: Iterable[str], files: Mapping[Path, str]) -> None:
    """Write `files`, if `names` may still be replaced: another run may have been here since."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        check_replaceable(folder, names)
        write_all(files, folder / CERTIFICATE)
    finally:
        os.close(lock)


def _rename(staged: Mapping[Path, Path], certificate: Path | None) -> None:
    """The old certificate goes first, and the new one comes last.

    A run that is killed in between thus leaves a folder that does not verify, and whose new files
    the next run does not take for edited ones.
    """
    pending = [path for path, temporary in staged.items() if temporary.exists()]
    try:
        if certificate in pending:
            certificate.unlink(missing_ok=True)
        for path in sorted(pending, key=lambda path: path == certificate):
            staged[path].replace(path)
    except OSError as error:
        target = error.filename2 or error.filename
        raise BadInput(f"cannot write {target}: {error.strerror}") from None


def _check_ours(path: Path) -> None:
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            if MARK.encode() in file.read(_HEAD):
                return
    raise BadInput(f"{path} exists, and galactics did not write it. Move it, or write elsewhere.")


@dataclass(frozen=True)
class Report:
    """A page that a job writes with its other files. How it looks is the caller's business."""

    path: Path
    render: Callable[..., str]
