"""The label maps that every later record refers to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


def nearest_indices(source: int, target: int) -> np.ndarray:
    """Return, for each of ``target`` pixels along an axis, the one of ``source`` pixels under its centre."""
    return ((2 * np.arange(target) + 1) * source) // (2 * target)


def resize_labels(labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize the last two axes without mixing values."""
    if labels.shape[-2:] == tuple(shape):
        return labels
    rows, columns = map(nearest_indices, labels.shape[-2:], shape, strict=True)
    return labels.take(columns, axis=-1).take(rows, axis=-2)


def scale_boxes(boxes: np.ndarray, source: Sequence[int], target: Sequence[int]) -> np.ndarray:
    """Bring boxes (..., 4) from frames of the height and width ``source`` to those of ``target``."""
    return boxes * np.tile(np.divide(target, source)[::-1], 2)


@dataclass(frozen=True, eq=False, repr=False)
class Superpixels:
    """A partition of each frame of a video, at the working resolution.

    Attributes
    ----------
    maps : uint16 array of shape (n_frames, height, width)
        Each frame's labels, which count from 0 with none unused.
    offsets : int64 array of shape (n_frames + 1,)
        Label ``k`` of frame ``t`` is superpixel ``offsets[t] + k`` of the video.
    frame_shape : (int, int)
        The height and width of the input, which may be larger than the maps.
    """

    maps: np.ndarray
    offsets: np.ndarray
    frame_shape: tuple[int, int]

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __repr__(self) -> str:
        return f"Superpixels({len(self)} in {self.n_frames} frames)"

    @property
    def n_frames(self) -> int:
        return len(self.maps)

    @cached_property
    def frames(self) -> np.ndarray:
        """The frame of each superpixel."""
        return np.repeat(np.arange(self.n_frames, dtype=np.int32), np.diff(self.offsets))

    @cached_property
    def areas(self) -> np.ndarray:
        """The size of each superpixel, in working pixels."""
        return np.concatenate([np.bincount(labels.ravel()) for labels in self.maps])

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the maps, for the cache keys of what is summed over them."""
        digest = hashlib.sha256(repr((self.maps.shape, self.frame_shape)).encode())
        digest.update(np.ascontiguousarray(self.maps).data)
        return digest.hexdigest()

    def to_input(self, boxes: np.ndarray) -> np.ndarray:
        """Scale boxes (..., 4) from working pixels to whole pixels of the input, exactly as masks are scaled."""
        working, full = np.tile(self.maps.shape[:0:-1], 2), np.tile(self.frame_shape[::-1], 2)
        return np.ceil(np.asarray(boxes, float) * full / working - 0.5).astype(np.float32) + 0  # no -0

    def to_working(self, boxes: np.ndarray) -> np.ndarray:
        """Scale boxes (..., 4) from pixels of the input to working pixels."""
        return scale_boxes(boxes, self.frame_shape, self.maps.shape[1:])

    def paint_frame(self, values: np.ndarray, frame: int) -> np.ndarray:
        """Spread one value per superpixel of the video over a frame, at the input's resolution."""
        return resize_labels(values[self.offsets[frame] :][self.maps[frame]], self.frame_shape)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Spread one value per superpixel over the whole video, at the input's resolution."""
        volume = np.empty((self.n_frames, *self.frame_shape), values.dtype)
        for frame in range(self.n_frames):
            volume[frame] = self.paint_frame(values, frame)
        return volume
