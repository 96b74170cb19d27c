"""Progress bars, which go to standard error, and only at a terminal."""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from skstp.cli.console import printable
from skstp.runtime.progress import listen

_STAGES = {
    "video": "frames read",
    "pixels": "frames of the shot",
    "detector": "keyframes of the detector",
    "masks": "frames outlined",
    "overlay": "overlay video",
    "page": "web page",
}
_GOES_WITH = {"pixels": "video", "page": "overlay"}  # stages that advance together, where one bar must do for both


def _new_bars() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
    )


@contextmanager
def _showing(bars: Any) -> Iterator[None]:
    from rich.live import Live

    live = Live(bars, console=bars.console, refresh_per_second=10, transient=True, redirect_stdout=False)
    try:
        live.start(refresh=True)  # A Ctrl-C within this must not leave the cursor hidden.
        yield
    finally:
        live.stop()


def _update(bars: Any, bar: int, done: int, total: int | None, **fields: Any) -> None:
    bars.update(bar, completed=done, total=total, count=f"{done}/{total or '?'}", **fields)


@contextmanager
def progress_bars(title: str, **totals: int | None) -> Iterator[None]:
    """Show a bar for each stage that reports. ``totals`` has those that the stages do not know."""
    if not sys.stderr.isatty():
        yield
        return
    bars, by_stage, lock = _new_bars(), dict[str, int](), threading.Lock()

    def advance(stage: str, done: int, total: int | None) -> None:
        with lock:
            if stage not in by_stage:
                by_stage[stage] = bars.add_task(f"  {_STAGES.get(stage, stage)}", total=None, count="")
            _update(bars, by_stage[stage], done, total or totals.get(stage))

    bars.add_task(printable(title), total=None, count="")
    with _showing(bars), listen(advance):
        yield


class VideoBars:
    """A bar that counts the videos, and one for the stage of each that is being worked on."""

    def __init__(self, n_videos: int) -> None:
        self.is_shown, self._n_videos, self._n_done = sys.stderr.isatty(), n_videos, 0
        self._rows: dict[int, tuple[int, str]] = {}
        self._counts: dict[int, dict[str, int]] = defaultdict(dict)
        if self.is_shown:
            self._bars = _new_bars()
            self._all = self._bars.add_task("videos", total=n_videos, count=f"0/{n_videos}")

    def showing(self) -> AbstractContextManager[Any]:
        """Return a block within which the bars are on the screen, and nothing may go to standard output."""
        return _showing(self._bars) if self.is_shown else nullcontext()

    def begin(self, video: int, name: str) -> None:
        if self.is_shown:
            title = f"  {printable(name)}"
            self._rows[video] = self._bars.add_task(title, total=None, count=""), title

    def advance(self, video: int, stage: str, done: int, total: int | None) -> None:
        (bar, title), counts = self._rows[video], self._counts[video]
        is_new, counts[stage] = stage not in counts, done
        if _GOES_WITH.get(stage) not in counts:
            if is_new:
                self._bars.reset(bar)
            description = f"{title}: {_STAGES.get(stage, stage)}"
            _update(self._bars, bar, done, total or counts.get("video"), description=description)

    def end(self, video: int) -> None:
        if self.is_shown:
            self._bars.remove_task(self._rows.pop(video)[0])
            self._counts.pop(video, None)
            self._n_done += 1
            _update(self._bars, self._all, self._n_done, self._n_videos)
