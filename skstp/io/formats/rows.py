"""Tubes as one row for each box, which is how other programs store them."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skstp.io.archives import MAX_PIXELS
from skstp.io.video import Video
from skstp.masks.runs import NO_RUNS, RunLengthMask
from skstp.tubes import Tubes, blank_boxes
from skstp.tubes.names import commonest_name

UNNAMED = "object"
"""The class of a tube with no name, in formats where everything has a class."""
ID_ATTRIBUTES = ("track_id", "tracker_id", "instance_id", "object_id")
"""The names under which an annotation may state its tube."""
_OTHER_VIDEO = "Use the video that was labelled, at that size and rotation."


@dataclass(frozen=True)
class Hints:
    """What the caller of `read_tubes` knows and a file may not say."""

    video: Video | None = None
    frame_shape: tuple[int, int] | None = None
    first_frame: int | None = None
    video_id: int | str | None = None
    n_frames: int | None = None
    keyframes: bool = False
    detections: bool = False  # whether the boxes are a detector's, which belong to no tubes

    @cached_property
    def frames(self) -> range | None:
        """The frames of the source that were asked for. Counting them decodes the video, so it is put off."""
        if (video := self.video) is None:
            return None if self.n_frames is None else range(self.n_frames)
        return range(video.start, video.start + video.count_frames() * video.stride, video.stride)

    @property
    def length(self) -> int | None:
        """The number of the source's frames, if they were asked for up to its end."""
        return None if (self.video and self.video.stop is not None) or self.frames is None else self.frames.stop

    def check_shape(self, stated: tuple[int, int] | None) -> tuple[int, int] | None:
        """Return the frames' height and width, unless the file states others than the video has."""
        if stated and self.frame_shape not in (None, stated):
            raise ValueError(
                f"it is for frames of height and width {stated}, but the video's are {self.frame_shape}. {_OTHER_VIDEO}"
            )
        if stated and (min(stated) < 1 or math.prod(stated) > MAX_PIXELS):
            raise ValueError(f"its frames of {stated[1]}×{stated[0]} are past the limit of 1 to {MAX_PIXELS:,} pixels.")
        return stated or self.frame_shape

    def check_boxes(self, boxes: np.ndarray) -> None:
        """Refuse boxes (n_boxes, 4) on another scale than the video's. Some may leave the frame, as objects do."""
        if self.frame_shape is None or not boxes.size:
            return
        size = np.array(self.frame_shape[::-1])
        if ((boxes[:, :2] >= size) | (boxes[:, 2:] > 1.5 * size)).any(axis=1).mean() > 1 / 3:
            right, bottom = boxes[:, 2:].max(axis=0)
            raise ValueError(
                f"its boxes reach x = {right:g} and y = {bottom:g}, and many lie outside the video's frames of "
                f"{size[0]}×{size[1]}. {_OTHER_VIDEO}"
            )
        if np.abs(boxes).max() <= 1.5 and (boxes % 1).any():
            raise ValueError("its boxes seem to be shares of the frame. Multiply them by its width and height.")

    def check_length(self, n_frames: int) -> None:
        """Refuse labels for more frames than the video has."""
        if self.length is not None and n_frames > self.length:
            raise ValueError(
                f"it goes on to frame {n_frames - 1}, counted from 0, but the video has only {self.length} frames. "
                "Check that they belong together; if the file counts from 1, pass first_frame=1."
            )

    def choose_video(self, videos: Sequence[tuple[Any, ...]]) -> int:
        """Return which of a file's videos is meant. Each is given by its id, and any other names that it has."""
        wanted = str(self.video_id)
        chosen = [index for index, names in enumerate(videos) if self.video_id is None or wanted in map(str, names)]
        if len(chosen) != 1:
            raise ValueError(
                f"it holds {len(videos)} video{'s' * (len(videos) != 1)}. Choose one by its id or name with video_id=; "
                f"ids start {[names[0] for names in videos[:10]]}."
            )
        return chosen[0]


class Row(NamedTuple):
    """A box ``x0, y0, x1, y1`` in a 0-based frame of the source. ``place`` says where in its file it stands.

    ``tube`` is the tube's id, or another key that its rows share, or None for a detection that belongs to no track.
    """

    tube: Hashable
    frame: int
    box: tuple[float, ...]
    score: float = np.nan
    name: str = ""
    occluded: bool = False
    runs: np.ndarray = NO_RUNS
    place: str = ""
    is_keyframe: bool = True


class OfClass(NamedTuple):
    """The key of a tube that has no id, and is taken to be the only one of its class."""

    name: str

    def __str__(self) -> str:
        return f"of the class {self.name!r}"


def key_of(stated: Any) -> Hashable:
    """Return the key of a tube whose id is stated as a number or as text. It is None for a blank, and for -1."""
    text = "" if stated is None else str(stated).strip().removesuffix(".0")
    return None if text in ("", "-1") else int(text) if text.isdecimal() else text


