"""YOLO: a text file for each frame, with a line ``class cx cy width height`` for each box, as shares of the frame."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from skstp.io.formats.cells import Line, is_number, split
from skstp.io.formats.rows import UNNAMED, Hints, Row, frame_stem, gather, numbered, read_text, required_shape
from skstp.io.formats.versions import check_version
from skstp.io.sources.images import IMAGE_SUFFIXES, ImageSequence, visible_files
from skstp.io.video import Video, open_video
from skstp.tubes import Tubes

VERSION = 1
TRACKS = "tracks.json"
"""Which tube each line belongs to. Trainers refuse a sixth column, so this stands beside the labels."""
_ENTRIES = {TRACKS, "data.yaml", "labels", "images"}
_NOT_LABELS = {"classes", "train", "val", "test", "labels", "readme"}


def is_ours(folder: Path) -> bool:
    """Return whether a folder holds nothing but an earlier export, and so may be replaced."""
    entries = {path.name for path in folder.iterdir() if path.name != ".DS_Store"}
    return not entries or {TRACKS} <= entries <= _ENTRIES


def _label_files(root: Path) -> list[Path]:
    for folder in (root / "labels", root / "labels" / "train", root / "obj_train_data", root):
        files = visible_files(folder, frozenset([".txt"])) if folder.is_dir() else []
        if files := [path for path in files if path.stem.lower() not in _NOT_LABELS]:
            return files
    raise ValueError("it holds no label files. Give the folder with a .txt file for each frame.")


def _frame_numbers(files: list[Path], hints: Hints) -> list[int]:
    stems, source = [path.stem for path in files], hints.video and hints.video.source
    if isinstance(source, ImageSequence) and hints.first_frame is None:
        places = {path.stem: frame for frame, path in enumerate(source.paths)}
        if all(stem in places for stem in stems):
            return [places[stem] for stem in stems]
    matches = [re.fullmatch(r"(.*?)(\d+)", stem) for stem in stems]
    if not all(matches) or len({match[1].lower() for match in matches if match}) > 1:
        raise ValueError("the label files must share one name, ended by the frame's number, or be named as video= has.")
    numbers = [int(match[2]) for match in matches if match]
    if hints.first_frame is None and min(numbers) > 0 and stems[0] != frame_stem(numbers[0]):
        raise ValueError(f"{files[0].name} could count frames from 0 or from 1. Pass first_frame=0 or first_frame=1.")
    return [number - (hints.first_frame or 0) for number in numbers]


def _lines(path: Path) -> list[Line]:
    text = read_text(path)
    lines, _ = split(text, lambda cells: len(cells) >= 5 and sum(map(is_number, cells[:5])) >= 3, f"{path.name}, ")
    lines = [Line(line.place, [cell for cell in line.cells if cell.strip()]) for line in lines]
    bad = [line.place for line in lines if not 5 <= len(line.cells) <= 7]
    if bad or (text.strip() and not lines):
        place = bad[0] if bad else path.name
        raise ValueError(f"{place}: expected class, cx, cy, width, height, and at most a confidence and an id.")
    return lines


def _identities(lines: list[Line], listed: list[int] | None) -> list[int]:
    """Return each line's tube: as listed beside the labels, in its last column, or else its class."""
    if listed is not None:
        if len(listed) != len(lines):
            raise ValueError(f"the labels have changed since {TRACKS} was written. Remove it, and end lines in an id.")
        return listed
    has_ids = all(len(line.cells) > 5 and line.cells[-1].strip().isdigit() for line in lines)
    return [line.integer(-1 if has_ids else 0) for line in lines]


def _class_names(root: Path) -> list[str]:
    lists = [path for path in (root / "classes.txt", root / "obj.names") if path.is_file()]
    return [line.strip() for line in read_text(lists[0]).splitlines() if line.strip()] if lists else []


