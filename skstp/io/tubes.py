"""Read and write tubes, in our format and in those of other programs."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from json import JSONDecodeError
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np

from skstp.io.atomic import atomic_path
from skstp.io.cropping import to_crop, to_whole_frame
from skstp.io.formats import coco, cvat, davis, mot, native, table, yolo
from skstp.io.formats.fit import check_numbering, fitting
from skstp.io.formats.rows import Hints
from skstp.io.formats.writing import TOLERANCE, ClassList, Style
from skstp.io.outputs import whole_folder
from skstp.io.video import Video, open_video
from skstp.tubes import Tubes
from skstp.tubes.ids import with_distinct_ids


class Format(NamedTuple):
    """A way to store tubes. One with no suffix is a folder.

    ``write`` takes the shots, the path, the whole video and a `Style`, whose shapes are among the format's ``shapes``.
    """

    suffix: str
    read: Callable[[Path, Hints], Tubes]
    write: Callable[[Iterable[Tubes], Path, Video | None, Style], None]
    shapes: tuple[str, ...] = ("boxes",)
    lists_classes: bool = False
    describes_video: bool = False  # whether it holds the video's size or its images


def _read_native(path: Path, hints: Hints) -> Tubes:
    tubes = native.read(path, hints)
    hints.check_shape(tubes.frame_shape)
    if tubes.frame_shape is None:
        hints.check_boxes(tubes.boxes[tubes.present])
    hints.check_length(int(tubes.frames[tubes.observed].max(initial=-1)) + 1)
    is_drawn = tubes.confidence == 1
    if not hints.keyframes or not is_drawn.any():
        return tubes
    is_kept = is_drawn | ~is_drawn.any(axis=1, keepdims=True)
    return replace(tubes, boxes=np.where(is_kept[..., None], tubes.boxes, np.nan))


def _write_native(shots: Iterable[Tubes], path: Path, video: Video | None, style: Style) -> None:
    native.write((replace(shot, masks=None) if style.shapes == "boxes" else shot for shot in shots), path, video)


_ALL_SHAPES = ("boxes", "polygons", "masks")
FORMATS = {
    "skstp": Format(".tubes", _read_native, _write_native, ("boxes", "masks")),
    "csv": Format(".csv", table.read, table.write),
    "mot": Format(".txt", mot.read, mot.write),
    "coco": Format(".json", coco.read, coco.write, _ALL_SHAPES, lists_classes=True, describes_video=True),
    "cvat": Format(".xml", cvat.read, cvat.write, _ALL_SHAPES, lists_classes=True, describes_video=True),
    "yolo": Format("", yolo.read, yolo.write, ("boxes", "polygons"), lists_classes=True, describes_video=True),
    "davis": Format("", davis.read, davis.write, ("masks",), describes_video=True),
}
# How a file of the wrong structure shows itself, in the parsers or in a reader that looks for a field.
_MALFORMED = (
    BadZipFile,
    zlib.error,
    EOFError,
    ParseError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    ArithmeticError,
)


def _format_name(path: Path, format: str | None) -> str:
    suffix = "" if path.is_dir() else path.suffix.lower()
    format = format or next((name for name, entry in FORMATS.items() if entry.suffix == suffix), None)
    if format is None or (name := str(format).lower()) not in FORMATS:
        choices = ", ".join(f"{name!r} ({entry.suffix or 'a folder'})" for name, entry in FORMATS.items())
        raise ValueError(f"The format of {path} is not known. Give its suffix or format= as one of {choices}.")
    return name


def _existing(path: str | os.PathLike[str]) -> Path:
    if not (path := Path(path).expanduser()).exists():
        raise FileNotFoundError(f"There is no file of tubes {path}. Check the path.")
    return path


@contextmanager
def _naming(path: Path, format: str) -> Iterator[None]:
    """Put the file's name before a reader's complaint."""
    try:
        if path.is_dir() == bool(FORMATS[format].suffix) and format != "davis":  # One of its images will do.
            raise ValueError(f"that format is {'a file' if path.is_dir() else 'a folder'}. Check the path and format=.")
        yield
    except JSONDecodeError as error:
        raise ValueError(f"Cannot read {path} as {format}: it holds JSON that is not valid ({error}).") from None
    except ValueError as error:
        raise ValueError(f"Cannot read {path} as {format}: {error}") from None
    except _MALFORMED as error:
        fault = f"{type(error).__name__}: {error}"
        raise ValueError(f"Cannot read {path} as {format}: it is damaged, or in another format ({fault}).") from error


def read_tubes(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    video: Any = None,
    n_frames: int | None = None,
    frame_shape: tuple[int, int] | None = None,
    first_frame: int | None = None,
    video_id: int | str | None = None,
    keyframes: bool = False,
) -> Tubes:
    """Read proposals, or labels to train and evaluate on.

    Parameters
    ----------
    path : path
    format : {"skstp", "csv", "mot", "coco", "cvat", "yolo", "davis"}, optional
        By default it follows from the suffix: ``.tubes``, ``.csv``, ``.txt``, ``.json``, ``.xml`` or ``.png``. A folder
        is YOLO's or DAVIS's, by what it holds.
    video : path, array or Video, optional
        The video that the tubes belong to. They get one column for each of its frames, and so can serve as its ``y``.
        If it has a crop, they are moved into that.
    n_frames : int, optional
        The video's length, in place of ``video``. With neither, tubes end at the last frame that the file mentions.
    frame_shape : (int, int), optional
        The video's height and width, in place of ``video``. YOLO needs them.
    first_frame : int, optional
        The number that the file gives the video's first frame, if not the format's usual one. Not for CVAT or skstp.
    video_id : int or str, optional
        The id or name of the video to take from a file or a dataset with several.
    keyframes : bool, default False
        Take only the boxes that were drawn, without those that CVAT interpolated or `skstp.follow` filled in. Where a
        file does not tell them apart, all count. Only the frames that then have a box are ``observed``.

    Returns
    -------
    Tubes
        With the file's ids, and NaN where a tube has no box. Frames that the file does not cover are not ``observed``.
        The shots of one file are joined; `read_shots` keeps them apart.
    """
    path = _existing(path)
    name = _format_name(path, format or ("davis" if davis.looks_like(path) else None))
    given = None if video is None else open_video(video)
    handle = given and given.uncropped
    shape = handle.frame_shape if handle else frame_shape and (frame_shape[0], frame_shape[1])
    hints = Hints(handle, shape, first_frame, video_id, n_frames, keyframes)
    with _naming(path, name):
        tubes = FORMATS[name].read(path, hints)
        tubes = tubes if hints.frames is None else tubes.reindex(hints.frames)
    observed: Any = tubes.present.any(axis=0) if keyframes else tubes.observed
    tubes = replace(tubes, frame_shape=shape or tubes.frame_shape, video=handle, observed=observed)
    return to_crop(tubes, given) if given else tubes


def read_detections(path: Path, video: Video) -> Tubes:
    """Read a detector's boxes for a whole video, with their scores as ``confidence``. A row is no one object."""
    name = _format_name(path := _existing(path), None)
    with _naming(path, name):
        tubes = FORMATS[name].read(path, Hints(video, video.frame_shape, detections=True))
    return replace(tubes, frame_shape=video.frame_shape, video=video)


