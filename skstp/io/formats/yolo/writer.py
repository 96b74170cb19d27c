"""Write a YOLO dataset of the frames that were observed, in one video or in many."""

import json
import math
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.formats.members import TRAIN, VAL, Labelled
from skstp.io.formats.numbering import frame_stem
from skstp.io.formats.polygons import polygon_of
from skstp.io.formats.writing import Style, by_frame, required_shape, row_at, spooled, write_images
from skstp.io.formats.yolo.tracks import TRACKS, VERSION, Tracks, tracks_of
from skstp.io.video import Video
from skstp.masks.patches import patch_of
from skstp.tubes import Tubes

_Label = tuple[Any, str, str, str, int]  # the tube, its class, the line's numbers, those of its box, and its occlusion


def _corners(points: np.ndarray) -> str:
    return " ".join(f"{number:.6f}" for number in points.ravel().tolist())


def _numbers(tubes: Tubes, index: int, column: int, shape: tuple[int, int], style: Style) -> tuple[str, str] | None:
    """Return the numbers of a line and of its box, cut to the frame as trainers demand. None if nothing is left."""
    box = tubes.boxes[index, column].tolist()
    if style.shapes == "polygons":
        assert tubes.masks
        if (polygon := polygon_of(patch_of(tubes.masks[index], column, box))) is None:
            return None
        (x0, y0), (x1, y1) = (shares := polygon / shape[::-1]).min(axis=0), shares.max(axis=0)
        return _corners(shares), _corners(np.array([x0, y0, x1, y0, x1, y1, x0, y1]))
    x0, y0, x1, y1 = np.divide(box, shape[::-1] * 2).clip(0, 1).tolist()
    numbers = f"{(x0 + x1) / 2:.8f} {(y0 + y1) / 2:.8f} {x1 - x0:.8f} {y1 - y0:.8f}"
    return (numbers, numbers) if x1 > x0 and y1 > y0 else None


@dataclass
class _Export:
    """One video's share of a dataset: where its files go, and what has been learned of it while its shots went by."""

    shots: Iterable[Tubes]
    video: Video | None
    tracks: Path
    split: str = ""
    prefix: str = ""
    shape: tuple[int, int] | None = None
    stems: dict[int, str] = field(default_factory=dict)
    scores: dict[int, float | None] = field(default_factory=dict)

    def labels(self, style: Style) -> Iterator[list[_Label]]:
        """Yield the labels of each frame."""
        self.shape = self.video.frame_shape if self.video else None
        for tubes in self.shots:
            self.shape = required_shape(tubes, self.shape, "YOLO")
            known = (score if math.isfinite(score) else None for score in tubes.scores.tolist())
            self.scores.update(zip(tubes.ids.tolist(), known, strict=True))
            self.stems |= {frame: self.prefix + frame_stem(frame) for frame in tubes.frames[tubes.observed].tolist()}
            for column, indices in by_frame(tubes):
                found = ((row_at(tubes, i, column), _numbers(tubes, i, column, self.shape, style)) for i in indices)
                yield [
                    (row.tube, style.classes.class_of(row), *numbers, int(row.occluded))
                    for row, numbers in found
                    if numbers
                ]

    def write(self, of_frames: Iterator[list[_Label]], ids: dict[str, int], root: Path) -> None:
        """Take this video's frames off ``of_frames``, and write them."""
        folder = root / "labels" / self.split
        for needed in (folder, self.tracks.parent):
            needed.mkdir(parents=True, exist_ok=True)
        with self.tracks.open("w", encoding="utf-8") as tracks:
            head = {"version": VERSION, "frame_shape": self.shape, "scores": self.scores}
            tracks.write(json.dumps(head).removesuffix("}") + ', "frames": {')
            for number, (stem, labels) in enumerate(zip(self.stems.values(), of_frames, strict=False)):
                (folder / f"{stem}.txt").write_text("".join(f"{ids[name]} {line}\n" for _, name, line, _, _ in labels))
                entries = [(tube, f"{ids[name]} {box}", occluded) for tube, name, _, box, occluded in labels]
                tracks.write("," * (number > 0) + f"\n{json.dumps(stem)}: {json.dumps(entries)}")
            tracks.write("\n}}\n")
        write_images(self.video, self.stems, root / "images" / self.split)


def _write(exports: Sequence[_Export], path: Path, style: Style, train: str, val: str) -> None:
    import yaml

    with spooled(chain.from_iterable(export.labels(style) for export in exports), path) as of_frames:
        ids = style.classes.ids(first=0)
        for export in exports:
            export.write(of_frames, ids, path)
    names = [str(number) for number in range(max(ids.values(), default=-1) + 1)]  # Class numbers may leave gaps.
    for name, number in ids.items():
        names[number] = name
    settings = {"train": train, "val": val, "nc": len(names), "names": names}
    (path / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")


def write(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    _write([_Export(shots, video, path / TRACKS)], path, style, "images", "images")


def write_dataset(videos: Sequence[Labelled], path: Path, style: Style) -> None:
    exports = [
        _Export(shots, video, tracks_of(member, path), member.split, f"{member.name}_")
        for member, video, shots in videos
    ]
    has_val = any(export.split == VAL for export in exports)
    _write(exports, path, style, f"images/{TRAIN}", f"images/{VAL if has_val else TRAIN}")  # Trainers demand both.


def keep_images(old: Path, new: Path) -> None:
    """Give an export that had no video the images of the one that it replaces, as it cannot make them again."""
    if not (images := list(old.rglob("*.jpg"))) or any(new.glob("images/*")):
        return
    has_same_frames = {image.stem for image in images} == {labels.stem for labels in new.glob("labels/*")}
    if not has_same_frames or Tracks(old / TRACKS).frame_shape != Tracks(new / TRACKS).frame_shape:
        raise FileExistsError(
            f"{old} holds images of other frames than these tubes have, which would be lost. "
            "Pass video= to write the images anew, or choose another name."
        )
    for image in images:
        shutil.copy2(image, new / "images")


def is_version_1(folder: Path) -> bool:
    """Return whether a folder is an export of version 1, which kept no checksums."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return bool(Tracks(folder / TRACKS).version == 1)
    return False
