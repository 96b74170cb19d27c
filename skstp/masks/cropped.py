"""Masks that are moved between a frame and a rectangle of it, without drawing them."""

from dataclasses import dataclass

import numpy as np

from skstp.masks.lazy import TubeMask

type Crop = tuple[int, int, int, int]
"""``x0, y0, x1, y1`` of a rectangle in a frame, with exclusive ends."""


def window_of(crop: Crop) -> tuple[slice, slice]:
    """Return the rows and the columns of a crop."""
    x0, y0, x1, y1 = crop
    return slice(y0, y1), slice(x0, x1)


def shape_of(crop: Crop) -> tuple[int, int]:
    """Return the height and the width of a crop."""
    x0, y0, x1, y1 = crop
    return y1 - y0, x1 - x0


@dataclass(frozen=True, eq=False, repr=False)
class PlacedMask:
    """A mask of the whole frame, which is ``inner`` within the crop and empty around it."""

    inner: TubeMask
    crop: Crop
    frame_shape: tuple[int, int]

    def __getitem__(self, frame: int) -> np.ndarray:
        mask = np.zeros(self.frame_shape, bool)
        mask[window_of(self.crop)] = self.inner[frame]
        return mask


@dataclass(frozen=True, eq=False, repr=False)
class CroppedMask:
    """The part of a mask that lies within a crop."""

    whole: TubeMask
    crop: Crop

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.whole[frame][window_of(self.crop)]
