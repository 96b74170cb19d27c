"""Write tubes as CVAT's tracks of boxes."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skstp.io.formats.cvat.reader import CORNERS
from skstp.io.formats.writing import ClassList, plain, required_shape, row_at, spooled
from skstp.io.video import Video
from skstp.tubes import Tubes

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _element(tag: str, content: Any) -> Element:
    """Make an element of text, or of the pairs of a dict or list."""
    element = Element(tag)
    if isinstance(content, dict | list):
        element.extend(_element(*child) for child in (content.items() if isinstance(content, dict) else content))
    else:
        element.text = str(content)
    return element


def _step(frames: Any) -> int:
    return int(np.gcd.reduce(np.diff(frames).astype(int))) or 1


def _track(tubes: Tubes, index: int, classes: ClassList, step: int, n_frames: float) -> Element:
    """Return a tube's track. CVAT fills in the frames between two boxes that are ``step`` columns apart."""
    label, mask = classes.class_of(row_at(tubes, index, 0)), tubes.masks[index] if tubes.masks else None
    track = Element("track", id=str(tubes.ids[index]), label=label, source="auto")
    present = np.pad(~np.isnan(tubes.boxes[index, :, 0]), (0, step))
    for column in np.flatnonzero(present).tolist():
        row = row_at(tubes, index, column)
        # Masks that are drawn on demand are costly to look at, and what made them has set the flag.
        occluded = row.occluded or (isinstance(mask, np.ndarray) and not mask[column].any())
        corners = dict(zip(CORNERS, map(plain, row.box), strict=True))
        common = corners | {"occluded": str(int(occluded)), "keyframe": "1", "z_order": "0"}
        # CVAT carries a box on to the end of the video unless another says that the object has left.
        leaves = not present[column + step] and row.frame + 1 < n_frames
        for outside in range(1 + leaves):
            box = SubElement(track, "box", {"frame": str(row.frame + outside), "outside": str(outside)} | common)
            if not math.isnan(row.score):
                SubElement(box, "attribute", name="score").text = plain(row.score)
    return track


def _meta(labels: Iterable[str], observed: list[int], shape: tuple[int, int] | None) -> Element:
    """Describe a task that shows the frames that were observed."""
    frames = range(observed[0], observed[-1] + 1, _step(observed)) if observed else range(0)
    score = {"name": "score", "mutable": False, "input_type": "text", "default_value": "", "values": ""}
    task = {
        "size": len(frames),
        "mode": "interpolation",
        "start_frame": frames.start,
        "stop_frame": frames.stop - 1,
        "frame_filter": f"step={frames.step}" * (frames.step > 1),
        "labels": [("label", {"name": label, "attributes": {"attribute": score}}) for label in labels],
    }
    size = {"original_size": {"width": shape[1], "height": shape[0]}} if shape else {}
    return _element("meta", {"task": task | size})


def _text(element: Element) -> str:
    ElementTree.indent(element)
    return f"{ElementTree.tostring(element, 'unicode')}\n"


def write(shots: Iterable[Tubes], path: Path, video: Video | None, classes: ClassList) -> None:
    observed: list[int] = []
    n_frames, shape = (video.count_frames(), video.frame_shape) if video else (math.inf, None)

    reaches_end = False

    def tracks() -> Iterator[str]:
        nonlocal shape, reaches_end
        for tubes in shots:
            shape, step = required_shape(tubes, shape, "CVAT"), _step(np.flatnonzero(tubes.observed))
            observed.extend(tubes.frames[tubes.observed].tolist())
            reaches_end = bool(tubes.present[:, -1:].any())
            for index in np.flatnonzero(tubes.present.any(axis=1)).tolist():
                yield _text(_track(tubes, index, classes, step, n_frames))

    with spooled(tracks(), path.parent) as texts, path.open("w", encoding="utf-8", newline="") as file:
        if unfit := [label for label in classes.ids(0) if _NOT_IN_XML.search(label)]:
            raise ValueError(f"The name {unfit[0]!r} holds a control character, which XML cannot. Rename the tube.")
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
        file.write(_text(_meta(classes.ids(0), observed, shape)))
        file.writelines(texts)
        file.write("</annotations>\n")
    if reaches_end and video is None:
        warnings.warn(
            f"The video's length is not known, so the tracks are closed in frame {observed[-1] + 1}. "
            "CVAT refuses the file if the video has no such frame: pass video= to be sure.",
            stacklevel=3,
        )
