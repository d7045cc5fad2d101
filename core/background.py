"""Work that another core does meanwhile.

The provers are Python, so threads would not run them side by side, and a fresh process would spend
a second loading SageMath. A fork has everything loaded, and sends back only its result.
"""

import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

from galactics.core.errors import Undecided
from galactics.core.storage.scratch import remove_abandoned

T = TypeVar("T")


@contextmanager
def background(work: Callable[[], T], jobs: int | None = None) -> Iterator[Callable[[], T]]:
    """Start the work, and give a function that waits for its result or raises its exception.

    Whatever else it changes is lost, and it is stopped when the block ends. With one job, or on a
    system whose libraries do not survive a fork, it is done here when it is first asked for.
    """
    if jobs == 1 or sys.platform != "linux":
        yield cache(work)
        return
    source, sink = os.pipe()
    if not (child := os.fork()):
        _serve(work, source, sink)
    os.close(sink)

    @cache
    def result() -> T:
        if not (message := pipe.read()):
            raise Undecided("a process that did part of the work was killed")
        outcome: T | Exception = pickle.loads(message)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    try:
        with open(source, "rb") as pipe:
            with suppress(OSError):  # the child does this too, and either may come first
                os.setpgid(child, child)
            yield result
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        with suppress(ChildProcessError):  # a caller may have its children reaped unasked
            os.waitpid(child, 0)
        remove_abandoned()


def _serve(work: Callable[[], object], source: int, sink: int) -> None:
    """The child has a process group of its own, so that its compilers are stopped with it."""
    try:
        gc.freeze()  # a collection would copy every page that is shared with the parent
        os.close(source)
        os.setpgid(0, 0)
        try:
            outcome = work()
        except Exception as error:  # which the parent raises, whatever it is
            error.add_note(traceback.format_exc())
            outcome = error
        with open(sink, "wb") as pipe:
            pickle.dump(outcome, pipe)
    finally:
        os._exit(0)
