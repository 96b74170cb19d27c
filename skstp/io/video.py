"""Videos as lazy sequences of RGB frames."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from natsort import natsorted


def shrink(frame: np.ndarray, max_side: int | None) -> np.ndarray:
    """Scale a frame down until its longer side is at most ``max_side``."""
    height, width = frame.shape[:2]
    if max_side is None or max(height, width) <= max_side:
        return frame
    scale = max_side / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    while frame.shape[1] >= 2 * size[0] and frame.shape[0] >= 2 * size[1]:
        # Halving has a fast path in OpenCV, and keeps the last, bilinear step from aliasing.
        frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR)


@dataclass(frozen=True, eq=False, repr=False)
class Video:
    """A lazy, picklable handle on a video."""

    source: Path | tuple[Path, ...] | np.ndarray
    name: str
    start: int = 0
    stop: int | None = None
    stride: int = 1
    input_shape: tuple[int, int] | None = None

    def _header(self, field: int) -> float:
        return cv2.VideoCapture(str(self.source), cv2.CAP_FFMPEG).get(field)

    @property
    def fps(self) -> float | None:
        """The source's frames per second, if it states them."""
        return self._header(cv2.CAP_PROP_FPS) if isinstance(self.source, Path) else None

    @property
    def frame_shape(self) -> tuple[int, int]:
        """The height and width of the input."""
        return self.input_shape or next(self.frames()).shape[:2]

    @property
    def estimated_length(self) -> int | None:
        """The number of frames chosen, by the header, or None if it does not say."""
        total = int(self._header(cv2.CAP_PROP_FRAME_COUNT)) if isinstance(self.source, Path) else len(self.source)
        return len(range(total)[self.start : self.stop : self.stride]) if total > 0 else None

    def frames(self, max_frames: int | None = None) -> Iterator[np.ndarray]:
        """Yield contiguous uint8 RGB frames (height, width, 3), and refuse to go past ``max_frames``."""
        for count, frame in enumerate(islice(self._all_frames(), self.start, self.stop, self.stride)):
            if max_frames is not None and (count or self.estimated_length or 0) >= max_frames + (count == 0):
                raise ValueError(f"{self.name} is longer than max_frames={max_frames}. Use skstp.propose_shots.")
            yield frame

    def _all_frames(self) -> Iterator[np.ndarray]:
        if isinstance(self.source, np.ndarray):
            yield from map(np.ascontiguousarray, self.source)
        elif isinstance(self.source, tuple):
            yield from (cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in self.source)
        else:
            capture = cv2.VideoCapture(str(self.source), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            while (read := capture.read())[0]:
                yield cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)

    def fingerprint(self) -> str:
        """Digest the content as it is now, and the frames chosen of it."""
        digest = hashlib.sha256(repr((self.start, self.stop, self.stride)).encode())
        if isinstance(self.source, np.ndarray):
            digest.update(repr(self.source.shape).encode())
            for frame in self.frames():
                digest.update(frame.data)
        else:
            for path in self.source if isinstance(self.source, tuple) else [self.source]:
                digest.update(path.read_bytes())
        return digest.hexdigest()


def open_video(source: Any, *, start: int = 0, stop: int | None = None, stride: int = 1, name: str = "") -> Video:
    """Check a source and return a handle on it, without decoding it."""
    if isinstance(source, Video):
        return source
    if isinstance(source, np.ndarray):
        return Video(source, name or "the array", start, stop, stride)
    if isinstance(source, list | tuple):
        return Video(tuple(map(Path, source)), name or str(Path(source[0]).parent), start, stop, stride)
    path = Path(source).expanduser()
    return Video(tuple(natsorted(path.iterdir())) if path.is_dir() else path, name or str(path), start, stop, stride)


def check_videos(X: Any) -> list[Video]:
    """Return a handle on each entry of X."""
    if isinstance(X, str | os.PathLike | Video):
        raise TypeError("X must have one entry per video, and got a single video. Wrap it in a list.")
    return [open_video(x, name=f"X[{i}]" if isinstance(x, np.ndarray) else "") for i, x in enumerate(X)]


def read_video(source: Any) -> np.ndarray:
    """Return all frames as a uint8 array (n_frames, height, width, 3)."""
    return np.stack(list(open_video(source).frames()))
