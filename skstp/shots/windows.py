"""Deal a video out in windows that end at cuts, decoding each frame once."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from skstp.io.sources.base import Header, digest_frames
from skstp.io.video import Video, shrink
from skstp.runtime import progress
from skstp.shots.cuts import mark_cuts

type OnFrame = Callable[[np.ndarray], object]


class _Feed:
    """A video's shrunk frames, with a view of the next one."""

    upcoming: np.ndarray | None
    at_boundary: bool  # of a shot, or of the video

    def __init__(self, video: Video, resolution: int | None, split_shots: bool, on_frame: OnFrame | None) -> None:
        self.length, self.n_taken, self._on_frame = video.estimated_length, 0, on_frame
        frames = (self._shrink(frame, resolution) for frame in video.frames())
        self._marked = mark_cuts(frames) if split_shots else ((frame, False) for frame in frames)
        self._advance()

    def _shrink(self, frame: np.ndarray, resolution: int | None) -> np.ndarray:
        self.input_shape = frame.shape[:2]
        if self._on_frame:
            self._on_frame(frame)
        return shrink(frame, resolution)

    def _advance(self) -> None:
        self.upcoming, self.at_boundary = next(self._marked, (None, True))

    def take(self) -> np.ndarray:
        frame = self.upcoming
        assert frame is not None
        self._advance()
        self.n_taken += 1
        progress.report("video", self.n_taken, self.length and max(self.length, self.n_taken))
        return frame


class Window:
    """A source of consecutive frames of one shot.

    It decodes only as it is read, so that decoding overlaps the reader's work. Frames are kept for a second reading.

    Attributes
    ----------
    first : int
        The place of its first frame among the video's chosen frames.
    """

    def __init__(self, feed: _Feed, earlier: list[np.ndarray], overlap: int, size: int) -> None:
        self._feed, self._frames, self._size = feed, [*earlier[len(earlier) - overlap :], feed.take()], size
        # The last few frames of a shot are too few to find objects in, so their window reaches further back.
        while len(self._frames) < len(earlier) and self._grow():
            pass
        if (lacking := len(earlier) - len(self._frames)) > 0:
            self._frames[:0] = earlier[len(earlier) - overlap - lacking : len(earlier) - overlap]
        self.first = feed.n_taken - len(self._frames)

    def _grow(self) -> bool:
        if len(self._frames) == self._size or self._feed.at_boundary:
            return False
        self._frames.append(self._feed.take())
        return True

    def finish(self) -> bool:
        """Decode what is left of the window, and return whether its shot ends with it."""
        while self._grow():
            pass
        return self._feed.at_boundary

    def header(self) -> Header:
        left = (self._feed.length or 0) - self.first
        return Header(min(left, self._size) if left > 0 else None)

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        for index in count():
            if index == len(self._frames) and not self._grow():
                return
            if index in chosen:
                yield self._frames[index]

    def digest(self, chosen: range) -> bytes:
        return digest_frames(self.frames(chosen))


def windows(
    video: Video, *, resolution: int | None, size: int, overlap: int, split_shots: bool, on_frame: OnFrame | None = None
) -> Iterator[tuple[Window, Video]]:
    """Yield windows of at most ``size`` frames, each with a handle on it that is good until the next is drawn.

    Those of one shot share ``overlap`` frames, which is at most half of ``size``. The last shares more if it would
    otherwise be shorter than that half. Where they fall depends only on the shot.
    """
    feed = _Feed(video, resolution, split_shots, on_frame)
    earlier: list[np.ndarray] = []
    while feed.upcoming is not None:
        window = Window(feed, earlier, overlap, size)
        earlier.clear()
        yield window, Video(window, video.name, input_shape=video.input_shape or feed.input_shape)
        earlier = [] if window.finish() else window._frames[-(size // 2) :]
        window._frames.clear()
