"""DAVIS: an indexed PNG for each frame, whose pixels hold the number of their object, or 0.

``objects.json`` has what the images cannot say: each index's id, name and score, and each image's frame.
"""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.formats.members import TRAIN, VAL, Labelled, choose_member, read_members
from skstp.io.formats.numbering import frames_of_names, has_own_images, image_names, stem_of
from skstp.io.formats.rows import Hints, read_text
from skstp.io.formats.versions import check_version
from skstp.io.formats.writing import Style, by_frame, plain, required_shape, row_at, write_images
from skstp.io.label_images import VOID, LabelFiles, save_labels, shape_of_labels, tubes_of
from skstp.io.sources.images import visible_files
from skstp.io.video import Video
from skstp.masks.patches import patch_of
from skstp.masks.piecewise import Piece, PiecewiseMask
from skstp.tubes import Tubes, blank_boxes

OBJECTS = "objects.json"
VERSION = 1
_MASKS, _FRAMES, _RESOLUTION = "Annotations", "JPEGImages", "480p"
_PNG = frozenset([".png"])


def _add_objects(tubes: Tubes, objects: dict[int, dict[str, Any]]) -> dict[int, int]:
    """Give each tube an index, which is its id if that can be one and is free. Return them by position."""
    shown = np.flatnonzero(tubes.present.any(axis=1)).tolist()
    if len(objects) + len(shown) >= VOID:
        raise ValueError(f"DAVIS's images hold at most {VOID - 1} objects of a video. Write fewer tubes, or COCO.")
    ids, free = tubes.ids.tolist(), set(range(1, VOID)) - objects.keys()
    indices = {position: ids[position] for position in shown if ids[position] in free}
    others = iter(sorted(free - set(indices.values())))
    for position in shown:
        indices[position] = indices.get(position) or next(others)
        score = float(plain(score)) if math.isfinite(score := tubes.scores[position]) else None
        objects[indices[position]] = {"id": ids[position], "name": row_at(tubes, position, 0).name, "score": score}
    return indices


def _write_masks(shots: Iterable[Tubes], folder: Path, video: Video | None, stem: Callable[[int], str]) -> list[int]:
    """Write the masks of one video, and return their frames."""
    objects: dict[int, dict[str, Any]] = {}
    frames: dict[str, int] = {}
    shape = video.frame_shape if video else None
    for tubes in shots:
        shape, indices = required_shape(tubes, shape, "DAVIS"), _add_objects(tubes, objects)
        for column, positions in by_frame(tubes):
            labels, frame = np.zeros(shape, np.uint8), tubes.start + column * tubes.stride
            for position in reversed(positions):  # The better tube comes first, and is painted last.
                assert tubes.masks
                patch = patch_of(tubes.masks[position], column, tubes.boxes[position, column].tolist())
                labels[patch.window][patch.draw()] = indices[position]
            save_labels(labels, folder / f"{stem(frame)}.png")
            frames[stem(frame)] = frame
    document = {"version": VERSION, "objects": dict(sorted(objects.items())), "frames": frames}
    (folder / OBJECTS).write_text(json.dumps(document, indent=2) + "\n", "utf-8")
    return list(frames.values())


def _stem(frame: int) -> str:
    return f"{frame:05d}"


