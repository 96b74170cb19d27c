"""Write tubes as CVAT's tracks of boxes."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skstp.io.formats.cvat.reader import CORNERS
from skstp.io.formats.writing import ClassList, common_step, plain, reaches_end, required_shape, row_at, spooled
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


def _track(tubes: Tubes, index: int, classes: ClassList, step: int, goes_on: bool) -> Element:
    """Return a tube's track. CVAT fills in the frames between two boxes that are ``step`` columns apart.

    ``goes_on`` says that the video has frames after the tubes' last. CVAT refuses a file that names any other.
    """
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
        leaves = not present[column + step] and (goes_on or column + 1 < tubes.n_frames)
        for outside in range(1 + leaves):
            box = SubElement(track, "box", {"frame": str(row.frame + outside), "outside": str(outside)} | common)
            if not math.isnan(row.score):
                SubElement(box, "attribute", name="score").text = plain(row.score)
    return track


def _meta(labels: Iterable[str], observed: list[int], shape: tuple[int, int] | None) -> Element:
    """Describe a task that shows the frames that were observed."""
    frames = range(observed[0], observed[-1] + 1, common_step(observed)) if observed else range(0)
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


def _goes_on(last_shot: Tubes, video: Video | None) -> bool:
    """Return whether the video goes on. Tubes that cannot tell are taken to span it, as those of ``y`` do."""
    if (at_end := reaches_end(last_shot, video)) is None and last_shot.present[:, -1:].any():
        warnings.warn(
            f"The video is taken to end with the tubes, at frame {last_shot.frames[-1]}. If it goes on, CVAT will "
            "carry their last boxes on to its end: pass video= to have the tracks closed.",
            stacklevel=2,
        )
    return at_end is False


def write(shots: Iterable[Tubes], path: Path, video: Video | None, classes: ClassList) -> None:
    observed: list[int] = []
    shape = video.frame_shape if video else None

    def tracks() -> Iterator[str]:
        nonlocal shape
        for tubes, following in pairwise(chain(shots, [None])):
            assert tubes is not None
            shape, step = required_shape(tubes, shape, "CVAT"), common_step(np.flatnonzero(tubes.observed))
            observed.extend(tubes.frames[tubes.observed].tolist())
            goes_on = following is not None or _goes_on(tubes, video)
            for index in np.flatnonzero(tubes.present.any(axis=1)).tolist():
                yield _text(_track(tubes, index, classes, step, goes_on))

    with spooled(tracks(), path.parent) as texts, path.open("w", encoding="utf-8", newline="") as file:
        if unfit := [label for label in classes.ids(0) if _NOT_IN_XML.search(label)]:
            raise ValueError(f"The name {unfit[0]!r} holds a control character, which XML cannot. Rename the tube.")
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
        file.write(_text(_meta(classes.ids(0), observed, shape)))
        file.writelines(texts)
        file.write("</annotations>\n")
