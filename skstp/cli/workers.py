"""Work on videos side by side, each in a process, since much of a short video's work holds the GIL."""

import io
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext, suppress
from multiprocessing.connection import wait
from typing import Any

import cloudpickle

from skstp.cli import interrupt
from skstp.cli.console import describe_error, short_messages
from skstp.cli.progress import VideoBars
from skstp.runtime.progress import listen
from skstp.runtime.threads import count_threads, single_threaded, thread_limit

MAX_WORKERS = 8  # Each holds a window of frames. Further cores work within the videos.
# A fork starts with the libraries loaded, and shares their memory. Only on Linux do the system's libraries allow it.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


class VideoError(ValueError):
    """The work on one video failed. It holds the line to print, since not every error can leave its process."""

    exit_code = 1


def _attempt[R](task: Callable[[], R]) -> R | VideoError:
    try:
        return task()
    except Exception as error:
        if interrupt.pressed.is_set():
            raise
        failure = VideoError(describe_error(error))
        failure.exit_code = getattr(error, "exit_code", 1)
        return failure


class _Relay(io.TextIOBase):
    """A worker's standard error. Its lines go to the parent, with the progress and the results."""

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._lock, self._line = pipe, threading.RLock(), ""

    def send(self, *message: Any) -> None:
        with self._lock:
            self._pipe.send(message)

    def write(self, text: str) -> int:
        with self._lock:
            *lines, self._line = (self._line + text).split("\n")
            for line in lines:
                self.send("line", line)
        return len(text)


def _end_with_parent() -> None:
    """Wait for the parent to be killed. A worker that outlived it would keep its folder from the next run."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _stop(*_: Any) -> None:
    interrupt.pressed.set()
    raise KeyboardInterrupt


def _serve(pipe: Any, n_threads: Any, shows_progress: bool) -> None:
    """Do the tasks that come through the pipe, until the parent says to stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    thread_limit.set(lambda: n_threads.value)  # The share grows when the other workers run out of videos.
    sys.stderr = relay = _Relay(pipe)
    reports = listen(lambda *report: relay.send("progress", report)) if shows_progress else nullcontext()
    try:
        signal.signal(signal.SIGTERM, _stop)  # so that the task clears away its hidden files
        with short_messages(), reports, single_threaded():
            while True:
                relay.send("result", _attempt(pipe.recv()))
    except BaseException:
        if interrupt.pressed.is_set():
            os._exit(0)
        raise


class _Worker:
    """A process, as its parent sees it."""

    def __init__(self, shows_progress: bool) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        self.n_threads = context.RawValue("i", 1)
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, self.n_threads, shows_progress), daemon=True)
        with single_threaded(), theirs:  # The pools of OpenCV and OpenMP do not survive a fork.
            self.process.start()

    def receive(self, name: str) -> tuple[str, Any]:
        try:
            kind, content = self.pipe.recv()
        except EOFError, OSError:
            self.process.join()
            return "result", VideoError(
                f"The process that worked on {name} ended with the code {self.process.exitcode}. "
                "If memory ran out, run again with fewer --jobs."
            )
        return kind, content


class _Pool:
    """The workers of one list of tasks, of which each has one at a time."""

    def __init__(self, tasks: Sequence[Callable[[], Any]], names: Sequence[str], n_cores: int) -> None:
        self._waiting, self._names, self._n_cores = deque(enumerate(tasks)), names, n_cores
        self._workers: list[_Worker] = []
        self._busy: dict[_Worker, int] = {}
        self._bars, self._said = VideoBars(len(tasks)), set[str]()
        self._results: dict[int, Any] = {}

    def result(self, index: int) -> Any:
        while index not in self._results:
            self._hand_out()
            self._collect()
        self._hand_out()  # The workers go on while the caller uses the result.
        return self._results.pop(index)

    def _hand_out(self) -> None:
        self._workers = [worker for worker in self._workers if worker in self._busy or worker.process.is_alive()]
        n_busy = min(self._n_cores, MAX_WORKERS, len(self._busy) + len(self._waiting))
        while len(self._workers) < n_busy:
            self._workers.append(_Worker(self._bars.is_shown))
        idle = [worker for worker in self._workers if worker not in self._busy][: n_busy - len(self._busy)]
        for place, worker in enumerate([*self._busy, *idle]):
            worker.n_threads.value = len(range(place, self._n_cores, n_busy))
        for worker in idle:
            self._busy[worker], task = self._waiting.popleft()
            self._bars.begin(self._busy[worker], self._names[self._busy[worker]])
            with suppress(ConnectionError):  # The worker has just ended, which its pipe will tell.
                worker.pipe.send_bytes(cloudpickle.dumps(task))

    def _collect(self) -> None:
        """Pass on what the workers say, until one has a result."""
        by_pipe, n_results = {worker.pipe: worker for worker in self._busy}, len(self._results)
        with self._bars.showing():
            while len(self._results) == n_results:
                for worker in map(by_pipe.__getitem__, wait(by_pipe)):
                    self._receive(worker, self._busy[worker])

    def _receive(self, worker: _Worker, index: int) -> None:
        match worker.receive(self._names[index]):
            case "result", result:
                self._results[self._busy.pop(worker)] = result
                self._bars.end(index)
            case "progress", report:
                self._bars.advance(index, *report)
            case "line", line if line not in self._said:
                print(line, file=sys.stderr)
                if line.startswith("skstp"):  # Every worker would say that it is compiling.
                    self._said.add(line)

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        # After a Ctrl-C the caller needs the rest of the grace to clear away its own files, which workers may write to.
        deadline = time.monotonic() + 0.75 * interrupt.GRACE_SECONDS
        for worker in self._workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
        for worker in self._workers:
            worker.process.kill()
            worker.process.join()
            worker.pipe.close()


def side_by_side[R](tasks: Sequence[Callable[[], R]], names: Sequence[str], n_jobs: int) -> Generator[R | VideoError]:
    """Yield the result of each video's task in order, or why it failed. Close the iterator to stop the work.

    A task must be picklable. It asks for all of ``n_jobs``, and gets the threads that the other videos leave.
    With one job or one video, the work is done in this process.
    """
    if min(n_cores := count_threads(n_jobs), len(tasks)) < 2:
        yield from map(_attempt, tasks)
        return
    with closing(_Pool(tasks, names, n_cores)) as pool:
        yield from map(pool.result, range(len(tasks)))


def all_side_by_side[R](tasks: Sequence[Callable[[], R]], names: Sequence[str], n_jobs: int) -> list[R]:
    """Return the results of `side_by_side`, or stop at the first video that fails."""
    results = []
    with closing(side_by_side(tasks, names, n_jobs)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, VideoError):
                raise outcome
            results.append(outcome)
    return results
