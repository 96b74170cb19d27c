"""Decode an image file, which may be an animation, at its own depth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from skstp.io.sources.base import Header, UnreadableFrameError, read_tail

_PLAIN_FORMATS = {"AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP"}
DEEP_COLOUR = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR


def open_image(path: Path) -> ImageFile.ImageFile:
    """Open an image by its content, as suffixes lie, but never in a format that Pillow hands to another program."""
    Image.init()
    return Image.open(path, formats=sorted(_PLAIN_FORMATS & {*Image.OPEN}))


@contextmanager
def reading(path: Path, frame: int) -> Iterator[None]:
    """Turn what a decoder raises into an `UnreadableFrameError`."""
    try:
        yield
    except FileNotFoundError, PermissionError, MemoryError:
        raise
    except Exception as error:  # damage surfaces as any of a dozen errors of the decoders
        raise UnreadableFrameError(frame, f"{path.name} is cut short, damaged or not an image ({error})") from error


def pixels_of(image: Image.Image) -> np.ndarray:
    """Decode an image's current frame, upright."""
    image.load()
    if image.getexif():
        image = ImageOps.exif_transpose(image)
    if image.mode in ("RGB", "RGBA", "L", "F", "I") or image.mode.startswith("I;16"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA"))


def _count(image: ImageFile.ImageFile) -> int:
    """Count the frames. The further pictures of a phone's JPEG are previews and depth maps."""
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Pillow would keep only the upper 8 of 16 bits of a colour PNG or PPM."""
    if image.format not in ("PNG", "PPM") or image.mode not in ("RGB", "RGBA") or _count(image) > 1:
        return False
    layout = image.tile[0][3]
    return layout in ("RGB;16B", "RGBA;16B", "LA;16B", ("RGB", 65535))


def _advance(image: ImageFile.ImageFile, index: int, path: Path) -> bool:
    """Go to a frame, and return whether there is one. Pillow reports some cuts as a plain end, or by a warning."""
    if image.format != "GIF" and index >= _count(image):
        return False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "(possibly )?corrupt exif|truncated")
            image.seek(index)
    except EOFError:
        if image.format != "GIF" or not read_tail(path, 1024).rstrip(b"\0\r\n").endswith(b"\0;"):
            raise
        return False
    return True


def picture_header(path: Path) -> Header:
    """Return the count and the rate of an image's frames."""
    with reading(path, 0), warnings.catch_warnings(action="ignore"), open_image(path) as image:
        delay = image.info.get("duration")
        return Header(_count(image), 1000 / delay if delay else None)


def picture_frames(path: Path, chosen: range) -> Iterator[np.ndarray]:
    """Yield the chosen frames of an image as they are stored."""
    with reading(path, 0):
        image = open_image(path)
    with image:
        for index in range(chosen.stop):
            with reading(path, index):
                if index and not _advance(image, index, path):
                    return
                if index not in chosen:
                    continue
                if not _has_deep_colour(image):
                    pixels = pixels_of(image)
                elif (bgr := cv2.imdecode(np.fromfile(path, np.uint8), DEEP_COLOUR)) is None:
                    raise OSError("its pixels cannot be decoded")
                else:
                    pixels = bgr[..., ::-1]
            yield pixels
