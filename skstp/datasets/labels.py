"""Ground truth that is drawn in image files, and read a frame at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects

from skstp.datasets.collection import list_files
from skstp.tubes import Tubes

VOID = 255  # in a palette image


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

    def __getitem__(self, frame: int) -> np.ndarray:
        path = self.paths[frame]
        with path.open("rb") as file:
            try:
                image = Image.open(file).resize(self.shape[::-1], Image.Resampling.NEAREST)
            except OSError as error:
                raise ValueError(f"The mask {path} cannot be decoded ({error}). Unpack the dataset again.") from None
        if self.binary:  # the edges may be anti-aliased
            return (np.asarray(image.convert("L")) > 128).view(np.uint8)
        if image.mode == "P":
            indices = np.asarray(image)
            return indices * (indices != VOID)
        return np.asarray(image.convert("L"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array([self[frame] for frame in range(len(self))], dtype)

    def __repr__(self) -> str:
        return f"LabelFiles({len(self)} frames in {self.paths[0].parent})"


@dataclass(frozen=True)
class LabelMask:
    """The mask of one label, or with ``label=None`` of all but the background."""

    labels: LabelFiles
    label: int | None

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.labels[frame] > 0 if self.label is None else self.labels[frame] == self.label


def _boxes_by_label(labels: LabelFiles, merge: bool) -> dict[int, np.ndarray]:
    boxes: dict[int, np.ndarray] = {}
    for frame in range(len(labels)):
        for label, extent in enumerate(find_objects(labels[frame].clip(0, 1) if merge else labels[frame]), start=1):
            if extent is not None:
                rows, columns = extent
                tube = boxes.setdefault(label, np.full((len(labels), 4), np.nan))
                tube[frame] = columns.start, rows.start, columns.stop, rows.stop
    return dict(sorted(boxes.items()))


def tubes_of(volumes: Sequence[LabelFiles], *, merge: bool = False) -> Tubes:
    """Return a tube for each label but 0 of each volume, or with ``merge`` for each volume. Masks stay on disk."""
    boxes, masks = [], []
    for labels in volumes:
        for label, tube in _boxes_by_label(labels, merge).items():
            boxes.append(tube)
            masks.append(LabelMask(labels, None if merge else label))
    return Tubes(np.reshape(boxes, (-1, len(volumes[0]), 4)), masks=masks, frame_shape=volumes[0].shape)


def images_named(folder: Path, stems: Sequence[str]) -> tuple[Path, ...]:
    """Return the image of each of ``stems``, whatever its suffix."""
    by_stem = {path.stem.lower(): path for path in list_files(folder)}
    if not stems:
        raise FileNotFoundError(f"There are no frames for {folder}.")
    if absent := [stem for stem in stems if stem.lower() not in by_stem]:
        raise FileNotFoundError(f"{folder} lacks {len(absent)} of {len(stems)} images, first {absent[0]!r}.")
    return tuple(by_stem[stem.lower()] for stem in stems)


def images_in_order(frame_folder: Path, mask_folder: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Return frames and masks whose names differ, so that only their order pairs them."""
    frames, masks = list_files(frame_folder), list_files(mask_folder)
    if not frames or len(frames) != len(masks):
        raise FileNotFoundError(f"{frame_folder} has {len(frames)} frames and {mask_folder} has {len(masks)} masks.")
    return tuple(frames), tuple(masks)
