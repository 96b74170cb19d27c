"""Our own format for hierarchies: a versioned ``.npz`` of plain arrays."""

from itertools import count, takewhile
from pathlib import Path

import numpy as np

from skstp.hierarchy import Hierarchy, Tree
from skstp.io.archives import MAX_BYTES, ArchiveReader, DamageError, check_frame_shape, require
from skstp.io.atomic import atomic_path
from skstp.io.formats.versions import check_version
from skstp.superpixels import Superpixels

VERSION = 1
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


def _read_superpixels(archive: ArchiveReader) -> Superpixels:
    maps = archive.array("maps", np.uint16, None, None, None)
    shape = check_frame_shape(*archive.array("frame_shape", np.int64, 2).tolist())
    require(max(shape) <= MAX_SIDE, f"a side is past the limit of {MAX_SIDE} pixels")
    require(maps.size, "the maps are empty")
    counts = maps.max(axis=(1, 2)).astype(np.int64) + 1
    superpixels = Superpixels(maps, np.append(0, counts.cumsum()), shape)
    # The first test bounds the memory that the second takes.
    require(counts.max() <= maps[0].size and superpixels.areas.all(), "a superpixel is empty")
    return superpixels


def _read_tree(archive: ArchiveReader, index: int, n_leaves: int) -> Tree:
    """Check all that the kernels take on trust."""
    parents = archive.array(f"parents_{index}", np.int64, None)
    altitudes = archive.array(f"altitudes_{index}", np.float64, len(parents))
    nodes = np.arange(len(parents))
    require(len(parents) >= n_leaves, "the leaves are not the superpixels")
    require(parents[-1] == nodes[-1] and (parents[:-1] > nodes[:-1]).all(), "a parent precedes its child")
    require(np.array_equal(np.unique(parents[:-1]), nodes[n_leaves:]), "the leaves are not the superpixels")
    require(np.isfinite(altitudes).all(), "the altitudes are not finite")
    require(not altitudes[:n_leaves].any() and (altitudes[1:] >= altitudes[:-1]).all(), "the altitudes descend")
    return Tree(parents.astype(np.int32), altitudes)


def _read_hierarchy(archive: ArchiveReader) -> Hierarchy:
    require(f"{_VERSION_KEY}.npy" in archive.sizes, "it has no version mark")
    check_version(int(archive.array(_VERSION_KEY, np.int64)), VERSION)
    require(sum(archive.sizes.values()) <= MAX_BYTES, f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    superpixels, levels = _read_superpixels(archive), None
    further = takewhile(lambda index: f"parents_{index}.npy" in archive.sizes, count(1))
    tree, *others = (_read_tree(archive, index, len(superpixels)) for index in (0, *further))
    if "source_levels.npy" in archive.sizes:
        levels = archive.array("source_levels", np.int64, int(tree.levels()[1][0]))
        require(levels.min() >= 0, "a level of the slice is negative")
    archive.check_all_read()
    return Hierarchy(superpixels, *tree, source_levels=levels, other_trees=tuple(others))


def load(path: Path) -> Hierarchy:
    """Read and check what `save` wrote."""
    with path.open("rb") as file:
        try:
            return _read_hierarchy(ArchiveReader(file))
        except DamageError as error:
            raise ValueError(
                f"{path} is not a sound hierarchy file ({error}). Give a file from write_hierarchy, a folder from "
                "LIBSVX, or a list of label volumes."
            ) from error
        except ValueError as error:
            raise ValueError(f"Cannot read {path}: {error}") from None
