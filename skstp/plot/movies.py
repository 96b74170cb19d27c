"""Overlay videos, written a frame at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.atomic import atomic_path, check_not_input
from skstp.io.libsvx import label_colours
from skstp.io.video import Video, shrink
from skstp.plot.drawing import draw_regions, draw_tubes_on
from skstp.plot.encoding import ENCODINGS, LONGEST_SIDE, encoder, even_shape, naming_failures, stored_rate
from skstp.plot.footage import best_of_shots, check_record, frame_rate, hierarchy_frames, shot_frames, video_of
from skstp.runtime.progress import report
from skstp.tubes import Tubes


def _encodable(frame: np.ndarray) -> np.ndarray:
    """Give a frame sides that can be encoded, by repeating its last row or column."""
    frame = shrink(frame, LONGEST_SIDE)
    below, right = np.subtract(even_shape(frame.shape), frame.shape[:2]).tolist()
    return cv2.copyMakeBorder(frame, 0, below, 0, right, cv2.BORDER_REPLICATE) if below or right else frame


@contextmanager
def movie_writer(
    path: str | os.PathLike[str], fps: float, overwrite: bool, source: Video | None, n_jobs: int | None = None
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a frame to a video, which takes its place at ``path`` if the block succeeds."""
    if (encoding := ENCODINGS.get(Path(path).suffix.lower())) is None:
        raise ValueError(f"Cannot write the video {path}. End its name in one of {', '.join(ENCODINGS)}.")
    if not 0 < fps <= 1000:
        raise ValueError(f"fps must be above 0 and at most 1000; got {fps!r}.")
    check_not_input(path, [source])
    with atomic_path(path, overwrite=overwrite) as partial:
        partial.touch()  # a folder that cannot be written to is not a full disk
        with naming_failures(path), encoder(partial, stored_rate(fps), encoding, n_jobs) as append:
            counter = count(1)

            def add(frame: np.ndarray) -> None:
                append(_encodable(frame))
                report("overlay", next(counter))

            yield add


def write_tubes_video(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    video: Any = None,
    *,
    top: int | str | None = 5,
    masks: bool = True,
    max_side: int | None = None,
    fps: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write a video with the first tubes drawn on it. Only one frame is in memory at a time.

    Parameters
    ----------
    tubes : Tubes or iterable of Tubes
        One clip's tubes, or the shots that `~skstp.propose_shots` yields.
    path : path
        ``.mp4`` is H.264 and ``.webm`` is VP9. Both play in browsers. ``.avi`` is
        Motion JPEG. An odd width or height gains a pixel.
    video, top, masks
        As in `plot_tubes`.
    max_side : int, optional
        Shrink the frames to this many pixels.
    fps : float, optional
        By default the rate of the source, or 25 if it has none.
    overwrite : bool
        Whether to replace an existing file.
    """
    shots = best_of_shots(tubes, top)
    first = next(shots, None)
    if first is None or first.n_frames == 0:
        raise ValueError(f"There are no frames to write to {path}. Pass the tubes of at least one shot.")
    source = video_of(first, video)
    with movie_writer(path, frame_rate(source) if fps is None else fps, overwrite, source) as append:
        for shot, index, frame in shot_frames(chain([first], shots), video):
            frame_shape = source.input_shape or frame.shape[:2]
            append(draw_tubes_on(shrink(frame, max_side), frame_shape, shot, index, masks=masks))


def write_supervoxel_video(
    hierarchy: Hierarchy,
    path: str | os.PathLike[str],
    n_supervoxels: int | None = 200,
    *,
    opacity: float = 0.6,
    fps: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write a level of a hierarchy, or a slice, as a coloured video.

    Parameters
    ----------
    hierarchy, n_supervoxels, opacity
        As in `plot_supervoxels`.
    path, fps, overwrite
        As in `write_tubes_video`.
    """
    labels = check_record(hierarchy, Hierarchy).cut(n_supervoxels)
    colours = label_colours(np.arange(labels.max() + 1))
    with movie_writer(path, frame_rate(hierarchy.video) if fps is None else fps, overwrite, hierarchy.video) as append:
        for index, frame in enumerate(hierarchy_frames(hierarchy)):
            append(draw_regions(frame, hierarchy.superpixels.paint_frame(labels, index), colours, opacity))
