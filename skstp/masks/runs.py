"""Masks as run lengths, in COCO's order: down the columns, starting with a run of background."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NO_RUNS = np.empty(0, np.uint32)


def to_runs(mask: np.ndarray) -> np.ndarray:
    """Return the run lengths of a bool array (height, width)."""
    columns = np.flatnonzero(mask.any(axis=0))
    if not columns.size:
        return np.array([mask.size], np.uint32)
    strip = mask[:, columns[0] : columns[-1] + 1].ravel(order="F")
    flips = np.flatnonzero(np.diff(strip, prepend=False, append=False)) + columns[0] * len(mask)
    return np.diff(flips[flips < mask.size], prepend=0, append=mask.size).astype(np.uint32)


def text_to_runs(text: str) -> np.ndarray:
    """Return the run lengths that COCO's compressed form holds."""
    codes = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - 48
    last = np.flatnonzero(codes < 32)
    lengths = np.diff(last, prepend=-1)
    first = last + 1 - lengths
    values = np.add.reduceat((codes & 31) << 5 * (np.arange(len(codes)) - first.repeat(lengths)), first)
    values -= (codes[last] >> 4) << 5 * lengths
    values[1::2], values[2::2] = values[1::2].cumsum(), values[2::2].cumsum()
    return values


@dataclass(frozen=True, eq=False, repr=False)
class RunLengthMask:
    """A tube's mask as the run lengths of each frame. A frame with no runs is empty."""

    runs: Sequence[np.ndarray]
    frame_shape: tuple[int, int]

    def __getitem__(self, frame: int) -> np.ndarray:
        runs = self.runs[frame]
        if not runs.size:
            return np.zeros(self.frame_shape, bool)
        return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(self.frame_shape, order="F")
