"""The detections that another program wrote to a file."""

import os
from pathlib import Path

import numpy as np

from skstp.detections.record import FrameDetections, check_detections
from skstp.io.cropping import to_crop
from skstp.io.tubes import read_detections
from skstp.io.video import Video
from skstp.tubes import Tubes

STEM = "{stem}"
"""In the path of a file of detections, it stands for the video's name without its suffix."""


class DetectionFile:
    """Serves a file's detections for one video after another, and reads it once for all the windows of a video."""

    def __init__(self) -> None:
        self._last: tuple[object, Tubes] | None = None

    def read(self, pattern: str | os.PathLike[str], video: Video, n_frames: int) -> Tubes:
        """Return those on the frames of ``video``, in the layout of `read_detections`."""
        path = Path(os.fspath(pattern).replace(STEM, Path(video.name).stem)).expanduser()
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        key = id(video.source), [(file, file.stat().st_mtime_ns) for file in files if file.exists()]
        if (last := self._last) is None or last[0] != key:
            # The tubes keep their video alive, so no other source can take its id.
            last = self._last = key, read_detections(path, video.whole)
        frames = range(video.start, video.start + n_frames * video.stride, video.stride)
        return to_crop(last[1].reindex(frames), video)


def detections_in(tubes: Tubes, frame: int, frame_shape: tuple[int, ...]) -> FrameDetections:
    """Return one frame of what `read_detections` gives."""
    rows = np.flatnonzero(~np.isnan(tubes.boxes[:, frame, 0])).tolist()
    columns = {
        "boxes": tubes.boxes[rows, frame],
        "scores": np.nan_to_num(tubes.confidence[rows, frame], nan=1),
        "names": tubes.names and [tubes.names[row] for row in rows],
        "masks": tubes.masks and [tubes.frame_mask(row, frame) for row in rows],
    }
    return check_detections(columns, frame_shape)
