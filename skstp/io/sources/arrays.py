"""Frames that are already in an array."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skstp.io.sources.base import Header, digest_frames, within

CHANNEL_COUNTS = (1, 3, 4)
_ROUNDING = 1e-3  # resized floats overshoot 0..1 by a hair


def to_rgb(frame: np.ndarray, label: str) -> np.ndarray:
    """Bring one grey, RGB or RGBA frame of any depth to writable, contiguous uint8 RGB."""
    frame = np.atleast_3d(frame)[..., :3]
    if frame.dtype.kind == "u" and frame.itemsize == 2:
        frame = frame >> 8
    elif frame.dtype != np.uint8:
        low, high = float(frame.min()), float(frame.max())
        if not np.isfinite([low, high]).all():
            raise ValueError(f"{label} has NaN or infinite pixels. Replace them, for example with numpy.nan_to_num.")
        white = 255 if frame.dtype.kind in "iu" else 1
        if low < -_ROUNDING or high > white + _ROUNDING:
            raise ValueError(
                f"{label} has {frame.dtype} pixels from {low:g} to {high:g}, but {frame.dtype} must lie in 0..{white}. "
                "Give uint8 in 0..255, or floats in 0..1 (divide by 255)."
            )
        frame = np.rint(frame * np.float32(255 / white))
    frame = np.require(frame, np.uint8, ["C", "W", "E"])
    return frame.repeat(3, axis=2) if frame.shape[2] == 1 else frame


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
    """An array, converted a frame at a time so that a memory map is never read whole."""

    array: np.ndarray
    name: str

    def __post_init__(self) -> None:
        dtype = self.array.dtype
        if dtype.kind not in "buif":
            raise TypeError(f"{self.name} holds {dtype} values, not pixels. Give uint8 in 0..255 or floats in 0..1.")
        _check_layout(self.array.shape, self.name)
        if dtype == np.uint16 and all(frame.max() < 256 for frame in self.array) and self.array.any():
            raise ValueError(
                f"{self.name} is uint16, whose white is 65535, but no pixel is above 255. Pass video.astype('uint8')."
            )

    def header(self) -> Header:
        return Header(len(self.array))

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        for index in within(chosen, len(self.array)):
            yield to_rgb(self.array[index], f"Frame {index} of {self.name}")

    def digest(self, chosen: range) -> bytes:
        return digest_frames(self.frames(chosen))
