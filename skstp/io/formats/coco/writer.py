"""Write a COCO file whose images are the frames that were observed."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from skstp.io.formats.coco.annotations import Json
from skstp.io.formats.numbering import frame_stem, image_names
from skstp.io.formats.polygons import polygon_of
from skstp.io.formats.writing import Style, by_frame, plain, required_shape, row_at, spooled
from skstp.io.video import Video
from skstp.masks.patches import Patch, patch_of
from skstp.tubes import Tubes


def _as_polygon(patch: Patch, frame_shape: tuple[int, int]) -> tuple[str, float]:
    if (polygon := polygon_of(patch)) is None:
        return "[]", 0
    return str([polygon.ravel().tolist()]), cv2.contourArea(polygon.astype(np.int32))


def _annotations(tubes: Tubes, shape: tuple[int, int], style: Style) -> Iterator[tuple[str, str]]:
    """Yield each box's class and the rest of its fields, which are put together as text since that is much quicker."""
    from skstp.io.formats.coco.encoding import encode  # only now, as Numba is slow to load

    def as_runs(patch: Patch, frame_shape: tuple[int, int]) -> tuple[str, float]:
        counts, area = encode(patch, frame_shape)
        counts = counts.replace("\\", "\\\\")  # the only one of its letters that JSON escapes
        return f'{{"size": {list(frame_shape)}, "counts": "{counts}"}}', area

    masks, outline = (
        tubes.masks if style.shapes != "boxes" else None,
        _as_polygon if style.shapes == "polygons" else as_runs,
    )
    scores = [f', "score": {plain(score)}' if math.isfinite(score) else "" for score in tubes.scores.tolist()]
    for column, indices in by_frame(tubes):
        for index in indices:
            row = row_at(tubes, index, column)
            name, (x0, y0, x1, y1) = style.classes.class_of(row), row.box
            segmentation, area = "[]", (x1 - x0) * (y1 - y0)
            if masks:
                segmentation, area = outline(patch_of(masks[index], column, row.box), shape)
                if not area:  # A trainer would learn an empty mask as an object.
                    continue
            # Each program looks for the track under a name of its own.
            yield (
                name,
                (
                    f'"image_id": {row.frame + 1}, "video_id": 1, "track_id": {row.tube}, "instance_id": {row.tube}, '
                    f'"attributes": {{"track_id": {row.tube}, "occluded": {str(row.occluded).lower()}}}, '
                    f'"bbox": [{plain(x0)}, {plain(y0)}, {plain(x1 - x0)}, {plain(y1 - y0)}], "area": {area}, '
                    f'"iscrowd": 0, "segmentation": {segmentation}{scores[index]}'
                ),
            )


def _images(frames: list[int], video: Video | None) -> Iterator[Json]:
    names = image_names(video)
    for frame in frames:
        name = names[frame] if frame < len(names) else f"{frame_stem(frame)}.jpg"
        yield {"id": frame + 1, "video_id": 1, "frame_id": frame, "frame_index": frame, "file_name": name}


def write(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    frames: list[int] = []
    shape = video.frame_shape if video else None

    def annotations() -> Iterator[tuple[str, str]]:
        nonlocal shape
        for tubes in shots:
            shape = required_shape(tubes, shape, "COCO")
            frames.extend(tubes.frames[tubes.observed].tolist())
            yield from _annotations(tubes, shape, style)

    with spooled(annotations(), path.parent) as entries, path.open("w", encoding="utf-8") as file:
        ids, size = style.classes.ids(first=1), dict(zip(("height", "width"), shape or (), strict=False))
        head = {
            "info": {"description": "Tubes written by skstp"},
            "licenses": [],
            "videos": [{"id": 1, "name": Path(video.name).name if video else "video"} | size],
            "images": [image | size for image in _images(frames, video)],
            "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items()],
        }
        file.write(json.dumps(head).removesuffix("}") + ',\n"annotations": [')
        for number, (name, fields) in enumerate(entries, 1):
            file.write(f'{"," * (number > 1)}\n{{"id": {number}, "category_id": {ids[name]}, {fields}}}')
        file.write("\n]}\n")
