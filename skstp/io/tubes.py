"""Read and write tubes, in our format and in those of other programs."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from json import JSONDecodeError
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from skstp.io.atomic import atomic_path
from skstp.io.cropping import to_crop, to_whole_frame
from skstp.io.formats import coco, cvat, mot, native, table, yolo
from skstp.io.formats.rows import Hints
from skstp.io.formats.writing import ClassList
from skstp.io.outputs import whole_folder
from skstp.io.video import open_video
from skstp.tubes import Tubes
from skstp.tubes.ids import with_distinct_ids


class Format(NamedTuple):
    """A way to store tubes. One with no suffix is a folder.

    ``write`` takes the shots, the path and the whole video, and a `ClassList` if the format ``lists_classes``.
    """

    suffix: str
    read: Callable[[Path, Hints], Tubes]
    write: Callable[..., None]
    lists_classes: bool = False


def _read_native(path: Path, hints: Hints) -> Tubes:
    tubes = native.read(path, hints)
    hints.check_shape(tubes.frame_shape)
    if tubes.frame_shape is None:
        hints.check_boxes(tubes.boxes[tubes.present])
    hints.check_length(int(tubes.frames[tubes.observed].max(initial=-1)) + 1)
    return tubes


FORMATS = {
    "skstp": Format(".tubes", _read_native, native.write),
    "csv": Format(".csv", table.read, table.write),
    "mot": Format(".txt", mot.read, mot.write),
    "coco": Format(".json", coco.read, coco.write, lists_classes=True),
    "cvat": Format(".xml", cvat.read, cvat.write, lists_classes=True),
    "yolo": Format("", yolo.read, yolo.write, lists_classes=True),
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
        if path.is_dir() == bool(FORMATS[format].suffix):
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
) -> Tubes:
    """Read proposals, or labels to train and evaluate on.

    Parameters
    ----------
    path : path
    format : {"skstp", "csv", "mot", "coco", "cvat", "yolo"}, optional
        By default it follows from the suffix: ``.tubes``, ``.csv``, ``.txt``, ``.json``, ``.xml``, or a folder.
    video : path, array or Video, optional
        The video that the tubes belong to. They get one column for each of its frames, and so can serve as its ``y``.
        If it has a crop, they are moved into that.
    n_frames : int, optional
        The video's length, in place of ``video``. With neither, tubes end at the last frame that the file mentions.
    frame_shape : (int, int), optional
        The video's height and width, in place of ``video``. YOLO needs them.
    first_frame : int, optional
        The number that a CSV, MOT, COCO or YOLO file gives the video's first frame, if not the format's usual one.
    video_id : int or str, optional
        The id or name of the video to take from a COCO or CSV file with several.

    Returns
    -------
    Tubes
        With the file's ids, and NaN where a tube has no box. Frames that the file does not cover are not ``observed``.
        The shots of one file are joined; `read_shots` keeps them apart.
    """
    path = _existing(path)
    name, given = _format_name(path, format), None if video is None else open_video(video)
    handle = given and given.uncropped
    shape = handle.frame_shape if handle else frame_shape and (frame_shape[0], frame_shape[1])
    hints = Hints(handle, shape, first_frame, video_id, n_frames)
    with _naming(path, name):
        tubes = FORMATS[name].read(path, hints)
        tubes = tubes if hints.frames is None else tubes.reindex(hints.frames)
    tubes = replace(tubes, frame_shape=shape or tubes.frame_shape, video=handle)
    return to_crop(tubes, given) if given else tubes


def read_shots(path: str | os.PathLike[str]) -> Iterator[Tubes]:
    """Yield the shots of a ``.tubes`` file as they were written, holding one in memory at a time."""
    with _naming(path := _existing(path), "skstp"):
        yield from native.read_shots(path)


def _checked(shots: Any) -> Iterator[Tubes]:
    is_sequence = isinstance(shots, Iterable) and not isinstance(shots, Tubes | str)
    end = 0
    for shot in shots if is_sequence else [shots]:
        if not isinstance(shot, Tubes):
            raise TypeError(
                f"write_tubes takes a Tubes or the shots of a video, then a path; got {type(shot).__name__}."
            )
        if shot.start < end:
            raise ValueError(
                f"A shot starts at frame {shot.start}, before the one ahead of it ends. "
                "Give the shots of one video in order, and write each video to a file of its own."
            )
        end = shot.start + (shot.n_frames - 1) * shot.stride + 1
        yield to_whole_frame(shot)


def write_tubes(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
    *,
    video: Any = None,
    classes: Sequence[str] | None = None,
) -> None:
    """Write tubes. If that fails, what was at ``path`` is still there.

    Parameters
    ----------
    tubes : Tubes or iterable of Tubes
        Several are the shots of one video, as `skstp.propose_shots` yields them. They are written as they come.
        A shot that repeats an earlier one's id is numbered on from the greatest id so far.
    path : path
    format : {"skstp", "csv", "mot", "coco", "cvat", "yolo"}, optional
        By default it follows from the suffix: ``.tubes``, ``.csv``, ``.txt``, ``.json``, ``.xml``, or none.
    overwrite : bool, default False
        Whether to replace what is at ``path``. A folder is replaced only if it is an export that nobody has changed.
    video : path, array or Video, optional
        The video, if the tubes do not know theirs. It gives YOLO its images, and tells CVAT where the video ends.
    classes : sequence of str, optional
        The classes of a YOLO, COCO or CVAT export, in the order of their ids, so that several videos share them. It
        must hold every tube's name, or ``"object"`` for a tube with none. By default, the names in sorted order.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"write_tubes takes tubes, then a path; got {type(path).__name__} as the path.")
    path, class_list = Path(path).expanduser(), ClassList(classes)
    entry, shots = FORMATS[_format_name(path, format)], with_distinct_ids(_checked(tubes))
    # The first shot may take long, so the path is checked before it comes, and against its video only afterwards.
    inputs: list[Any] = [handle := None if video is None else open_video(video)]
    with (
        atomic_path(path, overwrite=overwrite, inputs=inputs)
        if entry.suffix
        else whole_folder(path, "yolo", overwrite=overwrite, inputs=inputs, is_unrecorded=yolo.looks_written)
    ) as partial:
        if first := list(islice(shots, 1)):
            inputs.append(handle := handle or first[0].video)
        whole = handle and replace(handle, start=0, stop=None, stride=1, crop=None)
        entry.write(chain(first, shots), partial, whole, *[class_list] * entry.lists_classes)
        if not entry.suffix:
            yolo.keep_images(path, partial)
