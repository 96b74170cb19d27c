"""Ground truth that is given as a box for each frame of a video file."""

from pathlib import Path

import cv2
import numpy as np

EMPTY_PACKET = 16  # bytes; MPEG-4 marks a frame as "same as the last" in fewer


def corners(boxes: np.ndarray) -> np.ndarray:
    """Turn ``x, y, width, height`` into corners, and boxes with no area into NaN."""
    origins, sizes = boxes[..., :2], boxes[..., 2:]
    return np.where((sizes > 0).all(axis=-1, keepdims=True), np.concatenate([origins, origins + sizes], -1), np.nan)


def _open(path: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    if not capture.isOpened():
        raise ValueError(f"{path} cannot be decoded. Unpack the dataset again.")
    return capture


def _count_pictures(path: Path) -> int:
    """Count the packets that hold a picture, without decoding them."""
    capture, count = _open(path), 0
    capture.set(cv2.CAP_PROP_FORMAT, -1)
    while (packet := capture.read())[0]:
        count += packet[1].size > EMPTY_PACKET
    return count


def frame_numbers(path: Path, expected: int) -> np.ndarray:
    """Return, for each frame that a video decodes to, its number among the ``expected`` that were annotated.

    Annotators saw an empty frame of an AVI file as a repeat of the one before, but decoders pass over it.
    """
    if _count_pictures(path) == expected:
        return np.arange(expected)
    capture, times = _open(path), []
    while capture.grab():
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    if len(times) >= expected:
        return np.arange(len(times))
    steps = np.rint(np.diff(times, prepend=times[:1]) * capture.get(cv2.CAP_PROP_FPS)).astype(int)
    return np.cumsum(steps.clip(1)) - 1


def fit_to_frames(boxes: np.ndarray, numbers: np.ndarray, source: Path) -> np.ndarray:
    """Return the ``boxes`` (n_objects, n_annotated, 4) of the frames ``numbers``, if the two are about as long."""
    n_frames, n_annotated = numbers.max(initial=-1) + 1, boxes.shape[1]
    if abs(n_frames - n_annotated) > max(1, n_annotated // 20):
        raise FileNotFoundError(f"{source} has {n_frames} frames, but its annotation has {n_annotated}.")
    return np.pad(boxes, [(0, 0), (0, n_frames), (0, 0)], constant_values=np.nan)[:, numbers]
