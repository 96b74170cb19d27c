"""Our own format for hierarchies: a versioned ``.npz`` of plain arrays."""

from itertools import count, takewhile
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from skstp.hierarchy import Hierarchy, Tree
from skstp.io.atomic import atomic_path
from skstp.superpixels import Superpixels

VERSION = 1
MAX_BYTES = 2**34  # unpacked: the maps of an hour of video at 400×225
MAX_SIDE = 2**15
_VERSION_KEY = "skstp_hierarchy_version"


def save(hierarchy: Hierarchy, path: Path, overwrite: bool) -> None:
    """Write the leaves and the trees. The video and what was measured on it stay out."""
    arrays = {
        _VERSION_KEY: np.array(VERSION),
        "maps": hierarchy.superpixels.maps,
        "frame_shape": np.array(hierarchy.superpixels.frame_shape),
    }
    for index, tree in enumerate([hierarchy.tree, *hierarchy.other_trees]):
        arrays |= {f"parents_{index}": tree.parents, f"altitudes_{index}": tree.altitudes}
    if hierarchy.source_levels is not None:
        arrays["source_levels"] = hierarchy.source_levels
    with atomic_path(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _superpixels(maps: np.ndarray, frame_shape: np.ndarray) -> Superpixels:
    _require(maps.dtype == np.uint16 and maps.ndim == 3 and maps.size, "the maps are not a uint16 volume")
    height, width = map(int, frame_shape)
    _require(min(height, width) > 0 and max(height, width) <= MAX_SIDE, f"a side is not from 1 to {MAX_SIDE} pixels")
    offsets = np.append(0, np.cumsum(maps.max(axis=(1, 2)).astype(np.int64) + 1))
    superpixels = Superpixels(maps, offsets, (height, width))
    _require(superpixels.areas.all(), "a superpixel is empty")
    return superpixels


def _tree(parents: np.ndarray, altitudes: np.ndarray, n_leaves: int) -> Tree:
    """Check all that the kernels take on trust."""
    _require(parents.ndim == 1 and parents.shape == altitudes.shape, "parents and altitudes differ in shape")
    tree = Tree(parents.astype(np.int32), altitudes.astype(np.float64))
    nodes = np.arange(len(parents))
    _require(parents[-1] == nodes[-1] and (parents[:-1] > nodes[:-1]).all(), "a parent precedes its child")
    _require(np.array_equal(np.unique(parents[:-1]), nodes[n_leaves:]), "the leaves are not the superpixels")
    _require(tree.n_leaves == n_leaves, "the leaves are not the superpixels")
    _require(not altitudes[:n_leaves].any() and (altitudes[1:] >= altitudes[:-1]).all(), "the altitudes descend")
    return tree


def _assemble(arrays: dict[str, np.ndarray]) -> Hierarchy:
    superpixels = _superpixels(arrays["maps"], arrays["frame_shape"])
    indices = takewhile(lambda index: f"parents_{index}" in arrays, count())
    tree, *others = (_tree(arrays[f"parents_{i}"], arrays[f"altitudes_{i}"], len(superpixels)) for i in indices)
    levels = arrays.get("source_levels")
    _require(levels is None or levels.shape == (tree.levels()[1][0],), "the slice's levels do not match its labels")
    return Hierarchy(superpixels, *tree, source_levels=levels, other_trees=tuple(others))


def load(path: Path) -> Hierarchy:
    """Read and check what `save` wrote."""
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            _require(size <= MAX_BYTES, f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
            file.seek(0)
            with np.load(file, allow_pickle=False) as stored:
                _require(_VERSION_KEY in stored, "it has no version mark")
                if (version := int(stored[_VERSION_KEY])) <= VERSION:
                    return _assemble(dict(stored))
        except Exception as error:  # damage surfaces as any of a dozen errors of zipfile, zlib and NumPy
            raise ValueError(
                f"{path} is not a sound hierarchy file ({error}). Give a file from write_hierarchy, a folder from "
                "LIBSVX, or a list of label volumes."
            ) from error
    raise ValueError(f"{path} is in version {version} of the format, and this skstp reads {VERSION}. Upgrade skstp.")
