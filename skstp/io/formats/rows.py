"""Tubes as one row for each box, which is how other programs store them."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skstp.io.video import Video
from skstp.masks.runs import NO_RUNS, RunLengthMask
from skstp.tubes import Tubes, blank_boxes, frame_shape_of

UNNAMED = "object"
"""The class of a tube with no name, in formats where everything has a class."""


class Hints(NamedTuple):
    """What the caller of `read_tubes` knows and a file may not say."""

    video: Video | None
    frame_shape: tuple[int, int] | None
    first_frame: int | None
    video_id: int | str | None


class Row(NamedTuple):
    """A box ``x0, y0, x1, y1`` in a 0-based frame of the source. ``place`` says where in its file it stands."""

    tube: Hashable
    frame: int
    box: tuple[float, ...]
    score: float = np.nan
    name: str = ""
    runs: np.ndarray = NO_RUNS
    place: str = ""


def plain(number: float) -> str:
    """Return the shortest decimal that reads back as the same float32."""
    return np.format_float_positional(np.float32(number), trim="-")


def frame_stem(frame: int) -> str:
    """Return the name of a frame's image or labels, as CVAT gives it."""
    return f"frame_{frame:06d}"


@dataclass(frozen=True)
class Shot:
    """Tubes to write, whose ids go on from those of the shots before."""

    tubes: Tubes
    first_id: int

    def row(self, index: int, column: int) -> Row:
        tubes = self.tubes
        box, name = tuple(tubes.boxes[index, column].tolist()), tubes.names[index] if tubes.names else ""
        return Row(self.first_id + index, tubes.start + column * tubes.stride, box, float(tubes.scores[index]), name)

    def by_frame(self) -> Iterator[tuple[int, int]]:
        """Yield the index and column of each box, frame by frame."""
        for column, present in enumerate(self.tubes.present.T):
            for index in np.flatnonzero(present).tolist():
                yield index, column

    def rows(self) -> Iterator[Row]:
        return (self.row(index, column) for index, column in self.by_frame())


def numbered(shots: Iterable[Tubes], first_id: int = 0) -> Iterator[Shot]:
    """Give the tubes of all shots distinct ids."""
    for tubes in shots:
        yield Shot(tubes, first_id)
        first_id += len(tubes)


def _check(row: Row) -> None:
    x0, y0, x1, y1 = row.box
    if row.frame < 0:
        raise ValueError(f"{row.place}: the frame lies before the first. Pass first_frame= the first frame's number.")
    if any(map(math.isnan, row.box)):
        raise ValueError(f"{row.place}: a number of the box is missing. Fill it in, or remove the box.")
    if not (-1e9 < x0 <= x1 < 1e9 and -1e9 < y0 <= y1 < 1e9):
        raise ValueError(
            f"{row.place}: the box with corners {list(row.box)} is inverted or not finite. "
            "Check which columns are corners and which are sizes."
        )


def gather(rows: Iterable[Row], n_frames: int = 0, frame_shape: tuple[int, int] | None = None) -> Tubes:
    """Make tubes of rows, in the order of their ids if those are numbers, and else of their first rows."""
    by_tube: dict[Hashable, dict[int, Row]] = {}
    for row in rows:
        _check(row)
        earlier = by_tube.setdefault(row.tube, {}).setdefault(row.frame, row)
        if earlier.box != row.box:
            raise ValueError(
                f"{row.place}: tube {row.tube} already has a box in that frame ({earlier.place}). "
                "Give each object its own id."
            )
        n_frames = max(n_frames, row.frame + 1)
    ids = sorted(by_tube, key=lambda tube: (0, tube) if isinstance(tube, int) else (1, 0))
    tubes = [by_tube[tube] for tube in ids]
    boxes, scores = blank_boxes(len(tubes), n_frames), []
    for index, tube in enumerate(tubes):
        boxes[index, list(tube)] = [row.box for row in tube.values()]
        known = [row.score for row in tube.values() if not np.isnan(row.score)]
        scores.append(np.mean(known) if known else np.nan)
    names = [next((row.name for row in tube.values() if row.name), "") for tube in tubes]
    masks = None
    if frame_shape and tubes and all(row.runs.size for tube in tubes for row in tube.values()):
        masks = [
            RunLengthMask([tube[t].runs if t in tube else NO_RUNS for t in range(n_frames)], frame_shape)
            for tube in tubes
        ]
    is_named = bool(set(names) - {"", UNNAMED})
    return Tubes(boxes, scores, masks=masks, names=names if is_named else None, frame_shape=frame_shape)


def read_text(path: Path) -> str:
    """Return the text of a file, which must be UTF-8."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def required_shape(tubes: Tubes, of_video: tuple[int, int] | None, format: str) -> tuple[int, int]:
    """Return the frames' height and width, for a format that cannot do without."""
    if (shape := frame_shape_of(tubes) or of_video) is None:
        raise ValueError(f"{format} needs the size of the frames. Pass video=, or give the Tubes a frame_shape.")
    return shape
