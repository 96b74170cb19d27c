"""Move tubes to other frames, and lay several sets of tubes on one timeline.

The functions return arguments for `Tubes`, whose methods call them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from skstp.masks import TubeMask
from skstp.masks.piecewise import Piece, PiecewiseMask, move_frames, pieces_of
from skstp.tubes.boxes import blank_boxes

if TYPE_CHECKING:
    from skstp.io.video import Video
    from skstp.tubes.record import Tubes


def frame_range(tubes: "Tubes") -> range:
    """Return the frames of the source that the tubes' columns stand for."""
    return range(tubes.start, tubes.start + tubes.n_frames * tubes.stride, tubes.stride)


def frame_shape_of(tubes: "Tubes") -> tuple[int, int] | None:
    """Return the height and width of the frames, from wherever the tubes know it."""
    if tubes.frame_shape is None and tubes.masks and tubes.n_frames:
        return tubes.masks[0][0].shape
    return tubes.frame_shape or (tubes.video.frame_shape if tubes.video else None)


def _reaches_end_on(tubes: "Tubes", frames: range) -> bool | None:
    """Return whether the last of these frames is the source's last, as far as the tubes can tell."""
    if not (own := frame_range(tubes)) or not frames or frames[-1] > own[-1]:
        return None
    return tubes.reaches_end if frames[-1] == own[-1] else False


def _video_on(tubes: "Tubes", frames: range) -> "Video | None":
    """Return a handle on these frames of the tubes' video, if it can have them."""
    if (video := tubes.video) is None or not frames:
        return None
    # Tubes that were given their handle later may count from its first frame, and not from its source's.
    scale, remainder = divmod(video.stride, tubes.stride)
    first, last = (video.start + (frame - tubes.start) * scale for frame in (frames[0], frames[-1]))
    return None if remainder or first < 0 else replace(video, start=first, stop=last + 1, stride=frames.step * scale)


def _as_range(columns: np.ndarray) -> range:
    """Return evenly spaced columns as a range."""
    return range(columns[0], columns[-1] + 1, columns[:2].max() - columns[0] or 1) if columns.size else range(0)


def reindexed_fields(tubes: "Tubes", frames: range) -> dict[str, Any]:
    """Return the fields that change when the tubes are put on these frames of the source."""
    boxes = blank_boxes(len(tubes), len(frames))
    observed, occluded = np.zeros(len(frames), bool), np.zeros(boxes.shape[:2], bool)
    _, old, new = np.intersect1d(tubes.frames, np.array(frames, np.int64), assume_unique=True, return_indices=True)
    boxes[:, new], occluded[:, new], observed[new] = tubes.boxes[:, old], tubes.occluded[:, old], tubes.observed[old]
    confidence = np.full(occluded.shape, np.nan, np.float32)
    confidence[:, new] = tubes.confidence[:, old]
    masks: Sequence[TubeMask] | None = tubes.masks
    if masks:
        move = _as_range(old), _as_range(new), frame_shape_of(tubes) or (0, 0)
        masks = [move_frames(pieces_of(mask, tubes.n_frames), *move) for mask in masks]
    return {
        "boxes": boxes,
        "masks": masks,
        "observed": observed,
        "occluded": occluded,
        "confidence": confidence,
        "start": frames.start,
        "stride": frames.step,
        "reaches_end": _reaches_end_on(tubes, frames),
        "video": _video_on(tubes, frames),
    }


def _common_frames(parts: Sequence["Tubes"]) -> range:
    spans = [frame_range(part) for part in parts if part.n_frames] or [frame_range(parts[0])]
    start, stride = min(span.start for span in spans), spans[0].step
    if any(span.step != stride or (span.start - start) % stride for span in spans):
        raise ValueError(
            "The tubes are on different grids of frames. Put them on one with Tubes.reindex, "
            "or take the shots of a file one by one with skstp.io.read_shots."
        )
    return range(start, max(span.stop for span in spans), stride)


def _common_shape(parts: Sequence["Tubes"]) -> tuple[int, int] | None:
    shapes = {frame_shape_of(part) if part.masks else part.frame_shape for part in parts} - {None}
    if len(shapes) > 1:
        raise ValueError(f"The tubes are for frames of different sizes, {shapes}. Join only the tubes of one video.")
    return next(iter(shapes), None)


