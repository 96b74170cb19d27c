"""Videos as lazy sequences of RGB frames."""

import hashlib
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skstp.io.sources.arrays import CHANNEL_COUNTS, ArraySource
from skstp.io.sources.base import Source, UnreadableFrameError, within
from skstp.io.sources.images import ImageSequence
from skstp.io.sources.locating import locate
from skstp.masks.cropped import Crop, shape_of, window_of

MAX_BYTES = 2 * 2**30


def shrunk_shape(shape: Sequence[int], max_side: int | None) -> tuple[int, int]:
    """Return the height and width that `shrink` gives a frame."""
    height, width = shape[:2]
    scale = 1 if max_side is None else min(1, max_side / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def shrink(frame: np.ndarray, max_side: int | None) -> np.ndarray:
    """Scale a frame down until its longer side is at most ``max_side``."""
    if max_side is None or max(frame.shape[:2]) <= max_side:
        return frame
    size = shrunk_shape(frame.shape, max_side)[::-1]
    while frame.shape[1] >= 2 * size[0] and frame.shape[0] >= 2 * size[1]:
        # Halving has a fast path in OpenCV, and keeps the last, bilinear step from aliasing.
        frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR)


class ClipTooLongError(ValueError):
    """A clip is past the limit of a call that must hold all of it."""


class NoFramesError(ValueError):
    """A video ends before the first frame that was asked for."""


class PartialVideoWarning(UserWarning):
    """Only the first part of a damaged video was read, as ``allow_partial=True`` permits."""


