"""Frames in a video file, decoded by OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skstp.io.sources.base import Header, UnreadableFrameError, digest_files
from skstp.io.sources.containers import outline

VIDEO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m2ts",
    ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".ts",
    ".vob", ".webm", ".wmv", ".y4m",
})  # fmt: skip
_RETRIES = 100, 10_000  # least and most; each skips one bad packet, or at the true end costs a few microseconds
_EMPTY_PACKET = 16  # bytes; encoders write such packets to repeat a frame


def _is_text(path: Path) -> bool:
    """FFmpeg would draw a text file as a terminal, or follow it as a playlist to other files and to the network."""
    with path.open("rb") as file:
        head = file.read(512)
    return not head.startswith(b"YUV4MPEG") and all(byte >= 32 or byte in b"\t\n\r" for byte in head)


def _header(capture: cv2.VideoCapture) -> Header:
    count, fps = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    return Header(int(count) if 0 < count < 2**40 else None, fps if fps > 0 else None)


@dataclass
class _Clock:
    """How far decoding has come."""

    n_frames: int = 0
    seconds: float = 0.0
    longest_gap: float = 0.0

    def tick(self, capture: cv2.VideoCapture) -> None:
        now = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        self.n_frames += 1
        if now > self.seconds:  # the last frames of an AVI have no time
            self.seconds, self.longest_gap = now, max(self.longest_gap, now - self.seconds)


@dataclass(frozen=True, eq=False, repr=False)
class VideoFile:
    """A file in any container and codec that FFmpeg decodes. ``path`` is absolute, so it is never taken for a URL."""

    path: Path

    @contextmanager
    def _capture(self, *settings: int) -> Iterator[cv2.VideoCapture]:
        if _is_text(self.path):
            kind = "holds text" if self.path.stat().st_size else "is empty"
            raise ValueError(
                f"{self.path} {kind}, and cannot be decoded as a video. Check how it was copied or fetched."
            )
        # As bytes, because OpenCV crashes on a str that is not valid Unicode.
        capture = cv2.VideoCapture(os.fsencode(self.path), cv2.CAP_FFMPEG, settings)  # type: ignore[call-overload]
        try:
            if not capture.isOpened():
                cause = "it is not a video, or its codec is unknown" if outline(self.path).whole else "it is cut short"
                raise ValueError(
                    f"{self.path} cannot be decoded, even at frame 0: {cause}, or it is damaged. "
                    "Copy it again, or convert it to MP4 with ffmpeg."
                )
            yield capture
        finally:
            capture.release()

    def header(self) -> Header:
        with self._capture(cv2.CAP_PROP_N_THREADS, 1) as capture:
            return _header(capture)

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        # Frames before the first are decoded too: seeking is not exact at a variable rate.
        with self._capture(cv2.CAP_PROP_N_THREADS, 1) as capture:
            clock, bgr = _Clock(), None
            for index in range(chosen[-1] + 1):
                if not capture.grab():
                    if cause := self._fault(capture, clock):
                        raise UnreadableFrameError(index, cause)
                    return
                clock.tick(capture)
                if index in chosen:
                    converted, bgr = capture.retrieve(bgr)
                    if not converted:
                        raise UnreadableFrameError(index, "its pixels cannot be converted to RGB")
                    yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)  # in place, OpenCV would copy first

    def _fault(self, capture: cv2.VideoCapture, clock: _Clock) -> str | None:
        """Say why the decoder gave no further frame, or return None at the true end of a sound file."""
        whole, track_seconds = outline(self.path)
        if not whole:
            return "the file is cut short or damaged"
        stopped = "decoding stops there, so the file is damaged or cut short"
        count, fps = _header(capture)
        n_retries = np.clip((count or 0) - clock.n_frames + _RETRIES[0], *_RETRIES)
        if clock.n_frames == 0 or any(capture.grab() for _ in range(n_retries)):
            return stopped
        if not count or not fps or clock.n_frames == count:
            return None
        stated = min(count / fps, track_seconds or np.inf)
        if clock.seconds + 2.5 * max(clock.longest_gap, 1 / fps) >= stated:
            return None
        # Only ISO files state the duration of the pictures alone. In others, the rest may be sound.
        if track_seconds or self._has_packets_after(clock):
            return f"{stopped} ({clock.seconds:.2f} s of {stated:.2f} s)"
        return None

    def _has_packets_after(self, decoded: _Clock) -> bool:
        stored = _Clock()
        with self._capture(cv2.CAP_PROP_FORMAT, -1) as capture:  # packets, not decoded
            while (read := capture.read())[0]:
                if read[1].size > _EMPTY_PACKET:
                    stored.tick(capture)
        return stored.n_frames > decoded.n_frames and stored.seconds > decoded.seconds

    def digest(self, chosen: range) -> bytes:
        return digest_files([self.path])