def read_shots(path: str | os.PathLike[str]) -> Iterator[Tubes]:
    """Yield the shots of a ``.tubes`` file as they were written, holding one in memory at a time."""
    with _naming(path := _existing(path), "skstp"):
        yield from native.read_shots(path)


def checked_style(format: str, classes: Any, shapes: str | None, tolerance: float = TOLERANCE) -> Style:
    """Return the choices for a format's writer."""
    if shapes not in (None, *(known := FORMATS[format].shapes)):
        raise ValueError(
            f"The format {format} holds {' or '.join(known)}, and not {shapes!r}. Choose another of either."
        )
    if not (isinstance(tolerance, Real) and 0 <= tolerance <= 1):
        raise ValueError(f"tolerance must be a share of a box's size, from 0 to 1; got {tolerance!r}.")
    return Style(ClassList(classes), known[0] if len(known) == 1 else shapes, float(tolerance))


def checked_shots(shots: Any, style: Style, video: Video | None = None) -> Iterator[Tubes]:
    """Yield the shots of one video as a writer takes them: in order, with distinct ids, in the whole frame."""

    def check() -> Iterator[Tubes]:
        end = 0
        for shot in shots if isinstance(shots, Iterable) and not isinstance(shots, Tubes | str) else [shots]:
            if not isinstance(shot, Tubes):
                raise TypeError(
                    f"write_tubes takes a Tubes or the shots of a video, then a path; got {type(shot).__name__}."
                )
            if shot.start < end:
                raise ValueError(
                    f"A shot starts at frame {shot.start}, before the one ahead of it ends. "
                    "Give the shots of one video in order, and write each video to a file of its own."
                )
            if style.shapes in ("masks", "polygons") and shot.masks is None and shot.present.any():
                raise ValueError(
                    f"The tubes{f' of {video.name}' if video else ''} have boxes only, so they cannot be written as "
                    f"{style.shapes}. Follow them first, which gives them masks, or write boxes."
                )
            if video:
                check_numbering(shot, video)
            end = shot.start + (shot.n_frames - 1) * shot.stride + 1
            yield to_whole_frame(shot)

    return with_distinct_ids(check())


