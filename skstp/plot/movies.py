"""Overlay videos, written a frame at a time."""

import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.atomic import atomic_path, check_not_input
from skstp.io.libsvx import label_colours
from skstp.io.video import shrink
from skstp.plot.drawing import draw_regions, draw_tubes
from skstp.plot.footage import best_of_shots, check_record, frame_rate, hierarchy_frames, shot_frames, video_of
from skstp.runtime.progress import report
from skstp.tubes import Tubes

_LONGEST_SIDE = 8190  # H.264's highest level ends at about 8K
_SHORTEST_SIDE = 16
_LIMITED_709 = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709", "color_range": "tv"}


class _Encoding(NamedTuple):
    codec: str
    pixel_format: str
    matrix: str
    options: dict[str, str]


_ENCODINGS = {
    ".mp4": _Encoding("libx264", "yuv420p", "ITU709", {"preset": "superfast", "crf": "20", **_LIMITED_709}),
    ".webm": _Encoding(
        "libvpx-vp9", "yuv420p", "ITU709", {"deadline": "realtime", "cpu-used": "7", "crf": "24", **_LIMITED_709}
    ),
    ".avi": _Encoding("mjpeg", "yuvj420p", "ITU601", {"qmin": "3", "qmax": "3"}),
}


def _encodable(frame: np.ndarray) -> np.ndarray:
    """Give a frame the even sides that 4:2:0 colour needs, by repeating its last row or column."""
    frame = shrink(frame, _LONGEST_SIDE)
    below, right = (max(side % 2, _SHORTEST_SIDE - side) for side in frame.shape[:2])
    return cv2.copyMakeBorder(frame, 0, below, 0, right, cv2.BORDER_REPLICATE) if below or right else frame


def _encode(images: Iterator[np.ndarray], path: Path, rate: Fraction) -> None:
    """Encode on one thread, with no dates or random ids, so that the same frames give the same bytes."""
    import av

    encoding, first = _ENCODINGS[path.suffix.lower()], next(images)
    reformatter = av.video.reformatter.VideoReformatter()
    index_first = {"movflags": "+faststart"} if path.suffix.lower() == ".mp4" else {}  # plays while it downloads
    with av.open(str(path), "w", container_options={"fflags": "+bitexact", **index_first}) as container:
        stream = cast("av.VideoStream", container.add_stream(encoding.codec, rate, options=encoding.options))
        codec = stream.codec_context
        codec.height, codec.width = first.shape[:2]
        codec.pix_fmt, codec.thread_count, codec.bit_rate = encoding.pixel_format, 1, 0
        for index, image in enumerate(chain([first], images)):
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "rgb24")
            frame = reformatter.reformat(frame, format=encoding.pixel_format, dst_colorspace=encoding.matrix, threads=1)
            frame.pts = index
            container.mux(stream.encode(frame))
            report("overlay", index + 1)
        container.mux(stream.encode())


def _write(frames: Iterator[np.ndarray], path: str | os.PathLike[str], fps: float, overwrite: bool) -> None:
    import av

    if Path(path).suffix.lower() not in _ENCODINGS:
        raise ValueError(f"Cannot write the video {path}. End its name in one of {', '.join(_ENCODINGS)}.")
    if not 0 < fps <= 1000:
        raise ValueError(f"fps must be above 0 and at most 1000; got {fps!r}.")
    with atomic_path(path, overwrite=overwrite) as partial:
        partial.touch()  # a folder that cannot be written to is not a full disk
        try:
            _encode(
                map(_encodable, frames), partial.absolute(), Fraction(max(float(fps), 0.01)).limit_denominator(1001)
            )
        except av.FFmpegError as error:
            raise OSError(f"Could not write {path}: {error.strerror}. Check that the disk has room.") from error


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
    check_not_input(path, [video_of(first, video)])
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
    check_not_input(path, [hierarchy.video])
    colours = label_colours(np.arange(labels.max() + 1))
    frames = (
        draw_regions(frame, hierarchy.superpixels.paint_frame(labels, index), colours, opacity)
        for index, frame in enumerate(hierarchy_frames(hierarchy))
    )
    _write(frames, path, frame_rate(hierarchy.video) if fps is None else fps, overwrite)
