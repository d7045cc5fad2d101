"""Where shards run: on this machine's cores, or on a dask.distributed cluster."""

import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Self

from galactics.core.campaign import cores
from galactics.core.errors import BadInput, Undecided
from galactics.verify.running.shard import Fault, run_shard

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 60
_RETRIES = 2


class Workers(ExitStack):
    """`capacity` is how many shards should be queued to keep them busy."""

    def __init__(self, image: bytes, scheduler: str | None, jobs: int | None) -> None:
        super().__init__()
        self._image, self._scheduler, self._stop = image, scheduler, threading.Event()
        self._jobs = jobs or cores()
        self._client: Any = None

    def __enter__(self) -> Self:
        if self._scheduler is None:
            self._pool = self.enter_context(ThreadPoolExecutor(self._jobs))
            self.callback(self._pool.shutdown, wait=False, cancel_futures=True)
            self.callback(self._stop.set)
        else:
            self._client = self.enter_context(_connect(self._scheduler))
            self._jobs = max(sum(self._client.nthreads().values()), 1)
        return self

    @property
    def capacity(self) -> int:
        return 2 * self._jobs

    def submit(self, blocks: bytes) -> "Future[bytes | Fault]":
        if self._client is None:
            return self._pool.submit(run_shard, self._image, blocks, self._stop)
        future: Future[bytes | Fault] = self._client.submit(
            run_shard, self._image, blocks, pure=False, retries=_RETRIES
        )
        return future

    def result(self, future: "Future[bytes | Fault]", start: int) -> bytes | Fault:
        """The cluster runs a dead worker's shard again. Whatever it cannot finish is undecided."""
        try:
            while True:
                try:
                    return future.result(timeout=_IDLE_SECONDS)
                except TimeoutError:
                    if self._client is not None and not self._client.nthreads():
                        raise RuntimeError("the cluster has no workers") from None
        except (Exception, CancelledError) as error:
            raise Undecided(f"the shard from input {start} was lost: {error}") from None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs the `cluster` extra: pip install '.[cluster]'") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no scheduler answers at {address}: {error}") from None