def _check(row: Row) -> None:
    x0, y0, x1, y1 = row.box
    if row.frame < 0:
        raise ValueError(f"{row.place}: the frame lies before the first. Pass first_frame= the first frame's number.")
    if any(map(math.isnan, row.box)):
        raise ValueError(f"{row.place}: a number of the box is missing. Fill it in, or remove the box.")
    if not (-1e9 < x0 <= x1 < 1e9 and -1e9 < y0 <= y1 < 1e9):
        raise ValueError(
            f"{row.place}: the box with corners {list(row.box)} is inverted or not finite. "
            "Check which columns are corners and which are sizes."
        )


def ids_of(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    """Map the keys of tubes to rising ids. Keys that are no numbers get the next free ids, in the order given."""
    distinct = dict.fromkeys(keys)
    numbers = sorted(key for key in distinct if isinstance(key, int) and 0 <= key < 2**53)
    ids: dict[Hashable, int] = {number: number for number in numbers}
    return ids | dict(zip((key for key in distinct if key not in ids), count(max(numbers, default=-1) + 1)))


def _by_id(rows: Iterable[Row]) -> dict[int, dict[int, Row]]:
    """Return the rows of each tube by frame, in the order of the ids."""
    by_key: dict[Hashable, dict[int, Row]] = {}
    for row in rows:
        _check(row)
        earlier = by_key.setdefault(object() if row.tube is None else row.tube, {}).setdefault(row.frame, row)
        if earlier.box != row.box:
            raise ValueError(
                f"{row.place}: tube {row.tube} already has a box in that frame ({earlier.place}). "
                "Give each object its own id, such as a track_id."
            )
    return {tube_id: by_key[key] for key, tube_id in ids_of(by_key).items()}


def _in_slots(rows: Iterable[Row]) -> Iterator[Row]:
    """Put each frame's n-th box of a class in one tube, whatever ids the rows have."""
    counts: Counter[tuple[int, str]] = Counter()
    for row in rows:
        counts[row.frame, row.name] += 1
        yield row._replace(tube=(row.name, counts[row.frame, row.name]))


def covered_frames(mentioned: Iterable[int]) -> Sequence[int]:
    """Return the frames that were labelled, in a format that does not mention those with no object.

    They go from the first mentioned to the last, at the step that all keep. If most of these are not mentioned, only a
    few frames were labelled.
    """
    frames = sorted(set(mentioned))
    if len(frames) < 2:
        return frames
    step = math.gcd(*(frame - frames[0] for frame in frames)) if len(frames) > 2 else 1
    return range(frames[0], frames[-1] + 1, step) if frames[-1] - frames[0] < 2 * step * len(frames) else frames


def gather(
    rows: Iterable[Row],
    hints: Hints,
    labelled: Sequence[int] | None = None,
    frame_shape: tuple[int, int] | None = None,
) -> Tubes:
    """Make tubes of rows, if they can belong to the video. ``labelled`` are the frames that the file lists, sorted."""
    by_id = _by_id(_in_slots(rows) if hints.detections else rows)
    if hints.keyframes:  # Of a tube that marks none, every box counts.
        by_id = {key: {t: row for t, row in tube.items() if row.is_keyframe} or tube for key, tube in by_id.items()}
    tubes, frames = list(by_id.values()), sorted({frame for tube in by_id.values() for frame in tube})
    labelled = covered_frames(frames) if labelled is None else labelled
    if labelled and labelled[0] < 0:
        raise ValueError("a frame lies before the first. Pass first_frame= the first frame's number.")
    n_frames = max([-1, *frames[-1:], *labelled[-1:]]) + 1
    hints.check_boxes(np.array([row.box for tube in tubes for row in tube.values()]))
    hints.check_length(n_frames)
    boxes, scores = blank_boxes(len(tubes), n_frames), []
    observed, occluded = np.zeros(n_frames, bool), np.zeros(boxes.shape[:2], bool)
    observed[slice(labelled.start, labelled.stop, labelled.step) if isinstance(labelled, range) else labelled] = True
    observed[frames] = True
    confidence = np.full(occluded.shape, np.nan, np.float32) if hints.detections else None
    for index, tube in enumerate(tubes):
        boxes[index, list(tube)] = [row.box for row in tube.values()]
        occluded[index, list(tube)] = [row.occluded for row in tube.values()]
        if confidence is not None:
            confidence[index, list(tube)] = np.clip([row.score for row in tube.values()], 0, 1)
        known = [row.score for row in tube.values() if not math.isnan(row.score)]
        scores.append(np.mean(known) if known else np.nan)
    names = [commonest_name((row.name, 1) for row in tube.values()) for tube in tubes]
    masks = None
    if frame_shape and tubes and all(row.runs.size for tube in tubes for row in tube.values()):
        masks = [
            RunLengthMask([tube[t].runs if t in tube else NO_RUNS for t in range(n_frames)], frame_shape)
            for tube in tubes
        ]
    return Tubes(
        boxes,
        scores,
        masks=masks,
        names=names if set(names) - {"", UNNAMED} else None,
        ids=list(by_id),
        observed=observed,
        occluded=occluded,
        confidence=confidence,
        frame_shape=frame_shape,
    )


def read_text(path: Path) -> str:
    """Return the text of a file, which must be UTF-8."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def read_class_list(path: Path) -> list[str]:
    """Return the names in a file that has one on each line."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]
