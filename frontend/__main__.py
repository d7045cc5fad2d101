"""The process around the command line: interrupts, and output that cannot be written.

This imports next to nothing, so that Ctrl-C is in hand before the slow imports begin.
"""

import contextlib
import gc
import os
import signal
import sys

_BAD_INPUT = 2
_INTERRUPTED = 128 + signal.SIGINT
_CLOSED_PIPE = 128 + signal.SIGPIPE
_REMINDER_SECONDS = 1.0
_ALLOCATIONS_PER_COLLECTION = 200_000


class _Interrupt(KeyboardInterrupt):
    """Once the base class itself has left an `exec`, Python ends by the signal, with no status."""


class _Interrupts:
    """Libraries swallow KeyboardInterrupt, or turn it into another error, so it is also recorded.

    It is raised again every second until it has reached `main`.
    """

    def __init__(self) -> None:
        self.seen, self.listening = False, True
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, self._handle)

    def _handle(self, *_: object) -> None:
        if self.listening:
            self.seen = True
            sys.excepthook = lambda *_: None
            sys.unraisablehook = lambda _: None
            signal.setitimer(signal.ITIMER_REAL, _REMINDER_SECONDS)
            raise _Interrupt


def _run() -> tuple[int, str | None]:
    """The exit status, and the message if it is an error."""
    # The matrices here are small, and BLAS threads would only compete with the shards.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A proof keeps most of what it allocates, so frequent collections would find next to nothing.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    from galactics.cli import ClosedPipe, run

    try:
        return run(sys.argv[1:])
    except ClosedPipe:
        return _CLOSED_PIPE, None
    except OSError as error:
        return _BAD_INPUT, str(error) if error.filename else f"cannot write: {error.strerror}"


def _report(status: int, message: str) -> None:
    if "--json" in sys.argv[1:]:
        import json

        verdict = {"verdict": "undecided"} if status == 3 else {}
        with contextlib.suppress(OSError):
            print(json.dumps(verdict | {"error": message}), flush=True)
    with contextlib.suppress(OSError):
        print(f"error: {message}", file=sys.stderr)


def main() -> None:
    interrupts, status = _Interrupts(), 0
    try:
        try:
            status, message = _run()
        finally:
            interrupts.listening = False
    except BaseException:
        if not interrupts.seen:
            raise
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    if interrupts.seen and status != _INTERRUPTED:  # with which a command has said what it knew
        status, message = _INTERRUPTED, "interrupted"
    if message is not None:
        _report(status, message)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # already reported; Python would try again, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # or Python would look through all of SageMath for garbage as it ends
    sys.exit(status)


if __name__ == "__main__":
    main()
