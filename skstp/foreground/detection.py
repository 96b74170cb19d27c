"""From the candidate boxes of each frame to its detections."""

from typing import NamedTuple

import numpy as np

from skstp.pixels.boxes import area_of, shared_area
from skstp.pixels.foreground import Foreground
from skstp.runtime.jit import kernel, vector_kernel
from skstp.table import FeatureTable

PLAUSIBLE = 0.25
"""The first estimate of overlap below which a candidate gets no second one."""
_EXEMPLARS = 256
_NEIGHBOURS = (-3, -1, 1, 3)  # frames
_SWALLOWED = 0.7  # the share of a better box that rules out a box which holds it
_MOST_COVERED = 0.35
_MISFIT = np.log(1.6)  # of aspect ratios
_OBJECT_COST = 0.4  # the score that one more detection must bring
_SIZE_FEATURES = (
    "relative_height",
    "relative_area",
    "relative_aspect_ratio",
    "level_density",
    "height_density",
    "size_density",
    "area_density",
)


class Detections(NamedTuple):
    """Boxes that each hold an object, in the order of their frames."""

    frames: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    colours: np.ndarray  # (n, n_values)


@kernel
def _suppress(boxes: np.ndarray, frames: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the rows that stay, of boxes (n, 4) that are taken in ``order``: by frame, and then best first."""
    kept, first, count = np.empty(len(order), np.int64), 0, 0
    for candidate in order:
        if count and frames[candidate] != frames[kept[count - 1]]:
            first = count
        covered, swallows = 0.0, False
        for earlier in kept[first:count]:
            shared = shared_area(boxes[candidate], boxes[earlier])
            covered += shared / area_of(boxes[candidate])
            swallows |= shared > _SWALLOWED * area_of(boxes[earlier])
        if covered < _MOST_COVERED and not swallows:
            kept[count] = candidate
            count += 1
    return kept[:count]


def suppress(boxes: np.ndarray, frames: np.ndarray, scores: np.ndarray, least_score: float) -> np.ndarray:
    """Return by frame the best boxes, without those that better ones cover or that hold a better one."""
    rows = np.flatnonzero(scores >= least_score)
    return _suppress(boxes, frames, rows[np.lexsort((-scores[rows], frames[rows]))])


@vector_kernel
def _compare_sizes(queries: np.ndarray, exemplars: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compare boxes with exemplars. Both are (3, n): the bottom, and the logarithms of the height and the width.

    On a ground plane, objects whose bottoms are level are equally far away, so those exemplars count most.
    """
    found, one = np.empty((7, queries.shape[1]), np.float32), np.float32(1)
    for n in range(queries.shape[1]):
        reach = np.float32(4) + np.float32(0.1) * np.exp(queries[1, n])
        level = total = np.float32(1e-9)
        height = area = aspect = same_height = same_size = same_area = np.float32(0)
        for k in range(len(weights)):
            lower = (queries[0, n] - exemplars[0, k]) / reach
            taller, wider = queries[1, n] - exemplars[1, k], queries[2, n] - exemplars[2, k]
            near = weights[k] / np.square(one + lower * lower)
            alike = near / np.square(one + np.float32(40) * taller * taller)
            level, total = level + near, total + weights[k]
            height, area = height + near * taller, area + near * (taller + wider)
            aspect += weights[k] * (taller - wider)
            same_height += alike
            same_size += alike / np.square(one + np.float32(15) * wider * wider)
            same_area += weights[k] / np.square(one + np.float32(8) * (taller + wider) * (taller + wider))
        found[0, n], found[1, n], found[2, n], found[3, n] = height / level, area / level, aspect / total, level / total
        found[4, n], found[5, n], found[6, n] = same_height / level, same_size / level, same_area / total
    return found


@kernel
def _temporal_support(
    boxes: np.ndarray, frames: np.ndarray, others: np.ndarray, scores: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Return how well each box is matched by detections of nearby frames, which are ``others[offsets[t]:...]``."""
    support = np.zeros(len(boxes), np.float32)
    for n in range(len(boxes)):
        for step in _NEIGHBOURS:
            frame, best = min(max(frames[n] + step, 0), len(offsets) - 2), 0.0
            for k in range(offsets[frame], offsets[frame + 1]):
                shared = shared_area(boxes[n], others[k])
                best = max(best, scores[k] * shared / (area_of(boxes[n]) + area_of(others[k]) - shared))
            support[n] += best / len(_NEIGHBOURS)
    return support


@kernel
def _compare_nested(boxes: np.ndarray, scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return for each box the best score of one around it, and the two best of separate boxes within it."""
    found = np.zeros((3, len(boxes)), np.float32)
    for frame in range(len(offsets) - 1):
        for n in range(offsets[frame], offsets[frame + 1]):
            area, best = area_of(boxes[n]), n
            for turn in (1, 2):
                for k in range(offsets[frame], offsets[frame + 1]):
                    shared, other = shared_area(boxes[n], boxes[k]), area_of(boxes[k])
                    if shared > 0.8 * area and other > 1.5 * area:
                        found[0, n] = max(found[0, n], scores[k])
                    if shared > 0.8 * other and 0.1 * area < other < 0.7 * area and scores[k] > found[turn, n]:
                        if turn == 1:
                            found[1, n], best = scores[k], k
                        elif 2 * shared_area(boxes[best], boxes[k]) < min(other, area_of(boxes[best])):
                            found[2, n] = scores[k]
    return found


def without_misfit_windows(
    scores: np.ndarray, boxes: np.ndarray, frames: np.ndarray, is_window: np.ndarray, least_score: float
) -> np.ndarray:
    """Return the scores, with 0 for the template's windows if the clip's blobs show objects of another shape."""
    blobs = suppress(boxes, frames, scores * ~is_window, least_score)
    shapes = np.log((boxes[:, 3] - boxes[:, 1]) / (boxes[:, 2] - boxes[:, 0]))
    if len(blobs) and is_window.any() and abs(np.median(shapes[blobs]) - np.median(shapes[is_window])) > _MISFIT:
        return scores * ~is_window
    return scores


def favour_parts(scores: np.ndarray, boxes: np.ndarray, offsets: np.ndarray, least_score: float) -> np.ndarray:
    """Return the scores, with that of a box lowered below its two parts' if together they explain more than it does."""
    _, best, second = _compare_nested(boxes, scores, offsets)
    is_union = (best + second - _OBJECT_COST > scores) & (second > least_score)
    return np.where(is_union, np.minimum(scores, second - 0.01), scores)


def context_features(foreground: Foreground, scores: np.ndarray) -> tuple[np.ndarray, FeatureTable]:
    """Return the plausible candidates, and their features beside what the first ``scores`` say of the whole clip.

    The clip's own confident detections show how large its objects are. That tells two that touch from one large one.
    """
    boxes, frames, rows = foreground.boxes, foreground.frames, np.flatnonzero(scores >= PLAUSIBLE)
    chosen = suppress(boxes, frames, scores, PLAUSIBLE)
    exemplars = chosen[:: len(chosen) // _EXEMPLARS + 1]
    sizes = np.array([boxes[:, 3], np.log(boxes[:, 3] - boxes[:, 1]), np.log(boxes[:, 2] - boxes[:, 0])])
    offsets = np.searchsorted(frames[chosen], np.arange(len(foreground.offsets)))
    by_size = _compare_sizes(sizes.take(rows, axis=1), sizes.take(exemplars, axis=1), scores[exemplars] ** 4)
    nested = _compare_nested(boxes[rows], scores[rows], np.searchsorted(rows, foreground.offsets))
    columns = {
        "first_score": scores[rows],
        **dict(zip(_SIZE_FEATURES, by_size, strict=True)),
        "temporal_support": _temporal_support(boxes[rows], frames[rows], boxes[chosen], scores[chosen], offsets),
        **dict(zip(("enclosing_score", "best_part_score", "second_part_score"), nested, strict=True)),
    }
    own = foreground.features.take(rows)
    return rows, FeatureTable.from_columns(dict(zip(own.names, own.values.T, strict=True)) | columns)