@dataclass(frozen=True, eq=False, repr=False)
class Video:
    """A lazy, picklable handle on a video. Make one with `open_video`.

    Attributes
    ----------
    source : Source
        Where the frames come from.
    name : str
        What messages call the video.
    start, stop, stride : int
        The frames chosen, as in a slice.
    input_shape : (int, int) or None
        The height and width of the original, if the source holds shrunk frames.
    allow_partial : bool
        Whether a damaged video ends with a warning instead of an error.
    crop : (int, int, int, int) or None
        ``x0, y0, x1, y1`` of the part of the upright frame that the handle gives.
    """

    source: Source
    name: str
    start: int = 0
    stop: int | None = None
    stride: int = 1
    input_shape: tuple[int, int] | None = None
    allow_partial: bool = False
    crop: Crop | None = None

    def __repr__(self) -> str:
        chosen = f", frames {self.start}:{self.stop or ''}:{self.stride}" if self._chosen != range(sys.maxsize) else ""
        return f"Video({self.name!r}{chosen}{f', crop {self.crop}' if self.crop else ''})"

    @property
    def uncropped(self) -> Video:
        """A handle on the same frames, whole."""
        return replace(self, crop=None) if self.crop else self

    @property
    def whole(self) -> Video:
        """A handle on all of the source, in time and in space."""
        return replace(self, start=0, stop=None, stride=1, crop=None)

    @property
    def stem(self) -> str:
        """The name of the video's folder, or of its file without the suffix."""
        path = Path(os.path.abspath(self.name))  # noqa: PTH100, as Path.resolve would take a link's target
        return path.name if isinstance(self.source, ImageSequence) else path.stem

    @property
    def _chosen(self) -> range:
        return range(sys.maxsize)[self.start : self.stop : self.stride]

    @property
    def fps(self) -> float | None:
        """The source's mean frames per second, before any stride. None for arrays and folders."""
        return self.source.header().fps

    @property
    def frame_shape(self) -> tuple[int, int]:
        """The height and width of the upright input, or of its crop."""
        return self.input_shape or next(replace(self, start=0).frames()).shape[:2]

    @property
    def estimated_length(self) -> int | None:
        """About how many frames are chosen, found without decoding. None if a damaged file does not say."""
        total = self.source.header().n_frames
        return None if total is None else len(within(self._chosen, total))

    def count_frames(self) -> int:
        """Return the exact number of frames chosen. For a file, that takes decoding it."""
        if isinstance(self.source, ArraySource | ImageSequence):
            return self.estimated_length or 0
        return sum(1 for _ in self.frames())

    def frames(self, max_frames: int | None = None) -> Iterator[np.ndarray]:
        """Yield contiguous uint8 RGB frames (height, width, 3).

        Raises
        ------
        ClipTooLongError
            If there are more than ``max_frames``: as a rule before the first frame is given.
        """
        return self._frames_up_to(max_frames, f"max_frames={max_frames}")

    def _frames_up_to(self, limit: int | None, setting: str) -> Iterator[np.ndarray]:
        too_long = ClipTooLongError(
            f"{self.name} has more than {limit} frames, which is past the limit {setting} on what is held in "
            "memory at once. Use skstp.propose_shots, which streams a video of any length; choose fewer "
            "frames with skstp.io.open_video(video, start=, stop=, stride=); or raise the limit."
        )
        if limit is not None and limit < len(self._chosen) and self.source_has_frame(self._chosen[limit]):
            raise too_long
        for count, frame in enumerate(self._decode()):
            if count == limit:
                raise too_long
            yield frame

    def source_has_frame(self, index: int) -> bool:
        """Return whether the source has a frame of this number, chosen or not. That seldom takes decoding."""
        if hasattr(self.source, "has_frame"):  # a video file, whose header is no reason to refuse it
            return bool(self.source.has_frame(index))
        return index < (self.source.header().n_frames or 0)

    def _decode(self) -> Iterator[np.ndarray]:
        shape = None
        try:
            for number, frame in zip(self._chosen, self.source.frames(self._chosen), strict=False):
                if frame.shape != (shape := shape or frame.shape):
                    raise ValueError(
                        f"Frame {number} of {self.name} is {frame.shape[1]}×{frame.shape[0]}, but those before it are "
                        f"{shape[1]}×{shape[0]}. Give all frames one size, and remove pictures that are not frames."
                    )
                yield self._cut_out(frame)
        except UnreadableFrameError as error:
            fault = f"{self.name} cannot be read at frame {error.frame}: {error.cause}."
            if not self.allow_partial:
                remedy = ", or take the frames before that with allow_partial=True" if shape else ""
                raise ValueError(f"{fault} Copy it again{remedy}.") from None
            if shape is None:
                raise NoFramesError(fault) from None
            warnings.warn(f"{fault} Only the frames before that are used.", PartialVideoWarning, stacklevel=2)
        if shape is None:
            raise NoFramesError(f"{self.name} ends before frame {self.start}. Choose an earlier start.")

    def _cut_out(self, frame: np.ndarray) -> np.ndarray:
        if self.crop is None:
            return frame
        _check_fits(self.crop, frame.shape[:2], self.name)
        return frame[window_of(self.crop)].copy()

    def fingerprint(self) -> str:
        """Digest the content as it is now, and the frames and the crop chosen of it."""
        choice = repr((self.start, self.stop, self.stride, self.input_shape, self.allow_partial))
        choice += repr(self.crop) if self.crop else ""
        return hashlib.sha256(choice.encode() + self.source.digest(self._chosen)).hexdigest()


def _check_range(start: Any, stop: Any, stride: Any) -> None:
    for name, value, least in (("start", start, 0), ("stride", stride, 1), ("stop", stop, None)):
        least = start + 1 if least is None else least
        if not (isinstance(value, Integral) and int(value) >= least) and not (name == "stop" and value is None):
            raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def _check_fits(crop: Crop, shape: tuple[int, ...], name: str) -> None:
    if crop[2] > shape[1] or crop[3] > shape[0]:
        raise ValueError(
            f"The crop {crop} leaves the frames of {name}, which are {shape[1]}×{shape[0]}. "
            "Give x0, y0, x1, y1 within them: corners, not a width and a height."
        )


def check_crop(crop: Any) -> Crop:
    """Return a crop as four integers."""
    try:
        x0, y0, x1, y1 = (int(number) if number == int(number) else -1 for number in crop)
    except TypeError, ValueError, OverflowError:
        x0 = y0 = x1 = y1 = -1
    if not (0 <= x0 < x1 and 0 <= y0 < y1):
        raise ValueError(
            f"crop must be x0, y0, x1, y1 in whole pixels, with 0 <= x0 < x1 and 0 <= y0 < y1; got {crop!r}. "
            "Give corners, not a width and a height."
        )
    return x0, y0, x1, y1


