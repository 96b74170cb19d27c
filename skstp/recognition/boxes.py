"""Features of one tube's boxes. Lengths are in units of the tube's size, and times in frames of the source."""

import numpy as np

from skstp.tubes import Tubes, box_area

SHAPE = (
    "coverage",
    "log_aspect_mean",
    *(f"log_{length}_{name}" for length in ("aspect", "width", "height") for name in ("std", "change")),
)
MOTION = (
    *(f"{point}_{name}" for point in ("x", "y", "top", "bottom") for name in ("velocity", "speed", "std")),
    "net_speed",
)


def _boxes_with_area(tube: Tubes) -> tuple[np.ndarray, np.ndarray]:
    """Return the frame numbers (n,) and the boxes (n, 4) of a tube, without the missing and the empty ones."""
    boxes = tube.boxes[0].astype(float)
    has_area = box_area(boxes) > 0
    return tube.frames[has_area], boxes[has_area]


def size_of(tube: Tubes) -> float:
    """Return the side of a square with the mean area of a tube's boxes, or 1 if it has none."""
    areas = box_area(_boxes_with_area(tube)[1])
    return float(np.sqrt(areas.mean())) if len(areas) else 1.0


def shape_features(tube: Tubes) -> np.ndarray:
    """Return the columns `SHAPE`: the proportions of the boxes, and how they vary."""
    _, boxes = _boxes_with_area(tube)
    if not len(boxes):
        return np.zeros(len(SHAPE))
    widths, heights = np.log(boxes[:, 2:] - boxes[:, :2]).T
    aspects = widths - heights
    variations = [(values.std(), values[-1] - values[0]) for values in (aspects, widths, heights)]
    return np.hstack([len(boxes) / tube.observed.sum(), aspects.mean(), *variations])


def motion_features(tube: Tubes) -> np.ndarray:
    """Return the columns `MOTION`: how the centre, the top and the bottom of the boxes move in the picture."""
    frames, boxes = _boxes_with_area(tube)
    if len(boxes) < 2:
        return np.zeros(len(MOTION))
    x0, y0, x1, y1 = boxes.T / size_of(tube)
    points, duration = np.array([(x0 + x1) / 2, (y0 + y1) / 2, y0, y1]), frames[-1] - frames[0]
    velocities = (points[:, -1] - points[:, 0]) / duration
    speeds = np.abs(np.diff(points)).sum(axis=1) / duration
    return np.append(np.column_stack([velocities, speeds, points.std(axis=1)]), np.hypot(*velocities[:2]))
