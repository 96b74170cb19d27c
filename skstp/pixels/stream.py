"""Passes over a video: cached, with each frame beside those around it, and the flow that leaves it."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from skstp.io.cache import Arrays, cached
from skstp.io.video import Video
from skstp.pixels.flow import FlowFunction, estimate_flow
from skstp.pixels.identity import identify

type Trio[T] = tuple[T | None, T, T | None]


def with_neighbours[T](frames: Iterable[T]) -> Iterator[Trio[T]]:
    """Yield each frame between the one before and the one after it, which are None at the ends."""
    before = current = None
    for after in chain(frames, [None]):
        if current is not None:
            yield before, current, after
        before, current = current, after


def onward_flow(trio: Trio[np.ndarray], method: str | FlowFunction) -> np.ndarray:
    """Return a frame's flow to the next. The last frame is taken to go on as it came."""
    before, frame, after = trio
    if after is not None:
        return estimate_flow(frame, after, method)
    return np.zeros((*frame.shape[:2], 2), np.float32) if before is None else -estimate_flow(frame, before, method)


def cached_pass(
    video: Video,
    settings: Iterable[object],
    memory: str | os.PathLike[str] | None,
    max_frames: int | None,
    measure: Callable[[Iterator[np.ndarray]], Arrays],
) -> Arrays:
    """Return what ``measure`` makes of a video's frames, or what it made of them before with these settings."""

    def compute() -> Arrays:
        return measure(video.frames(max_frames=max_frames))

    identity = None if memory is None else identify(settings)
    arrays = cached(memory if identity else None, lambda: (video.fingerprint(), identity), compute)
    too_long = max_frames is not None and len(arrays["offsets"]) - 1 > max_frames
    return compute() if too_long else arrays  # which refuses it, as it would have with no cache
