"""One annotation of a COCO file: its track, its box and its mask."""

import math
from collections.abc import Hashable
from functools import reduce
from typing import Any

import numpy as np

from skstp.io.formats.polygons import runs_inside
from skstp.io.formats.rows import ID_ATTRIBUTES, Row, key_of
from skstp.io.formats.shapes import Box, box_around, box_around_turned
from skstp.masks.runs import NO_RUNS, RunLengthMask, text_to_runs, to_runs
from skstp.tubes import box_of

type Json = dict[str, Any]


def _attributes(entry: Json) -> Json:
    """Return what CVAT and Datumaro say of an annotation. Other programs keep a list of words under that name."""
    return attributes if isinstance(attributes := entry.get("attributes"), dict) else {}


def _is_set(entry: Json, *flags: str) -> bool:
    return any(holder.get(flag) in (1, "1", "true") for holder in (entry, _attributes(entry)) for flag in flags)


def has_left(entry: Json) -> bool:
    """Return whether an annotation is only CVAT's mark that an object has left."""
    return _is_set(entry, "outside")


def is_object(entry: Json) -> bool:
    """Return False for a region to be ignored, and for an object that has left.

    ``iscrowd`` tells nothing, as CVAT and supervision set it on any run-length mask.
    """
    return not (_is_set(entry, "ignore", "ignored") or has_left(entry))


def track_of(entry: Json) -> Hashable:
    """Return the key of an annotation's track, or None if it has none."""
    keys = (key_of(holder.get(name)) for name in ID_ATTRIBUTES for holder in (entry, _attributes(entry)))
    return next((key for key in keys if key is not None), None)


def _outlines(segmentation: list[Any]) -> list[np.ndarray]:
    """Return polygons as arrays of ``x, y``. A single one need not be nested in a list."""
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    if any(np.size(points) % 2 for points in polygons):
        raise ValueError("a polygon has an odd count of numbers. Give it as x, y, x, y, and so on.")
    return [np.reshape(points, (-1, 2)).astype(float) for points in polygons if points]


def _runs(segmentation: Any, shape: tuple[int, int] | None) -> np.ndarray:
    if not segmentation or shape is None:
        return NO_RUNS
    if isinstance(segmentation, list):
        parts = [runs_inside(outline, shape) for outline in _outlines(segmentation)]
        if len(parts) < 2:
            return parts[0] if parts else NO_RUNS
        return to_runs(reduce(np.logical_or, (RunLengthMask([runs], shape)[0] for runs in parts)))
    counts = segmentation["counts"]
    runs = text_to_runs(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if tuple(map(int, segmentation["size"])) != shape or sum(runs.tolist()) != math.prod(shape) or runs.min() < 0:
        raise ValueError(f"a run-length mask does not cover the frame of {shape[1]}×{shape[0]}. Export the file again.")
    return runs


def _box(entry: Json, runs: np.ndarray, shape: tuple[int, int] | None) -> Box:
    if not entry.get("bbox") and (segmentation := entry.get("segmentation")):
        if shape and runs.size:
            return tuple(box_of(RunLengthMask([runs], shape)[0]).tolist())
        return box_around(np.concatenate(_outlines(segmentation)))
    try:
        x, y, width, height = map(float, entry["bbox"])
    except KeyError, TypeError, ValueError:
        raise ValueError(f"the bbox must be four numbers; got {entry.get('bbox')!r}.") from None
    degrees = 0 if entry.get("segmentation") else _attributes(entry).get("rotation") or 0  # A mask is already turned.
    return box_around_turned((x, y, x + width, y + height), float(degrees))


def read_row(entry: Json, tube: Hashable, frame: int, name: str, shape: tuple[int, int] | None) -> Row | None:
    """Return an annotation's row, or None if all that it has is an empty mask."""
    place = f"annotation {entry.get('id', tube)}"
    try:
        runs = _runs(entry.get("segmentation"), shape)
        is_hidden = bool(runs.size) and not runs[1::2].any()
        if is_hidden and not any(entry.get("bbox") or ()):
            return None
        score = math.nan if entry.get("score") is None else float(entry["score"])
        box = _box(entry, runs, shape)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    is_keyframe = "keyframe" not in _attributes(entry) or _is_set(entry, "keyframe")
    return Row(tube, frame, box, score, name, is_hidden or _is_set(entry, "occluded"), runs, place, is_keyframe)
