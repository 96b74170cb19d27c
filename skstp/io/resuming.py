"""Read many parts of a video file in one pass. Each would otherwise be decoded from the file's start."""

import sys
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skstp.io.video import Video

_MOST_PAUSED = 16  # Each holds a file open. A thread needs one for each time that it reads a part.


class _Decoder(NamedTuple):
    """The frames of a file that are still to come, and their numbers."""

    path: Any
    numbers: range
    frames: Iterator[np.ndarray]


class PausedDecoders:
    """Decoders that wait where a part of a file has ended, to go on with a later part. Threads may share them."""

    def __init__(self) -> None:
        self._paused, self._lock = deque[_Decoder](maxlen=_MOST_PAUSED), threading.Lock()

    def resume(self, video: Video) -> Video:
        """Return a handle on the same frames that reads through these decoders. It cannot be pickled."""
        is_file = hasattr(video.source, "has_frame")
        return replace(video, source=_ResumedFile(video.source, self)) if is_file else video

    def _take(self, file: Any, chosen: range) -> _Decoder:
        """Return the decoder that is nearest before the chosen frames, or a new one."""
        with self._lock:
            for decoder in sorted(self._paused, key=lambda each: -each.numbers.start):
                if (decoder.path, decoder.numbers.step) == (file.path, chosen.step) and chosen.start in decoder.numbers:
                    self._paused.remove(decoder)
                    return decoder
        onward = range(chosen.start, sys.maxsize, chosen.step)
        return _Decoder(file.path, onward, file.frames(onward))

    def frames(self, file: Any, chosen: range) -> Iterator[np.ndarray]:
        decoder = self._take(file, chosen)
        for count, (number, frame) in enumerate(zip(decoder.numbers, decoder.frames, strict=False), 1):
            if number == chosen[-1]:  # The reader need not ask for more, so the decoder is handed back first.
                with self._lock:
                    self._paused.append(decoder._replace(numbers=decoder.numbers[count:]))
                yield frame
                return
            if number >= chosen.start:
                yield frame


@dataclass(frozen=True, eq=False)
class _ResumedFile:
    """A video file in all but how it comes by its frames."""

    _file: Any
    _decoders: PausedDecoders

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        return self._decoders.frames(self._file, chosen)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_file"), name)
