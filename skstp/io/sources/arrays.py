"""Frames that are already in an array."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skstp.io.sources.base import Header, digest_frames, within
from skstp.io.sources.depth import Scale, find_scale, to_rgb

CHANNEL_COUNTS = (1, 3, 4)


def _check_layout(shape: tuple[int, ...], name: str) -> None:
    if len(shape) == 4 and shape[3] not in CHANNEL_COUNTS and {*shape[:2]} & {*CHANNEL_COUNTS}:
        order = "0, 2, 3, 1" if shape[1] == 3 or shape[0] not in CHANNEL_COUNTS else "1, 2, 3, 0"
        fault = f"It seems to have its channels first: pass video.transpose({order})."
    elif len(shape) == 3 and shape[2] in CHANNEL_COUNTS:
        fault = "It seems to be a single image: stack the frames of a video, or pass image[None] for a video of one."
    elif len(shape) not in (3, 4) or (len(shape) == 4 and shape[3] not in CHANNEL_COUNTS):
        fault = "Reshape it."
    elif 0 in shape:
        fault = "It is empty: give at least one frame."
    else:
        return
    raise ValueError(
        f"{name} has the shape {shape}, but a video is (n_frames, height, width, 3) in RGB "
        f"or (n_frames, height, width) in grey. {fault}"
    )


@dataclass(frozen=True, eq=False, repr=False)
class ArraySource:
    """An array, converted a frame at a time so that a memory map is never held whole."""

    array: np.ndarray
    name: str

    def __post_init__(self) -> None:
        dtype = self.array.dtype
        if dtype.kind not in "buif":
            raise TypeError(f"{self.name} holds {dtype} values, not pixels. Give uint8 in 0..255 or floats in 0..1.")
        _check_layout(self.array.shape, self.name)

    @cached_property
    def _scale(self) -> Scale | None:
        """16-bit pixels may hold fewer bits, as in image files. Other types have their range by convention."""
        return find_scale(self.array) if self.array.dtype.kind == "u" and self.array.itemsize == 2 else None

    def header(self) -> Header:
        return Header(len(self.array))

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        for index in within(chosen, len(self.array)):
            yield to_rgb(self.array[index], f"Frame {index} of {self.name}", self._scale)

    def digest(self, chosen: range) -> bytes:
        return digest_frames(self.frames(chosen))