def _common_video(parts: Sequence["Tubes"], frames: range) -> "Video | None":
    videos = [video for part in parts if (video := _video_on(part, frames))]
    is_one = all((video.source, video.start) == (videos[0].source, videos[0].start) for video in videos)
    return videos[0] if videos and is_one else None


def _in_time(members: list[tuple["Tubes", int]]) -> list[tuple["Tubes", int]]:
    return sorted((member for member in members if member[0].n_frames), key=lambda member: member[0].start)


def _check_pieces_of_one_tube(members: list[tuple["Tubes", int]]) -> None:
    """Refuse to merge tubes, each given as a part and an index in it, unless that would lose nothing."""
    for (part, index), (later, other) in pairwise(members):
        if later.start < frame_range(part).stop:
            fault = "overlap in time"
        elif not np.array_equal(part.scores[index], later.scores[other], equal_nan=True):
            fault = "have different scores"
        elif _name(part, index) != _name(later, other):
            fault = "have different names"
        else:
            continue
        raise ValueError(
            f"The tubes with the id {part.ids[index]} {fault}, so they are not pieces of one tube. "
            "Change that, or keep them apart with shared_ids='renumber'."
        )


def _name(tubes: "Tubes", index: int) -> str:
    return tubes.names[index] if tubes.names else ""


def concatenated_fields(parts: Sequence["Tubes"]) -> dict[str, Any]:
    """Return the fields of one tube for each id, in the order of first mention, on the frames of all the parts."""
    frames, shape = _common_frames(parts), _common_shape(parts)
    if len(has_masks := {part.masks is not None for part in parts if len(part)}) > 1:
        raise ValueError("Only some of the tubes have masks. Drop those with dataclasses.replace(tubes, masks=None).")
    by_id: dict[int, list[tuple[Tubes, int]]] = defaultdict(list)

    def columns(part: "Tubes") -> slice:
        return slice(first := (part.start - frames.start) // frames.step, first + part.n_frames)

    def joined_mask(members: list[tuple["Tubes", int]]) -> TubeMask:
        if len(members) == 1 and (part := members[0][0]).masks and part.n_frames == len(frames):
            return part.masks[members[0][1]]
        pieces: list[Piece] = []
        for part, index in _in_time(members):
            pieces += pieces_of(part.masks[index], part.n_frames, columns(part).start) if part.masks else []
        return PiecewiseMask(pieces, shape or (0, 0))

    for part in parts:
        for index, tube_id in enumerate(part.ids.tolist()):
            by_id[tube_id].append((part, index))
    boxes = blank_boxes(len(by_id), len(frames))
    observed, occluded = np.zeros(len(frames), bool), np.zeros(boxes.shape[:2], bool)
    confidence, row_of = np.full(occluded.shape, np.nan, np.float32), {key: row for row, key in enumerate(by_id)}
    for members in by_id.values():
        if len(members) > 1:
            _check_pieces_of_one_tube(_in_time(members))
    for part in parts:
        place = [row_of[tube_id] for tube_id in part.ids.tolist()], columns(part)
        boxes[place], occluded[place], confidence[place] = part.boxes, part.occluded, part.confidence
        observed[columns(part)] |= part.observed
    firsts = [members[0] for members in by_id.values()]
    return {
        "boxes": boxes,
        "scores": [part.scores[index] for part, index in firsts],
        "masks": list(map(joined_mask, by_id.values())) if all(has_masks or [parts[0].masks is not None]) else None,
        "names": [_name(*first) for first in firsts] if any(part.names is not None for part in parts) else None,
        "ids": list(by_id),
        "primary": [part.primary[index] for part, index in firsts],
        "observed": observed,
        "occluded": occluded,
        "confidence": confidence,
        "frame_shape": shape,
        "start": frames.start,
        "stride": frames.step,
        "reaches_end": max(parts, key=lambda part: frame_range(part).stop).reaches_end,
        "video": _common_video(parts, frames),
    }
