"""Overlay videos, written a frame at a time."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.atomic import atomic_path
from skstp.io.libsvx import label_colours
from skstp.io.sources.containers import outline
from skstp.io.video import shrink
from skstp.plot.drawing import draw_regions, draw_tubes
from skstp.plot.footage import best_of_shots, check_record, frame_rate, hierarchy_frames, shot_frames, video_of
from skstp.runtime.progress import report
from skstp.tubes import Tubes

_CODECS = {".mp4": "mp4v", ".webm": "VP90", ".avi": "MJPG"}
_LONGEST_SIDE = 8190  # MPEG-4 stores a side in 13 bits
_SHORTEST_SIDE = 16


def _encodable(frame: np.ndarray) -> np.ndarray:
    """Convert to BGR with even sides. The encoder would crop an odd one, so repeat the last row or column."""
    frame = shrink(frame, _LONGEST_SIDE)
    below, right = (max(side % 2, _SHORTEST_SIDE - side) for side in frame.shape[:2])
    return cv2.cvtColor(cv2.copyMakeBorder(frame, 0, below, 0, right, cv2.BORDER_REPLICATE), cv2.COLOR_RGB2BGR)


def _write(frames: Iterator[np.ndarray], path: str | os.PathLike[str], fps: float, overwrite: bool) -> None:
    codec = _CODECS.get(Path(path).suffix.lower())
    if codec is None:
        raise ValueError(f"Cannot write the video {path}. End its name in one of {', '.join(_CODECS)}.")
    if not 0 < fps <= 1000:
        raise ValueError(f"fps must be above 0 and at most 1000; got {fps!r}.")
    with atomic_path(path, overwrite=overwrite) as partial:
        partial.touch()  # says why a folder cannot be written to, which OpenCV does not
        images = map(_encodable, frames)
        first = next(images)
        # MPEG-4 has a 16-bit time base, which more decimals would overflow.
        rate = round(fps, 2) if fps < 600 else round(fps)
        tag = cv2.VideoWriter.fourcc(*codec)
        name: Any = os.fsencode(partial.absolute())  # OpenCV crashes on a str that is not valid Unicode
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, tag, max(rate, 0.01), first.shape[1::-1])
        try:
            for count, image in enumerate(chain([first], images)):
                if not writer.write(image):
                    raise OSError(f"Could not write frame {count} of {path}. Check that the disk has room.")
                report("overlay", count + 1)
        finally:
            writer.release()
        if not outline(partial).whole:  # OpenCV keeps quiet if it is the index at the end that fails
            raise OSError(f"Could not finish {path}. Check that the disk has room.")


def write_tubes_video(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    video: Any = None,
    *,
    top: int | None = 5,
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
        ``.mp4`` is quick to write, and plays in media players. ``.webm`` plays in browsers too, and is much slower
        to write. ``.avi`` is Motion JPEG. An odd width or height gains a pixel.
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
    frames = (
        draw_tubes(frame, shot, index, masks=masks, max_side=max_side)
        for shot, index, frame in shot_frames(chain([first], shots), video)
    )
    _write(frames, path, frame_rate(video_of(first, video)) if fps is None else fps, overwrite)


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
    frames = (
        draw_regions(frame, hierarchy.superpixels.paint_frame(labels, index), colours, opacity)
        for index, frame in enumerate(hierarchy_frames(hierarchy))
    )
    _write(frames, path, frame_rate(hierarchy.video) if fps is None else fps, overwrite)
