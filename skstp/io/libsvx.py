"""LIBSVX's format: a numbered folder for each level, in which each frame gives each supervoxel a colour."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted
from PIL import Image

from skstp.hierarchy import Hierarchy
from skstp.io.outputs import whole_folder
from skstp.io.run_record import files_below

_LOSSLESS = (".png", ".ppm", ".pgm", ".bmp", ".tif", ".tiff")
_N_COLOURS = 2**24
_COLOUR_STEP = 0x9E3779
_IMAGE_NAME = re.compile(r"\d{2,}/\d{5,}\.(png|ppm)")


def label_colours(labels: np.ndarray) -> np.ndarray:
    """Return a uint8 RGB colour (..., 3) for each label. Below 2**24 no two labels share one."""
    # An odd multiplier permutes the colours, and this one sends consecutive labels far apart.
    codes = (labels.astype(np.int64) + 1) * _COLOUR_STEP % _N_COLOURS
    return np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=-1).astype(np.uint8)


def is_whole(labels: np.ndarray) -> bool:
    """Return whether floats are all whole numbers, as the labels of MATLAB and ImageJ are."""
    return bool((np.isfinite(labels) & (labels == labels.round())).all())


def _read_labels(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            n_pages = getattr(image, "n_frames", 1)
            is_grey = image.mode.startswith(("I", "F"))  # of 16 or 32 bits, which RGB would clip
            pixels = np.asarray(image if is_grey else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image ({error}). Write that level again.") from error
    if n_pages > 1:
        raise ValueError(f"{path} is a stack of {n_pages} images. Give it as an array, or as an image for each frame.")
    if pixels.dtype.kind == "f" and not is_whole(pixels):
        raise ValueError(f"{path} holds fractions or NaN, which are no labels. Write that level again.")
    return pixels if is_grey else pixels @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _visible(folder: Path) -> list[Path]:
    return natsorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _images(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.suffix.lower() in _LOSSLESS]


@dataclass(frozen=True)
class LevelFolder:
    """The label images of one level, read as they are needed."""

    paths: list[Path]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(_read_labels, self.paths)


def find_levels(folder: Path) -> dict[str, LevelFolder]:
    """Return, by name, the levels in a hierarchy's folder, or the one level whose images are in the folder itself."""
    if (folder / "hie").is_dir():  # LIBSVX's examples keep the levels there, beside the frames
        folder = folder / "hie"
    # Only numbered folders are levels: a folder of the video's own frames would pass for a very fine one.
    numbered = [path for path in _visible(folder) if path.is_dir() and path.name[-1].isdigit()]
    levels = {str(path): LevelFolder(_images(path)) for path in numbered or [folder]}
    for name, level in levels.items():
        if not level:
            raise ValueError(
                f"{name} holds no label images. A hierarchy is a folder with a numbered folder for each level, and in "
                f"that an image for each frame ({', '.join(_LOSSLESS)}; JPEG does not keep labels)."
            )
    return levels


def _image_name(level: int, frame: int, suffix: str) -> str:
    return f"{level:02d}/{frame + 1:05d}{suffix}"


def _holds_only_levels(folder: Path) -> bool:
    return all(map(_IMAGE_NAME.fullmatch, files_below(folder)))


def write_levels(hierarchy: Hierarchy, counts: Sequence[int], folder: Path, suffix: str, overwrite: bool) -> None:
    """Write the levels of at most ``counts`` supervoxels. The folder appears only when it is complete."""
    inputs = [hierarchy.video]
    with whole_folder(folder, "libsvx", overwrite=overwrite, inputs=inputs, is_unrecorded=_holds_only_levels) as new:
        for index, count in enumerate(counts):
            labels = hierarchy.cut(count)
            if labels.max() >= _N_COLOURS:
                raise ValueError(f"{folder}: a level has more supervoxels than there are colours. Write a coarser one.")
            (new / _image_name(index, 0, suffix)).parent.mkdir()
            for frame in range(hierarchy.n_frames):
                colours = label_colours(hierarchy.superpixels.paint_frame(labels, frame))
                Image.fromarray(colours).save(new / _image_name(index, frame, suffix))
