"""The detections that a user's function finds."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from skstp.detections.record import FrameDetections, check_detections, concatenate
from skstp.io.cache import Arrays, cached
from skstp.io.video import Video
from skstp.masks.runs import NO_RUNS
from skstp.networks.network import Memory
from skstp.pixels.identity import identify
from skstp.runtime import progress

type Function = Callable[[np.ndarray], Any]


def call_detector(detector: Function, frame: np.ndarray) -> FrameDetections:
    """Return what the function finds in a frame, which it cannot change."""
    return check_detections(detector(frame.copy()), frame.shape)


def _pack(found: list[FrameDetections]) -> Arrays:
    joined = concatenate(found)
    return joined._asdict() | {
        "runs": np.concatenate([NO_RUNS, *joined.runs]),
        "n_runs": np.array([runs.size for runs in joined.runs], int),
        "counts": np.array([len(each.boxes) for each in found]),
    }


def _unpack(arrays: Arrays) -> list[FrameDetections]:
    count = len(arrays["boxes"])
    runs = np.fromiter(np.split(arrays["runs"], arrays["n_runs"].cumsum()), object, count)
    joined = FrameDetections(arrays["boxes"], arrays["scores"], arrays["names"], runs)
    return list(map(joined.take, np.split(np.arange(count), arrays["counts"].cumsum()[:-1])))


def cached_detections(
    detector: Function, video: Video, frames: Collection[int], memory: Memory
) -> dict[int, FrameDetections] | None:
    """Return what the function finds in these frames, through the cache. None means that it cannot be cached.

    A function that changes its own state, as a tracker does, has another key afterwards, and so is never stored.
    """
    if memory is None or identify([detector]) is None:
        return None

    def compute() -> Arrays:
        found = []
        for frame, image in enumerate(video.frames()):
            if frame in frames:
                found.append(call_detector(detector, image))
                progress.report("detector", len(found), len(frames))
        return _pack(found)

    arrays = cached(memory, lambda: ("detections", video.fingerprint(), sorted(frames), identify([detector])), compute)
    return dict(zip(sorted(frames), _unpack(arrays), strict=True))
