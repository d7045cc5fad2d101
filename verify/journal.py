"""The checkpoint file: one line for each finished shard, so that a long exhaustion can resume."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from galactics.core.errors import BadInput

_HEADER = b'{"galactics": "checkpoint", "format": 1}\n'


class Peak(NamedTuple):
    """The worst result among some inputs, and a bound on the error of all of them."""

    error: float
    bound: float
    input: int
    output: int
    exponent: int

    def merged(self, other: "Peak") -> "Peak":
        worse = max(self, other, key=lambda peak: (peak.error, -peak.input))
        return worse._replace(bound=max(self.bound, other.bound))


class Journal:
    """Lines of another `identity`, and lines that are torn or altered, are passed over."""

    def __init__(self, path: Path | None, identity: str) -> None:
        self._path, self._identity = path, identity
        self._offsets: dict[int, int] = {}
        if path is None:
            return
        try:
            with path.open("a+b") as file:
                file.seek(0)
                if (header := file.readline(len(_HEADER))) not in (b"", _HEADER):
                    raise BadInput(f"{path} is not a checkpoint of this release; name another file")
                offset = len(header)
                for line in file:
                    digest, _, body = line.strip().partition(b" ")
                    if digest == self._digest(body):
                        self._offsets[json.loads(body)[0]] = offset + len(digest)
                    offset += len(line)
                file.write(b"\n" if header else _HEADER)
        except OSError as error:
            raise BadInput(f"cannot use {path} as a checkpoint: {error.strerror}") from None

    def get(self, start: int) -> list[Peak] | None:
        if self._path is None or start not in self._offsets:
            return None
        with self._path.open("rb") as file:
            file.seek(self._offsets[start])
            return [Peak(*entry) for entry in json.loads(file.readline())[1]]

    def add(self, start: int, peaks: list[Peak]) -> None:
        if self._path is not None:
            body = json.dumps([start, peaks]).encode()
            with self._path.open("ab") as file:
                file.write(self._digest(body) + b" " + body + b"\n")

    def _digest(self, body: bytes) -> bytes:
        return hashlib.sha256(self._identity.encode() + body).hexdigest().encode()
