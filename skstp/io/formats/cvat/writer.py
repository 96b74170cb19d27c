"""Write tubes as CVAT's tracks of boxes, polygons or masks."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skstp.io.formats.cvat.reader import CORNERS
from skstp.io.formats.polygons import polygon_of
from skstp.io.formats.rows import Row
from skstp.io.formats.writing import Style, common_step, plain, reaches_end, required_shape, row_at, spooled
from skstp.io.video import Video
from skstp.masks.patches import Patch, patch_of
from skstp.masks.runs import to_runs
from skstp.tubes import Tubes, box_of

_ID_ATTRIBUTE = "object_id"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Shape(NamedTuple):
    row: Row
    fields: dict[str, str]
    is_keyframe: bool = True


def _element(tag: str, content: Any) -> Element:
    """Make an element of text, or of the pairs of a dict or list."""
    element = Element(tag)
    if isinstance(content, dict | list):
        element.extend(_element(*child) for child in (content.items() if isinstance(content, dict) else content))
    else:
        element.text = str(content)
    return element


def _add_shape(track: Element, tag: str, row: Row, fields: dict[str, str], keyframe: bool, outside: bool) -> Element:
    flags = {"frame": row.frame + outside, "outside": outside, "occluded": row.occluded, "keyframe": keyframe}
    shape = SubElement(track, tag, {name: str(int(flag)) for name, flag in flags.items()} | fields, z_order="0")
    if not math.isnan(row.score):
        SubElement(shape, "attribute", name="score").text = plain(row.score)
    return shape


def _rows(tubes: Tubes, index: int) -> dict[int, Row]:
    """Return a tube's boxes by their columns."""
    rows = {
        column: row_at(tubes, index, column) for column in np.flatnonzero(~np.isnan(tubes.boxes[index, :, 0])).tolist()
    }
    # Masks that are drawn on demand are costly to look at, and what made them has set the flag.
    if isinstance(mask := tubes.masks[index] if tubes.masks else None, np.ndarray):
        return {column: row._replace(occluded=row.occluded or not mask[column].any()) for column, row in rows.items()}
    return rows


def _boxes(tubes: Tubes, index: int, step: int, tolerance: float) -> dict[int, _Shape]:
    """Return every box. CVAT takes only the keyframes, while other programs do not interpolate and need them all."""
    from skstp.io.formats.cvat.keyframes import choose_keyframes  # only now, as Numba is slow to load

    rows = _rows(tubes, index)
    columns, occluded = np.array(list(rows)), np.array([row.occluded for row in rows.values()])
    is_fixed = tubes.confidence[index, columns] == 1  # A box that was drawn stays where it is.
    is_fixed[1:] |= occluded[1:] != occluded[:-1]
    is_gap = np.diff(columns) > step
    is_fixed[1:] |= is_gap
    is_fixed[:-1] |= is_gap
    keyframes = choose_keyframes(tubes.boxes[index, columns], tolerance, is_fixed).tolist()
    return {
        column: _Shape(row, dict(zip(CORNERS, map(plain, row.box), strict=True)), is_keyframe)
        for (column, row), is_keyframe in zip(rows.items(), keyframes, strict=True)
    }


def _patches(tubes: Tubes, index: int) -> Iterator[tuple[int, Row, Patch]]:
    assert tubes.masks
    return ((column, row, patch_of(tubes.masks[index], column, row.box)) for column, row in _rows(tubes, index).items())


def _polygons(tubes: Tubes, index: int) -> dict[int, _Shape]:
    """Return an outline for each frame. All are keyframes, as nothing bounds the error of CVAT's blend of two."""
    outlines = ((column, row, polygon_of(patch)) for column, row, patch in _patches(tubes, index))
    return {
        column: _Shape(row, {"points": ";".join(f"{x},{y}" for x, y in polygon.tolist())})
        for column, row, polygon in outlines
        if polygon is not None
    }


