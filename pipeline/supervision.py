"""Auditing claims in processes of their own, so that they run side by side and can be stopped.

A solver or a compiler cannot be asked to stop in time, but its process can be killed. So each
audit sends the best that it knows as it goes, and the last of that stands if it is cut short.
"""

import gc
import math
import os
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign, cores
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.errors import GalacticsError, Undecided
from galactics.core.storage.scratch import remove_abandoned
from galactics.pipeline.auditing import audit_claim
from galactics.pipeline.results import UNFINISHED, Audit, Audited, Audits, Interrupted

_GRACE = 1.0  # seconds past its limit in which an audit may still end by itself
_PROGRESS_PAUSE = 0.1
INTERRUPTED = "it was interrupted"


def cut_short(result: Audit, cause: str) -> Audit:
    note = f"This is the best that was known when {cause}."
    is_cause = result.verdict == "undecided" and result.obstacle in (None, UNFINISHED)
    obstacle = cause if is_cause else result.obstacle
    notes = tuple(each for each in result.notes if UNFINISHED not in each)
    return replace(result, obstacle=obstacle, notes=(*notes, note))


class _Worker:
    """One claim's process. It leads a process group, so that its compilers are stopped with it."""

    def __init__(self, path: Path, campaign: Campaign, seconds: float, plots: bool) -> None:
        self.path, self.start, self._seconds = path, time.monotonic(), seconds
        self.end = self.start + seconds + _GRACE
        self.curve: list[tuple[float, float]] = []
        self._best: Audit | None = None
        self.pipe, sink = Pipe(duplex=False)
        self._process = os.fork()
        if not self._process:
            self.pipe.close()
            _serve(path, replace(campaign, deadline=self.start + seconds), plots, sink)
        sink.close()
        with suppress(OSError):  # the child does this too, and either may come first
            os.setpgid(self._process, self._process)

    def receive(self, campaign: Campaign | None) -> Audited | None:
        """Its outcome, if this message is its last. The campaign is told of its progress."""
        try:
            kind, *content = self.pipe.recv()
        except (EOFError, OSError):
            return self._outcome(failure=Undecided("the process that audited it was killed"))
        if kind == "done":
            result, self.curve = content
            return self._outcome(result)
        if kind == "failed" and isinstance(content[0], GalacticsError):
            return self._outcome(failure=content[0])
        if kind == "failed":
            raise content[0]
        if kind == "interim":
            self._best = content[0]
        if campaign is not None:
            (campaign.interim if kind == "interim" else campaign.progress)(*content)
        return None

    def cut(self, cause: str | None = None) -> Audited:
        cause = cause or f"the time limit of {self._seconds:g} s ran out"
        if self._best is None:
            return self._outcome(failure=Undecided(f"nothing was known yet when {cause}"))
        return self._outcome(cut_short(self._best, cause))

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process, signal.SIGKILL)
        with suppress(ChildProcessError):  # a caller may have its children reaped unasked
            os.waitpid(self._process, 0)
        self.pipe.close()

    def _outcome(
        self, result: Audit | ConstantTime | None = None, failure: GalacticsError | None = None
    ) -> Audited:
        return Audited(str(self.path), time.monotonic() - self.start, result, failure)


def _serve(path: Path, campaign: Campaign, plots: bool, sink: Connection) -> None:
    last = -math.inf

    def progress(*state: Any) -> None:
        nonlocal last
        if time.monotonic() - last > _PROGRESS_PAUSE:
            last = time.monotonic()
            sink.send(("progress", *state))

    try:
        gc.freeze()  # a collection would copy every page that is shared with the parent
        os.setpgid(0, 0)
        own = replace(campaign, progress=progress, interim=lambda r: sink.send(("interim", r)))
        try:
            result, curve = audit_claim(path, own)
            sink.send(("done", result, curve() if plots else []))
        except Exception as error:  # which the parent reports or raises, whatever it is
            error.add_note(traceback.format_exc())
            sink.send(("failed", error))
    finally:
        os._exit(0)


def supervised(
    paths: Sequence[Path], campaign: Campaign, seconds: float, plots: bool = False
) -> tuple[Audits, list[tuple[float, float]]]:
    """Each claim has so many seconds. With `plots`, the last claim's curve is given too.

    Ctrl-C raises `Interrupted`, with what is known of every claim.
    """
    waiting, running, done = list(reversed(paths)), list[_Worker](), dict[Path, Audited]()
    alone, curve = campaign if len(paths) == 1 else None, []
    try:
        if not alone and sys.platform == "linux":  # once, and not for each claim
            import_module("galactics.pipeline.claims.deciding")
        while waiting or running:
            while waiting and len(running) < (campaign.jobs or cores()):
                running.append(_Worker(waiting.pop(), campaign, seconds, plots))
            left = min(worker.end for worker in running) - time.monotonic()
            ready = wait([worker.pipe for worker in running], min(max(left, 0), 1))
            for worker in list(running):
                outcome = worker.receive(alone) if worker.pipe in ready else None
                if outcome or time.monotonic() > worker.end:
                    done[worker.path], curve = outcome or worker.cut(), worker.curve
                    running.remove(worker)
                    worker.stop()
            if not alone:
                campaign.progress("auditing", len(done), len(paths))
    except KeyboardInterrupt:
        done |= {worker.path: worker.cut(INTERRUPTED) for worker in running}
        never = Undecided(f"it had not been started when {INTERRUPTED}")
        found = (done.get(path) or Audited(str(path), 0, failure=never) for path in paths)
        raise Interrupted(Audits(tuple(found))) from None
    finally:
        for worker in running:
            worker.stop()
        remove_abandoned()
    return Audits(tuple(done[path] for path in paths)), curve
