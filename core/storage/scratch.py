"""Scratch folders, which the next run removes if their own run was killed.

A run holds a lock on each of its folders, and the system drops that lock however the run ends. A
folder's name ends in a checksum of its beginning, so it is known as ours from the moment that it
exists. The checksum covers the host's name too, since hosts that share a disk may not share locks.
"""

import fcntl
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".galactics-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Give a new, private folder in `parent`, which is by default the temporary directory."""
    parent = Path(tempfile.gettempdir()) if parent is None else parent
    remove_abandoned(parent)
    while True:
        folder = parent / _with_checksum(_PREFIX + secrets.token_hex(8))
        lock = None
        try:
            folder.mkdir(mode=0o700)
            lock = _hold(folder)
            if lock is not None:
                yield folder
                return
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            if lock is not None:
                os.close(lock)


def write(folder: Path, files: Mapping[str, str]) -> Path:
    """Put the files in a folder that lies in a scratch folder, and return that folder."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove this user's scratch folders in `parent` that no run holds."""
    paths = []
    with suppress(OSError):  # A folder may be writable without being readable.
        paths = list((parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*"))
    for path in paths:
        if path.name == _with_checksum(path.name.rpartition("-")[0]):
            with suppress(OSError):  # It is held, or another run has just removed it.
                _remove_unless_held(path)


def _with_checksum(stem: str) -> str:
    checksum = hashlib.sha256(os.fsencode(f"{os.uname().nodename} {stem}")).hexdigest()
    return f"{stem}-{checksum[:12]}"


def _open(folder: Path) -> int:
    return os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _hold(folder: Path) -> int | None:
    """Lock a new folder. Return None if another run took it for abandoned before it was locked."""
    try:
        lock = _open(folder)
    except FileNotFoundError:
        return None
    # Where a file system has no locks, no other run can lock the folder to remove it either.
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_EX)
    if folder.exists():
        return lock
    os.close(lock)
    return None


def _remove_unless_held(folder: Path) -> None:
    lock = _open(folder)
    try:
        if os.fstat(lock).st_uid == os.geteuid():
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
    finally:
        os.close(lock)
