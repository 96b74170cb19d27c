"""The arithmetic of boxes, for kernels."""

import numpy as np

from skstp.runtime.jit import piece


@piece
def area_of(box: np.ndarray) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@piece
def shared_area(a: np.ndarray, b: np.ndarray) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
