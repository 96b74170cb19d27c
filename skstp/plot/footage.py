"""Find the frames that tubes or supervoxels belong to, in one pass and one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.video import Video, open_video
from skstp.tubes import Tubes
from skstp.tubes.ids import with_distinct_ids

_USUAL_FPS = 25.0


def check_record[T](record: Any, kind: type[T]) -> T:
    if not isinstance(record, kind):
        raise TypeError(
            f"Expected the {kind.__name__} of one video; got a {type(record).__name__}. "
            "Estimators return a list with one entry per video: take an entry of it."
        )
    return record


def _checked(
    frames: Iterable[np.ndarray], video: Video, count: int, shape: tuple[int, int] | None
) -> Iterator[np.ndarray]:
    found, name = 0, video.name
    for frame in islice(frames, count):
        height, width = video.input_shape or frame.shape[:2]
        if shape is not None and (height, width) != shape:
            raise ValueError(
                f"{name} is {width}x{height}, but the results are for frames of "
                f"{shape[1]}x{shape[0]}. Pass the video that they were made from."
            )
        found += 1
        yield frame
    if found < count:
        raise ValueError(
            f"{name} has only {found} of the {count} frames to draw on. Pass the video that the results were made from."
        )


def shot_frames(shots: Iterable[Tubes], video: Any) -> Iterator[tuple[Tubes, int, np.ndarray]]:
    """Yield each frame of each shot, with the shot and the frame's index in it.

    ``video`` is the whole source, which is read once while the shots follow each other. If it is None, each shot's
    own handle is read.
    """
    stream: Iterator[np.ndarray] = iter(())
    position = None
    for shot in shots:
        if video is None or position != (shot.start, shot.stride):
            source = video_of(shot, video)
            stream = source.frames()
        position = shot.start + shot.n_frames * shot.stride, shot.stride
        for index, frame in enumerate(_checked(stream, source, shot.n_frames, shot.frame_shape)):
            yield shot, index, frame


def video_of(tubes: Tubes, video: Any) -> Video:
    """Return a handle that starts at the tubes' first frame and steps as they do."""
    if video is not None:
        return open_video(video, start=tubes.start, stride=tubes.stride)
    if tubes.video is None:
        raise ValueError("These tubes do not know their video. Pass it as video=.")
    return tubes.video


def hierarchy_frames(hierarchy: Hierarchy) -> Iterator[np.ndarray | None]:
    """Yield the frames of a hierarchy, or None for each if it has no video."""
    if hierarchy.video is None:
        return iter([None] * hierarchy.n_frames)
    return _checked(hierarchy.video.frames(), hierarchy.video, hierarchy.n_frames, None)


def choose_frames(frames: int | Sequence[int], among: np.ndarray) -> list[int]:
    """Return that many of the indices ``among``, evenly spaced, or check those that are listed."""
    if isinstance(frames, Integral):
        places = np.linspace(0, len(among) - 1, max(0, min(int(frames), len(among))))
        chosen = among[np.rint(places).astype(int)].tolist()
    else:
        chosen = np.ravel(frames).tolist()
    if not chosen or not np.isin(chosen, among).all():
        raise ValueError(f"frames must be a positive count, or indices below {len(among)}; got {frames!r}.")
    return chosen


def best(tubes: Tubes, top: int | str | None) -> Tubes:
    """Return the first ``top`` tubes, or for ``"auto"`` the one tube of each object."""
    if top == "auto":
        return tubes[check_record(tubes, Tubes).primary]
    if top is not None and not (isinstance(top, Integral) and top >= 0):
        raise ValueError(f"top must be None, 'auto' or a number of tubes; got {top!r}.")
    return check_record(tubes, Tubes)[:top]


def best_of_shots(tubes: Tubes | Iterable[Tubes], top: int | str | None) -> Iterator[Tubes]:
    """Yield the first ``top`` tubes of each shot, with the ids that files give them. A single `Tubes` is one shot."""
    shots = (check_record(shot, Tubes) for shot in ([tubes] if isinstance(tubes, Tubes) else tubes))
    return (best(shot, top) for shot in with_distinct_ids(shots))


def frame_rate(video: Video | None) -> float:
    """Return the rate at which the chosen frames of a video play at its own speed."""
    if video is None:
        return _USUAL_FPS
    stated = video.fps or 0
    return (stated if 0 < stated <= 1000 else _USUAL_FPS) / video.stride
