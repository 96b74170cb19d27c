"""Training clips made from labelled videos."""

import numpy as np

from skstp.io.video import Video, open_video, read_video
from skstp.tubes import Tubes

_EXCERPT = 64
_VIEW_FRAMES = 24
_VIEW_SIZE = 0.7


def excerpt(video: Video, truth: Tubes, length: int = _EXCERPT) -> tuple[Video, Tubes]:
    """Return at most ``length`` frames from the middle of the annotated part, so that no video outweighs the rest."""
    annotated = np.flatnonzero(truth.present.any(axis=0))
    start = max(annotated[0], (annotated[0] + annotated[-1] + 1 - length) // 2)
    frames = range(start, min(start + length, annotated[-1] + 1))
    part = open_video(video, start=frames.start, stop=frames.stop)
    if truth.masks is None:
        return part, Tubes(truth.boxes[:, frames])
    return part, Tubes.from_masks([[truth.frame_mask(index, frame) for frame in frames] for index in range(len(truth))])


def other_view(video: Video, truth: Tubes, rng: np.random.Generator) -> tuple[np.ndarray, Tubes]:
    """Return the start of a video with masks mirrored, reversed, twice as fast, and seen through a panning crop.

    Benchmarks keep their object in the middle, and whole. This view does neither.
    """
    frames = range(0, min(truth.n_frames, 2 * _VIEW_FRAMES), 2)
    pixels = read_video(open_video(video, stop=frames.stop, stride=2))
    shape = np.array(pixels.shape[1:3])
    height, width = size = (_VIEW_SIZE * shape).astype(int)
    first, last = rng.uniform(0, shape - size, (2, 2))
    corners = np.linspace(first, last, len(frames)).astype(int)

    def view(images: list[np.ndarray] | np.ndarray) -> np.ndarray:
        crops = [image[y : y + height, x : x + width] for image, (y, x) in zip(images, corners, strict=True)]
        return np.array(crops)[::-1, :, ::-1]

    masks = [view([truth.frame_mask(index, frame) for frame in frames]) for index in range(len(truth))]
    return view(pixels), Tubes.from_masks(masks)
