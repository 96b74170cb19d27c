"""What every source of frames offers."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".3gpp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264",
    ".h265", ".hevc", ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mj2", ".mjpeg", ".mjpg", ".mkv", ".mov",
    ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob",
    ".webm", ".wmv", ".wtv", ".y4m",
})  # fmt: skip


class Header(NamedTuple):
    """What a source says of itself. None stands for what it does not say."""

    n_frames: int | None
    fps: float | None = None


class UnreadableFrameError(ValueError):
    """A source ends or breaks before its last frame."""

    def __init__(self, frame: int, cause: str) -> None:
        super().__init__(frame, cause)
        self.frame, self.cause = frame, cause


class Source(Protocol):
    """A picklable recipe for frames."""

    def header(self) -> Header:
        """Describe the frames without decoding them."""

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        """Yield those of the chosen frames that exist, as upright, writable, contiguous uint8 RGB."""

    def digest(self, chosen: range) -> bytes:
        """Digest the content on which the chosen frames depend."""


def within(chosen: range, n_frames: int) -> range:
    """Return those of the chosen frames that a source of ``n_frames`` has."""
    return range(chosen.start, min(chosen.stop, n_frames), chosen.step)


def read_tail(path: Path, size: int) -> bytes:
    """Return the last ``size`` bytes of a file."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read()


def digest_files(paths: Iterable[Path]) -> bytes:
    """Digest the bytes of files, in bounded memory."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()


def digest_frames(frames: Iterable[np.ndarray]) -> bytes:
    """Digest the shapes and pixels of contiguous frames."""
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(repr(frame.shape).encode())
        digest.update(frame.data)
    return digest.digest()
