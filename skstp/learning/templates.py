"""Learn a `Template` from the boxes of labelled frames."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from skstp.pixels.templates import (
    COLUMNS,
    N_CHANNELS,
    ROWS,
    Template,
    gradient_cells,
    lay_out,
    mirror,
    window_cells,
    window_scores,
)
from skstp.tubes import box_iou

_POSITIVE, _NEGATIVE = 0.62, 0.45  # the IoU of a window with an object above which it is one, and below which it is not
_N_RANDOM, _N_NEAR, _N_HARD = 30, 4, 5  # negatives of a frame: anywhere, on part of an object, and high-scoring
_HARDEST = 200
_LEAST_POSITIVES = 20
_SCALE = 2 * 255  # brings the sum of a window and its mirror image into 0..1


class LabelledFrame(NamedTuple):
    grey: np.ndarray
    boxes: np.ndarray  # float32 (n_objects, 4), in its pixels


class Windows(NamedTuple):
    """Training examples."""

    cells: np.ndarray  # uint8 (n, ROWS, COLUMNS, N_CHANNELS)
    overlaps: np.ndarray  # each one's IoU with its best object

    @classmethod
    def join(cls, parts: list[Windows]) -> Windows:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def sample_windows(
    frame: LabelledFrame, aspect_ratio: float, rng: np.random.Generator, rough: Template | None = None
) -> Windows:
    """Return a frame's positive windows and some easy negatives, or else the negatives that mislead ``rough``."""
    pyramid = lay_out(frame.grey.shape, aspect_ratio)
    cells, overlaps = gradient_cells(frame.grey, pyramid), np.zeros(len(pyramid.boxes), np.float32)
    for box in frame.boxes:
        near = np.flatnonzero((pyramid.boxes[:, 0] < box[2]) & (pyramid.boxes[:, 2] > box[0]))
        overlaps[near] = np.maximum(overlaps[near], box_iou(pyramid.boxes[near], box))
    negatives = np.flatnonzero(overlaps < _NEGATIVE)

    def some(rows: np.ndarray, count: int) -> np.ndarray:
        return rng.choice(rows, min(count, len(rows)), replace=False)

    if rough is None:
        on_parts = negatives[overlaps[negatives] > 0.15]
        rows = np.concatenate(
            [np.flatnonzero(overlaps > _POSITIVE), some(negatives, _N_RANDOM), some(on_parts, _N_NEAR)]
        )
    else:
        rows = some(np.argsort(-window_scores(cells, pyramid, rough, slice(None)))[:_HARDEST], _N_HARD)
    return Windows(window_cells(cells, pyramid, rows), overlaps[rows])


def fit_template(examples: list[Windows], aspect_ratio: float) -> Template | None:
    """Fit a template that is its own mirror image. Return None if too few windows hold an object, or lack one."""
    if not examples:
        return None
    cells, overlaps = Windows.join(examples)
    if np.bincount(overlaps > _POSITIVE, minlength=2).min() < _LEAST_POSITIVES:
        return None
    half = np.s_[..., : COLUMNS // 2, :]
    X = np.add(cells[half], mirror(cells)[half], dtype=np.float32).reshape(len(cells), -1) / np.float32(_SCALE)
    mean = X.mean(axis=0)
    # A window that is partly right is both a positive and a negative, which teaches the template to fit closely.
    shares = ((overlaps - 0.35) / 0.35).clip(0, 1)
    labels, rows = np.nonzero(sample_weight := np.array([1 - shares, shares]))
    model = LogisticRegression(alpha=5.0, solver="newton-cholesky", tol=1e-3)
    model.fit((X - mean)[rows], labels, sample_weight[labels, rows])
    weights = np.zeros((ROWS, COLUMNS, N_CHANNELS), np.float32)
    weights[half] = model.coef_.reshape(ROWS, -1, N_CHANNELS) / _SCALE
    return Template(weights + mirror(weights), float(model.intercept_[0] - model.coef_[0] @ mean), aspect_ratio)
