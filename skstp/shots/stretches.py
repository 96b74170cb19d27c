"""Deal a video out to a follower, which may want a window twice, or not at all."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from skstp.io.sources.arrays import ArraySource
from skstp.io.video import Video
from skstp.proposals.following.follower import Stretch
from skstp.proposals.following.footage import Footage
from skstp.shots.windows import Window

type Describe = Callable[[Video, np.ndarray], Footage]


class _Shot:
    """The windows of one shot. Only the latest stays in memory, with the footage that was last asked for.

    Video files cannot be entered in the middle, so earlier windows that may be wanted again wait in a file.
    """

    def __init__(self, describe: Describe, file: IO[bytes]) -> None:
        self._describe, self._file = describe, file
        self._places: dict[int, int] = {}  # in the file, by the first frame of each window
        self._latest: tuple[int, np.ndarray] | None = None
        self._described: tuple[int, Footage] | None = None

    def hold(self, first: int, frames: np.ndarray, keep: bool) -> None:
        self._latest = first, frames
        if keep:
            self._places[first] = self._file.seek(0, 2)
            np.save(self._file, frames)

    def footage(self, first: int, video: Video) -> Footage:
        if self._described is None or self._described[0] != first:
            self._described = None  # or it would outlive the next window's pixel work
            if self._latest is None or self._latest[0] != first:
                self._file.seek(self._places[first])
                self._latest = first, np.load(self._file)
            frames = self._latest[1]
            self._described = first, self._describe(replace(video, source=ArraySource(frames, video.name)), frames)
        return self._described[1]


def shots_in_stretches(
    stream: Iterator[tuple[Window, Video]], overlap: int, describe: Describe, is_wanted_again: Callable[[range], bool]
) -> Iterator[Iterator[Stretch]]:
    """Yield the stretches of each shot of a stream of `windows`. Their footage can be had until the next is drawn."""

    def stretches(opening: tuple[Window, Video], shot: _Shot) -> Iterator[Stretch]:
        start = opening[0].first
        for window, video in chain([opening], stream):
            ends_shot, frames = window.finish(), np.array(list(video.frames()))
            own = range(start, start := window.first + len(frames) - (0 if ends_shot else overlap // 2))
            shot.hold(window.first, frames, keep=not ends_shot and is_wanted_again(own))
            yield Stretch(own, window.first, partial(shot.footage, window.first, video))
            if ends_shot:
                return

    for opening in stream:
        with tempfile.TemporaryFile(prefix="skstp-") as file:
            yield stretches(opening, _Shot(describe, file))
