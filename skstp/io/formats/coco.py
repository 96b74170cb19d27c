"""COCO with ``videos`` and a track for each annotation, as in COCO-VID and TAO. YouTube-VIS is read too."""

import json
from collections.abc import Iterable, Iterator
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from skstp.io.formats.rows import (
    UNNAMED,
    Hints,
    Row,
    Shot,
    frame_stem,
    gather,
    numbered,
    plain,
    read_text,
    required_shape,
)
from skstp.io.video import Video
from skstp.masks.runs import NO_RUNS, RunLengthMask, runs_to_text, text_to_runs, to_runs
from skstp.tubes import Tubes, box_of

Json = dict[str, Any]


def _choose_video(document: Json, wanted: int | str | None) -> Json:
    videos: list[Json] = document.get("videos") or [{}]
    chosen = [video for video in videos if wanted is None or wanted in (video.get("id"), video.get("name"))]
    if len(chosen) != 1:
        ids = [video.get("id") for video in videos[:10]]
        raise ValueError(
            f"it holds {len(videos)} videos. Choose one by its id or name with video_id=; ids start {ids}."
        )
    return chosen[0]


def _runs(segmentation: Any, shape: tuple[int, int] | None) -> np.ndarray:
    if not segmentation or shape is None:
        return NO_RUNS
    if isinstance(segmentation, list):
        from skimage.draw import polygon2mask  # slow to import, and polygons are rare

        outlines = (np.reshape(points, (-1, 2))[:, ::-1] - 0.5 for points in segmentation)  # to pixel centres
        return to_runs(np.logical_or.reduce([polygon2mask(shape, outline) for outline in outlines]))
    counts = segmentation["counts"]
    runs = text_to_runs(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if tuple(map(int, segmentation["size"])) != shape or runs.sum() != shape[0] * shape[1] or runs.min() < 0:
        raise ValueError(f"a run-length mask does not cover the frame of {shape[1]}×{shape[0]}. Export the file again.")
    return runs


def _row(entry: Json, tube: Any, frame: int, names: Json, shape: tuple[int, int] | None) -> Row:
    place, runs = f"annotation {entry.get('id', tube)}", _runs(entry.get("segmentation"), shape)
    if entry.get("bbox") or shape is None:
        try:
            x, y, width, height = map(float, entry["bbox"])
        except (TypeError, ValueError):
            raise ValueError(f"{place}: the bbox must be four numbers; got {entry['bbox']!r}.") from None
        box = (x, y, x + width, y + height)
    else:
        box = tuple(box_of(RunLengthMask([runs], shape)[0]).tolist())
    score = np.nan if entry.get("score") is None else float(entry["score"])
    return Row(tube, frame, box, score, str(names.get(entry.get("category_id", ""), "")), runs, place)


def _track_of(entry: Json) -> Any:
    for track in (entry.get("track_id"), entry.get("instance_id"), entry.get("attributes", {}).get("track_id")):
        if track is not None:
            return track
    raise ValueError(f"annotation {entry.get('id')} has no track_id or instance_id. Tubes need identities.")


def _frame_numbers(images: list[Json], first_frame: int | None) -> dict[Any, int]:
    """Map the ids of images to frames: by the number that they state, or else by the order of their names."""
    for key in ("frame_index", "frame_id"):
        if all(key in image for image in images):
            if first_frame is None:  # MOTChallenge's conversions count from 1
                first_frame = int(key == "frame_id" and min((image[key] for image in images), default=0) == 1)
            return {image["id"]: int(image[key]) - first_frame for image in images}
    ordered = natsorted(images, key=lambda image: image["file_name"])
    return {image["id"]: frame for frame, image in enumerate(ordered)}


def _rows_of_tracks(tracks: list[Json], names: Json, shape: tuple[int, int] | None) -> Iterator[Row]:
    """Read YouTube-VIS, where an annotation is a whole tube."""
    for index, track in enumerate(tracks):
        for frame, (box, mask) in enumerate(zip_longest(track.get("bboxes", []), track.get("segmentations", []))):
            if box or mask:
                row = _row(track | {"bbox": box, "segmentation": mask}, index, frame, names, shape)
                if box or row.runs.size > 1:
                    yield row


def read(path: Path, hints: Hints) -> Tubes:
    document = json.loads(read_text(path))
    video, annotations = _choose_video(document, hints.video_id), document["annotations"]
    names = {category["id"]: category["name"] for category in document.get("categories", [])}

    def of_video(entries: list[Json]) -> list[Json]:
        return [entry for entry in entries if "id" not in video or entry.get("video_id", video["id"]) == video["id"]]

    images = of_video(document.get("images", []))
    sized = images[0] if images else video
    shape = (int(sized["height"]), int(sized["width"])) if sized.get("width") else hints.frame_shape
    if "images" not in document:
        length = video.get("length") or len(video.get("file_names", []))
        return gather(_rows_of_tracks(of_video(annotations), names, shape), length, shape)
    frames, known = _frame_numbers(images, hints.first_frame), {image["id"] for image in document["images"]}
    if strays := [entry["image_id"] for entry in annotations if entry["image_id"] not in known]:
        raise ValueError(f"an annotation refers to image {strays[0]!r}, which is not listed. Export the file again.")
    rows = (
        _row(entry, _track_of(entry), frames[entry["image_id"]], names, shape)
        for entry in annotations
        if entry["image_id"] in frames and not entry.get("attributes", {}).get("outside")  # CVAT's mark for "has left"
    )
    return gather(rows, max(frames.values(), default=-1) + 1, shape)


def _annotations(shot: Shot, categories: dict[str, int]) -> Iterator[Json]:
    for index, column in shot.by_frame():
        row = shot.row(index, column)
        x0, y0, x1, y1 = row.box
        entry: Json = {
            "image_id": row.frame + 1,
            "video_id": 1,
            "category_id": categories.setdefault(row.name or UNNAMED, len(categories) + 1),
            # Each program looks for the track under a name of its own.
            "track_id": row.tube,
            "instance_id": row.tube,
            "attributes": {"track_id": row.tube},
            "bbox": [float(plain(number)) for number in (x0, y0, x1 - x0, y1 - y0)],
            "area": (x1 - x0) * (y1 - y0),
            "iscrowd": 0,
            "segmentation": [],
        }
        if np.isfinite(row.score):
            entry["score"] = float(plain(row.score))
        if shot.tubes.masks is not None:
            runs = to_runs(mask := shot.tubes.frame_mask(index, column))
            entry |= {"segmentation": {"size": mask.shape, "counts": runs_to_text(runs)}, "area": int(runs[1::2].sum())}
        yield entry


def write(shots: Iterable[Tubes], path: Path, video: Video | None) -> None:
    categories: dict[str, int] = {}
    frames: set[int] = set()
    ids, shape = count(1), video.frame_shape if video else None
    with path.open("w", encoding="utf-8") as file:
        file.write('{"annotations": [')  # first, so that they stream
        for shot in numbered(shots, first_id=1):
            shape = required_shape(shot.tubes, shape, "COCO")
            frames.update(shot.tubes.frames.tolist())
            for entry, number in zip(_annotations(shot, categories), ids, strict=False):
                file.write("," * (number > 1) + "\n" + json.dumps({"id": number} | entry))
        size = dict(zip(("height", "width"), shape or (), strict=False))
        rest = {
            "info": {"description": "Tubes written by skstp"},
            "licenses": [],
            "videos": [{"id": 1, "name": Path(video.name).name if video else "video"} | size],
            "images": [
                {"id": t + 1, "video_id": 1, "frame_id": t, "frame_index": t, "file_name": f"{frame_stem(t)}.jpg"}
                | size
                for t in sorted(frames)
            ],
            "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in categories.items()],
        }
        file.write("\n],\n" + json.dumps(rest).removeprefix("{") + "\n")
