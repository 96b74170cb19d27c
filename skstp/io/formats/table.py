"""A plain CSV with a header, and one row for each box."""

import csv
import math
import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from skstp.io.formats.cells import MISSING, Line, check_marks, is_number, split
from skstp.io.formats.rows import Hints, OfClass, Row, gather, read_text
from skstp.io.formats.writing import Style, plain, rows_of
from skstp.io.video import Video
from skstp.tubes import Tubes

_SPELLINGS = {
    "tube": "tube tubeid track trackid trackerid trackingid objectid objid instanceid identity instance id",
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno",
    "x0": "x0 xmin left xtl bbleft",
    "y0": "y0 ymin top ytl bbtop",
    "x1": "x1 xmax right xbr",
    "y1": "y1 ymax bottom ybr",
    "width": "width w bbwidth",
    "height": "height h bbheight",
    "score": "score confidence conf",
    "name": "name label classname class category classid categoryid",
    "occluded": "occluded",
    "keyframe": "keyframe iskeyframe",
    "video": "video videoid videoname",
}
_TEXT_FIELDS = ("name", "occluded", "keyframe", "video")
_OPTIONAL_FIELDS = ("score", *_TEXT_FIELDS)
_TRUE, _FALSE = ("1", "1.0", "true", "yes", "y", "x"), ("0", "0.0", "false", "no", "n", *MISSING)
_SOME_ID = re.compile(r".*([\W_](id|ID|Id)|[a-z]I[dD])")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*")
# Columns that other programs add, and that are no ids however their values run.
_MEASURES = {"area", "width", "height", "w", "h", "time", "timestamp", "visibility", "truncated", "difficult"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def _title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _is_header(cells: list[str]) -> bool:
    titles = {_title(cell) for cell in cells}
    return sum(bool(titles & set(spellings.split())) for spellings in _SPELLINGS.values()) >= 3


def _columns(header: Line) -> dict[str, int]:
    """Find each field's column."""
    titles = [_title(cell) for cell in header.cells]
    if {"x2", *_SPELLINGS["width"].split()} & {*titles} and not {*_SPELLINGS["x0"].split()} & {*titles}:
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


def _possible_ids(header: Line, lines: list[Line], columns: dict[str, int]) -> Iterator[tuple[str, bool]]:
    """Yield the title of each unread column that could hold the ids, and whether it would split a class.

    An id is a word or a whole number, which is in every row, comes again, and is never in one frame twice.
    """
    frames = [line.cells[columns["frame"]].strip() for line in lines]
    names = [line.cells[columns["name"]].strip() if "name" in columns else "" for line in lines]
    for column, title in enumerate(header.cells):
        if column in columns.values() or _title(title) in _MEASURES:
            continue
        cells = [unicodedata.normalize("NFKC", line.cells[column]).strip().casefold() for line in lines]
        if all(cell and not _FRACTION.fullmatch(cell) for cell in cells):
            n_objects = len({*zip(names, cells, strict=True)})
            if n_objects < len(lines) == len({*zip(names, cells, frames, strict=True)}):
                yield title, n_objects > len({*names})


def _check_ids(path: Path, header: Line, lines: list[Line], columns: dict[str, int]) -> None:
    """Refuse to take each class or each row for one tube if another column may say otherwise."""
    if "tube" not in columns:
        known = {spelling for spellings in _SPELLINGS.values() for spelling in spellings.split()}
        others = [cell for cell in header.cells if _SOME_ID.fullmatch(cell.strip()) and _title(cell) not in known]
        others += [title for title, splits in _possible_ids(header, lines, columns) if splits]
    else:
        n_ids, n_frames = (len({line.cells[columns[field]].strip() for line in lines}) for field in ("tube", "frame"))
        if _title(header.cells[columns["tube"]]) != "id" or n_ids < len(lines):
            return
        others = [title for title, _ in _possible_ids(header, lines, columns)]
        if n_frames > 2 and not others:
            warnings.warn(
                f"{path} has another id in every row, so each box is a tube of its own. If that column only counts "
                "the rows, remove it. If it does not, call it tube.",
                stacklevel=4,
            )
    if others:
        raise ValueError(f"{header.place}: {others[0]!r} could be the tube's id. Call that column tube, or remove it.")


def _flag(line: Line, cell: str, meaning: str) -> bool:
    if (word := cell.lower()) not in (*_TRUE, *_FALSE):
        raise ValueError(f"{line.place}: {cell!r} does not say whether the box is {meaning}. Write 1 or 0.")
    return word in _TRUE


def _tube(line: Line, column: int) -> Hashable:
    if not (cell := line.cells[column].strip()):
        raise ValueError(f"{line.place}: the tube's id is blank. Fill it in on every row.")
    if not is_number(cell):
        return cell
    return None if (number := line.integer(column)) == -1 else number  # Trackers give -1 to what they do not follow.


def _rows(lines: list[Line], columns: dict[str, int], hints: Hints) -> Iterator[Row]:
    has_corners = "x1" in columns
    fields = ("x0", "y0", *(("x1", "y1") if has_corners else ("width", "height")))
    for line in lines:
        x0, y0, x1, y1 = box = [line.number(columns[field]) for field in fields]
        if all(map(math.isnan, box)):
            continue
        texts = (line.cells[columns[field]].strip() if field in columns else "" for field in _TEXT_FIELDS[:3])
        name, occluded, keyframe = texts
        name = name[1:] if name.startswith("'") and name[1:].startswith(_FORMULA_STARTS) else name
        yield Row(
            _tube(line, columns["tube"]) if "tube" in columns else OfClass(name),
            line.integer(columns["frame"]) - (hints.first_frame or 0),
            (x0, y0, x1, y1) if has_corners else (x0, y0, x0 + x1, y0 + y1),
            line.number(columns["score"]) if "score" in columns else math.nan,
            name,
            _flag(line, occluded, "occluded"),
            place=line.place,
            is_keyframe=hints.keyframes and _flag(line, keyframe, "a keyframe"),
        )


def _of_one_video(lines: list[Line], column: int, hints: Hints) -> list[Line]:
    videos = [(name,) for name in dict.fromkeys(line.cells[column].strip() for line in lines) if name]
    if len(videos) < 2 and hints.video_id is None:
        return lines
    if blank := next((line for line in lines if not line.cells[column].strip()), None):
        raise ValueError(f"{blank.place}: the video is blank. Fill it in on every row.")
    (chosen,) = videos[hints.choose_video(videos)]
    return [line for line in lines if line.cells[column].strip() == chosen]


def read(path: Path, hints: Hints) -> Tubes:
    lines, separator = split(read_text(path), _is_header)
    if not lines:
        raise ValueError("there is no header. Start with the line tube,frame,x0,y0,x1,y1, or pass format='mot'.")
    header, *lines = lines
    columns, titles = _columns(header), list(map(_title, header.cells))
    for line in lines:
        if "".join(line.cells[len(titles) :]).strip():
            raise ValueError(
                f"{line.place} has more cells than the header. Quote names and numbers that hold {separator!r}."
            )
        if len(line.cells) <= max(column for field, column in columns.items() if field not in _OPTIONAL_FIELDS):
            raise ValueError(f"{line.place} has only {len(line.cells)} cells. Complete it or remove it.")
        line.cells.extend([""] * (len(titles) - len(line.cells)))
    frame = columns["frame"]
    lines = [line for line in lines if _title(line.cells[frame]) != titles[frame]]  # Joined files repeat the header.
    if "video" in columns:
        lines = _of_one_video(lines, columns["video"], hints)
    if "tube" in columns and all(line.cells[columns["tube"]].strip() in ("", "-1") for line in lines):
        del columns["tube"]  # The boxes of a detector were written with no tracker after it.
    if not hints.detections:
        _check_ids(path, header, lines, columns)
    check_marks(lines, (column for field, column in columns.items() if field not in _TEXT_FIELDS), separator)
    return gather(_rows(lines, columns, hints), hints)


def write(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["tube", "frame", "x0", "y0", "x1", "y1", "score", "name"])
        for row in rows_of(shots):
            name = "'" * row.name.startswith(_FORMULA_STARTS) + row.name  # or a spreadsheet would run it
            score = "" if math.isnan(row.score) else plain(row.score)
            writer.writerow([row.tube, row.frame, *map(plain, row.box), score, name])
