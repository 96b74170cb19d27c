"""Kernels that give a mask the form that it has in a COCO file."""

import numpy as np

from skstp.masks.patches import Patch
from skstp.runtime.jit import kernel


@kernel
def _flips(
    labels: np.ndarray, inside: np.ndarray, rows: np.ndarray, columns: np.ndarray, origin: int, height: int
) -> np.ndarray:
    """Return where a `Patch` changes, counted down the frame's columns. Its first pixel is at ``origin``."""
    flips, n_flips = np.empty(len(columns) * (len(rows) + 1), np.int64), 0
    of_column, n_of_column = np.empty(len(rows) + 1, np.int64), 0
    for x in range(len(columns)):
        if x == 0 or columns[x] != columns[x - 1]:  # Enlarged labels repeat their columns.
            column, n_of_column, is_inside = labels[:, columns[x]], 0, False
            for y, row in enumerate(rows):
                if inside[column[row]] != is_inside:
                    of_column[n_of_column] = y
                    n_of_column, is_inside = n_of_column + 1, not is_inside
            of_column[n_of_column] = len(rows)
            n_of_column += is_inside
        for k in range(n_of_column):
            place = origin + x * height + of_column[k]
            if n_flips and flips[n_flips - 1] == place:  # A run goes on from the foot of the last column.
                n_flips -= 1
            else:
                flips[n_flips] = place
                n_flips += 1
    return flips[:n_flips]


@kernel
def _compress(flips: np.ndarray, n_pixels: int) -> tuple[np.ndarray, int]:
    """Return the letters of the run lengths, and the area.

    From the fourth on, a run is given as its difference to the last but one. A letter holds five bits of it.
    """
    letters, n_letters, area = np.empty(7 * (len(flips) + 1), np.uint8), 0, 0
    place = last = last_but_one = 0
    for index in range(len(flips) + 1):
        if place == n_pixels:
            break
        run = (flips[index] if index < len(flips) else n_pixels) - place
        value, goes_on = run - last_but_one if index > 2 else run, True
        while goes_on:
            goes_on = not -16 <= value <= 15
            letters[n_letters] = 48 + (value & 31) + 32 * goes_on
            n_letters, value = n_letters + 1, value >> 5
        place, area, last, last_but_one = place + run, area + run * (index % 2), run, last
    return letters[:n_letters], area


def encode(patch: Patch, frame_shape: tuple[int, int]) -> tuple[str, int]:
    """Return a mask's compressed run lengths, and its area."""
    height, width = frame_shape
    flips = _flips(patch.labels, patch.inside, patch.rows, patch.columns, patch.left * height + patch.top, height)
    letters, area = _compress(flips, height * width)
    return letters.tobytes().decode(), area
