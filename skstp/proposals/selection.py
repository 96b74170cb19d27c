"""Order candidates so that each next one is both good and new."""

from collections.abc import Sequence

import numpy as np

from skstp.pixels.boxes import area_of, shared_area
from skstp.runtime.jit import kernel, vector_kernel
from skstp.runtime.structures import index_of_largest

_MOST_SHARED = 0.4
_MOST_GUESSES, _CROWDING_POWER = 500, 0.6
SCORE_POWER = 1.5


@vector_kernel
def _mean_overlaps(sides: np.ndarray, chosen: np.ndarray, either: bool) -> np.ndarray:
    """Return each tube's mean IoU with each of the chosen, over that one's frames or over those of ``either``.

    ``sides`` is (n_frames, 4, n), and 0 where a tube is absent.
    """
    overlaps, n_frames = np.zeros((len(chosen), sides.shape[2]), np.float32), np.empty(sides.shape[2], np.float32)
    for row in range(len(chosen)):
        sums, one, nothing = overlaps[row], chosen[row], np.float32(0)
        n_frames[:], n_own = 0, nothing
        for frame in range(len(sides)):
            x0, y0, x1, y1 = sides[frame, 0], sides[frame, 1], sides[frame, 2], sides[frame, 3]
            left, top, right, bottom = x0[one], y0[one], x1[one], y1[one]
            area = (right - left) * (bottom - top)
            if area > 0:
                n_own += np.float32(1)
                for n in range(len(sums)):
                    width, height = min(x1[n], right) - max(x0[n], left), min(y1[n], bottom) - max(y0[n], top)
                    shared = max(width, nothing) * max(height, nothing)
                    sums[n] += shared / (area + (x1[n] - x0[n]) * (y1[n] - y0[n]) - shared)
            elif either:
                for n in range(len(sums)):
                    n_frames[n] += np.float32(x1[n] > 0)
        for n in range(len(sums)):
            sums[n] /= max(n_own + n_frames[n], np.float32(1))
    return overlaps


def _by_side(boxes: np.ndarray) -> np.ndarray:
    return np.fmax(boxes.transpose(1, 2, 0), 0, dtype=np.float32, order="C")


@vector_kernel
def _cover(likeness: np.ndarray, weights: np.ndarray, gains: np.ndarray, first: np.ndarray, count: int) -> np.ndarray:
    """Pick the columns of ``likeness`` that most raise the weighted sum of its rows' maxima. ``gains`` break ties."""
    order, covered = np.empty(count, np.int64), np.zeros(len(likeness), np.float32)
    for row in range(len(likeness)):
        weight, values = weights[row], likeness[row]
        for n in range(len(gains)):
            gains[n] += weight * values[n]
    for place in range(count):
        best = order[place] = first[place] if place < len(first) else index_of_largest(gains)
        for row in range(len(likeness)):
            old, new = covered[row], likeness[row, best]
            if new > old:
                covered[row], weight, values = new, weights[row], likeness[row]
                for n in range(len(gains)):
                    gains[n] -= weight * (min(max(values[n], old), new) - old)
        gains[best] = -1e9
    return order


def covering_order(
    boxes: np.ndarray, scores: np.ndarray, count: int, power: float = SCORE_POWER, first: Sequence[int] = ()
) -> np.ndarray:
    """Return ``count`` of tubes (n, n_frames, 4), each of which most raises the list's expected overlap with objects.

    Every good tube is a guess at an object, with the weight ``score ** power``, and the list begins with ``first``.
    This is the greedy solution of facility location. It prefers the middle of a group of like tubes to its best
    scored member, whose errors have often flattered it.
    """
    guesses = np.argsort(-scores, kind="stable")[:_MOST_GUESSES]
    likeness = _mean_overlaps(_by_side(boxes), guesses, True)
    likeness[np.arange(len(guesses)), guesses] = 1
    likeness *= likeness
    # Sources give many variants of a salient object, which must not drown out a faint one.
    weights = scores[guesses].astype(float) ** power / np.vecdot(likeness, likeness) ** _CROWDING_POWER
    return _cover(
        likeness,
        weights.astype(np.float32),
        1e-9 * scores.astype(float),
        np.array(first, np.int64),
        min(count, len(scores)),
    )


def mean_overlaps(boxes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the mean IoU of all tubes (n, n_frames, 4) with each of the chosen, over its frames: (n_chosen, n)."""
    return _mean_overlaps(_by_side(boxes), chosen, False)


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
