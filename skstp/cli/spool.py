"""Keep a clip's frames at the size of the pictures, since decoding a large video again takes longer than drawing it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO

import numpy as np

from skstp.io.sources.base import Header
from skstp.io.video import Video, shrink

MAX_BYTES = 2**30
_DISK_SHARE = 0.1  # of what is free in the temporary folder, which other videos may be using too


class FrameSpool:
    """The frames of ``video``, shrunk to ``max_side``, in a nameless temporary file. It is a `Source` of those.

    It gives up on frames that need no shrinking, which are cheap to decode, and on those for which there is no room.
    """

    def __init__(self, video: Video, max_side: int) -> None:
        self._video, self._max_side, self._count = video, max_side, 0
        self._file: IO[bytes] | None = None

    def add(self, frame: np.ndarray) -> None:
        """Take the next of the video's chosen frames."""
        self._count += 1
        try:
            if self._count == 1:
                self._open(frame)
            if self._file and self._count > self._capacity:
                self.close()
            if self._file:
                self._file.write(shrink(frame, self._max_side).data)
                self._file.flush()
        except OSError:
            self.close()

    def _open(self, first: np.ndarray) -> None:
        if self._video.crop is None and (small := shrink(first, self._max_side)) is not first:
            self._input_shape, self._shape = first.shape[:2], small.shape
            room = min(MAX_BYTES, _DISK_SHARE * shutil.disk_usage(tempfile.gettempdir()).free)
            self._capacity = room // small.nbytes
            if (self._video.estimated_length or 0) <= self._capacity:
                self._file = tempfile.TemporaryFile(prefix="skstp-")  # noqa: SIM115, as `close` closes it

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # The disk is full, and the frames are not needed.
                self._file.close()
        self._file = None

    def in_place_of(self, whole: Video) -> Video:
        """Return a handle that reads the kept frames, or if there are none ``whole``, which is the entire video."""
        return replace(whole, source=self, input_shape=self._input_shape) if self._file else whole

    def header(self) -> Header:
        return self._video.source.header()

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        assert self._file
        kept = range(self._video.start, self._video.start + self._count * self._video.stride, self._video.stride)
        for number in range(chosen.start, min(chosen.stop, kept.stop), chosen.step):
            frame = np.empty(self._shape, np.uint8)
            self._file.seek(kept.index(number) * frame.nbytes)
            self._file.readinto(frame.data)  # type: ignore[attr-defined]
            yield frame

    def digest(self, chosen: range) -> bytes:
        return self._video.source.digest(chosen)
