"""CVAT for video 1.1: XML with a ``track`` of boxes for each tube."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skstp.io.formats.rows import UNNAMED, Hints, Row, Shot, gather, numbered, plain, required_shape
from skstp.io.video import Video
from skstp.tubes import Tubes

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_LONGEST_GAP = 100_000  # frames
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _box(shape: Element, place: str) -> np.ndarray:
    if shape.tag == "polygon":
        points = np.array([point.split(",") for point in shape.attrib["points"].split(";")], float)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])
    if shape.tag != "box" or float(shape.get("rotation", 0)):
        raise ValueError(f"{place}: only upright boxes and polygons are read. For masks, export the task as COCO.")
    return np.array([shape.attrib[corner] for corner in _CORNERS], float)


def _rows(track: Element, index: int) -> Iterator[Row]:
    """Yield a track's boxes, filled in between those listed as CVAT does."""
    shapes = sorted(
        (shape for shape in track if shape.tag != "attribute"), key=lambda shape: int(shape.attrib["frame"])
    )
    for shape, following in zip(shapes, [*shapes[1:], *shapes[-1:]], strict=True):
        if shape.get("outside") == "1":
            continue
        frame = int(shape.attrib["frame"])
        place, gap = f"track {track.get('id')}, frame {frame}", max(1, int(following.attrib["frame"]) - frame)
        if gap > _LONGEST_GAP:
            raise ValueError(f"{place}: the next box is {gap} frames on, past the limit of {_LONGEST_GAP:,}.")
        here, there = _box(shape, place), _box(following, place)
        score = float(shape.findtext("attribute[@name='score']") or "nan")
        for step in range(gap):
            box = tuple((here + (there - here) * step / gap).tolist())
            yield Row(index, frame + step, box, score, track.get("label", ""), place=place)


def read(path: Path, hints: Hints) -> Tubes:
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotations" or root.find("image") is not None:
        raise ValueError("it is not in the format 'CVAT for video 1.1'. Export the task in that.")
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise ValueError("it holds the tracks of several tasks. Export one task at a time.")
    size = root.find("meta//original_size")
    shape = None if size is None else (int(size.findtext("height", "")), int(size.findtext("width", "")))
    rows = (row for index, track in enumerate(tracks) for row in _rows(track, index))
    return gather(rows, int(root.findtext("meta//stop_frame") or -1) + 1, shape)


def _element(tag: str, content: Any) -> Element:
    """Make an element of text, or of the pairs of a dict or list."""
    element = Element(tag)
    if isinstance(content, dict | list):
        element.extend(_element(*child) for child in (content.items() if isinstance(content, dict) else content))
    else:
        element.text = str(content)
    return element


def _track(shot: Shot, index: int, n_frames: float) -> Element:
    tubes = shot.tubes
    label = shot.row(index, 0).name or UNNAMED
    if _NOT_IN_XML.search(label):
        raise ValueError(f"The name {label!r} holds a control character, which XML cannot. Rename the tube.")
    track = Element("track", id=str(shot.first_id + index), label=label, source="auto")
    present = np.append(~np.isnan(tubes.boxes[index, :, 0]), False)
    for column in np.flatnonzero(present).tolist():
        row = shot.row(index, column)
        common = dict(zip(_CORNERS, map(plain, row.box), strict=True), occluded="0", keyframe="1", z_order="0")
        # CVAT carries a box on to the end of the video unless another says that the object has left.
        leaves = not present[column + 1] and row.frame + 1 < n_frames
        for outside in range(1 + leaves):
            box = SubElement(track, "box", {"frame": str(row.frame + outside), "outside": str(outside)} | common)
            if not np.isnan(row.score):
                SubElement(box, "attribute", name="score").text = plain(row.score)
    return track


def _meta(labels: Iterable[str], n_frames: int, shape: tuple[int, int] | None) -> Element:
    score = {"name": "score", "mutable": False, "input_type": "text", "default_value": "", "values": ""}
    task = {
        "size": n_frames,
        "mode": "interpolation",
        "start_frame": 0,
        "stop_frame": n_frames - 1,
        "labels": [("label", {"name": label, "attributes": {"attribute": score}}) for label in labels],
    }
    size = {"original_size": {"width": shape[1], "height": shape[0]}} if shape else {}
    return _element("meta", {"task": task | size})


def _text(element: Element) -> bytes:
    ElementTree.indent(element)
    return f"{ElementTree.tostring(element, 'unicode')}\n".encode()


def write(shots: Iterable[Tubes], path: Path, video: Video | None) -> None:
    labels: dict[str, None] = {}
    n_frames, shape = (video.count_frames(), video.frame_shape) if video else (0, None)
    with tempfile.TemporaryFile(dir=path.parent) as tracks, path.open("wb") as file:
        for shot, following in pairwise(chain(numbered(shots), [None])):
            assert shot is not None
            shape = required_shape(shot.tubes, shape, "CVAT")
            n_frames = max([n_frames, *(shot.tubes.frames[-1:] + 1).tolist()])
            for index in np.flatnonzero(shot.tubes.present.any(axis=1)).tolist():
                track = _track(shot, index, np.inf if following else n_frames)
                labels[track.attrib["label"]] = None
                tracks.write(_text(track))
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
        file.write(_text(_meta(labels, n_frames, shape)))  # it lists the labels, so the tracks had to wait
        tracks.seek(0)
        shutil.copyfileobj(tracks, file)
        file.write(b"</annotations>\n")
