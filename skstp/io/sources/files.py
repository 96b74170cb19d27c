"""Frames in a video file. PyAV is imported only once one is read, so arrays and images never load it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skstp.io.sources.base import Header, digest_files

VIDEO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m2ts",
    ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".ts",
    ".vob", ".webm", ".wmv", ".y4m",
})  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class VideoFile:
    """A file in any container and codec that FFmpeg decodes."""

    path: Path

    def header(self) -> Header:
        from skstp.io.sources.decoding import read_header

        return read_header(self.path)

    def has_frame(self, index: int) -> bool:
        from skstp.io.sources.decoding import has_frame

        return has_frame(self.path, index)

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        from skstp.io.sources.decoding import read_frames

        return read_frames(self.path, chosen)

    def digest(self, chosen: range) -> bytes:
        return digest_files([self.path])
