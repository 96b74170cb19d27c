"""A small palette of a video's appearances, over which colour models are plain histograms."""

import numpy as np

from skstp.pixels.statistics import Statistics
from skstp.prim.regions import group_sums
from skstp.runtime.jit import vector_kernel

N_CODES = 96
_SAMPLE = 4000
_SCALES = np.array([0.7, 1.3, 1.3, 25.0], np.float32)  # of L, a, b and texture: shading matters less than hue


@vector_kernel
def _nearest(columns: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest of ``centres`` (k, 4) to each point of ``columns`` (4, n), and its squared distance."""
    codes, least = np.zeros(columns.shape[1], np.int32), np.full(columns.shape[1], np.float32(1e30))
    for code in range(len(centres)):
        c0, c1, c2, c3 = centres[code, 0], centres[code, 1], centres[code, 2], centres[code, 3]
        for i in range(len(codes)):
            d0, d1, d2, d3 = columns[0, i] - c0, columns[1, i] - c1, columns[2, i] - c2, columns[3, i] - c3
            distance = d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
            codes[i] = np.int32(code) if distance < least[i] else codes[i]
            least[i] = distance if distance < least[i] else least[i]
    return codes, least


def appearance_codes(statistics: Statistics) -> np.ndarray:
    """Return each superpixel's entry in a k-means palette of mean colour and texture.

    The k-means of OpenCV and of scikit-learn take 6 and 11 times as long, which would slow ``"fast"`` by 2 and 5%.
    """
    points = np.column_stack([statistics.colour, statistics.texture]) * _SCALES
    rng = np.random.default_rng(0)
    sample = points[rng.integers(len(points), size=_SAMPLE)]
    columns = np.ascontiguousarray(sample.T)
    centres = sample[:1]
    while len(centres) < N_CODES:  # as in k-means++, so that rare colours get entries of their own
        odds = _nearest(columns, centres)[1].astype(float) + 1e-6
        centres = np.concatenate([centres, sample[rng.choice(_SAMPLE, min(len(centres), 16), p=odds / odds.sum())]])
    for _ in range(3):
        codes = _nearest(columns, centres)[0]
        centres = group_sums(codes, sample, N_CODES) / np.bincount(codes, minlength=N_CODES).clip(1)[:, None].astype(
            np.float32
        )
    return _nearest(np.ascontiguousarray(points.T), centres)[0]
