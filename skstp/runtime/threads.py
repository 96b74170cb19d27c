"""One pool of threads under ``n_jobs``, and no others."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any

import cv2
from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_restore = ExitStack()
_native_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_turns: ContextVar[_Turns | None] = ContextVar("turns", default=None)
thread_limit: ContextVar[Callable[[], int] | None] = ContextVar("thread_limit", default=None)
"""Gives the most threads that a call may use now, where several processes share the cores."""


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads that ``n_jobs`` stands for.

    joblib would count processes, and so give 1 and a warning within a daemon such as a worker of Dask.
    """
    count = int(n_jobs) if n_jobs else effective_n_jobs(n_jobs)  # which refuses 0
    count = count if count > 0 else max(cpu_count() + 1 + count, 1)
    return count if (limit := thread_limit.get()) is None else min(count, limit())


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold OpenCV, BLAS and OpenMP to one thread. The settings are global, so the last block to end restores them."""
    global _holders
    with _lock:
        if _holders == 0:
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            _restore.enter_context(_native_pools().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _restore.close()


class _Turns:
    """The right to work, of which nested calls of `thread_map` together have as many as the outermost asked for."""

    def __init__(self, count: int) -> None:
        self._outer = _turns.get()
        self._free: threading.Semaphore = self._outer._free if self._outer else threading.Semaphore(count)
        self.has_ended = False

    def _is_wanted(self) -> bool:
        return not self.has_ended and (self._outer is None or self._outer._is_wanted())

    def run[T, R](self, function: Callable[[T], R], item: T) -> R:
        """Call a function in a turn, unless an error or a Ctrl-C has ended this map or one around it."""
        _turns.set(self)
        with self._free:
            if not self._is_wanted():
                raise CancelledError
            return function(item)

    def wait_for[R](self, result: Callable[[], R]) -> R:
        """Call a function that waits for other threads, and meanwhile leave them the caller's turn."""
        if not self._outer:
            return result()
        self._free.release()
        try:
            return result()
        finally:
            self._free.acquire()


def _map_in_turns[T, R](function: Callable[[T], R], items: Iterable[T], n_threads: int, n_turns: int) -> Iterator[R]:
    if n_threads == 1:
        yield from map(function, items)
        return
    pool, turns, pending = ThreadPoolExecutor(n_threads), _Turns(n_turns), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, turns.run, function, item))
            if len(pending) > 2 * n_threads:
                yield turns.wait_for(pending.popleft().result)
        while pending:
            yield turns.wait_for(pending.popleft().result)
    finally:
        turns.has_ended = True
        turns.wait_for(partial(pool.shutdown, cancel_futures=True))


def thread_map[T, R](function: Callable[[T], R], items: Iterable[T], n_jobs: int | None) -> Iterator[R]:
    """Yield ``function(item)`` in order, drawing items only a little ahead of the results."""
    return _map_in_turns(function, items, n_threads := count_threads(n_jobs), n_threads)


def run_together(*jobs: Callable[[], Any], n_jobs: int | None) -> list[Any]:
    """Return what each of several functions gives."""
    return list(thread_map(lambda job: job(), jobs, n_jobs))


def map_videos[T, R](function: Callable[[T, int], R], videos: list[T], n_jobs: int | None) -> list[R]:
    """Return ``function(video, n_threads)`` for each video. Threads that videos leave idle work within them."""
    n_threads = count_threads(n_jobs)
    across = max(1, min(n_threads, len(videos)))
    with single_threaded():
        return list(_map_in_turns(lambda video: function(video, n_threads // across), videos, across, n_threads))