def write_tubes(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
    *,
    video: Any = None,
    classes: Sequence[str] | None = None,
    shapes: str | None = None,
    tolerance: float = TOLERANCE,
) -> None:
    """Write tubes. If that fails, what was at ``path`` is still there.

    Parameters
    ----------
    tubes : Tubes or iterable of Tubes
        Several are the shots of one video, as `skstp.propose_shots` yields them. They are written as they come.
        A shot that repeats an earlier one's id is numbered on from the greatest id so far.
    path : path
    format : {"skstp", "csv", "mot", "coco", "cvat", "yolo", "davis"}, optional
        By default it follows from the suffix: ``.tubes``, ``.csv``, ``.txt``, ``.json``, ``.xml``, or none for YOLO.
    overwrite : bool, default False
        Whether to replace what is at ``path``. A folder is replaced only if it is an export that nobody has changed.
    video : path, array or Video, optional
        The video, if the tubes do not know theirs. It gives YOLO its images, and tells CVAT where the video ends.
        COCO, CVAT, YOLO and DAVIS refuse tubes that do not fit its size or its length.
    classes : sequence of str, optional
        The classes of a YOLO, COCO or CVAT export, in the order of their ids, so that several videos share them. It
        must hold every tube's name, or ``"object"`` for a tube with none. By default, the names in sorted order.
    shapes : {"boxes", "polygons", "masks"}, optional
        What to write of each object. By default, ``.tubes``, COCO and DAVIS hold masks, and the others boxes.
        YOLO also takes polygons, for segmentation, and COCO and CVAT take all three.
    tolerance : float, default 0.05
        CVAT gets the fewest keyframes between which no side of a box is off by more than this share of its width or
        height. With more, one correction there mends a longer stretch. 0 keeps every box; above 0.2 is coarse.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"write_tubes takes tubes, then a path; got {type(path).__name__} as the path.")
    format = _format_name(path := Path(path).expanduser(), format)
    entry, style = FORMATS[format], checked_style(format, classes, shapes, tolerance)
    # The first shot may take long, so the path is checked before it comes, and against its video only afterwards.
    inputs: list[Any] = [handle := None if video is None else open_video(video)]
    shots = checked_shots(tubes, style, handle)
    with (
        atomic_path(path, overwrite=overwrite, inputs=inputs)
        if entry.suffix
        else whole_folder(path, format, overwrite=overwrite, inputs=inputs, is_unrecorded=yolo.is_version_1)
    ) as partial:
        if first := list(islice(shots, 1)):
            inputs.append(handle := handle or first[0].video)
        shots, whole = chain(first, shots), handle and handle.whole
        entry.write(fitting(shots, whole) if whole and entry.describes_video else shots, partial, whole, style)
        if not entry.suffix and (format == "yolo" or handle is None):
            yolo.keep_images(path, partial)
