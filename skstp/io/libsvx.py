"""LIBSVX's format: a numbered folder for each level, in which each frame gives each supervoxel a colour."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted
from PIL import Image

from skstp.hierarchy import Hierarchy
from skstp.io.atomic_folder import atomic_folder

_LOSSLESS = (".png", ".ppm", ".pgm", ".bmp", ".tif", ".tiff")
_N_COLOURS = 2**24
_WRITTEN = re.compile(r"\d+(/\d+\.(png|ppm))?")


def label_colours(labels: np.ndarray) -> np.ndarray:
    """Return a uint8 RGB colour (..., 3) for each label. Below 2**24 no two labels share one."""
    # An odd multiplier permutes the colours, and this one sends consecutive labels far apart.
    codes = (labels.astype(np.int64) + 1) * 0x9E3779 % _N_COLOURS
    return np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=-1).astype(np.uint8)


def _read_labels(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            if image.mode.startswith("I"):  # 16 or 32 bits of grey, which RGB would clip
                return np.asarray(image)
            colours = np.asarray(image.convert("RGB"), np.int32)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image ({error}). Write that level again.") from error
    return colours[..., 0] << 16 | colours[..., 1] << 8 | colours[..., 2]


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


def _check_replaceable(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not overwrite:
        raise FileExistsError(f"{folder} exists. Choose another name, or ask to overwrite it.")
    if folder.is_file() or not all(_WRITTEN.fullmatch(p.relative_to(folder).as_posix()) for p in folder.rglob("*")):
        raise FileExistsError(f"{folder} holds more than a hierarchy, so it is not overwritten. Choose another name.")


def write_levels(hierarchy: Hierarchy, counts: Sequence[int], folder: Path, suffix: str, overwrite: bool) -> None:
    """Write the levels of at most ``counts`` supervoxels. The folder appears only when it is complete."""
    _check_replaceable(folder, overwrite)
    with atomic_folder(folder, overwrite=overwrite) as new:
        for index, count in enumerate(counts):
            labels = hierarchy.cut(count)
            if labels.max() >= _N_COLOURS:
                raise ValueError(f"{folder}: a level has more supervoxels than there are colours. Write a coarser one.")
            (level := new / f"{index:02d}").mkdir()
            for frame in range(hierarchy.n_frames):
                colours = label_colours(hierarchy.superpixels.paint_frame(labels, frame))
                Image.fromarray(colours).save(level / f"{frame + 1:05d}{suffix}")
