"""Read and write hierarchies of supervoxels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io import hierarchy_file
from skstp.io.atomic import check_not_input
from skstp.io.libsvx import LevelFolder, find_levels, is_whole, write_levels
from skstp.io.nesting import NESTINGS, nest, spread_levels
from skstp.io.video import open_video

_IMAGE_SUFFIXES = {"libsvx": ".png", "libsvx-ppm": ".ppm"}
_MAX_WRITTEN_LEVELS = 32  # GBH has 21 levels, and they all stay; a binary tree has tens of thousands

type Levels = dict[str, np.ndarray | LevelFolder]


def _existing(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Give a hierarchy's file or folder.")
    return path


def _volume(labels: Any, name: str) -> np.ndarray:
    volume = np.asarray(labels)
    if volume.ndim != 3 or not volume.size:
        raise ValueError(f"{name} must be labels of shape (n_frames, height, width); got the shape {volume.shape}.")
    if not (volume.dtype.kind in "biu" or (volume.dtype.kind == "f" and all(map(is_whole, volume)))):
        raise ValueError(f"{name} must hold whole numbers, one for each supervoxel; it holds other {volume.dtype}.")
    return volume


def _open_levels(source: Any, name: str) -> Levels:
    """Return the levels in ``source``, by the names that messages give them."""
    if isinstance(source, str | os.PathLike):
        if (path := _existing(source)).is_dir():
            return dict(find_levels(path))
        try:
            source, name = np.lib.format.open_memmap(path, mode="r"), str(path)
        except ValueError as error:
            raise ValueError(f"{path} is not a .npy file of labels ({error}). Save it with numpy.save.") from error
    if isinstance(source, np.ndarray) and source.ndim != 4:
        return {name: _volume(source, name)}
    if not isinstance(source, Iterable):
        raise TypeError(f"{name} must be a path or label volumes; got a {type(source).__name__}.")
    levels: Levels = {}
    for index, level in enumerate(source):
        entry = f"{name}[{index}]"
        levels |= _open_levels(level, entry) if isinstance(level, str | os.PathLike) else {entry: _volume(level, entry)}
    if not levels:
        raise ValueError(f"{name} is empty. Give at least one label volume.")
    return levels


def _frames(levels: Levels) -> Iterator[Sequence[np.ndarray]]:
    """Yield each frame's label images, and check that all levels cover the same voxels."""
    first = next(iter(levels))
    n_frames, shape = len(levels[first]), next(iter(levels[first])).shape
    for name, level in levels.items():
        if len(level) != n_frames:
            raise ValueError(f"{name} has {len(level)} frames, but {first} has {n_frames}. Give levels of one video.")
    for index, frame in enumerate(zip(*levels.values(), strict=True)):
        for name, labels in zip(levels, frame, strict=True):
            if labels.shape != shape:
                raise ValueError(
                    f"Frame {index} of {name} has the shape {labels.shape}, but {first} starts with {shape}. "
                    "Give levels of one size."
                )
        yield frame


def _attach(hierarchy: Hierarchy, source: Any, name: str) -> Hierarchy:
    video = open_video(source)
    shapes = [frame.shape[:2] for frame in video.frames()]
    if len(shapes) != hierarchy.n_frames:
        raise ValueError(
            f"{name} covers {hierarchy.n_frames} frames, but {video.name} has {len(shapes)}. Give the frames that were "
            "segmented: skstp.io.open_video(start=, stop=, stride=) selects them."
        )
    if shapes[0] != hierarchy.superpixels.frame_shape == shapes[0][::-1]:
        raise ValueError(
            f"The frames of {name} have the shape {shapes[0][::-1]}, and those of {video.name} {shapes[0]}. "
            "Transpose the labels to (n_frames, height, width)."
        )
    return replace(hierarchy, video=video, superpixels=replace(hierarchy.superpixels, frame_shape=shapes[0]))


