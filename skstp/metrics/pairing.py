"""Truth beside a prediction: the same frames on both sides, and only those that the truth has observed."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skstp.tubes import Tubes, check_truth

if TYPE_CHECKING:
    from skstp.io.video import Video

NOTHING_ANNOTATED = "No object of these videos has a box in any frame. Score at least one annotated video."


class Pair(NamedTuple):
    """The objects and the tubes of one video, with equal ``frames`` and ``observed``."""

    truth: Tubes
    tubes: Tubes


def check_count(n_proposals: Any) -> None:
    """Refuse what is no number of tubes to take from the head of a list."""
    if n_proposals is not None and not (isinstance(n_proposals, Integral) and int(n_proposals) >= 1):
        raise ValueError(f"n_proposals must be None or an integer of at least 1; got {n_proposals!r}.")


def _in_words(frames: np.ndarray) -> str:
    step = f" in steps of {frames[1] - frames[0]}" if len(frames) > 1 and frames[1] - frames[0] > 1 else ""
    return f"frames {frames[0]} to {frames[-1]}{step}"


def _frames_of(video: "Video", count: int) -> np.ndarray:
    return video.start + video.stride * np.arange(count)


def _check_frames(truth: Any, frames: np.ndarray, video: "Video | None", name: str) -> None:
    """Refuse truth that belongs to other frames than ``frames``, which are as many. A bare array fits any.

    Tubes that were made with no start, stride or video may never have been told their frames. They pass, with a
    warning, if the frames are the part of ``video`` that the caller opened.
    """
    if not isinstance(truth, Tubes) or np.array_equal(truth.frames, frames):
        return
    fault = f"The truth of {name} is for {_in_words(truth.frames)}, but the result is for {_in_words(frames)}."
    remedy = "give the truth the result's start= and stride=, or pass its boxes alone."
    is_unplaced = (truth.start, truth.stride, truth.video) == (0, 1, None)
    if not (is_unplaced and video and np.array_equal(frames, _frames_of(video, len(frames)))):
        raise ValueError(f"{fault} Score the same frames. If they are the same, {remedy}")
    warnings.warn(f"{fault} They are taken to be the same. To say so, {remedy}", stacklevel=2)


def check_video_frames(truth: Any, video: "Video | None") -> None:
    """Refuse truth that belongs to other frames than those chosen of a video, if that is known."""
    if video and isinstance(truth, Tubes):
        _check_frames(truth, _frames_of(video, truth.n_frames), video, video.name)


def _within(tubes: Tubes, observed: np.ndarray) -> Tubes:
    if np.array_equal(tubes.observed, observed):
        return tubes
    return replace(tubes, boxes=np.where(observed[:, None], tubes.boxes, np.nan), observed=observed)


def _align(entry: Any, truth: Tubes, prediction: Any, tubes: Tubes, name: str) -> Pair:
    """Pair ``truth`` and ``tubes``, which the caller gave as ``entry`` and ``prediction``."""
    if isinstance(prediction, Tubes):
        _check_frames(entry, tubes.frames, tubes.video, name)
    if (truth.start, truth.stride) != (tubes.start, tubes.stride):
        truth = replace(truth, start=tubes.start, stride=tubes.stride)
    labelled = truth.present.any(axis=0)
    if not tubes.observed[labelled].all():
        n_shared = np.count_nonzero(tubes.observed[labelled])
        fault = f"The result for {name} has observed {n_shared} of the {labelled.sum()} frames that have a true box."
        if not n_shared:
            raise ValueError(f"{fault} Score the frames that were labelled.")
        warnings.warn(f"{fault} The others count as missed. To score a part, cut both by [:, a:b].", stacklevel=2)
    return Pair(truth, _within(tubes, truth.observed))


def pair_videos(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> list[Pair]:
    """Return the objects and the first ``n_proposals`` tubes of each video, given `Tubes` or arrays of boxes."""
    check_count(n_proposals)
    if isinstance(y_pred, Tubes):
        raise TypeError("y_pred must have one entry per video, and got the tubes of a single one. Wrap it in a list.")
    given = list(y_pred)
    found = [entry if isinstance(entry, Tubes) else Tubes(entry) for entry in given]
    found = found if n_proposals is None else [tubes[:n_proposals] for tubes in found]
    names = [tubes.video.name if tubes.video else f"y_pred[{index}]" for index, tubes in enumerate(found)]
    truths = check_truth(y_true, names, [tubes.n_frames for tubes in found], [tubes.frame_shape for tubes in found])
    return [_align(*video) for video in zip(y_true, truths, given, found, names, strict=True)]


def pair(truth: Any, tubes: Any, n_proposals: int | None = None) -> Pair:
    """Do as `pair_videos` does, for one video."""
    return pair_videos([truth], [tubes], n_proposals)[0]


def pool_objects(by_video: list[np.ndarray]) -> np.ndarray:
    """Join the videos' results, whose first axis is the object, without the objects that are annotated in no frame."""
    rows = [row for scores in by_video for row in scores if not np.isnan(row).any()]
    if not rows:
        raise ValueError(NOTHING_ANNOTATED)
    return np.array(rows)
