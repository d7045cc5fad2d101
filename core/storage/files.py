"""Reading the files that a user names, within limits of size and of time."""

import io
import os
import select
import stat
import time
from pathlib import Path

from galactics.core.errors import BadInput

MAX_TEXT_BYTES = 4 << 20
STREAM_SECONDS = 8
_CHUNK = 1 << 20


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a file of at most `limit` bytes. A pipe or a device must also end in good time."""
    try:
        # Without O_NONBLOCK, opening a FIFO waits for a writer that may never come.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            return _read_to_end(path, descriptor, limit)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def read_source(path: Path) -> str:
    """Read code. A lone carriage return stays, since compilers differ on whether it ends a line."""
    return read_text(path, newline="").replace("\r\n", "\n")


def read_text(path: Path, newline: str | None = None) -> str:
    """Read UTF-8 text, by default with universal newlines."""
    content = io.BytesIO(read_bytes(path, MAX_TEXT_BYTES))
    try:
        return io.TextIOWrapper(content, encoding="utf-8-sig", newline=newline).read()
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _read_to_end(path: Path, descriptor: int, limit: int) -> bytes:
    status = os.fstat(descriptor)
    is_stream = not stat.S_ISREG(status.st_mode)
    deadline = time.monotonic() + STREAM_SECONDS
    content = bytearray()
    while max(len(content), status.st_size) <= limit:
        if is_stream and not _is_ready(descriptor, deadline):
            raise BadInput(
                f"{path} is a pipe or a device that did not end within {STREAM_SECONDS} seconds. "
                "Save its content in a file, and name that."
            )
        chunk = os.read(descriptor, _CHUNK)
        if not chunk:
            return bytes(content)
        content += chunk
    raise BadInput(f"{path} is larger than the limit of {limit >> 20} MiB")


def _is_ready(descriptor: int, deadline: float) -> bool:
    """Wait until there is something to read, or the stream has ended, or the deadline passes."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    seconds = deadline - time.monotonic()
    return seconds > 0 and bool(poll.poll(1000 * seconds))