def read_hierarchy(
    levels: Any, video: Any = None, *, nesting: str = "fine-to-coarse", memory: str | os.PathLike[str] | None = None
) -> Hierarchy:
    """Read a hierarchy of supervoxels: ours, or another program's.

    Parameters
    ----------
    levels : path, array, or list of paths or arrays
        A file from `write_hierarchy`; a LIBSVX output folder; or label volumes (n_frames, height, width) in any
        order, as arrays, ``.npy`` files or folders of images.
    video : path, array or Video, optional
        The frames that were segmented, at any size. Labels and boxes then come back at that size. The slice and the
        proposal stages need it.
    nesting : {"fine-to-coarse", "coarse-to-fine"}, default "fine-to-coarse"
        How levels that are not nested, such as SWA's, become a tree. "fine-to-coarse" keeps the finest level, and
        gives each supervoxel to the coarser one that holds most of it. "coarse-to-fine" keeps the coarsest level, and
        cuts finer supervoxels along its boundaries. Nested levels are unchanged by both.
    memory : path, optional
        A folder in which later passes over the video are cached.

    Returns
    -------
    Hierarchy
        Its levels are the distinct ones given, and a root above them.

    Examples
    --------
    >>> import numpy as np
    >>> fine = np.arange(4).reshape(1, 2, 2)
    >>> read_hierarchy([fine // 2, fine]).counts.tolist()
    [4, 2, 1]
    """
    if nesting not in NESTINGS:
        raise ValueError(f"nesting must be {' or '.join(map(repr, NESTINGS))}; got {nesting!r}.")
    path = _existing(levels) if isinstance(levels, str | os.PathLike) else None
    name = str(path or "The hierarchy")
    if path and path.is_file() and path.suffix.lower() != ".npy":
        hierarchy = hierarchy_file.load(path)
    else:
        superpixels, tree = nest(_frames(_open_levels(levels, "levels")), nesting, name)
        hierarchy = Hierarchy(superpixels, *tree)
    hierarchy = replace(hierarchy, memory=None if memory is None else os.fspath(memory))
    return hierarchy if video is None else _attach(hierarchy, video, name)


def write_hierarchy(
    hierarchy: Hierarchy,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    n_supervoxels: int | Sequence[int] | None = None,
    overwrite: bool = False,
) -> None:
    """Write a hierarchy or a slice, so that `read_hierarchy` or LIBSVX can read it.

    Parameters
    ----------
    hierarchy : Hierarchy
    path : path
    format : {"npz", "libsvx", "libsvx-ppm"}, optional
        "npz" is one file with every level. "libsvx" is a folder for each level, finest first, with a colour-coded PNG
        (or PPM) for each frame. By default a path that ends in ``.npz`` is the first and one with no suffix the second.
    n_supervoxels : int or sequence of int, optional
        For LIBSVX, the levels to write, as in `Hierarchy.labels`. By default all but the root, or 32 spread over them.
    overwrite : bool, default False
        Whether to replace the file at ``path``, or a folder that this function wrote and nobody has changed since.
        The hierarchy's video is never replaced.
    """
    if not isinstance(hierarchy, Hierarchy):
        raise TypeError(f"write_hierarchy takes one Hierarchy, then a path; got a {type(hierarchy).__name__}.")
    path = Path(path).expanduser()
    format = format or {".npz": "npz", "": "libsvx"}.get(path.suffix.lower())
    if format == "npz":
        if n_supervoxels is not None:
            raise ValueError(f"{path} would hold every level. Leave out n_supervoxels, or use format='libsvx'.")
        check_not_input(path, [hierarchy.video])
        hierarchy_file.save(hierarchy, path, overwrite)
    elif format in _IMAGE_SUFFIXES:
        if n_supervoxels is None:
            below_root = hierarchy.counts[: max(1, len(hierarchy.counts) - 1)]
            n_supervoxels = below_root[spread_levels(below_root, _MAX_WRITTEN_LEVELS)].tolist()
        if not (counts := sorted(set(np.ravel(n_supervoxels)), reverse=True)):
            raise ValueError("n_supervoxels is empty. Name at least one level.")
        write_levels(hierarchy, counts, path, _IMAGE_SUFFIXES[format], overwrite)
    else:
        raise ValueError(f"{path}: end the name in .npz, or give format='npz', 'libsvx' or 'libsvx-ppm'.")
