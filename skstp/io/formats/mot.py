"""MOTChallenge: ``frame, id, left, top, width, height, confidence, ...``, with frames and pixels counted from 1."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from skstp.io.formats.cells import Line, check_marks, is_number, split
from skstp.io.formats.rows import Hints, Row, gather, numbered, plain, read_text
from skstp.io.video import Video
from skstp.tubes import Tubes

_TRUTH_COLUMNS = 9  # ground truth ends in a flag, a class and a visibility; results, in a confidence and x, y, z


def _is_row(cells: list[str]) -> bool:
    return len(cells) >= 6 and sum(map(is_number, cells[:6])) >= 4  # a row with a typo is still no title


def _rows(lines: list[Line], first_frame: int) -> Iterator[Row]:
    n_columns = len(lines[0].cells)
    for line in lines:
        if len(line.cells) != n_columns or not 6 <= n_columns <= 10:
            raise ValueError(
                f"{line.place} has {len(line.cells)} cells, but every line needs the same 6 to 10, "
                "starting with frame, id, left, top, width, height."
            )
        if line.integer(1) < 0:
            raise ValueError(f"{line.place}: the id is negative, as in a file of detections. Tubes need identities.")
        left, top, width, height = map(line.number, range(2, 6))
        score, name = line.number(6) if n_columns > 6 else np.nan, ""
        if n_columns == _TRUTH_COLUMNS and line.number(7) != -1:
            if score == 0:  # marked to be ignored
                continue
            score, name = np.nan, str(line.integer(7))
        box = (left - 1, top - 1, left - 1 + width, top - 1 + height)
        yield Row(line.integer(1), line.integer(0) - first_frame, box, score, name, place=line.place)


def read(path: Path, hints: Hints) -> Tubes:
    if not (text := read_text(path)).strip():
        return gather([])
    lines, separator = split(text, _is_row)
    if not lines:
        raise ValueError("no line at the top starts with the numbers frame, id, left, top, width, height.")
    for line in lines:
        while not line.cells[-1].strip():
            line.cells.pop()
    check_marks([line for line in lines if len(line.cells) >= 6], range(6), separator)
    return gather(_rows(lines, 1 if hints.first_frame is None else hints.first_frame))


def write(shots: Iterable[Tubes], path: Path, video: Video | None) -> None:
    with path.open("w", encoding="utf-8") as file:
        for shot in numbered(shots, first_id=1):
            for row in shot.rows():
                x0, y0, x1, y1 = row.box
                numbers = ",".join(
                    map(plain, (x0 + 1, y0 + 1, x1 - x0, y1 - y0, 1 if np.isnan(row.score) else row.score))
                )
                file.write(f"{row.frame + 1},{row.tube},{numbers},-1,-1,-1\n")
