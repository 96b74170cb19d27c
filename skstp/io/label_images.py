"""Labels that are drawn in image files, and read a frame at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from skstp.tubes import Tubes

VOID = 255
"""Beside the ids of objects, the label of pixels that were not judged."""
_SMALL_ID = 32  # Greys that are meant for the eye start above this.
_COLOURED = 2**24  # Colours are packed into labels above this, so that none is taken for a grey.
_MAX_COLOURS = 100
# The colours of PASCAL VOC and DAVIS, where the bits of an index go to red, green and blue in turn, from the top.
_PALETTE = bytes(
    sum((index >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
    for index in range(256)
    for channel in range(3)
)


def save_labels(labels: np.ndarray, path: Path) -> None:
    """Write a frame's labels, a uint8 array, as an indexed PNG."""
    image = Image.fromarray(labels)
    image.putpalette(_PALETTE)
    image.save(path, compress_level=1)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with path.open("rb") as file:
        try:
            yield Image.open(file)
        except (OSError, Image.DecompressionBombError) as error:
            raise ValueError(f"The mask {path} cannot be decoded ({error}). Copy or unpack it again.") from None


def shape_of_labels(paths: Sequence[Path]) -> tuple[int, int]:
    """Return the height and width that all of the images have."""
    shapes = {}
    for path in paths:
        with _opened(path) as image:
            shapes[image.height, image.width] = path.name
    if len(shapes) > 1:
        raise ValueError(f"{' and '.join(list(shapes.values())[:2])} differ in size. Give the masks of one video.")
    return next(iter(shapes))


@dataclass(frozen=True, repr=False)
class LabelFiles:
    """A label volume with one image per frame. Index it for a frame, or pass it to ``numpy.asarray``.

    Attributes
    ----------
    paths : tuple of Path
    shape : (int, int)
        The height and width of the video, to which the images are resized.
    binary : bool
        Whether the images show one object, light on dark, and not a label in each pixel.
    """

    paths: tuple[Path, ...]
    shape: tuple[int, int]
    binary: bool = False

    def __len__(self) -> int:
        return len(self.paths)

    def image(self, frame: int) -> Image.Image:
        with _opened(self.paths[frame]) as image:
            return image.resize(self.shape[::-1], Image.Resampling.NEAREST)

    def __getitem__(self, frame: int) -> np.ndarray:
        image = self.image(frame)
        if self.binary:  # the edges may be anti-aliased
            return (np.asarray(image.convert("L")) > 128).view(np.uint8)
        if image.mode == "P" or image.mode.startswith("I"):
            return np.asarray(image)
        if image.mode not in ("RGB", "RGBA"):
            return np.asarray(image.convert("L"))
        red, green, blue = np.moveaxis(np.asarray(image, np.int32), -1, 0)[:3]
        return np.where((red == green) & (red == blue), red, _COLOURED | red << 16 | green << 8 | blue)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array([self[frame] for frame in range(len(self))], dtype)

    def __repr__(self) -> str:
        return f"LabelFiles({len(self)} frames in {self.paths[0].parent})"


@dataclass(frozen=True)
class LabelMask:
    """The mask of some labels together."""

    labels: LabelFiles
    values: tuple[int, ...]

    def __getitem__(self, frame: int) -> np.ndarray:
        return np.isin(self.labels[frame], self.values, kind="sort")


def _boxes_by_label(labels: LabelFiles) -> dict[int, np.ndarray]:
    from scipy.ndimage import find_objects  # only now, as it is slow to load

    boxes: dict[int, np.ndarray] = {}
    for frame in range(len(labels)):
        values: Any = range(1, 256)
        if (image := labels[frame]).dtype != np.uint8:
            values = np.unique(image[image > 0]).tolist()
            image = np.searchsorted(values, image, "right")
        for label, extent in zip(values, find_objects(image), strict=False):
            if extent is not None:
                rows, columns = extent
                if label not in boxes:
                    boxes[label] = np.full((len(labels), 4), np.nan)
                boxes[label][frame] = columns.start, rows.start, columns.stop, rows.stop
        if len(boxes) > _MAX_COLOURS and max(boxes) > _COLOURED:
            raise ValueError(
                f"The masks in {labels.paths[0].parent} have more than {_MAX_COLOURS} colours. "
                "Save them as PNG with one colour or index for each object, and with no smoothing."
            )
    return dict(sorted(boxes.items()))


def _is_smoothed(labels: LabelFiles, boxes: dict[int, np.ndarray]) -> bool:
    """Return whether many greys are only the soft edge of one white object, as resizing and JPEG leave it."""
    if len(boxes) < 8 or max(boxes) != 255 or sorted(boxes)[-2] < 128:
        return False
    image = labels[int(np.nanargmin(boxes[255][:, 0]))]
    return bool(2 * (image >= 240).sum() > ((image >= 16) & (image < 240)).sum())


def _objects(labels: LabelFiles) -> tuple[LabelFiles, dict[int, np.ndarray]]:
    """Return the labels as they are to be read, and each object's boxes. White is void only beside ids."""
    boxes = _boxes_by_label(labels)
    has_palette = len(boxes) > 1 and labels.image(0).mode == "P"
    if not has_palette and _is_smoothed(labels, boxes):
        return _objects(replace(labels, binary=True))
    if len(boxes) > 1 and max(boxes) in (VOID, 2**16 - 1) and (has_palette or min(boxes) < _SMALL_ID):
        del boxes[max(boxes)]
    return labels, boxes


def tubes_of(volumes: Sequence[LabelFiles], *, merge: bool = False) -> Tubes:
    """Return a tube for each object of each volume, or with ``merge`` for each volume. Masks stay on disk.

    Where one volume numbers its objects, those numbers are the ids.
    """
    boxes, masks = [], []
    for labels, objects in map(_objects, volumes):
        for values in [tuple(objects)] if merge and objects else [(label,) for label in objects]:
            parts = np.array([objects[label] for label in values])
            boxes.append(np.hstack([np.fmin.reduce(parts[..., :2]), np.fmax.reduce(parts[..., 2:])]))
            masks.append(LabelMask(labels, values))
    is_numbered = len(volumes) == 1 and not (merge or labels.binary or VOID in objects)
    ids = list(objects) if is_numbered and max(objects, default=0) < _COLOURED else None
    return Tubes(np.reshape(boxes, (-1, len(volumes[0]), 4)), masks=masks, ids=ids, frame_shape=volumes[0].shape)
