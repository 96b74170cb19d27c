"""Read CVAT's tracks, and fill in the frames between their shapes as CVAT does."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from skstp.io.formats.cells import is_number
from skstp.io.formats.polygons import runs_inside
from skstp.io.formats.rows import ID_ATTRIBUTES, Hints, OfClass, Row, gather, ids_of, key_of
from skstp.io.formats.shapes import Box, box_around, box_around_turned
from skstp.masks.runs import NO_RUNS, to_runs
from skstp.tubes import Tubes, box_of

CORNERS = ("xtl", "ytl", "xbr", "ybr")


class _Span(NamedTuple):
    """After a row's frame its box moves evenly, to be ``box`` at the frame ``stop``."""

    row: Row
    stop: int
    box: Box


class _Numbered(NamedTuple):
    """The key of the masks that have one label, and one number in an attribute or as their group."""

    label: str
    number: Hashable

    def __str__(self) -> str:
        return f"{self.number} of the class {self.label!r}"


def _numbers(shape: Element, *names: str) -> list[float]:
    if absent := [name for name in names if name not in shape.attrib]:
        raise ValueError(f"the {shape.tag} has no {absent[0]}. Export the task again.")
    return [float(shape.attrib[name]) for name in names]


def _is_set(shape: Element, flag: str) -> bool:
    return shape.get(flag, "").strip().lower() in ("1", "true")


def _attributes(*elements: Element) -> dict[str, str]:
    found = (attribute for element in elements for attribute in element.iterfind("attribute"))
    return {attribute.get("name", "").lower(): attribute.text or "" for attribute in found}


def _mask(shape: Element, frame_shape: tuple[int, int] | None) -> np.ndarray:
    """Draw a mask, which is given as runs along the rows of its box, starting with background."""
    if frame_shape is None:
        raise ValueError("a mask needs the size of the frames. Pass video= or frame_shape=.")
    left, top, width, height = map(int, _numbers(shape, "left", "top", "width", "height"))
    runs, mask = [int(run) for run in shape.attrib["rle"].split(",")], np.zeros(frame_shape, bool)
    window = mask[top : top + height, left : left + width]
    if min(left, top, *runs) < 0 or window.shape != (height, width) or sum(runs) != window.size:
        raise ValueError("the mask does not fill its box, or leaves the frame. Export the task again.")
    window[:] = (np.arange(len(runs)) % 2).repeat(runs).reshape(height, width)
    return mask


def _outline(shape: Element, frame_shape: tuple[int, int] | None) -> tuple[Box, np.ndarray]:
    """Return the upright box around a shape, and its runs if it is a mask or a polygon."""
    rotation = float(shape.get("rotation", 0))
    if shape.tag == "box":
        return box_around_turned(tuple(_numbers(shape, *CORNERS)), rotation), NO_RUNS
    if shape.tag == "ellipse":
        x, y, rx, ry = _numbers(shape, "cx", "cy", "rx", "ry")
        return box_around_turned(box_around([x - rx, y - ry, x + rx, y + ry]), rotation, is_ellipse=True), NO_RUNS
    if shape.tag == "polygon":
        polygon = np.array(re.split("[,;]", shape.attrib["points"].strip(" ;")), float).reshape(-1, 2)
        return box_around(polygon), runs_inside(polygon, frame_shape) if frame_shape else NO_RUNS
    if shape.tag == "mask":
        return tuple(box_of(mask := _mask(shape, frame_shape)).tolist()), to_runs(mask)
    raise ValueError(f"a {shape.tag} has no area. Keep only boxes, ellipses, polygons and masks.")


def _key(track: Element, shapes: list[Element]) -> Hashable:
    """Return the key of a track's tube. CVAT exports each mask as a track of its own, so those must be joined."""
    if [shape.tag for shape in shapes if not _is_set(shape, "outside")] != ["mask"]:
        return key if (key := key_of(track.get("id"))) is not None else object()
    attributes, label = _attributes(track, *shapes), track.get("label", "")
    keys = map(key_of, [*map(attributes.get, ID_ATTRIBUTES), track.get("group_id")])
    return next((_Numbered(label, key) for key in keys if key is not None), OfClass(label))


