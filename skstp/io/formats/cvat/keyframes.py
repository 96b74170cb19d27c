"""The fewest keyframes from which linear interpolation gives a track back."""

import numpy as np

from skstp.runtime.jit import kernel

MAX_GAP = 1000
"""The most boxes from one keyframe to the next, which keeps the search linear in the track's length."""


@kernel
def _previous_keyframes(boxes: np.ndarray, slack: np.ndarray, is_fixed: np.ndarray) -> np.ndarray:
    """Return, for each of the boxes (n, 4), the keyframe before it on a shortest path from the first.

    Each box that a step passes over narrows the slopes that the step may have (Imai and Iri, 1988).
    """
    previous, n_steps = np.zeros(len(boxes), np.int64), np.zeros(len(boxes), np.int64)
    least, most = np.empty(4), np.empty(4)
    for first in range(len(boxes) - 1):
        for side in range(4):
            least[side], most[side] = -np.inf, np.inf
        for last in range(first + 1, min(first + MAX_GAP + 1, len(boxes))):
            fits = is_open = True
            for side in range(4):
                slope = (boxes[last, side] - boxes[first, side]) / (last - first)
                fits = fits and least[side] <= slope <= most[side]
                least[side] = max(least[side], slope - slack[last, side] / (last - first))
                most[side] = min(most[side], slope + slack[last, side] / (last - first))
                is_open = is_open and least[side] <= most[side]
            if fits and (n_steps[last] == 0 or n_steps[first] + 1 < n_steps[last]):
                previous[last], n_steps[last] = first, n_steps[first] + 1
            if is_fixed[last] or not is_open:
                break
    return previous


def choose_keyframes(boxes: np.ndarray, tolerance: float, is_fixed: np.ndarray) -> np.ndarray:
    """Return which of some evenly spaced boxes (n, 4) are keyframes. The first, the last and those fixed always are.

    Between keyframes, no side is off by more than ``tolerance`` times the box's width or height.
    """
    boxes = boxes.astype(float)
    previous = _previous_keyframes(boxes, tolerance * np.tile(boxes[:, 2:] - boxes[:, :2], 2), is_fixed)
    is_keyframe, index = np.zeros(len(boxes), bool), len(boxes) - 1
    while not is_keyframe[0]:
        is_keyframe[index], index = True, previous[index]
    return is_keyframe
