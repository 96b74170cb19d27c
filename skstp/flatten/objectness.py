"""Class-independent object-ness, from two cues of Alexe, Deselaers and Ferrari (2012) that need no training."""

from itertools import product

import cv2
import numpy as np

_SIDE = 64  # windows are scored on a square thumbnail
_WINDOW_SIDES = (6, 9, 13, 19, 27, 38, 52)
_COLOUR_CUTS = ([64, 128, 192], [112, 128, 144], [112, 128, 144])  # of 8-bit L, a and b
_N_WINDOWS = 100


def _windows() -> np.ndarray:
    """Return windows x0, y0, x1, y1 of every shape, a quarter of their side apart."""
    spans = [
        (start, start + side)
        for side in _WINDOW_SIDES
        for start in np.linspace(0, _SIDE - side, 4 * (_SIDE - side) // side + 2).round().astype(int)
    ]
    return np.array([(x0, y0, x1, y1) for (x0, x1), (y0, y1) in product(spans, spans)])


_WINDOWS = _windows()


def _window_sums(image: np.ndarray, windows: np.ndarray) -> np.ndarray:
    table = cv2.integral(image.astype(np.float32), sdepth=cv2.CV_32F)
    x0, y0, x1, y1 = windows.T
    return table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]


def _colour_contrast(lab: np.ndarray) -> np.ndarray:
    """Return the χ² distance between the colours in each window and those in the ring around it."""
    colours = np.ravel_multi_index([np.digitize(lab[..., i], cuts) for i, cuts in enumerate(_COLOUR_CUTS)], (4, 4, 4))
    if len(present := np.unique(colours)) == 1:
        return np.zeros(len(_WINDOWS))
    planes = colours[..., None] == present
    margins = (_WINDOWS[:, 2:] - _WINDOWS[:, :2]) // 3
    inside = _window_sums(planes, _WINDOWS)
    ring = _window_sums(planes, (_WINDOWS + np.hstack([-margins, margins])).clip(0, _SIDE)) - inside
    inside, ring = (counts / counts.sum(axis=1, keepdims=True) for counts in (inside, ring))
    return ((inside - ring) ** 2 / np.maximum(inside + ring, 1e-9)).sum(axis=1) / 2


def _saliency(lab: np.ndarray) -> np.ndarray:
    """Return the spectral residual (Hou and Zhang, 2007), summed over the channels."""
    spectrum = np.fft.fft2(lab, axes=(0, 1))
    expected = np.exp(cv2.blur(np.log1p(np.abs(spectrum)), (3, 3)))
    residual = np.abs(np.fft.ifft2(spectrum / expected, axes=(0, 1))) ** 2
    return cv2.GaussianBlur(residual.sum(axis=2), (0, 0), 2)


def objectness(frame: np.ndarray) -> np.ndarray:
    """Return the 100 windows of an RGB frame that most look like an object, as rows x0, y0, x1, y1, score."""
    lab = cv2.cvtColor(cv2.resize(frame, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2LAB)
    areas = np.prod(_WINDOWS[:, 2:] - _WINDOWS[:, :2], axis=1)
    # The square root lies between the mean, which favours tiny windows, and the sum, which favours the whole frame.
    scores = _colour_contrast(lab) * _window_sums(_saliency(lab), _WINDOWS) / np.sqrt(areas)
    best = np.argsort(-scores, kind="stable")[:_N_WINDOWS]
    return np.column_stack([_WINDOWS[best] * np.tile(frame.shape[1::-1], 2) / _SIDE, scores[best]])