def _track(tubes: Tubes, index: int, style: Style, step: int, goes_on: bool) -> Element:
    """Return a tube's track. CVAT fills in the frames between two shapes that are ``step`` columns apart.

    ``goes_on`` says that the video has frames after the tubes' last. CVAT refuses a file that names any other.
    """
    label, tag = style.classes.class_of(row_at(tubes, index, 0)), "polygon" if style.shapes == "polygons" else "box"
    track = Element("track", id=str(tubes.ids[index]), label=label, source="auto")
    shapes = _boxes(tubes, index, step, style.tolerance) if tag == "box" else _polygons(tubes, index)
    for column, shape in shapes.items():
        _add_shape(track, tag, *shape, outside=False)
        # CVAT carries a shape on to the end of the video unless another says that the object has left.
        if column + step not in shapes and (goes_on or column + 1 < tubes.n_frames):
            _add_shape(track, tag, *shape, outside=True)
    return track


def _mask_tracks(tubes: Tubes, index: int, style: Style, numbers: Iterator[int]) -> Iterator[Element]:
    """Yield a track for each of a tube's masks, as CVAT drops all but the first mask of a track."""
    for _, row, patch in _patches(tubes, index):
        if (pixels := patch.draw()).any():
            x0, y0, x1, y1 = box_of(pixels).astype(int).tolist()
            runs = ", ".join(map(str, to_runs(pixels[y0:y1, x0:x1].T).tolist()))  # along the rows
            place = {"rle": runs, "left": patch.left + x0, "top": patch.top + y0, "width": x1 - x0, "height": y1 - y0}
            track = Element("track", id=str(next(numbers)), label=style.classes.class_of(row), source="auto")
            mask = _add_shape(track, "mask", row, {name: str(value) for name, value in place.items()}, True, False)
            SubElement(mask, "attribute", name=_ID_ATTRIBUTE).text = str(row.tube)
            yield track


def _meta(style: Style, observed: list[int], shape: tuple[int, int] | None) -> Element:
    """Describe a task that shows the frames that were observed."""
    frames = range(observed[0], observed[-1] + 1, common_step(observed)) if observed else range(0)
    as_text = {"mutable": False, "input_type": "text", "default_value": "", "values": ""}
    attributes = [
        ("attribute", {"name": name} | as_text) for name in ["score", *[_ID_ATTRIBUTE] * (style.shapes == "masks")]
    ]
    task = {
        "size": len(frames),
        "mode": "interpolation",
        "start_frame": frames.start,
        "stop_frame": frames.stop - 1,
        "frame_filter": f"step={frames.step}" * (frames.step > 1),
        "labels": [("label", {"name": label, "attributes": attributes}) for label in style.classes.ids(0)],
    }
    size = {"original_size": {"width": shape[1], "height": shape[0]}} if shape else {}
    return _element("meta", {"task": task | size})


def _text(element: Element) -> str:
    ElementTree.indent(element)
    return f"{ElementTree.tostring(element, 'unicode')}\n"


def _goes_on(last_shot: Tubes, video: Video | None) -> bool:
    """Return whether the video goes on. Tubes that cannot tell are taken to span it, as those of ``y`` do."""
    if (at_end := reaches_end(last_shot, video)) is None and last_shot.present[:, -1:].any():
        warnings.warn(
            f"The video is taken to end with the tubes, at frame {last_shot.frames[-1]}. If it goes on, CVAT will "
            "carry their last boxes on to its end: pass video= to have the tracks closed.",
            stacklevel=2,
        )
    return at_end is False


def write(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    observed: list[int] = []
    numbers = count()
    shape = video.frame_shape if video else None

    def tracks() -> Iterator[str]:
        nonlocal shape
        for tubes, following in pairwise(chain(shots, [None])):
            assert tubes is not None
            shape, step = required_shape(tubes, shape, "CVAT"), common_step(np.flatnonzero(tubes.observed))
            observed.extend(tubes.frames[tubes.observed].tolist())
            goes_on = following is not None or style.shapes == "masks" or _goes_on(tubes, video)
            for index in np.flatnonzero(tubes.present.any(axis=1)).tolist():
                if style.shapes == "masks":
                    yield from map(_text, _mask_tracks(tubes, index, style, numbers))
                elif len(track := _track(tubes, index, style, step, goes_on)):  # CVAT fails on an empty track.
                    yield _text(track)

    with spooled(tracks(), path.parent) as texts, path.open("w", encoding="utf-8", newline="") as file:
        if unfit := [label for label in style.classes.ids(0) if _NOT_IN_XML.search(label)]:
            raise ValueError(f"The name {unfit[0]!r} holds a control character, which XML cannot. Rename the tube.")
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
        file.write(_text(_meta(style, observed, shape)))
        file.writelines(texts)
        file.write("</annotations>\n")
