"""MOTChallenge: ``frame, id, left, top, width, height, confidence, ...``, with frames, ids and pixels from 1."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from skstp.io.formats.cells import Line, check_marks, is_number, split
from skstp.io.formats.rows import Hints, Row, covered_frames, gather, read_class_list, read_text
from skstp.io.formats.writing import Style, plain, rows_of
from skstp.io.video import Video
from skstp.tubes import Tubes

_CONFIDENCE, _CLASS, _VISIBILITY = 6, 7, 8


def _is_row(cells: list[str]) -> bool:
    return len(cells) >= 6 and sum(map(is_number, cells[:6])) >= 4  # a row with a typo is still no title


def _lines(text: str, needs_ids: bool) -> list[Line]:
    lines, separator = split(text, _is_row)
    if not lines:
        raise ValueError("no line at the top starts with the numbers frame, id, left, top, width, height.")
    for line in lines:
        while not line.cells[-1].strip():
            line.cells.pop()
        if len(line.cells) != len(lines[0].cells) or not 6 <= len(line.cells) <= 10:
            raise ValueError(
                f"{line.place} has {len(line.cells)} cells, but every line needs the same 6 to 10, "
                "starting with frame, id, left, top, width, height."
            )
        if needs_ids and line.integer(1) < 0:
            raise ValueError(f"{line.place}: the id is negative, as in a file of detections. Tubes need identities.")
    check_marks(lines, range(6), separator)
    return lines


def _is_truth(lines: list[Line], path: Path) -> bool:
    """Return whether the seventh column is ground truth's flag, with 0 to ignore a box, and not a confidence."""
    if len(lines[0].cells) <= _CONFIDENCE or not all(line.number(_CONFIDENCE) in (0, 1) for line in lines):
        return False
    has_visibility = len(lines[0].cells) == _VISIBILITY + 1 and lines[0].number(_CLASS) != -1
    has_both_flags = {line.cells[_CONFIDENCE].strip() for line in lines} == {"0", "1"}
    return has_visibility or has_both_flags or "gt" in (path.stem.lower(), path.parent.name.lower())


def _class_list(lines: list[Line], path: Path) -> list[str]:
    """Return the classes that CVAT and Datumaro list beside their ground truth."""
    is_truth = path.name == "gt.txt" and len(lines[0].cells) == _VISIBILITY + 1
    return read_class_list(listing) if is_truth and (listing := path.with_name("labels.txt")).is_file() else []


def _rows(lines: list[Line], first_frame: int, is_truth: bool, classes: list[str]) -> Iterator[Row]:
    n_columns, names = len(lines[0].cells), dict(enumerate(classes, 1))
    has_scores = not is_truth and n_columns > _CONFIDENCE and any(line.number(_CONFIDENCE) != -1 for line in lines)
    has_classes = n_columns in (_CLASS + 1, _VISIBILITY + 1)  # Ten columns end in a place in the world.
    has_visibility = is_truth and n_columns == _VISIBILITY + 1
    first_id = min(1, *(line.integer(1) for line in lines))
    first_pixel = 0 if classes else 1  # CVAT and Datumaro do not add the 1.
    for line in lines:
        if is_truth and line.number(_CONFIDENCE) == 0:
            continue
        left, top = (line.number(column) - first_pixel for column in (2, 3))
        kind = line.integer(_CLASS) if has_classes else -1
        yield Row(
            line.integer(1) - first_id,
            line.integer(0) - first_frame,
            (left, top, left + line.number(4), top + line.number(5)),
            line.number(_CONFIDENCE) if has_scores else math.nan,
            "" if kind < 0 else names.get(kind, str(kind)),
            occluded=has_visibility and line.number(_VISIBILITY) == 0,
            place=line.place,
        )


def read(path: Path, hints: Hints) -> Tubes:
    if not (text := read_text(path)).strip():
        return gather([], hints, hints.frames)
    lines, first_frame = _lines(text, not hints.detections), 1 if hints.first_frame is None else hints.first_frame
    is_truth, classes = _is_truth(lines, path), _class_list(lines, path)
    rows = list(_rows(lines, first_frame, is_truth, classes))
    labelled = covered_frames(line.integer(0) - first_frame for line in lines)
    if is_truth and not classes and isinstance(labelled, range) and labelled.step == 1:  # It is of the whole sequence.
        labelled = range(max(labelled.stop, hints.frames.stop if hints.frames else 0))
    return gather(rows, hints, labelled)


def write(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in rows_of(shots):
            assert isinstance(row.tube, int)
            x0, y0, x1, y1 = row.box
            box = ",".join(map(plain, (x0 + 1, y0 + 1, x1 - x0, y1 - y0)))
            # A bare 0 is the flag of a box to be ignored.
            score = "1" if math.isnan(row.score) else plain(row.score) if row.score else "0.0"
            file.write(f"{row.frame + 1},{row.tube + 1},{box},{score},-1,-1,-1\n")
