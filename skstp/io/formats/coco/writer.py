"""Write a COCO file whose images are the frames that were observed."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from skstp.io.formats.coco.annotations import Json
from skstp.io.formats.numbering import frame_stem, image_names
from skstp.io.formats.writing import ClassList, by_frame, plain, required_shape, row_at, spooled
from skstp.io.video import Video
from skstp.masks.runs import runs_to_text, to_runs
from skstp.tubes import Tubes


def _annotation(tubes: Tubes, index: int, column: int, classes: ClassList) -> Json:
    """Return a box's annotation, with the name of its class in place of the id."""
    row = row_at(tubes, index, column)
    x0, y0, x1, y1 = row.box
    entry: Json = {
        "image_id": row.frame + 1,
        "video_id": 1,
        "category_id": classes.class_of(row),
        # Each program looks for the track under a name of its own.
        "track_id": row.tube,
        "instance_id": row.tube,
        "attributes": {"track_id": row.tube, "occluded": row.occluded},
        "bbox": [float(plain(number)) for number in (x0, y0, x1 - x0, y1 - y0)],
        "area": (x1 - x0) * (y1 - y0),
        "iscrowd": 0,
        "segmentation": [],
    }
    if math.isfinite(row.score):
        entry["score"] = float(plain(row.score))
    if tubes.masks is not None:
        runs = to_runs(mask := tubes.frame_mask(index, column))
        entry |= {"segmentation": {"size": mask.shape, "counts": runs_to_text(runs)}, "area": int(runs[1::2].sum())}
    return entry


def _images(frames: list[int], video: Video | None) -> Iterator[Json]:
    names = image_names(video)
    for frame in frames:
        name = names[frame] if frame < len(names) else f"{frame_stem(frame)}.jpg"
        yield {"id": frame + 1, "video_id": 1, "frame_id": frame, "frame_index": frame, "file_name": name}


def write(shots: Iterable[Tubes], path: Path, video: Video | None, classes: ClassList) -> None:
    frames: list[int] = []
    shape = video.frame_shape if video else None

    def annotations() -> Iterator[Json]:
        nonlocal shape
        for tubes in shots:
            shape = required_shape(tubes, shape, "COCO")
            frames.extend(tubes.frames[tubes.observed].tolist())
            entries = (_annotation(tubes, i, column, classes) for column, found in by_frame(tubes) for i in found)
            # A trainer would learn an empty mask as an object.
            yield from (entry for entry in entries if entry["area"] or not entry["segmentation"])

    with spooled(annotations(), path.parent) as entries, path.open("w", encoding="utf-8") as file:
        ids, size = classes.ids(first=1), dict(zip(("height", "width"), shape or (), strict=False))
        head = {
            "info": {"description": "Tubes written by skstp"},
            "licenses": [],
            "videos": [{"id": 1, "name": Path(video.name).name if video else "video"} | size],
            "images": [image | size for image in _images(frames, video)],
            "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items()],
        }
        file.write(json.dumps(head).removesuffix("}") + ',\n"annotations": [')
        for number, entry in enumerate(entries, 1):
            entry["category_id"] = ids[entry["category_id"]]
            file.write("," * (number > 1) + "\n" + json.dumps({"id": number} | entry))
        file.write("\n]}\n")
