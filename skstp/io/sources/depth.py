"""From pixels of any type to 8-bit RGB, on one scale for a whole clip."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_ROUNDING = 1e-3  # resized floats overshoot 0..1 by a hair


class Scale(NamedTuple):
    """Whole numbers start at ``black``, and span ``bits`` bits from there."""

    black: int
    bits: int


def _colours(frame: np.ndarray) -> np.ndarray:
    """Drop any alpha channel."""
    frame = np.atleast_3d(frame)
    return frame[..., : 3 if frame.shape[2] >= 3 else 1]


def find_scale(frames: Iterable[np.ndarray]) -> Scale | None:
    """Return the least of 8, 10, 12, ... bits that holds all frames, or None for floats that are not whole numbers.

    Scientific cameras write 10, 12 or 14 bits into 16, and few of their files say how many.
    """
    low = high = 0
    most, is_float = 64, False
    for frame in map(_colours, frames):
        if (is_float := frame.dtype.kind == "f") and not (np.isfinite(frame) & (frame == np.rint(frame))).all():
            return None
        low, high = min(low, int(frame.min())), max(high, int(frame.max()))
        most = 8 * frame.itemsize - (frame.dtype.kind == "i" and low == 0)
        if frame.dtype.kind == "u" and high.bit_length() > most - 2:
            break  # no later frame can need more bits
    if is_float and low == 0 and high <= 1:
        return None
    bits = (high - low).bit_length()
    bits = max(8, min(bits + bits % 2, most))
    half = 2 ** (bits - 1)
    return Scale(-half if -half <= low < 0 and high < half else low, bits)  # signed values put zero at mid-grey


def to_rgb(frame: np.ndarray, label: str, scale: Scale | None = None) -> np.ndarray:
    """Bring one grey or RGB frame, with or without alpha, to writable, contiguous uint8 RGB.

    Without a ``scale``, integers must lie in 0..255 and floats in 0..1.
    """
    frame = _colours(frame)
    if scale and frame.dtype.kind == "u" and frame.itemsize > 1 and scale.black == 0:
        frame = frame >> (scale.bits - 8)
    elif scale and frame.dtype != np.uint8:
        frame = (frame.astype(np.float64) - scale.black) * 2.0 ** (8 - scale.bits)
    elif frame.dtype != np.uint8:
        low, high = float(frame.min()), float(frame.max())
        if not np.isfinite([low, high]).all():
            raise ValueError(f"{label} has NaN or infinite pixels. Replace them, for example with numpy.nan_to_num.")
        white = 255 if frame.dtype.kind in "iu" else 1
        if low < -_ROUNDING or high > white + _ROUNDING:
            raise ValueError(
                f"{label} has {frame.dtype} pixels from {low:g} to {high:g}, but {frame.dtype} must lie in 0..{white}. "
                "Give uint8 in 0..255, or floats in 0..1 (divide by 255, or by the value of white)."
            )
        frame = np.rint(frame * np.float32(255 / white))
    frame = np.require(frame, np.uint8, ["C", "W", "E"])
    return frame.repeat(3, axis=2) if frame.shape[2] == 1 else frame
