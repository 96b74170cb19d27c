"""The lines of YOLO's label files: a class, a box or a polygon, and perhaps keypoints, a confidence and an id."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from skstp.io.formats.cells import Line, is_number, split
from skstp.io.formats.shapes import Box, box_around

_COCO_KEYPOINTS = 17 * 3
_FORM = "expected a class, then cx cy width height or a polygon, and at most a confidence and an id."


class Label(NamedTuple):
    """A line's class, and the corners of its box and of any polygon, as shares of the frame."""

    kind: int
    box: Box
    score: float
    track: int | None
    place: str
    polygon: Sequence[float] = ()


class Layout(NamedTuple):
    """What the lines of a folder hold, which no single line tells.

    Attributes
    ----------
    n_keypoint_numbers : int
        How many numbers follow the box and are passed over.
    id_parity : int or None
        Ids end the lines whose count of numbers has this parity: 0 after a confidence, and 1 with none.
    """

    n_keypoint_numbers: int = 0
    id_parity: int | None = None

    @classmethod
    def of(cls, lines: list[Line], n_keypoint_numbers: int | None) -> Layout:
        """Find the layout of all lines of a folder. ``n_keypoint_numbers`` is None if no YAML file tells it."""
        extras = {len(line.cells) - 5 - _COCO_KEYPOINTS for line in lines}
        if n_keypoint_numbers is None and lines and extras <= {0, 1, 2}:
            raise ValueError(
                f"{lines[0].place} could hold keypoints or a polygon. "
                "Add a data.yaml with the names, and with kpt_shape if they are keypoints."
            )
        skipped = n_keypoint_numbers or 0
        for parity in (0, 1):
            ends = [line for line in lines if (n := len(line.cells) - 1 - skipped) > 4 and n % 2 == parity]
            numbers = [line.number(-1) for line in ends]
            is_bare = all(line.cells[-1].strip().isdecimal() for line in ends)  # 1 is an id, and 1.0 a confidence.
            if ends and all(number.is_integer() for number in numbers) and (is_bare or max(numbers) > 1):
                return cls(skipped, parity)
        return cls(skipped)

    def label(self, line: Line) -> Label:
        numbers = [line.number(column) for column in range(1, len(line.cells))]
        del numbers[4 : 4 + self.n_keypoint_numbers]
        has_id = len(numbers) > 4 and len(numbers) % 2 == self.id_parity
        track = int(numbers.pop()) if has_id else None
        score = numbers.pop() if len(numbers) % 2 else math.nan
        if score > 1:
            raise ValueError(f"{line.place}: {score:g} is no confidence, and other lines end in no id. Give all an id.")
        if any(number > 1.5 for number in numbers):
            raise ValueError(f"{line.place}: the box seems to be in pixels. Divide by the size of the frame.")
        if len(numbers) > 4:
            return Label(line.integer(0), box_around(numbers), score, track, line.place, numbers)
        x, y, width, height = numbers
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        return Label(line.integer(0), box, score, track, line.place)


def _is_label(cells: list[str]) -> bool:
    return len(cells) >= 5 and sum(map(is_number, cells[:5])) >= 3


def split_lines(text: str, name: str) -> list[Line]:
    """Return the lines of the label file ``name``."""
    lines, _ = split(text, _is_label, f"{name}, ")
    lines = [Line(line.place, [cell for cell in line.cells if cell.strip()]) for line in lines]
    if (short := [line.place for line in lines if len(line.cells) < 5]) or (text.strip() and not lines):
        raise ValueError(f"{short[0] if short else name}: {_FORM}")
    return lines
