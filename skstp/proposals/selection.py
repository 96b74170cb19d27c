"""Order candidates so that each next one is both good and new."""

from collections.abc import Sequence

import numpy as np

from skstp.foreground.detection import area_of, shared_area
from skstp.runtime.jit import kernel, vector_kernel

_MOST_SHARED = 0.4
SCORE_POWERS = (0.8, 0.8, 4.0)
"""Two picks in three look for a new object, and the third for a tighter tube."""


@vector_kernel
def _mean_overlaps(sides: np.ndarray, chosen: int, overlaps: np.ndarray) -> None:
    """Write each tube's mean IoU with one, over that one's frames. ``sides`` is (n_frames, 4, n), 0 where absent."""
    overlaps[:] = 0
    n_present = 0
    for frame in range(len(sides)):
        x0, y0, x1, y1 = sides[frame, 0], sides[frame, 1], sides[frame, 2], sides[frame, 3]
        left, top, right, bottom = x0[chosen], y0[chosen], x1[chosen], y1[chosen]
        area, nothing = (right - left) * (bottom - top), np.float32(0)
        if area > 0:
            n_present += 1
            for n in range(len(overlaps)):
                shared = max(min(x1[n], right) - max(x0[n], left), nothing) * max(
                    min(y1[n], bottom) - max(y0[n], top), nothing
                )
                overlaps[n] += shared / (area + (x1[n] - x0[n]) * (y1[n] - y0[n]) - shared)
    for n in range(len(overlaps)):
        overlaps[n] /= np.float32(max(n_present, 1))


@vector_kernel
def _pick(sides: np.ndarray, utility: np.ndarray, first: np.ndarray, count: int) -> np.ndarray:
    order = np.empty(count, np.int64)
    overlaps, gains = np.empty(utility.shape[1], np.float32), np.empty(utility.shape[1], np.float32)
    novelty = np.ones(len(gains), np.float32)
    bits = gains.view(np.int32)  # they order as non-negative floats do, and their maximum vectorises
    for place in range(count):
        most, best, turn = np.int32(-1), 0, utility[place % len(utility)]
        for n in range(len(gains)):
            gains[n] = turn[n] * novelty[n]
        for n in range(len(bits)):
            most = max(most, bits[n])
        while bits[best] != most:
            best += 1
        if place < len(first):
            best = first[place]
        order[place] = best
        _mean_overlaps(sides, best, overlaps)
        for n in range(len(gains)):
            novelty[n] = min(novelty[n], np.float32(1.001) - overlaps[n])
        novelty[best] = -1
    return order


@vector_kernel
def _overlap_rows(sides: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    overlaps = np.empty((len(chosen), sides.shape[2]), np.float32)
    for row in range(len(chosen)):
        _mean_overlaps(sides, chosen[row], overlaps[row])
    return overlaps


def _by_side(boxes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.nan_to_num(boxes).transpose(1, 2, 0), np.float32)


def diverse_order(
    boxes: np.ndarray, scores: np.ndarray, count: int, powers: tuple[float, ...] = (1.0,), first: Sequence[int] = ()
) -> np.ndarray:
    """Return the first ``count`` of tubes (n, n_frames, 4).

    Each next one has the highest ``score ** power`` times the share of it that no earlier one explains.
    The picks take the values of ``powers`` in turn, and start with the tubes ``first``.
    """
    utility = (scores.clip(1e-6) ** np.array(powers, float)[:, None]).astype(np.float32, order="C")
    return _pick(_by_side(boxes), utility, np.array(first, np.int64), min(count, len(scores)))


def mean_overlaps(boxes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the mean IoU of all tubes (n, n_frames, 4) with each of the chosen, over its frames: (n_chosen, n)."""
    return _overlap_rows(_by_side(boxes), chosen)


@kernel
def _add_conflicts(boxes: np.ndarray, visible: np.ndarray, chosen: int, shares: np.ndarray, hidden: np.ndarray) -> None:
    """Compare each tube with a chosen one, in arrays (n, n_frames).

    Where both are visible, raise ``shares`` to the part of the smaller box that they have in common. Where the chosen
    one is hidden, add to ``hidden`` the part of it that the other's box holds.
    """
    for n in range(len(boxes)):
        for frame in range(boxes.shape[1]):
            a, b = boxes[n, frame], boxes[chosen, frame]
            if visible[n, frame] and not np.isnan(b[0]):
                shared = shared_area(a, b)
                own, other = area_of(a) + 1e-6, area_of(b) + 1e-6
                if visible[chosen, frame]:
                    shares[n, frame] = max(shares[n, frame], shared / min(own, other))
                else:
                    hidden[n, frame] += shared / other


def one_for_each_object(boxes: np.ndarray, visible: np.ndarray, scores: np.ndarray, is_likely: np.ndarray) -> list[int]:
    """Return the likely tubes, best first, without those that mostly lie on, in or around better ones.

    A tube that is hidden takes no room, so two objects that cross both stay. But a box around two or more hidden
    tubes is the blob into which they have merged.
    """
    rows = np.flatnonzero(is_likely)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    boxes, visible, chosen = boxes[rows], visible[rows], []
    shares, hidden = np.zeros((2, *visible.shape), np.float32)
    for index, row in enumerate(rows.tolist()):
        if np.maximum(shares[index], hidden[index] > 1.5).sum() < _MOST_SHARED * visible[index].sum():
            chosen.append(row)
            _add_conflicts(boxes, visible, index, shares, hidden)
    return chosen
