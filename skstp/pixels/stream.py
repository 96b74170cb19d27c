"""Frames with those around them, and the flow that leaves each."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from skstp.pixels.flow import FlowFunction, estimate_flow

Trio = tuple[np.ndarray | None, np.ndarray, np.ndarray | None]


def with_neighbours(frames: Iterable[np.ndarray]) -> Iterator[Trio]:
    """Yield each frame between the one before and the one after it, which are None at the ends."""
    before = current = None
    for after in chain(frames, [None]):
        if current is not None:
            yield before, current, after
        before, current = current, after


def onward_flow(trio: Trio, method: str | FlowFunction) -> np.ndarray:
    """Return a frame's flow to the next. The last frame is taken to go on as it came."""
    before, frame, after = trio
    if after is not None:
        return estimate_flow(frame, after, method)
    return np.zeros((*frame.shape[:2], 2), np.float32) if before is None else -estimate_flow(frame, before, method)
