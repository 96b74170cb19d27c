"""The upright boxes around the other shapes that labelling tools draw."""

import math
from typing import Any

import numpy as np

type Box = tuple[float, ...]


def box_around(points: Any) -> Box:
    """Return the box around ``x, y, x, y, ...``."""
    points = np.reshape(np.asarray(points, float), (-1, 2))
    return (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())


def box_around_turned(box: Box, degrees: float, *, is_ellipse: bool = False) -> Box:
    """Return the box around a box, or around the ellipse inside it, that is turned about its centre."""
    x0, y0, x1, y1 = box
    if not degrees or x1 < x0 or y1 < y0:  # An inverted box stays so, and is refused with the others.
        return box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    reach = np.array([[cos, sin], [sin, cos]]) * ((x1 - x0) / 2, (y1 - y0) / 2)
    half, centre = np.linalg.norm(reach, 2 if is_ellipse else 1, axis=1), np.array([x0 + x1, y0 + y1]) / 2
    return box_around(np.round([centre - half, centre + half], 6))
