"""What makes a seek in a video file exact: notes on the frames that a decoding from its start has given."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile
from typing import Any

import av
import numpy as np
from av.container import InputContainer

_BLOCK = 4096  # frames whose signatures are in one array
_LEAST_SPACING = 16  # frames between two places to seek to


def _signature(frame: av.VideoFrame, pixels: np.ndarray) -> int:
    """Return a number, never 0, that stands for a frame's time and a sample of its pixels."""
    return 1 + zlib.crc32(pixels[::8, ::8].tobytes(), (frame.pts or 0) % 2**32)


class SeekIndex:
    """The keyframes of a file by their numbers, and a signature of each frame that was read. Threads may share it.

    Times do not give a frame's number, and a decoder that starts in the middle may drop or alter frames. So a frame
    is only taken from a seek if its time and a sample of its pixels are those that were read under its number.
    """

    def __init__(self) -> None:
        self._keyframes: dict[int, tuple[int, int]] = {}  # the number and the time of one in each stretch
        self._signatures: dict[int, np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # A handle's pickle, which joblib hashes, must not change as it is read.

    def note_keyframe(self, number: int, frame: av.VideoFrame) -> None:
        if frame.key_frame and frame.pts is not None and number >= _LEAST_SPACING:
            self._keyframes.setdefault(number // _LEAST_SPACING, (number, frame.pts))

    def note_pixels(self, number: int, frame: av.VideoFrame, pixels: np.ndarray) -> None:
        block, place = divmod(number, _BLOCK)
        if block not in self._signatures:
            self._signatures.setdefault(block, np.zeros(_BLOCK, np.int64))
        self._signatures[block][place] = _signature(frame, pixels)

    def is_as_before(self, number: int, frame: av.VideoFrame, pixels: np.ndarray) -> bool:
        return self._known(number) == _signature(frame, pixels)

    def start_for(self, chosen: range) -> tuple[int, int] | None:
        """Return the number and the time of the keyframe to seek to, if the chosen frames have been read before."""
        if not (self._known(chosen[0]) and self._known(chosen[-1])):
            return None
        earlier = map(self._keyframes.get, range(chosen.start // _LEAST_SPACING, 0, -1))
        return next((each for each in earlier if each and each[0] <= chosen.start), None)

    def _known(self, number: int) -> int:
        block, place = divmod(number, _BLOCK)
        return int(self._signatures[block][place]) if block in self._signatures else 0


def decode_from(container: InputContainer, stream: av.VideoStream, time: int) -> Iterator[av.VideoFrame]:
    """Yield the frames from the keyframe at ``time`` on, or none if a seek does not lead to it."""
    # Some formats seek by the time of decoding and land after the keyframe, so the second try is a second earlier.
    with suppress(av.FFmpegError):
        for target in (time, time - round(1 / (stream.time_base or 1))):
            container.seek(target, stream=stream)
            frames = dropwhile(lambda frame: frame.pts is not None and frame.pts < time, container.decode(stream))
            if (first := next(frames, None)) is not None and first.pts == time:
                yield from chain([first], frames)
                return
