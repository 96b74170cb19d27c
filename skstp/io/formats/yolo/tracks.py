"""The file that says which tube each line of an export belongs to. Trainers refuse a sixth column.

Version 2 has ``frame_shape``, ``scores`` by id, and under ``frames``, for each label file, ``[id, line, occluded]`` for
each line as it was written, or its box if it is a polygon. Version 1 has ``names``, a list of ``scores``, and under
``tubes`` only the lines' ids.
"""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skstp.io.formats.cells import Line
from skstp.io.formats.members import Member
from skstp.io.formats.rows import read_text
from skstp.io.formats.versions import check_version
from skstp.io.formats.yolo.lines import Label, Layout
from skstp.tubes import box_iou

VERSION = 2
TRACKS = "tracks.json"
_LEAST_OVERLAP = 0.5  # of a line that was corrected with the line as written
_REMEDY = f"Undo the change; or remove {TRACKS}, and end each line in its tube's id."


class Owner(NamedTuple):
    """The tube of a line."""

    tube: int
    score: float
    occluded: bool = False


def tracks_of(member: Member, dataset: Path) -> Path:
    """Return the file of one video of a dataset."""
    return dataset / "tracks" / f"{member.name}.json"


def _match(labels: list[Label], written: list[Label]) -> list[int]:
    """Return which of the lines as written each label is, though they have been moved, removed or corrected."""
    unclaimed = defaultdict(list)
    for index, label in reversed(list(enumerate(written))):
        unclaimed[label.kind, label.box].append(index)
    found = [same.pop() if (same := unclaimed.get((label.kind, label.box))) else -1 for label in labels]
    if changed := [position for position, index in enumerate(found) if index < 0]:
        from scipy.optimize import linear_sum_assignment

        free = sorted(index for indices in unclaimed.values() for index in indices)
        boxes = np.array([labels[position].box for position in changed])
        overlaps = box_iou(boxes[:, None], np.reshape([written[index].box for index in free], (1, -1, 4)))
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
            found[changed[row]] = free[column] if overlaps[row, column] >= _LEAST_OVERLAP else -1
    if -1 in found:
        raise ValueError(f"{labels[found.index(-1)].place}: the box has changed since {TRACKS} was written. {_REMEDY}")
    return found


class Tracks:
    """The contents of that file."""

    def __init__(self, path: Path) -> None:
        self._document: dict[str, Any] = json.loads(read_text(path))
        self.version = self._document["version"]
        check_version(self.version, VERSION)
        shape = self._document["frame_shape"]
        self.frame_shape = (int(shape[0]), int(shape[1])) if shape else None
        self.names: dict[int, str] = dict(enumerate(self._document.get("names", ())))

    def owners(self, stem: str, labels: list[Label]) -> list[Owner]:
        """Return the tube of each label of a frame."""
        if self.version == 1:
            if len(tubes := self._document["tubes"].get(stem, [])) != len(labels):
                raise ValueError(f"{stem}.txt has changed since {TRACKS} was written. {_REMEDY}")
            return [Owner(tube, self._score(tube)) for tube in tubes]
        entries = self._document["frames"].get(stem, [])
        written = [Layout().label(Line(TRACKS, line.split())) for _, line, _ in entries]
        matched = (entries[index] for index in _match(labels, written))
        return [Owner(tube, self._score(str(tube)), bool(occluded)) for tube, _, occluded in matched]

    def _score(self, key: int | str) -> float:
        return math.nan if (score := self._document["scores"][key]) is None else float(score)
