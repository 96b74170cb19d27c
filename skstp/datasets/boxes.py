"""Ground truth that is given as a box for each frame of a video file."""

from contextlib import suppress
from pathlib import Path

import numpy as np

EMPTY_PACKET = 16  # bytes; MPEG-4 marks a frame as "same as the last" in fewer


def corners(boxes: np.ndarray) -> np.ndarray:
    """Turn ``x, y, width, height`` into corners, and boxes with no area into NaN."""
    origins, sizes = boxes[..., :2], boxes[..., 2:]
    return np.where((sizes > 0).all(axis=-1, keepdims=True), np.concatenate([origins, origins + sizes], -1), np.nan)


def frame_numbers(path: Path, expected: int) -> np.ndarray:
    """Return, for each frame that a video decodes to, its number among the ``expected`` that were annotated.

    Annotators saw an empty frame of an AVI file as a repeat of the one before, but decoders pass over it.
    """
    from av import FFmpegError  # PyAV is imported only once a video file is opened.

    from skstp.io.sources.demuxing import open_stream

    path = path.absolute()
    times: list[int] = []
    with suppress(FFmpegError), open_stream(path) as (container, stream):
        if sum(packet.size > EMPTY_PACKET for packet in container.demux(stream)) == expected:
            return np.arange(expected)
    with suppress(FFmpegError), open_stream(path) as (container, stream):  # Damage makes the video too short to fit.
        frames_per_tick = float((stream.time_base or 0) * (stream.average_rate or 0))
        for frame in container.decode(stream):
            times.append(times[-1] if frame.dts is None and times else frame.dts or 0)
    if len(times) >= expected:
        return np.arange(len(times))
    steps = np.rint(np.diff(times, prepend=times[:1]) * frames_per_tick).astype(int)
    return np.cumsum(steps.clip(1)) - 1


def fit_to_frames(boxes: np.ndarray, numbers: np.ndarray, source: Path) -> np.ndarray:
    """Return the ``boxes`` (n_objects, n_annotated, 4) of the frames ``numbers``, if the two are about as long."""
    n_frames, n_annotated = numbers.max(initial=-1) + 1, boxes.shape[1]
    if abs(n_frames - n_annotated) > max(1, n_annotated // 20):
        raise FileNotFoundError(f"{source} has {n_frames} frames, but its annotation has {n_annotated}.")
    return np.pad(boxes, [(0, 0), (0, n_frames), (0, 0)], constant_values=np.nan)[:, numbers]
