"""Frames in image files: one file a frame, or all in an animation or a stack."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from skstp.io.sources.base import Header, UnreadableFrameError, digest_files, within
from skstp.io.sources.depth import Scale, find_scale, to_rgb
from skstp.io.sources.pictures import picture_frames, picture_header

IMAGE_SUFFIXES = frozenset({
    ".apng", ".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm",
    ".tif", ".tiff", ".webp",
})  # fmt: skip
TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_THUMBNAILS = ("folder.jpg", "albumart")  # Windows leaves these among pictures


def visible_files(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """Return a folder's files with these suffixes, with 2 before 10, and without what operating systems leave."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.lower().startswith((".", *_THUMBNAILS))
        if not path.is_dir()
    ]
    return natsorted(sorted(paths), key=lambda path: path.stem, alg=ns.IGNORECASE)


def signature(path: Path) -> bytes:
    """Return the first bytes of a file, which tell its format where its suffix lies."""
    with path.open("rb") as file:
        return file.read(4)


def _stored_frames(path: Path, chosen: range) -> Iterator[np.ndarray]:
    if signature(path) not in TIFF_SIGNATURES:
        return picture_frames(path, chosen)
    from skstp.io.sources.tiffs import tiff_frames

    return tiff_frames(path, chosen)


class _Images(ABC):
    """Images are brought to 8 bits on a scale that all of them decide, whichever are chosen."""

    @abstractmethod
    def _files(self, chosen: range) -> list[Path]:
        """Return the files that hold the chosen frames."""

    @abstractmethod
    def _stored(self, chosen: range) -> Iterator[tuple[str, np.ndarray]]:
        """Yield what messages call each chosen frame, and its pixels at their own depth."""

    def _deep_frames(self, chosen: range) -> Iterator[np.ndarray]:
        with suppress(UnreadableFrameError):  # `frames` reports it, if it gets that far
            yield from (pixels for _, pixels in self._stored(chosen) if pixels.dtype != np.uint8)

    def _scale(self) -> Scale | None:
        stats = map(Path.stat, self._files(range(sys.maxsize)))
        return _scale_of(self, hash(tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)))

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        scale, known = None, False
        for label, pixels in self._stored(chosen):
            if pixels.dtype != np.uint8 and not known:
                scale, known = self._scale(), True
            yield to_rgb(pixels, label, scale)

    def digest(self, chosen: range) -> bytes:
        is_deep = any(True for _ in self._deep_frames(chosen[:1]))
        return digest_files(self._files(chosen)) + (repr(self._scale()).encode() if is_deep else b"")


@lru_cache(maxsize=64)
def _scale_of(images: _Images, version: int) -> Scale | None:
    """Find the scale once for each ``version`` of the files, since that can take a pass over all of them."""
    return find_scale(images._deep_frames(range(sys.maxsize)))


@dataclass(frozen=True, repr=False)
class ImageSequence(_Images):
    """One file for each frame."""

    paths: tuple[Path, ...]

    def header(self) -> Header:
        return Header(len(self.paths))

    def _files(self, chosen: range) -> list[Path]:
        return [self.paths[index] for index in within(chosen, len(self.paths))]

    def _stored(self, chosen: range) -> Iterator[tuple[str, np.ndarray]]:
        for index, path in zip(chosen, self._files(chosen), strict=False):
            try:
                pixels, *more = _stored_frames(path, range(2))
            except UnreadableFrameError as error:
                raise UnreadableFrameError(index, error.cause) from error
            if more:
                raise ValueError(
                    f"{path} holds several frames, so it is a video and not a frame of one. Pass it alone, move it "
                    "away from the frames, or list a folder of such files with skstp.io.list_videos."
                )
            yield str(path), pixels


@dataclass(frozen=True, repr=False)
class ImageStack(_Images):
    """An animation, a TIFF stack or a still."""

    path: Path

    def header(self) -> Header:
        try:
            if signature(self.path) not in TIFF_SIGNATURES:
                return picture_header(self.path)
            from skstp.io.sources.tiffs import tiff_header

            return tiff_header(self.path)
        except UnreadableFrameError:  # `frames` will say how far it gets
            return Header(None)

    def _files(self, chosen: range) -> list[Path]:
        return [self.path]

    def _stored(self, chosen: range) -> Iterator[tuple[str, np.ndarray]]:
        for index, pixels in zip(chosen, _stored_frames(self.path, chosen), strict=False):
            yield f"Frame {index} of {self.path}", pixels
