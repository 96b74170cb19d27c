"""Labels that are drawn in image files, and read a frame at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from skstp.io.sources.base import digest_files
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


def _packed(colours: np.ndarray) -> np.ndarray:
    """Return a label for each RGB colour (..., 3). That of a grey is its value."""
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    return np.where((red == green) & (red == blue), red, _COLOURED | red << 16 | green << 8 | blue)


def _palette_labels(palette: bytes) -> list[int]:
    return _packed(np.frombuffer(palette, np.uint8).reshape(-1, 3)).tolist()


_INDEX_OF_COLOUR = {label: index for index, label in enumerate(_palette_labels(_PALETTE))}


def _labels_by_colour(image: Image.Image) -> np.ndarray:
    """Return the label of each pixel's colour or grey. What is transparent is background."""
    if not image.has_transparency_data:
        return np.asarray(image.convert("L")) if image.mode in ("1", "L") else _packed(np.asarray(image.convert("RGB")))
    pixels = np.asarray(image.convert("RGBA"))
    is_drawn = pixels[..., 3] > 0
    labels = _packed(pixels[..., :3]) * is_drawn
    # A layer that is transparent around black paint has its mask in the alpha channel.
    return labels if labels.any() or is_drawn.all() else np.where(is_drawn, 255, 0)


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
    by_colour : bool
        Whether the colours of indexed images are the labels, and not their indices.
    """

    paths: tuple[Path, ...]
    shape: tuple[int, int]
    binary: bool = False
    by_colour: bool = False

    def __len__(self) -> int:
        return len(self.paths)

    def image(self, frame: int) -> Image.Image:
        with _opened(self.paths[frame]) as image:
            return image.resize(self.shape[::-1], Image.Resampling.NEAREST)

    def __getitem__(self, frame: int) -> np.ndarray:
        image = self.image(frame)
        if self.binary:  # the edges may be anti-aliased
            return (np.asarray(image.convert("L")) > 128).view(np.uint8)
        if image.mode.startswith("I") or (image.mode == "P" and not self.by_colour):
            return np.asarray(image)
        return _labels_by_colour(image)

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

    def fingerprint(self) -> str:
        """Return a text that changes with the mask, also when a file is saved again."""
        reading = [value for name, value in vars(self.labels).items() if name != "paths"]
        return repr((digest_files(self.labels.paths), reading, self.values))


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


def _shared_palette(paths: Sequence[Path]) -> bytes | None:
    """Return the palette of indexed images, if an index has the same colour in all of them.

    Editors and PNG optimisers give each image a palette of its own, or save it without. Then only the colours last.
    """
    palettes: dict[bytes, bytes] = {}  # by their stored form, since `getpalette` decodes the whole image
    modes = set()
    for path in paths:
        with _opened(path) as image:
            modes.add(image.mode)
            if image.mode == "P" and image.palette and (stored := bytes(image.palette.palette)) not in palettes:
                palettes[stored] = bytes(image.getpalette() or ())
    longest = max(palettes.values(), key=len, default=b"")
    if not longest or modes & {"RGB", "RGBA"} or not all(map(longest.startswith, palettes.values())):
        return None
    # Beside a palette of colours, the values of a grey image can only be indices. Beside one of greys, they are greys.
    return longest if modes == {"P"} or max(_palette_labels(longest)) > _COLOURED else None


def _has_black_object(palette: bytes, indices: Iterable[int]) -> bool:
    """Return whether a palette was reordered, so that the black of the background has another index than 0."""
    colours = dict(enumerate(_palette_labels(palette)))
    return bool(colours.get(0)) and any(colours.get(index) == 0 for index in indices if index != VOID)


def _by_id(labels: list[int]) -> dict[int, int]:
    """Return the labels by rising id. A colour of DAVIS's palette has its index, and other colours then follow."""
    if not any(label > _COLOURED and label in _INDEX_OF_COLOUR for label in labels):
        return {label: label for label in labels}
    known = {_INDEX_OF_COLOUR[label]: label for label in labels if label in _INDEX_OF_COLOUR}
    others = (label for label in labels if label not in _INDEX_OF_COLOUR)
    return dict(sorted([*known.items(), *enumerate(others, max(known.keys() - {VOID}, default=0) + 1)]))


class _Objects(NamedTuple):
    """The labels as they are to be read, each object's boxes by its label, and their ids if the labels tell them."""

    labels: LabelFiles
    boxes: dict[int, np.ndarray]
    ids: list[int] | None


def _objects(labels: LabelFiles) -> _Objects:
    """Find the objects of a volume. White is void only beside ids."""
    palette = None if labels.binary or labels.by_colour else _shared_palette(labels.paths)
    labels = replace(labels, by_colour=palette is None)
    boxes = _boxes_by_label(labels)
    if palette and _has_black_object(palette, boxes):
        return _objects(replace(labels, by_colour=True))
    if not palette and _is_smoothed(labels, boxes):
        return _objects(replace(labels, binary=True))
    by_id = _by_id(list(boxes))
    if len(by_id) > 1 and max(by_id) in (VOID, 2**16 - 1) and (palette or min(by_id) < _SMALL_ID):
        del by_id[max(by_id)]
    is_numbered = not labels.binary and VOID not in by_id and max(by_id, default=0) < _COLOURED
    return _Objects(labels, {label: boxes[label] for label in by_id.values()}, list(by_id) if is_numbered else None)


def tubes_of(volumes: Sequence[LabelFiles], *, merge: bool = False) -> Tubes:
    """Return a tube for each object of each volume, or with ``merge`` for each volume. Masks stay on disk.

    Where one volume numbers its objects, those numbers are the ids.
    """
    boxes, masks, found = [], [], list(map(_objects, volumes))
    for labels, objects, _ in found:
        for values in [tuple(objects)] if merge and objects else [(label,) for label in objects]:
            parts = np.array([objects[label] for label in values])
            boxes.append(np.hstack([np.fmin.reduce(parts[..., :2]), np.fmax.reduce(parts[..., 2:])]))
            masks.append(LabelMask(labels, values))
    ids = found[0].ids if len(volumes) == 1 and not merge else None
    return Tubes(np.reshape(boxes, (-1, len(volumes[0]), 4)), masks=masks, ids=ids, frame_shape=volumes[0].shape)
