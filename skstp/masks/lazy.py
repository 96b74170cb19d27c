"""What every mask offers, and the kind that proposals have."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from skstp.superpixels import Superpixels, resize_labels


class TubeMask(Protocol):
    """One tube's mask. A bool array of shape (n_frames, height, width) is one."""

    def __getitem__(self, frame: int, /) -> np.ndarray:
        """Return a bool array of shape (height, width)."""


@dataclass(frozen=True, eq=False, repr=False)
class SuperpixelMask:
    """A union of superpixels.

    Attributes
    ----------
    superpixels : Superpixels
        Shared by all the tubes of a shot.
    members : uint8 array
        One bit per superpixel, packed with ``bitorder="little"``.
    """

    superpixels: Superpixels
    members: np.ndarray

    def members_in(self, frame: int) -> np.ndarray:
        """Return whether each label of a frame's map is in the mask."""
        frame = range(self.superpixels.n_frames)[frame]
        first, end = self.superpixels.offsets[frame : frame + 2].tolist()
        return np.unpackbits(self.members[first // 8 : end // 8 + 1], bitorder="little")[first % 8 :].view(bool)

    def __getitem__(self, frame: int) -> np.ndarray:
        return resize_labels(self.members_in(frame)[self.superpixels.maps[frame]], self.superpixels.frame_shape)
