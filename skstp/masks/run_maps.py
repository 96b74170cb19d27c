"""Maps of superpixels as runs along their rows, which are a tenth of the size and much quicker to compress."""

from functools import cached_property
from typing import Any

import numpy as np


class RunMaps:
    """Stands in for maps (n_frames, height, width) that are only taken a frame, or a slice of frames, at a time.

    Run ``k`` is ``lengths[k]`` pixels of the label ``labels[k]``. None goes on from one frame into the next.
    """

    def __init__(self, labels: np.ndarray, lengths: np.ndarray, shape: tuple[int, ...]) -> None:
        self.labels, self.lengths, self.shape = labels, lengths, shape
        self._last: tuple[int, Any] = -1, None  # All the tubes of a frame ask for its map in turn.

    @classmethod
    def of(cls, maps: np.ndarray | RunMaps) -> RunMaps:
        if isinstance(maps, RunMaps):
            return maps
        labels, lengths, is_first = [], [], np.ones(maps.shape[1:], bool)
        for frame in maps:  # all at once would take more memory than the maps do
            np.not_equal(frame[:, 1:], frame[:, :-1], out=is_first[:, 1:])
            labels.append(frame.ravel()[firsts := np.flatnonzero(is_first)])
            lengths.append(np.diff(firsts, append=frame.size).astype(np.min_scalar_type(maps.shape[2])))
        return cls(np.concatenate(labels), np.concatenate(lengths), maps.shape)

    @cached_property
    def _firsts(self) -> np.ndarray:
        """The first run of each frame, and the number of runs."""
        n_frames, height, width = self.shape
        return np.searchsorted(self.lengths.cumsum(dtype=np.int64), height * width * np.arange(n_frames + 1), "right")

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(frames := range(len(self))[key], range):
            if frames.step != 1:
                raise ValueError("RunMaps takes only slices of consecutive frames.")
            runs = slice(self._firsts[frames.start], self._firsts[frames.stop])
            return RunMaps(self.labels[runs], self.lengths[runs], (len(frames), *self.shape[1:]))
        if (last := self._last)[0] != frames:
            self._last = last = frames, self[frames : frames + 1].unpack()[0]
        return last[1]

    def unpack(self) -> np.ndarray:
        return self.labels.repeat(self.lengths).reshape(self.shape)
