"""The part of a mask that lies in its tube's box, found without drawing the rest of the frame."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skstp.masks.cropped import PlacedMask
from skstp.masks.lazy import SuperpixelMask, TubeMask
from skstp.masks.packing import StoredMask
from skstp.masks.piecewise import PiecewiseMask
from skstp.superpixels import nearest_indices

_AS_IT_IS = np.array([False, True])


@lru_cache(8)
def _indices(source: int, target: int) -> np.ndarray:
    return nearest_indices(source, target).astype(np.uint32)  # Kernels need not ask whether these are negative.


class Patch(NamedTuple):
    """Pixel ``(top + i, left + j)`` of the frame is in the mask if ``inside[labels[rows[i], columns[j]]]``."""

    labels: np.ndarray
    inside: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and the columns of the frame that it covers."""
        return slice(self.top, self.top + len(self.rows)), slice(self.left, self.left + len(self.columns))

    def draw(self) -> np.ndarray:
        """Return the pixels, a bool array (len(rows), len(columns))."""
        return self.inside.take(self.labels.take(self.rows, axis=0).take(self.columns, axis=1))


def patch_of(mask: TubeMask, frame: int, box: Sequence[float]) -> Patch:
    """Return a frame of a mask within a box, as `Tubes.frame_mask` cuts it."""
    x0, y0, x1, y1 = (max(0, round(side)) for side in box)
    if isinstance(mask, SuperpixelMask):
        labels, (height, width) = mask.superpixels.maps[frame], mask.superpixels.frame_shape
        rows, columns = _indices(labels.shape[0], height), _indices(labels.shape[1], width)
        return Patch(labels, mask.members_in(frame), rows[y0:y1], columns[x0:x1], x0, y0)
    if isinstance(mask, StoredMask):
        return patch_of(mask.fetch(), frame, box)
    if isinstance(mask, PiecewiseMask) and (piece := mask.piece_at(frame)):
        return patch_of(piece.mask, frame - piece.origin, box)
    if isinstance(mask, PlacedMask):
        left, top = mask.crop[:2]
        patch = patch_of(mask.inner, frame, (x0 - left, y0 - top, x1 - left, y1 - top))
        return patch._replace(left=patch.left + left, top=patch.top + top)
    pixels = np.asarray(mask[frame][y0:y1, x0:x1], bool).astype(np.uint16, order="C")
    rows, columns = (np.arange(side, dtype=np.uint32) for side in pixels.shape)
    return Patch(pixels, _AS_IT_IS, rows, columns, x0, y0)
