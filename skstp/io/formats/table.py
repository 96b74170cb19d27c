"""A plain CSV with a header, and one row for each box."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from skstp.io.formats.cells import Line, check_marks, is_number, split
from skstp.io.formats.rows import Hints, Row, gather, numbered, plain, read_text
from skstp.io.video import Video
from skstp.tubes import Tubes

_SPELLINGS = {
    "tube": "tube tubeid track trackid objectid instanceid id",
    "frame": "frame frameid frameindex framenumber",
    "x0": "x0 xmin left xtl bbleft",
    "y0": "y0 ymin top ytl bbtop",
    "x1": "x1 xmax right xbr",
    "y1": "y1 ymax bottom ybr",
    "width": "width w bbwidth",
    "height": "height h bbheight",
    "score": "score confidence conf",
    "name": "name label class category",
}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def _title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _is_header(cells: list[str]) -> bool:
    titles = {_title(cell) for cell in cells}
    return sum(bool(titles & set(spellings.split())) for spellings in _SPELLINGS.values()) >= 3


def _columns(header: Line) -> dict[str, int]:
    """Find each field's column."""
    titles = [_title(cell) for cell in header.cells]
    if "x2" in titles and "x0" not in titles:
        titles = [{"x1": "x0", "y1": "y0", "x2": "x1", "y2": "y1"}.get(title, title) for title in titles]
    columns = {}
    for field, spellings in _SPELLINGS.items():
        if title := next((spelling for spelling in spellings.split() if spelling in titles), None):
            if titles.count(title) > 1:
                raise ValueError(f"{header.place}: two columns are called {title}. Remove or rename one.")
            columns[field] = titles.index(title)
    far = ("width", "height") if "x1" not in columns and "width" in columns else ("x1", "y1")
    if missing := [field for field in ("frame", "x0", "y0", *far) if field not in columns]:
        doubt = " x and y could be a corner or the centre: if the corner, call them left and top." * ("x" in titles)
        raise ValueError(f"{header.place}: the header lacks {', '.join(missing)}.{doubt}")
    return columns


def _rows(lines: list[Line], columns: dict[str, int], first_frame: int) -> Iterator[Row]:
    has_corners = "x1" in columns
    fields = ("x0", "y0", *(("x1", "y1") if has_corners else ("width", "height")))
    for line in lines:
        x0, y0, x1, y1 = box = [line.number(columns[field]) for field in fields]
        if np.isnan(box).all():
            continue
        name = line.cells[columns["name"]].strip() if "name" in columns else ""
        name = name[1:] if name.startswith("'") and name[1:].startswith(_FORMULA_STARTS) else name
        tube = line.cells[columns["tube"]].strip() if "tube" in columns else name or "0"
        if not tube:
            raise ValueError(f"{line.place}: the tube's id is blank. Fill it in on every row.")
        yield Row(
            line.integer(columns["tube"]) if "tube" in columns and is_number(tube) else tube,
            line.integer(columns["frame"]) - first_frame,
            (x0, y0, x1, y1) if has_corners else (x0, y0, x0 + x1, y0 + y1),
            line.number(columns["score"]) if "score" in columns else np.nan,
            name,
            place=line.place,
        )


def read(path: Path, hints: Hints) -> Tubes:
    lines, separator = split(read_text(path), _is_header)
    if not lines:
        raise ValueError("there is no header. Start with the line tube,frame,x0,y0,x1,y1, or pass format='mot'.")
    header, *lines = lines
    columns, titles = _columns(header), [_title(cell) for cell in header.cells]
    lines = [line for line in lines if not _is_header(line.cells)]  # of files that were joined
    for line in lines:
        if "".join(line.cells[len(titles) :]).strip():
            raise ValueError(
                f"{line.place} has more cells than the header. Quote names and numbers that hold {separator!r}."
            )
        if len(line.cells) <= max(column for field, column in columns.items() if field not in ("score", "name")):
            raise ValueError(f"{line.place} has only {len(line.cells)} cells. Complete it or remove it.")
        line.cells.extend([""] * (len(titles) - len(line.cells)))
    check_marks(lines, (column for field, column in columns.items() if field != "name"), separator)
    return gather(_rows(lines, columns, hints.first_frame or 0))


def write(shots: Iterable[Tubes], path: Path, video: Video | None) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["tube", "frame", "x0", "y0", "x1", "y1", "score", "name"])
        for shot in numbered(shots):
            for row in shot.rows():
                name = "'" * row.name.startswith(_FORMULA_STARTS) + row.name  # or a spreadsheet would run it
                score = "" if np.isnan(row.score) else plain(row.score)
                writer.writerow([row.tube, row.frame, *map(plain, row.box), score, name])
