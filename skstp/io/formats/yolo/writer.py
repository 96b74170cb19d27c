"""Write a YOLO dataset of the frames that were observed."""

import json
import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from skstp.io.formats.numbering import frame_stem
from skstp.io.formats.writing import ClassList, by_frame, common_step, required_shape, row_at, spooled
from skstp.io.formats.yolo.tracks import TRACKS, VERSION, Tracks
from skstp.io.video import Video
from skstp.tubes import Tubes


def _labels(tubes: Tubes, column: int, indices: list[int], shape: tuple[int, int], classes: ClassList) -> Iterator[Any]:
    """Yield the id, class, numbers and occlusion of a frame's boxes, cut to the frame as trainers demand."""
    for row in (row_at(tubes, index, column) for index in indices):
        x0, y0, x1, y1 = np.divide(row.box, shape[::-1] * 2).clip(0, 1).tolist()
        if x1 > x0 and y1 > y0:
            numbers = f"{(x0 + x1) / 2:.8f} {(y0 + y1) / 2:.8f} {x1 - x0:.8f} {y1 - y0:.8f}"
            yield row.tube, classes.class_of(row), numbers, int(row.occluded)


def _write_settings(ids: dict[str, int], path: Path) -> None:
    import yaml

    names = [str(number) for number in range(max(ids.values(), default=-1) + 1)]  # Class numbers may leave gaps.
    for name, number in ids.items():
        names[number] = name
    settings = {"train": "images", "val": "images", "nc": len(names), "names": names}
    path.write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")


def _write_images(video: Video, frames: list[int], folder: Path) -> None:
    stride, wanted = common_step(frames), set(frames)
    for index, pixels in enumerate(replace(video, start=frames[0], stop=frames[-1] + 1, stride=stride).frames()):
        if (frame := frames[0] + index * stride) in wanted:
            Image.fromarray(pixels).save(folder / f"{frame_stem(frame)}.jpg", quality=95)
            wanted.remove(frame)
    if wanted:
        raise ValueError(f"The tubes have a frame {min(wanted)}, and {video.name} ends before it. Give their video.")


def write(shots: Iterable[Tubes], path: Path, video: Video | None, classes: ClassList) -> None:
    for name in ("labels", "images"):
        (path / name).mkdir()
    frames: list[int] = []
    scores: dict[int, float | None] = {}
    shape = video.frame_shape if video else None

    def labels() -> Iterator[list[Any]]:
        nonlocal shape
        for tubes in shots:
            shape = required_shape(tubes, shape, "YOLO")
            known = (score if math.isfinite(score) else None for score in tubes.scores.tolist())
            scores.update(zip(tubes.ids.tolist(), known, strict=True))
            frames.extend(tubes.frames[tubes.observed].tolist())
            yield from (list(_labels(tubes, column, indices, shape, classes)) for column, indices in by_frame(tubes))

    with spooled(labels(), path) as of_frames, (path / TRACKS).open("w", encoding="utf-8") as tracks:
        ids, head = classes.ids(first=0), {"version": VERSION, "frame_shape": shape, "scores": scores}
        tracks.write(json.dumps(head).removesuffix("}") + ', "frames": {')
        for frame, of_frame in zip(frames, of_frames, strict=True):
            entries = [(tube, f"{ids[name]} {numbers}", occluded) for tube, name, numbers, occluded in of_frame]
            (path / "labels" / f"{frame_stem(frame)}.txt").write_text("".join(f"{line}\n" for _, line, _ in entries))
            tracks.write("," * (frame != frames[0]) + f'\n"{frame_stem(frame)}": {json.dumps(entries)}')
        tracks.write("\n}}\n")
    _write_settings(ids, path / "data.yaml")
    if video and frames:
        _write_images(video, frames, path / "images")


def keep_images(old: Path, new: Path) -> None:
    """Give an export that had no video the images of the one that it replaces, as it cannot make them again."""
    if not (images := list(old.glob("images/*.jpg"))) or any(new.glob("images/*")):
        return
    has_same_frames = {image.stem for image in images} == {labels.stem for labels in new.glob("labels/*")}
    if not has_same_frames or Tracks(old / TRACKS).frame_shape != Tracks(new / TRACKS).frame_shape:
        raise FileExistsError(
            f"{old} holds images of other frames than these tubes have, which would be lost. "
            "Pass video= to write the images anew, or choose another name."
        )
    for image in images:
        shutil.copy2(image, new / "images")


def looks_written(folder: Path) -> bool:
    """Return whether a folder is an export of version 1, which kept no checksums."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return bool(Tracks(folder / TRACKS).version == 1)
    return False
