"""Frames in image files: one file a frame, or all in an animation or a stack."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from PIL import Image, ImageOps

from skstp.io.sources.arrays import to_rgb
from skstp.io.sources.base import Header, UnreadableFrameError, digest_files, within

IMAGE_SUFFIXES = frozenset(
    [
        ".apng",
        ".avif",
        ".bmp",
        ".gif",
        ".jp2",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    ]
)
_PLAIN_FORMATS = {"AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP"}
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


def _open(path: Path) -> Image.Image:
    """Open an image by its content, as suffixes lie, but never in a format that Pillow hands to another program."""
    Image.init()
    return Image.open(path, formats=sorted(_PLAIN_FORMATS & {*Image.OPEN}))


@contextmanager
def _reading(path: Path, frame: int) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # damage surfaces as any of a dozen errors of Pillow's decoders
        raise UnreadableFrameError(frame, f"{path.name} is cut short, damaged or not an image ({error})") from error


def _pixels(image: Image.Image) -> np.ndarray:
    """Decode an image's current frame, upright and at its own depth."""
    image.load()
    if image.getexif():
        image = ImageOps.exif_transpose(image)
    if image.mode == "I":  # how Pillow holds 16-bit PGM
        return np.asarray(image).astype(np.uint16)
    if image.mode in ("RGB", "RGBA", "L", "F") or image.mode.startswith("I;16"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA"))


@dataclass(frozen=True, eq=False, repr=False)
class ImageSequence:
    """One file for each frame."""

    paths: tuple[Path, ...]

    def header(self) -> Header:
        return Header(len(self.paths))

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        for index in within(chosen, len(self.paths)):
            path = self.paths[index]
            with _reading(path, index), _open(path) as image:
                pixels = _pixels(image)
            yield to_rgb(pixels, str(path))

    def digest(self, chosen: range) -> bytes:
        return digest_files(self.paths[index] for index in within(chosen, len(self.paths)))


@dataclass(frozen=True, eq=False, repr=False)
class ImageStack:
    """An animation, a TIFF stack or a still. OpenCV's video reader would drop frames of these."""

    path: Path

    def header(self) -> Header:
        try:
            with _reading(self.path, 0), warnings.catch_warnings(action="ignore"), _open(self.path) as image:
                delay = image.info.get("duration")
                count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
                return Header(count, 1000 / delay if delay else None)
        except UnreadableFrameError:  # `frames` will say how far it gets
            return Header(None)

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        with _reading(self.path, 0):
            image = _open(self.path)
        with image:
            for index in range(chosen.stop):
                with _reading(self.path, index):
                    if not self._advance(image, index):
                        return
                    if index not in chosen:
                        continue
                    pixels = _pixels(image)
                yield to_rgb(pixels, f"Frame {index} of {self.path}")

    def _advance(self, image: Image.Image, index: int) -> bool:
        """Go to a frame, and return whether there is one. Pillow reports some cuts as a plain end, or by a warning."""
        if index and image.format == "MPO":  # a phone's JPEG, whose further pictures are previews and depth maps
            return False
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "(possibly )?corrupt exif|truncated")
                image.seek(index)
        except EOFError:
            if self._lacks_trailer() if image.format == "GIF" else index < getattr(image, "n_frames", 1):
                raise
            return False
        return True

    def _lacks_trailer(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
            return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")

    def digest(self, chosen: range) -> bytes:
        return digest_files([self.path])