def write(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    stems = [stem_of(name) for name in image_names(video)]
    stems = stems if len({stem.casefold() for stem in stems}) == len(stems) else []
    _write_masks(shots, path, video, lambda frame: stems[frame] if frame < len(stems) else _stem(frame))


def write_dataset(videos: Sequence[Labelled], path: Path, style: Style) -> None:
    for member, video, shots in videos:
        masks, images = (path / kind / _RESOLUTION / member.name for kind in (_MASKS, _FRAMES))
        masks.mkdir(parents=True)
        frames = _write_masks(shots, masks, video, _stem)
        write_images(video, {frame: _stem(frame) for frame in frames}, images)
    (lists := path / "ImageSets" / "2017").mkdir(parents=True)
    for split in (TRAIN, VAL):
        names = (member.name for member, _, _ in videos if member.split == split)
        (lists / f"{split}.txt").write_text("".join(f"{name}\n" for name in names), "utf-8")


def looks_like(path: Path) -> bool:
    """Return whether a path holds masks. Frames in PNG may also lie beside YOLO's labels."""
    if not path.is_dir():
        return path.suffix.lower() in _PNG
    if (path / OBJECTS).is_file() or any(path.glob(f"{_MASKS}/**/*.png")):
        return True
    return bool(visible_files(path, _PNG)) and not any(path.rglob("*.[tT][xX][tT]"))


def _mask_folder(path: Path, hints: Hints) -> Path:
    """Return the folder with one video's masks, given that or a whole dataset."""
    if members := read_members(path):
        return path / _MASKS / _RESOLUTION / choose_member(members, hints).name
    if not (folders := sorted({file.parent for file in path.glob(f"{_MASKS}/**/[!.]*.png")})):
        return path
    if hints.video_id is None and hints.video:
        hints = replace(hints, video_id=hints.video.stem)
    return folders[hints.choose_video([(folder.name,) for folder in folders])]


def _frames(stems: list[str], written: dict[str, int], hints: Hints) -> list[int]:
    if hints.first_frame is None and written.keys() >= set(stems) and not has_own_images(stems, hints.video):
        return [int(written[stem]) for stem in stems]
    return frames_of_names(stems, hints, hints.first_frame, is_listing=False)


def _spread(tubes: Tubes, frames: list[int]) -> Tubes:
    """Put each column of the tubes on its own frame. Those in between are not observed."""
    assert tubes.frame_shape
    if len(frames) == frames[-1] + 1:
        return tubes
    boxes, observed = blank_boxes(len(tubes), frames[-1] + 1), np.zeros(frames[-1] + 1, bool)
    boxes[:, frames], observed[frames] = tubes.boxes, True
    masks = [
        PiecewiseMask([Piece(frame, frame + 1, frame - k, mask) for k, frame in enumerate(frames)], tubes.frame_shape)
        for mask in tubes.masks or ()
    ]
    return Tubes(boxes, masks=masks, ids=tubes.ids, observed=observed, frame_shape=tubes.frame_shape)


def _described(tubes: Tubes, objects: dict[str, dict[str, Any]]) -> Tubes:
    """Give the tubes what was written of them. An object that was painted in since gets the next free id."""
    last = max((int(entry["id"]) for entry in objects.values()), default=-1)
    entries = [objects.get(str(index), {}) for index in tubes.ids.tolist()]
    ids = [entry["id"] if entry else (last := last + 1) for entry in entries]
    names = tuple(str(entry.get("name") or "") for entry in entries)
    scores = np.array([entry.get("score") for entry in entries], float)
    return replace(tubes, ids=np.array(ids, int), scores=scores, names=names if any(names) else None)[np.argsort(ids)]


def read(path: Path, hints: Hints) -> Tubes:
    folder = _mask_folder(path, hints) if path.is_dir() else path.parent
    if not (files := visible_files(folder, _PNG) if path.is_dir() else [path]):
        raise ValueError("it holds no masks. Give the folder with a .png file for each frame.")
    document: dict[str, Any] = {"version": VERSION, "objects": {}, "frames": {}}
    if (folder / OBJECTS).is_file():
        document = json.loads(read_text(folder / OBJECTS))
    check_version(document["version"], VERSION)
    in_order = dict(sorted(zip(_frames([file.stem for file in files], document["frames"], hints), files, strict=True)))
    if min(in_order) < 0:
        raise ValueError("a frame lies before the first. Pass first_frame= the first frame's number.")
    hints.check_length(max(in_order) + 1)
    hints.check_shape(shape := shape_of_labels(files))
    tubes = _spread(tubes_of([LabelFiles(tuple(in_order.values()), shape)]), list(in_order))
    return _described(tubes, document["objects"]) if document["objects"] else tubes