def _with_stated_ids(spans: list[_Span]) -> list[_Span]:
    """Make the number that joins some masks their tube's id, unless another tube has that number too."""
    keys = {span.row.tube for span in spans}
    uses = Counter(key.number if isinstance(key, _Numbered) else key for key in keys)
    ids: dict[Hashable, Hashable] = {
        key: key.number for key in keys if isinstance(key, _Numbered) and uses[key.number] == 1
    }
    return [span._replace(row=span.row._replace(tube=ids.get(span.row.tube, span.row.tube))) for span in spans]


def _spans(track: Element, end: int, frame_shape: tuple[int, int] | None) -> Iterator[_Span]:
    """Yield a track's visible shapes. The last stays where it is until the ``end`` of the task, unless it is a mask."""
    shapes = sorted((shape for shape in track if shape.tag != "attribute"), key=_frame)
    key, label, span, is_mask = _key(track, shapes), track.get("label", ""), None, False
    for shape in shapes:
        place, is_outside = f"track {track.get('id')}, frame {_frame(shape)}", _is_set(shape, "outside")
        if is_outside and span is None:
            continue
        try:
            box, runs = _outline(shape, frame_shape)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        if span:
            yield span if is_mask else _Span(span.row, _frame(shape), box)
        text = _attributes(track, shape).get("score", "")  # A user's own attribute of this name may hold words.
        score = float(text.replace(",", ".")) if is_number(text) else math.nan
        is_mask, is_keyframe = shape.tag == "mask", "keyframe" not in shape.attrib or _is_set(shape, "keyframe")
        row = Row(key, _frame(shape), box, score, label, _is_set(shape, "occluded"), runs, place, is_keyframe)
        span = None if is_outside else _Span(row, row.frame if is_mask else end, box)
    if span:
        yield span


def _frame(shape: Element) -> int:
    return int(_numbers(shape, "frame")[0])


def _task_frames(root: Element, hints: Hints) -> range:
    """Return the frames that the task or job shows. If it does not say, they go on to the end of the video."""
    task = next(root.iterfind("meta//stop_frame/.."), next(root.iterfind("meta//size/.."), Element("task")))
    start, last, size = (int(task.findtext(tag, "").strip() or 0) for tag in ("start_frame", "stop_frame", "size"))
    step = int(match[1]) if (match := re.search(r"step\s*=\s*([1-9]\d*)", task.findtext("frame_filter", ""))) else 1
    if last or size:
        return range(start, last + 1 if last else start + (size - 1) * step + 1, step)
    if task.findtext("stop_frame", "").strip():
        return range(1)
    mentioned = max((_frame(shape) + 1 for shape in root.iterfind("track/*[@frame]")), default=0)
    return range(start, mentioned if hints.frames is None else hints.frames.stop, step)


def _fill(tubes: Tubes, spans: list[_Span], frames: range) -> Tubes:
    """Give the tubes their boxes in those frames of the task that lie within the spans.

    Outlines are not interpolated, so tubes that gain a box lose their masks.
    """
    boxes, occluded = tubes.boxes.copy(), tubes.occluded.copy()
    indices = {key: index for index, key in enumerate(ids_of(span.row.tube for span in spans))}
    for row, stop, box in spans:
        if between := frames[bisect_left(frames, row.frame + 1) : bisect_left(frames, stop)]:
            index, columns = indices[row.tube], np.arange(between.start, between.stop, between.step)
            shares = (columns[:, None] - row.frame) / (stop - row.frame)
            boxes[index, columns], occluded[index, columns] = row.box + shares * np.subtract(box, row.box), row.occluded
    masks = tubes.masks if np.array_equal(boxes, tubes.boxes, equal_nan=True) else None
    return replace(tubes, boxes=boxes, occluded=occluded, masks=masks)


def read(path: Path, hints: Hints) -> Tubes:
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotations" or root.find("image") is not None:
        raise ValueError("it is not in the format 'CVAT for video 1.1'. Export the task in that.")
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1 or len(root.findall("meta//task")) > 1:
        raise ValueError("it holds several tasks. Export one task at a time.")
    if len(ids := [track.get("id") for track in tracks if track.get("id")]) > len(set(ids)):
        raise ValueError("two tracks have the same id. Give each its own.")
    size = root.find("meta//original_size")
    stated = None if size is None else (int(size.findtext("height", "")), int(size.findtext("width", "")))
    shape, frames = hints.check_shape(stated), _task_frames(root, hints)
    spans = _with_stated_ids([span for track in tracks for span in _spans(track, frames.stop, shape)])
    tubes = gather((span.row for span in spans), hints, frames, shape)
    return tubes if hints.keyframes else _fill(tubes, spans, frames)
