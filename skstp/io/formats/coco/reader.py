"""Read COCO files: choose the video, and find each annotation's frame and tube."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from skstp.io.formats.coco.annotations import Json, has_left, is_object, read_row, track_of
from skstp.io.formats.numbering import frames_in_folder, frames_of_names, stem_of
from skstp.io.formats.rows import Hints, OfClass, Row, gather, key_of, read_text
from skstp.tubes import Tubes


def _load(path: Path) -> Json:
    document = json.loads(read_text(path))
    if not isinstance(document, list):
        return dict(document)
    if not document or not all("segmentations" in entry or "bboxes" in entry for entry in document):
        raise ValueError(
            "it is a list, but not of YouTube-VIS results, so in another format. COCO's results do not tell their "
            'frames: put them under "annotations" in a copy of the file that lists their images.'
        )
    return {"annotations": document}


def _choose_video(document: Json, hints: Hints) -> Json:
    entries = document["images" if "images" in document else "annotations"]
    mentioned = dict.fromkeys(entry["video_id"] for entry in entries if "video_id" in entry)
    videos: list[Json] = document.get("videos") or [{"id": key} for key in mentioned] or [{}]
    return videos[
        hints.choose_video([(video.get("id"), video.get("name", video.get("file_name"))) for video in videos])
    ]


def _stated_shape(sized: list[Json], annotations: list[Json]) -> tuple[int, int] | None:
    """Return the height and width of the frames: those of the images or the video, or else of a run-length mask."""
    shapes = {(int(entry["height"]), int(entry["width"])) for entry in sized if entry.get("width")}
    if len(shapes) > 1:
        raise ValueError(f"its images have several sizes, such as {sorted(shapes)[:2]}. Give the labels of one video.")
    masks = (mask for entry in annotations for mask in entry.get("segmentations") or [entry.get("segmentation")])
    sizes = ((int(mask["size"][0]), int(mask["size"][1])) for mask in masks if isinstance(mask, dict) and mask)
    return shapes.pop() if shapes else next(sizes, None)


def _first_frame_id(images: list[Json], hints: Hints) -> int:
    """CocoVID counts ``frame_id`` from 0, and CenterTrack's conversion of MOTChallenge, with its links, from 1."""
    numbers = {int(image["frame_id"]) for image in images}
    if "prev_image_id" in images[0] or min(numbers) != 1:
        return int("prev_image_id" in images[0] and min(numbers) > 0)
    if max(numbers) == (len(numbers) if hints.frames is None else hints.length):
        return 1
    raise ValueError("frame_id could count from 1, or from 0 with that frame left out. Pass first_frame=1 or 0.")


def _frames(images: list[Json], hints: Hints) -> list[int]:
    """Return each image's frame: by the number that it states, or by its name."""
    stems, first = [stem_of(image.get("file_name", "")) for image in images], hints.first_frame
    if all("frame_index" in image for image in images):
        frames = [int(image["frame_index"]) - (first or 0) for image in images]
    elif all("frame_id" in image for image in images) and not (first is None and frames_in_folder(stems, hints.video)):
        first = _first_frame_id(images, hints) if first is None else first
        frames = [int(image["frame_id"]) - first for image in images]
    else:
        frames = frames_of_names(stems, hints, first, is_listing=True)
    if len(set(frames)) < len(frames) or len({image["id"] for image in images}) < len(images):
        raise ValueError("two images have the same id or frame. Give each its own, and each video a video_id.")
    return frames


def _name(entry: Json, names: dict[Any, str]) -> str:
    return names.get(kind := entry.get("category_id"), "" if kind is None else str(kind))


def _rows_of_tracks(tracks: list[Json], names: dict[Any, str], shape: tuple[int, int] | None) -> Iterator[Row | None]:
    """Read YouTube-VIS, where an annotation is a whole tube."""
    keys = [key_of(track.get("id")) for track in tracks]
    for key, track in zip(range(len(keys)) if None in keys or len({*keys}) < len(keys) else keys, tracks, strict=True):
        shapes = zip_longest(track.get("bboxes") or [], track.get("segmentations") or [])
        for frame, (box, mask) in enumerate(shapes if is_object(track) else ()):
            if box or mask:
                yield read_row(track | {"bbox": box, "segmentation": mask}, key, frame, _name(track, names), shape)


def _rows_of_images(
    annotations: list[Json], frames: dict[Any, int], names: dict[Any, str], shape: tuple[int, int] | None
) -> Iterator[Row | None]:
    annotations = [entry for entry in annotations if entry["image_id"] in frames and is_object(entry)]
    keys = list(map(track_of, annotations))
    has_tracks = any(key is not None for key in keys)
    for entry, key in zip(annotations, keys, strict=True):
        name = _name(entry, names)
        if key is None and (entry.get("segmentation") or not has_tracks):  # CVAT's masks never have a track.
            key = OfClass(name)
        yield read_row(entry, key, frames[entry["image_id"]], name, shape)


def read(path: Path, hints: Hints) -> Tubes:
    document = _load(path)
    video, annotations = _choose_video(document, hints), document["annotations"]
    names = {each["id"]: "" if each["name"] is None else str(each["name"]) for each in document.get("categories", [])}

    def of_video(entries: list[Json]) -> list[Json]:
        return [entry for entry in entries if "id" not in video or entry.get("video_id", video["id"]) == video["id"]]

    if "images" not in document:
        tracks = of_video(annotations)
        if not all("segmentations" in track or "bboxes" in track for track in tracks):
            raise ValueError('it lists no "images", so its annotations have no frames. Export the file again.')
        shape = hints.check_shape(_stated_shape([video], tracks))
        lengths = [len(track.get(key) or ()) for track in tracks for key in ("segmentations", "bboxes")]
        length = max([int(video.get("length") or len(video.get("file_names", []))), *lengths])
        return gather(filter(None, _rows_of_tracks(tracks, names, shape)), hints, range(length), shape)
    images, known = of_video(document["images"]), {image["id"] for image in document["images"]}
    if strays := [entry["image_id"] for entry in annotations if entry["image_id"] not in known]:
        raise ValueError(f"an annotation refers to image {strays[0]!r}, which is not listed. Export the file again.")
    shape = hints.check_shape(_stated_shape(images or [video], of_video(annotations)))
    frames = {image["id"]: frame for image, frame in zip(images, _frames(images, hints), strict=True)}
    labelled = sorted(frames.values())
    marks = [has_left(entry) for entry in annotations if [frames.get(entry["image_id"])] == labelled[-1:]]
    if marks and all(marks):  # Datumaro makes up an image for the marks that follow a video's last frame.
        labelled.pop()
    return gather(filter(None, _rows_of_images(annotations, frames, names, shape)), hints, labelled, shape)
