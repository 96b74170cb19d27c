"""What the writers of other programs' formats share."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from skstp.io.formats.rows import UNNAMED, Row
from skstp.io.video import Video
from skstp.tubes import Tubes, frame_shape_of

TOLERANCE = 0.05
_CLASS_NUMBER = re.compile(r"0|[1-9][0-9]{0,3}")


@lru_cache(2**13)  # The same pixels and scores come up in row after row.
def plain(number: float) -> str:
    """Return the shortest decimal that reads back as the same float32."""
    if abs(number) < 2**24 and number == int(number):  # the usual case, and a much quicker one
        return str(int(number))
    return np.format_float_positional(np.float32(number), trim="-")


def row_at(tubes: Tubes, index: int, column: int) -> Row:
    """Return the box that a tube has in one of its columns."""
    box, name = tuple(tubes.boxes[index, column].tolist()), tubes.names[index] if tubes.names else ""
    frame, occluded = tubes.start + column * tubes.stride, bool(tubes.occluded[index, column])
    return Row(int(tubes.ids[index]), frame, box, float(tubes.scores[index]), name, occluded)


def by_frame(tubes: Tubes) -> Iterator[tuple[int, list[int]]]:
    """Yield each column that was observed, with the indices of the tubes that have a box in it."""
    present = tubes.present
    for column in np.flatnonzero(tubes.observed).tolist():
        yield column, np.flatnonzero(present[:, column]).tolist()


def rows_of(shots: Iterable[Tubes]) -> Iterator[Row]:
    """Yield all boxes, frame by frame."""
    for tubes in shots:
        ids, scores, names = tubes.ids.tolist(), tubes.scores.tolist(), tubes.names or [""] * len(tubes)
        for column, found in by_frame(tubes):
            frame = tubes.start + column * tubes.stride
            boxes, occluded = tubes.boxes[found, column].tolist(), tubes.occluded[found, column].tolist()
            for index, box, is_occluded in zip(found, boxes, occluded, strict=True):
                yield Row(ids[index], frame, tuple(box), scores[index], names[index], is_occluded)


def common_step(frames: Any) -> int:
    """Return the largest step that passes through all of these rising frames."""
    return int(np.gcd.reduce(np.diff(frames).astype(int))) or 1


def required_shape(tubes: Tubes, of_video: tuple[int, int] | None, format: str) -> tuple[int, int]:
    """Return the frames' height and width, for a format that cannot do without."""
    if (shape := frame_shape_of(tubes) or of_video) is None:
        raise ValueError(f"{format} needs the size of the frames. Pass video=, or give the Tubes a frame_shape.")
    return shape


def reaches_end(tubes: Tubes, video: Video | None) -> bool | None:
    """Return whether the tubes' last frame is their video's last, or None if neither can tell."""
    if video and tubes.n_frames:
        with suppress(FileNotFoundError):  # Tubes outlive their video, and are still worth saving.
            return not video.source_has_frame(int(tubes.frames[-1]) + 1)
    return tubes.reaches_end


def are_class_numbers(names: Iterable[str]) -> bool:
    """Return whether all names are numbers that can be their own class ids."""
    return all(map(_CLASS_NUMBER.fullmatch, names))


class ClassList:
    """The classes of an export: those that the caller fixed, or else the names that turn up."""

    def __init__(self, classes: Iterable[Any] | None) -> None:
        if isinstance(classes, str | set | dict) or not isinstance(classes, Iterable | None):
            raise TypeError(f"classes must be a list of names in order, such as ['cat', 'dog']; got {classes!r}.")
        names = [] if classes is None else list(map(str, classes))
        self._is_fixed, self._names = classes is not None, dict.fromkeys(names)
        if len(self._names) < len(names):
            raise ValueError(f"classes= lists a name twice: {names}. Give each once.")

    def class_of(self, row: Row) -> str:
        """Return a box's class, which is then on the list."""
        if (name := row.name or UNNAMED) not in self._names and self._is_fixed:
            raise ValueError(
                f"Tube {row.tube} is of the class {name!r}{'' if row.name else ', as it has no name'}, which is not "
                f"among the classes {list(self._names)}. Add it to them, or rename the tube."
            )
        self._names[name] = None
        return name

    def ids(self, first: int) -> dict[str, int]:
        """Number the classes from ``first``. A list that is not fixed is sorted, and class numbers stay as they are."""
        if not self._is_fixed and are_class_numbers(self._names):
            return {name: int(name) for name in sorted(self._names, key=int)}
        return {name: n for n, name in enumerate(self._names if self._is_fixed else sorted(self._names), first)}


class Style(NamedTuple):
    """What the caller of a writer chose. ``shapes`` is None for the format's usual ones."""

    classes: ClassList
    shapes: str | None = None
    tolerance: float = TOLERANCE


def write_images(video: Video | None, stems: dict[int, str], folder: Path) -> None:
    """Make a folder, and write into it as JPEG the frames that ``stems`` names, if there is a video."""
    folder.mkdir(parents=True, exist_ok=True)
    if video is None or not (frames := sorted(stems)):
        return
    stride, wanted = common_step(frames), set(frames)
    for index, pixels in enumerate(replace(video, start=frames[0], stop=frames[-1] + 1, stride=stride).frames()):
        if (frame := frames[0] + index * stride) in wanted:
            Image.fromarray(pixels).save(folder / f"{stems[frame]}.jpg", quality=95)
            wanted.remove(frame)
    if wanted:
        raise ValueError(f"The tubes have a frame {min(wanted)}, and {video.name} ends before it. Give their video.")


@contextmanager
def spooled(items: Iterable[Any], folder: Path) -> Iterator[Iterator[Any]]:
    """Run through ``items``, and yield them again from a temporary file of JSON.

    Classes are known only after the last shot, and a film's boxes should not wait for that in memory.
    """
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=folder) as file:
        file.writelines(f"{json.dumps(item)}\n" for item in items)
        file.seek(0)
        yield map(json.loads, file)
