"""The detections that another program wrote to a file."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from skstp.detections.record import FrameDetections, check_detections
from skstp.io.cropping import to_crop
from skstp.io.tubes import read_detections
from skstp.io.video import Video
from skstp.tubes import Tubes

STEM = "{stem}"
"""In the path of a file of detections, it stands for the video's name without its suffix."""


def _path_for(pattern: str | os.PathLike[str], video: Video) -> Path:
    return Path(os.fspath(pattern).replace(STEM, video.stem)).expanduser()


def _shared_error(path: Path, first: str, second: str) -> ValueError:
    return ValueError(
        f"The detections in {path} would serve two videos, {first} and then {second}. Give each a file of its own. "
        f"{STEM} in the path stands for the video's name, as in 'detections/{STEM}.txt'."
    )


def check_distinct(pattern: str | os.PathLike[str], videos: Iterable[Video]) -> None:
    """Raise if two of the videos would get the same file."""
    owners: dict[Path, str] = {}
    for video in videos:
        if (owner := owners.setdefault(path := _path_for(pattern, video), video.name)) != video.name:
            raise _shared_error(path, owner, video.name)


class DetectionFiles:
    """Serves the files of one video after another, and reads each once for all the windows of its video.

    Nothing in a file says which video it is of. So until it is written anew, it belongs to the first that it served.
    """

    def __init__(self) -> None:
        self._last: tuple[object, Tubes] | None = None
        self._owners: dict[tuple[Path, int], tuple[bytes, str]] = {}

    def read(self, pattern: str | os.PathLike[str], video: Video, n_frames: int) -> Tubes:
        """Return those on the frames of ``video``, in the layout of `read_detections`."""
        path = _path_for(pattern, video)
        files = [path, *path.rglob("*")]
        version = (
            path.resolve(),
            hash(frozenset((file.name, file.stat().st_mtime_ns) for file in files if file.exists())),
        )
        if (last := self._last) is None or last[0] != (id(video.source), version):
            # The tubes keep their video alive, so no other source can take its id.
            last = (id(video.source), version), read_detections(path, video.whole)
            content = video.source.digest(range(sys.maxsize))
            owned, owner = self._owners.setdefault(version, (content, video.name))
            if owned != content:
                raise _shared_error(path, owner, video.name)
            self._last = last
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
