"""Masks as polygons, and back. Corners of pixels have whole coordinates, as in boxes."""

from itertools import pairwise

import cv2
import numpy as np

from skstp.masks.patches import Patch

_LEAST_ERROR = 0.75  # in pixels, which is just enough to straighten the steps of a diagonal
_ERROR_SHARE = 0.005  # of a part's longer side
_FEW_CORNERS = 8


def _simplified(ring: np.ndarray) -> np.ndarray:
    """Drop the corners that add little. The outermost stay, so that the box does."""
    if len(ring) <= _FEW_CORNERS:
        return ring
    kept = sorted({*ring.argmin(axis=0).tolist(), *ring.argmax(axis=0).tolist()})
    twice, error = np.concatenate([ring, ring]), max(_LEAST_ERROR, _ERROR_SHARE * np.ptp(ring, axis=0).max())
    arcs = (twice[first : last + 1] for first, last in pairwise([*kept, kept[0] + len(ring)]))
    simple = np.concatenate([cv2.approxPolyDP(arc, error, closed=False)[:-1, 0] for arc in arcs])
    return simple if len(simple) > 3 else ring


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """Make one outline of several, by a cut of no width from each to the nearest corner of the longest."""
    main, *others = sorted(rings, key=len, reverse=True)
    detours: list[list[np.ndarray]] = [[] for _ in main]
    for ring in others:
        at, start = divmod(int(np.square(main[:, None] - ring, dtype=float).sum(axis=2).argmin()), len(ring))
        detours[at] += [*ring[start:], *ring[: start + 1], main[at]]
    return np.array([point for corner, detour in zip(main, detours, strict=True) for point in (corner, *detour)])


def polygon_of(patch: Patch) -> np.ndarray | None:
    """Return the corners (n, 2) of one polygon with all of a mask's parts and holes, or None if it is empty."""
    if not (pixels := patch.draw()).any():
        return None
    # OpenCV's contours go through the outermost pixels. At twice the size, those tell which edges they lie on.
    doubled = cv2.resize(pixels.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    rings = []
    for contour in cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        ring = (contour[:, 0] + 1) // 2
        rings.append(_simplified(ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]))
    return (rings[0] if len(rings) == 1 else _joined(rings)) + np.array([patch.left, patch.top])


def runs_inside(polygon: np.ndarray, frame_shape: tuple[int, int]) -> np.ndarray:
    """Return the run lengths of the pixels whose centres lie in a polygon (n, 2), by the even-odd rule."""
    if not (np.abs(polygon) < 1e9).all():
        raise ValueError("a corner of the polygon is missing or not finite. Fill it in, or remove the polygon.")
    height, width = frame_shape
    ends = np.roll(polygon, -1, axis=0)
    # Both ways along a cut must cross a column at the very same place, so every edge is taken from its left end.
    is_leftward = ends[:, :1] < polygon[:, :1]
    (x0, y0), (x1, y1) = np.where(is_leftward, ends, polygon).T, np.where(is_leftward, polygon, ends).T
    first, stop = (np.ceil(x - 0.5).clip(0, width).astype(np.int64) for x in (x0, x1))
    edges = np.repeat(np.arange(len(polygon)), counts := stop - first)
    columns = np.arange(len(edges)) + (stop - counts.cumsum())[edges]
    crossings = y0[edges] + (columns + 0.5 - x0[edges]) * (y1 - y0)[edges] / (x1 - x0)[edges]
    rows = np.ceil(crossings - 0.5).clip(0, height).astype(np.int64)
    places, times = np.unique(columns * height + rows, return_counts=True)
    flips = places[(times % 2 == 1) & (places < height * width)]
    return np.diff(flips, prepend=0, append=height * width).astype(np.uint32)