def _crop_within(video: Video, crop: Any) -> Crop | None:
    """Return where a crop of a handle's frames lies in those of its source."""
    if crop is None:
        return video.crop
    checked = check_crop(crop)
    if video.crop is None:
        return checked
    _check_fits(checked, shape_of(video.crop), repr(video))
    return check_crop(np.add(checked, video.crop[:2] * 2))


def open_video(
    source: Any,
    *,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    crop: Sequence[int] | None = None,
    name: str = "",
    allow_partial: bool = False,
) -> Video:
    """Check a source and return a handle on it, without decoding it.

    Parameters
    ----------
    source : path, list of paths, array or Video
        A video file, an animated image or TIFF stack, a folder of frames, the paths of frames, or an array
        (n_frames, height, width, 3) in RGB or (n_frames, height, width) in grey.
    start, stop, stride : int, optional
        The frames to take, as in a slice. Of a `Video`, they count among the frames that it has chosen.
    crop : (int, int, int, int), optional
        ``x0, y0, x1, y1`` of the part of the frame to take. Of a `Video`, they count within its own crop. To an
        estimator the handle is a video of that part. `skstp.propose`, `skstp.follow` and files of tubes give pixels
        of the whole frame.
    name : str, optional
        What messages call the video. By default, its path.
    allow_partial : bool, default False
        Take what can be read of a file that is cut short or damaged, with a warning instead of an error.

    Returns
    -------
    Video
        It may stand wherever a video may, an entry of X included.
    """
    _check_range(start, stop, stride)
    if not isinstance(source, Video):
        source = Video(*locate(source, name or "the array"))
    chosen = source._chosen[start:stop:stride]
    if not chosen:
        raise NoFramesError(f"{source!r} ends before its frame {start}. Choose an earlier start.")
    return replace(
        source,
        name=name or source.name,
        start=chosen.start,
        stop=None if stop is None and source.stop is None else chosen[-1] + 1,
        stride=chosen.step,
        crop=_crop_within(source, crop),
        allow_partial=allow_partial or source.allow_partial,
    )


def _is_single_video(X: Any) -> bool:
    shape: Any = getattr(X, "shape", ())
    return (
        isinstance(X, str | os.PathLike | Video) or len(shape) == 3 or (len(shape) == 4 and shape[3] in CHANNEL_COUNTS)
    )


def check_videos(X: Any) -> list[Video]:
    """Return a handle on each entry of X."""
    if _is_single_video(X):
        raise TypeError("X must have one entry per video, and got a single video. Wrap it in a list.")
    if not isinstance(X, Iterable) or isinstance(X, Mapping | Set | bytes):
        raise TypeError(f"X must be a list with one entry per video; got {type(X).__name__}.")
    videos = [entry if isinstance(entry, Video) else Video(*locate(entry, f"X[{i}]")) for i, entry in enumerate(X)]
    if not videos:
        raise ValueError("X is empty. Pass at least one video.")
    return videos


def read_video(
    source: Any,
    *,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    allow_partial: bool = False,
    max_bytes: int | None = MAX_BYTES,
) -> np.ndarray:
    """Read a whole clip into memory.

    Parameters
    ----------
    source, start, stop, stride, allow_partial
        As in `open_video`.
    max_bytes : int or None, default 2 GiB
        Refuse a clip whose array would be larger. None lifts the limit.

    Returns
    -------
    uint8 array of shape (n_frames, height, width, 3)
        RGB, upright.

    Examples
    --------
    >>> read_video(np.ones((10, 24, 32)), stride=2).shape
    (5, 24, 32, 3)
    """
    video = open_video(source, start=start, stop=stop, stride=stride, allow_partial=allow_partial)
    height, width = video.frame_shape
    limit = None if max_bytes is None else int(max_bytes // (height * width * 3))
    # One buffer that grows: a list of frames and their stack would take twice the memory.
    pixels = bytearray()
    for frame in video._frames_up_to(limit, f"max_bytes={max_bytes}"):
        pixels += frame.data
    return np.frombuffer(pixels, np.uint8).reshape(-1, *frame.shape)
