"""Running one shard of an exhaustion. This is all that a cluster's workers need: no Sage."""

import os
import re
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from galactics.core.storage.scratch import scratch_folder

FEW_DIFFERENCES = 4
DIFFERENCES = 7
TERMS = 28
LOG_PARTS = 6
LOG_LONGEST_RUN = 8
HANG_SECONDS = 5
NOT_FINITE = "it returns NaN or an infinity"

WORST = np.dtype([("error", "f8"), ("input", "u8"), ("output", "u8"), ("exponent", "i8")])
_FIELDS = (
    "log_length",
    "log_run",
    "log_part",
    "point",
    "terms",
    "is_signed",
    "weighted",
    "order",
    "log_normal",
)
BLOCK = np.dtype(
    [
        ("first", "u8"),
        *((field, "i8") for field in _FIELDS),
        ("origin", "V16"),
        ("rows", "V16", (DIFFERENCES, TERMS)),
        ("worst", WORST, (1 << LOG_PARTS,)),
    ]
)
_HEADER = np.dtype([(field, "u8") for field in ("current", "started", "finished", "count")])
_TICK = 0.1


class Lost(Exception):
    """The shard did not run to its end, through no fault of the code under test."""


@dataclass(frozen=True)
class Fault:
    """The code under test crashed, hung or had undefined behaviour at this input word or row."""

    word: int
    cause: str
    hung: bool = False


def run_shard(image: bytes, blocks: bytes, stop: threading.Event | None = None) -> bytes | Fault:
    """The blocks again, with their worst inputs filled in."""
    table = np.frombuffer(blocks, BLOCK)
    return run_job(image, blocks, len(table), int((1 << table["log_length"]).sum()), stop)


def run_job(
    image: bytes, content: bytes, count: int, inputs: int, stop: threading.Event | None = None
) -> bytes | Fault:
    """The content, of `count` blocks or rows, as the program left it after so many inputs."""
    with scratch_folder() as folder:
        job, log = folder / "job", folder / "log"
        job.write_bytes(np.array([(0, 0, 0, count)], _HEADER).tobytes() + content)
        with log.open("wb") as errors:
            process = _start(image, job, errors.fileno())
        try:
            hung = _watch(process, job, stop or threading.Event())
        finally:
            process.kill()
            process.wait()
        header = np.fromfile(job, _HEADER, count=1)[0]
        if process.returncode == 0 and header["finished"] == inputs:
            return job.read_bytes()[_HEADER.itemsize :]
        with log.open(errors="replace") as text:
            report = text.read(1 << 16)
        outside = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        if not header["started"] or (not hung and -process.returncode in outside):
            raise Lost(f"its process ended with status {process.returncode}. {report[:200]}")
        cause = (
            f"it hangs (no result in {HANG_SECONDS} s)"
            if hung
            else _cause(process.returncode, report)
        )
        return Fault(int(header["current"]), cause, hung)


# A process that forks while another thread writes its program would keep that file busy.
_STARTING = threading.Lock()


def _start(image: bytes, job: Path, errors: int) -> "subprocess.Popen[bytes]":
    program = job.with_name("run")
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
    with _STARTING:
        program.write_bytes(image)
        program.chmod(0o700)
        try:
            return subprocess.Popen(
                [program, job],
                cwd=job.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        except OSError as error:
            raise Lost(f"its program could not be started: {error.strerror}") from None


def _watch(process: "subprocess.Popen[bytes]", job: Path, stop: threading.Event) -> bool:
    """Wait for the end, and return whether one input took too long.

    Ticks are counted rather than seconds, so that suspending the whole run is not taken for a hang.
    """
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    before, still = b"", 0
    while True:
        waiter.join(_TICK)
        if not waiter.is_alive():
            return False
        if stop.is_set():
            raise Lost("it was cancelled")
        now = np.fromfile(job, _HEADER, count=1).tobytes()
        before, still = now, still + 1 if now == before else 0
        if still * _TICK >= HANG_SECONDS:
            return True


def _cause(status: int, report: str) -> str:
    if found := re.search(r"([^/\s]+:\d+):\d+: runtime error: (.*)", report):
        return f"undefined behaviour in {found[1]}: {found[2]}"
    if found := re.search(r"AddressSanitizer:? ([\w-]+) on", report):
        crashed = found[1] in ("SEGV", "FPE", "BUS", "ILL", "stack-overflow")
        return f"it crashes ({found[1]})" if crashed else f"undefined behaviour: {found[1]}"
    if found := re.search(r"panicked at (?:\S*/)?(\S+:\d+):\d+:\s+(.*)", report):
        return f"it panics in {found[1]}: {found[2]}"
    if found := re.search(r"(?m)^galactics: (.*)", report):
        return found[1]
    if -status in (signal.SIGILL, signal.SIGTRAP):
        return "undefined behaviour, or a trap"
    if status < 0:
        return f"it crashes ({signal.strsignal(-status)})"
    return f"it ends the process, with status {status}"
