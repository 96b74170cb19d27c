"""Find the cuts in a stream of frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

import cv2
import numpy as np

_WIDTH, _HEIGHT = 48, 32
_TAPER = cv2.createHanningWindow((_WIDTH, _HEIGHT), cv2.CV_32F)
_REACH = 6  # frames looked at on either side of a cut; a flash may last one fewer
_NOISE = 4  # grey levels by which equal frames may differ
_LEAST_CUT = 0.27  # frames of unrelated benchmark clips are nearly always further apart than this
_SPIKE = 1.8  # how many times the usual change a cut is
_RETURN = 0.65  # the share of its change that may remain after a flash
_SAME_LAYOUT = 0.9  # the correlation of one view under two lights


class _Sketch(NamedTuple):
    thumbnail: np.ndarray
    colours: np.ndarray
    contrast: float


def _sketch(frame: np.ndarray) -> _Sketch:
    coarse = cv2.resize(frame, (2 * _WIDTH, 2 * _HEIGHT), interpolation=cv2.INTER_LINEAR)
    thumbnail = cv2.resize(coarse, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    colours = cv2.calcHist([thumbnail], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3).ravel() / (_WIDTH * _HEIGHT)
    return _Sketch(thumbnail, colours, float(cv2.meanStdDev(thumbnail)[1].mean()))


def _difference(a: np.ndarray, b: np.ndarray) -> float:
    return max(0.0, cv2.norm(a, b, cv2.NORM_L1) / a.size - _NOISE)


def _difference_after_pan(a: np.ndarray, b: np.ndarray) -> float:
    shift, _ = cv2.phaseCorrelate(a[..., 1].astype(np.float32), b[..., 1].astype(np.float32), _TAPER)
    x, y = np.nan_to_num(shift).clip((-_WIDTH / 3, -_HEIGHT / 3), (_WIDTH / 3, _HEIGHT / 3)).round().astype(int)
    return _difference(
        a[max(-y, 0) : _HEIGHT - max(y, 0), max(-x, 0) : _WIDTH - max(x, 0)],
        b[max(y, 0) : _HEIGHT - max(-y, 0), max(x, 0) : _WIDTH - max(-x, 0)],
    )


def _change(a: _Sketch, b: _Sketch) -> float:
    """Return the geometric mean of the changes in palette and in pixels. Motion alters only one, and a cut both."""
    palette = cv2.norm(a.colours, b.colours, cv2.NORM_L1) / 2
    weight = palette / (a.contrast + b.contrast + 5 * _NOISE)
    squared = weight * _difference(a.thumbnail, b.thumbnail)
    if squared > (_LEAST_CUT / _SPIKE) ** 2:  # smaller changes decide nothing, and are spared the search
        squared = min(squared, weight * _difference_after_pan(a.thumbnail, b.thumbnail))
    return float(np.sqrt(squared))


def _is_relit(a: _Sketch, b: _Sketch) -> bool:
    textured = min(a.contrast, b.contrast) > _NOISE
    return textured and cv2.matchTemplate(a.thumbnail, b.thumbnail, cv2.TM_CCOEFF_NORMED).item() > _SAME_LAYOUT


class _Step(NamedTuple):
    """A frame, and its change from the frame before."""

    frame: np.ndarray
    sketch: _Sketch
    change: float


def _steps(frames: Iterable[np.ndarray]) -> Iterator[_Step]:
    previous = None
    for frame in frames:
        sketch = _sketch(frame)
        yield _Step(frame, sketch, 0.0 if previous is None else _change(previous, sketch))
        previous = sketch


def _usual_change(side: deque[_Step]) -> float:
    """Return the median change within a few frames, which another cut or a flash among them does not raise."""
    changes = sorted(step.change for step in islice(side, 1, None))
    return changes[(len(changes) - 1) // 2] if changes else 0.0


def _is_cut(before: deque[_Step], after: deque[_Step]) -> bool:
    change = after[0].change
    if change <= _LEAST_CUT:
        return False
    # A jerk of the camera builds up and dies down, so the changes on both sides of its peak are large.
    flanks = min(before[-1].change, after[1].change) if min(len(before), len(after)) > 1 else 0.0
    return (
        change > _SPIKE * max(_usual_change(before), _usual_change(after), flanks)
        and not _is_relit(before[-1].sketch, after[0].sketch)
        and all(_change(a.sketch, b.sketch) > _RETURN * change for a, b in product(before, after))
    )


def mark_cuts(frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield each frame, and whether a cut comes just before it.

    A cut is a large change that stands out from its neighbours (unlike fast motion), alters the layout (unlike
    a change of light), and lasts (unlike a flash). Nothing before a cut bears on later ones, so a stream that is
    started again at a cut finds the same cuts.
    """
    before: deque[_Step] = deque(maxlen=_REACH)
    steps = _steps(frames)
    after = deque(islice(steps, _REACH))
    while after:
        if cut := bool(before) and _is_cut(before, after):
            before.clear()
        before.append(after.popleft())
        yield before[-1].frame, cut
        after.extend(islice(steps, 1))