def _shape_of_images(root: Path, labels: Path) -> tuple[int, int]:
    for folder in (root / "images", root / "images" / "train", labels):
        if folder.is_dir() and (images := visible_files(folder, IMAGE_SUFFIXES)):
            return open_video(images[0]).frame_shape
    raise ValueError("YOLO's boxes are shares of the frame, whose size is unknown. Pass video= or frame_shape=.")


def read(path: Path, hints: Hints) -> Tubes:
    tracks: dict[str, Any] = {}
    if (path / TRACKS).is_file():
        tracks = json.loads(read_text(path / TRACKS))
        check_version(tracks["version"], VERSION)
    files, names = _label_files(path), tracks.get("names") or _class_names(path)
    height, width = hints.frame_shape or tracks.get("frame_shape") or _shape_of_images(path, files[0].parent)
    frames = _frame_numbers(files, hints)

    def rows() -> Iterator[Row]:
        for file, frame in zip(files, frames, strict=True):
            lines = _lines(file)
            listed = tracks["tubes"].get(file.stem, []) if tracks else None
            for line, tube in zip(lines, _identities(lines, listed), strict=True):
                kind, (x, y, w, h) = line.integer(0), map(line.number, range(1, 5))
                if max(x, y, w, h) > 1.5:
                    raise ValueError(f"{line.place}: the box seems to be in pixels. Divide by the size of the frame.")
                box = np.round(
                    [(x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height], 3
                )
                has_score = len(line.cells) == 7 or (len(line.cells) == 6 and not line.cells[5].strip().isdigit())
                score = tracks["scores"][tube] if tracks else line.number(5) if has_score else None
                name = names[kind] if 0 <= kind < len(names) else str(kind)
                yield Row(tube, frame, tuple(box.tolist()), np.nan if score is None else score, name, place=line.place)

    return gather(rows(), max(frames) + 1, (height, width))


def _write_images(video: Video, frames: set[int], folder: Path) -> None:
    first, stride = min(frames), int(np.gcd.reduce(np.diff(sorted(frames)))) or 1
    for index, pixels in enumerate(replace(video, start=first, stop=max(frames) + 1, stride=stride).frames()):
        if (frame := first + index * stride) in frames:
            Image.fromarray(pixels).save(folder / f"{frame_stem(frame)}.jpg", quality=95)


def write(shots: Iterable[Tubes], path: Path, video: Video | None) -> None:
    for name in ("labels", "images"):
        (path / name).mkdir()
    classes: dict[str, int] = {}
    members: dict[str, list[Any]] = defaultdict(list)
    frames: set[int] = set()
    scores: list[float | None] = []
    shape = video.frame_shape if video else None
    for shot in numbered(shots):
        shape = height, width = required_shape(shot.tubes, shape, "YOLO")
        scores += [score if np.isfinite(score) else None for score in shot.tubes.scores.tolist()]
        present = shot.tubes.present
        for column, frame in enumerate(shot.tubes.frames.tolist()):
            frames.add(frame)
            with (path / "labels" / f"{frame_stem(frame)}.txt").open("a", encoding="utf-8") as file:
                for row in (shot.row(index, column) for index in np.flatnonzero(present[:, column]).tolist()):
                    x0, y0, x1, y1 = np.divide(row.box, (width, height, width, height)).clip(0, 1)  # as trainers demand
                    kind = classes.setdefault(row.name or UNNAMED, len(classes))
                    file.write(f"{kind} {(x0 + x1) / 2:.8f} {(y0 + y1) / 2:.8f} {x1 - x0:.8f} {y1 - y0:.8f}\n")
                    members[frame_stem(frame)].append(row.tube)
    tracks = {"version": VERSION, "frame_shape": shape, "names": list(classes), "scores": scores, "tubes": members}
    (path / TRACKS).write_text(json.dumps(tracks), "utf-8")
    names = json.dumps(list(classes), ensure_ascii=False)  # JSON is YAML, with all text quoted
    (path / "data.yaml").write_text(f"train: images\nval: images\nnc: {len(classes)}\nnames: {names}\n", "utf-8")
    if video and frames:
        _write_images(video, frames, path / "images")
