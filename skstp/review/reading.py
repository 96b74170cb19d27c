"""Read the file that the review page saves."""

import json
import os
from itertools import pairwise
from pathlib import Path
from typing import Any

from skstp.io.archives import DamageError, require
from skstp.io.formats.rows import read_text
from skstp.io.formats.versions import check_version
from skstp.review.record import FORMAT, VERSION, Box, KeptTube, Review
from skstp.tubes.checks import MAX_ID

MAX_BYTES = 2**26
"""The largest review, which is about half a million drawn boxes."""


def _number(entry: dict[str, Any], key: str, place: str) -> int:
    value = entry.get(key)
    require(type(value) is int and 0 <= value <= MAX_ID, f'"{key}" in {place} is not a whole number from 0')
    return entry[key]


def _entries(entry: dict[str, Any], key: str, place: str) -> list[dict[str, Any]]:
    found = entry.get(key)
    is_sound = isinstance(found, list) and all(isinstance(each, dict) for each in found)
    require(is_sound, f'"{key}" in {place} is not a list of objects')
    return entry[key]


def _spans(entries: list[dict[str, Any]], place: str) -> list[tuple[int, int]]:
    spans = [(_number(entry, "first", place), _number(entry, "last", place)) for entry in entries]
    in_order = all(first <= last for first, last in spans) and all(a[1] < b[0] for a, b in pairwise(spans))
    require(in_order, f"{place} do not follow each other in time")
    return spans


def _box(entry: dict[str, Any], place: str) -> Box:
    box: Any = entry.get("box")
    are_numbers = isinstance(box, list) and all(type(side) in (int, float) and 0 <= side < 2**31 for side in box)
    is_box = are_numbers and len(box) == 4 and box[0] < box[2] and box[1] < box[3]
    require(is_box, f"a box of {place} is not x0, y0, x1, y1 around at least a pixel")
    return box[0], box[1], box[2], box[3]


def _kept_tube(entry: dict[str, Any]) -> KeptTube:
    place = f"tube {(tube_id := _number(entry, 'id', 'a tube'))}"
    name: Any = entry.get("name")
    is_text = isinstance(name, str) and name.encode(errors="ignore").decode() == name
    require(is_text, f"the name of {place} is not text")
    stored, drawn = _entries(entry, "parts", place), _entries(entry, "boxes", place)
    spans = _spans(stored, f"the parts of {place}")
    parts = tuple((_number(part, "tube", place), *span) for part, span in zip(stored, spans, strict=True))
    boxes = {_number(box, "frame", place): _box(box, place) for box in drawn}
    require(len(boxes) == len(drawn), f"{place} has two boxes in one frame")
    require(parts or boxes, f"{place} has neither parts nor boxes")
    first, last = (None if entry.get(key) is None else _number(entry, key, place) for key in ("first", "last"))
    frames = [*boxes, *(frame for span in spans for frame in span)]
    is_within = (first is None or first <= min(frames)) and (last is None or max(frames) <= last)
    require(is_within, f"{place} has a part or a box outside the frames that it is trimmed to")
    return KeptTube(tube_id, name, parts, boxes, first, last)


def _review(content: Any, name: str) -> Review:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError('it is another kind of file. Give the one that "Save review" wrote on the page.')
    check_version(content.get("version"), VERSION)
    require(isinstance(content.get("results"), str), "it does not say which results it is of")
    tubes = tuple(map(_kept_tube, _entries(content, "tubes", "the file")))
    require(len({tube.id for tube in tubes}) == len(tubes), "two tubes have one id")
    return Review(content["results"], tubes, tuple(_spans(_entries(content, "shots", "the file"), "the shots")), name)


def read_review(path: str | os.PathLike[str]) -> Review:
    """Read the file that "Save review" writes on the page of `skstp.plot.write_tubes_page`.

    Parameters
    ----------
    path : path

    Returns
    -------
    Review
        For `apply_review`.
    """
    if not (path := Path(path).expanduser()).is_file():
        raise FileNotFoundError(f"There is no review {path}. Check the path: browsers save to the downloads folder.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is past the limit of {MAX_BYTES:,} bytes. Check the path.")
        return _review(json.loads(read_text(path)), str(path))
    except (json.JSONDecodeError, RecursionError, DamageError) as error:
        fault = f"it is damaged, or in another format ({error}). Save it from the page again."
        raise ValueError(f"Cannot read {path} as a review: {fault}") from None
    except ValueError as error:
        raise ValueError(f"Cannot read {path} as a review: {error}") from None
