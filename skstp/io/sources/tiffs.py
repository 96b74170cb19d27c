"""Decode a TIFF stack, whose pages may be times, slices or channels."""

import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from skstp.io.sources.base import Header, UnreadableFrameError, within
from skstp.io.sources.pictures import DEEP_COLOUR, open_image, pixels_of, reading

_AXIS_NAMES = {"T": "times", "Z": "slices", "C": "channels"}
_PLAIN_COLOURS = tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB
_Plane = Callable[[], np.ndarray]


def _group_planes(series: Any, path: Path) -> np.ndarray:
    """Return the numbers of the planes of each frame: one, or three that are red, green and blue."""
    axes = [(axis, size) for axis, size in zip(series.axes, series.shape, strict=True) if axis not in "YXS"]
    axes = [(axis, size) for axis, size in axes if size > 1]
    numbers = np.arange(np.prod([size for _, size in axes], dtype=int)).reshape([size for _, size in axes])
    if ("C", 3) in axes and len(axes) <= 2 and "S" not in series.axes:
        return np.moveaxis(numbers, axes.index(("C", 3)), -1).reshape(-1, 3)
    # Writers that are not told otherwise call the pages of a plain stack channels.
    if len(axes) <= 1 and axes not in ([("C", 2)], [("C", 4)]):
        return numbers.reshape(-1, 1)
    layout = " × ".join(f"{size} {_AXIS_NAMES.get(axis, 'planes')}" for axis, size in axes)
    raise ValueError(
        f"{path} holds {layout}, and a video has one grey or RGB picture a frame. Choose a channel or a slice of the "
        "array that tifffile.imread gives, as in array[:, 0], and pass that."
    )


def _decode(page: Any, path: Path, image: Callable[[], Any]) -> np.ndarray:
    """Decode a page. Without imagecodecs, tifffile lacks LZW and JPEG; it also applies no palette and no rotation."""
    key = page.keyframe
    plain = key.photometric in _PLAIN_COLOURS and key.tags.valueof("Orientation", 1) == 1
    if plain and key.bitspersample % 8 == 0 and key.compression in (1, 8, 32946) and key.predictor < 3:
        pixels = page.asarray(maxworkers=1)
        return np.moveaxis(pixels, 0, -1) if key.axes[0] == "S" else pixels
    if key.samplesperpixel > 1 and key.bitspersample > 8:  # Pillow would keep the upper 8 bits
        _, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), DEEP_COLOUR, range=(page.index, page.index + 1))
        return pages[0][..., ::-1]
    image().seek(page.index)
    pixels = pixels_of(image())
    return pixels.astype(key.dtype) if key.bitspersample >= 8 and key.dtype.kind in "iu" and plain else pixels


def _is_whole(tiff: Any) -> bool:
    """Return whether the chain of pages ends with a zero. tifffile only logs a link that leads out of the file."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    return len(link) == tiff.tiff.offsetsize and struct.unpack(tiff.tiff.offsetformat, link) == (0,)


@contextmanager
def _open_stack(path: Path) -> Iterator[tuple[list[list[_Plane]], bool]]:
    """Yield the means to decode each plane of each frame, and whether the file is whole."""
    with ExitStack() as stack:
        with reading(path, 0):
            # An OME file may name other files to open. Only a stack that is all in this one is read.
            tiff = stack.enter_context(tifffile.TiffFile(path, _multifile=False))
            whole = _is_whole(tiff)
            described = [each for each in tiff.series if each.kind != "generic"] if whole else []
            stated = (tiff.imagej_metadata or {}).get("images", 0)
        if tiff.is_ome and len(described) > 1:
            raise ValueError(
                f"{path} holds {len(described)} series. Pass the array of one, from tifffile.imread(path, series=0)."
            )
        image = cache(lambda: stack.enter_context(open_image(path)))
        frames: list[list[_Plane]] = []
        for series in [each for each in described if not each.keyframe.is_reduced] or described:
            groups = _group_planes(series, path)
            with reading(path, 0):
                planes = _planes(series, path, image)
                frames += [[planes[number] for number in group] for group in groups]
        if not described and (whole or not (tiff.is_imagej or tiff.is_ome)):  # else its pages may be channels
            with reading(path, 0):
                pages = [page.aspage() for page in tiff.pages]
                pages = [page for page in pages if not page.is_reduced] or pages  # thumbnails are no frames
                frames = [[partial(_decode, page, path, image)] for page in pages]
        yield frames, whole and sum(map(len, frames)) >= max(1, stated)


def _planes(series: Any, path: Path, image: Callable[[], Any]) -> list[_Plane]:
    if not series.is_truncated:
        return [partial(_decode, page, path, image) for page in series.pages]
    # ImageJ writes a stack of more than 4 GB as one page, followed by the bare pixels of the others.
    dtype = series.dtype.newbyteorder(series.parent.byteorder)
    block = np.memmap(path, dtype, "r", series.dataoffset, series.shape).reshape(-1, *series.keyframe.shape)
    return [partial(np.array, plane, series.dtype) for plane in block]


def tiff_header(path: Path) -> Header:
    """Return the number of a stack's frames."""
    with _open_stack(path) as (frames, whole):
        return Header(len(frames) if whole else None)


def tiff_frames(path: Path, chosen: range) -> Iterator[np.ndarray]:
    """Yield the chosen frames of a stack as they are stored."""
    with _open_stack(path) as (frames, whole):
        for index in within(chosen, len(frames)):
            with reading(path, index):
                pixels = np.dstack([plane() for plane in frames[index]])
            yield pixels
        if not whole and chosen[-1] >= len(frames):
            raise UnreadableFrameError(len(frames), f"{path.name} is cut short or damaged, or goes on in other files")
