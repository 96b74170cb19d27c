"""Read and write tubes, in our format and in those of other programs."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from json import JSONDecodeError
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np

from skstp.io.atomic import atomic_path
from skstp.io.atomic_folder import atomic_folder
from skstp.io.formats import coco, cvat, mot, native, table, yolo
from skstp.io.formats.rows import Hints
from skstp.io.video import Video, open_video
from skstp.masks import TubeMask
from skstp.tubes import Tubes, blank_boxes, frame_shape_of


class Format(NamedTuple):
    """A way to store tubes. One with no suffix is a folder."""

    suffix: str
    read: Callable[[Path, Hints], Tubes]
    write: Callable[[Iterable[Tubes], Path, Video | None], None]


FORMATS = {
    "skstp": Format(".tubes", native.read, native.write),
    "csv": Format(".csv", table.read, table.write),
    "mot": Format(".txt", mot.read, mot.write),
    "coco": Format(".json", coco.read, coco.write),
    "cvat": Format(".xml", cvat.read, cvat.write),
    "yolo": Format("", yolo.read, yolo.write),
}
# How a file of the wrong structure shows itself, in the parsers or in a reader that looks for a field.
_MALFORMED = (BadZipFile, zlib.error, EOFError, ParseError, LookupError, TypeError, AttributeError, RuntimeError)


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


@dataclass(frozen=True, eq=False, repr=False)
class _RetimedMask:
    """A mask whose frame ``t`` is frame ``columns[t]`` of another, or is empty where that is -1."""

    mask: TubeMask
    columns: np.ndarray
    frame_shape: tuple[int, int]

    def __getitem__(self, frame: int) -> np.ndarray:
        column = int(self.columns[frame])
        return self.mask[column] if column >= 0 else np.zeros(self.frame_shape, bool)


def _retime(tubes: Tubes, frames: range, is_whole: bool) -> Tubes:
    """Put tubes on these frames of the source. If those go to its end, no box may lie beyond."""
    labelled = tubes.frames[tubes.present.any(axis=0)]
    if is_whole and labelled.size and labelled[-1] >= frames.stop:
        raise ValueError(
            f"it has a box in frame {labelled[-1]}, counted from 0, but the video has only {frames.stop} frames. "
            "Check that they belong together; if the file counts from 1, pass first_frame=1."
        )
    if frames == range(tubes.start, tubes.start + tubes.n_frames * tubes.stride, tubes.stride):
        return tubes
    boxes = blank_boxes(len(tubes), len(frames))
    columns, remainders = np.divmod(np.array(frames, int) - tubes.start, tubes.stride)
    known = (remainders == 0) & (columns >= 0) & (columns < tubes.n_frames)
    boxes[:, known], columns = tubes.boxes[:, columns[known]], np.where(known, columns, -1)
    shape = frame_shape_of(tubes)
    masks = tubes.masks and shape and tuple(_RetimedMask(mask, columns, shape) for mask in tubes.masks)
    occluded = np.zeros(boxes.shape[:2], bool)
    occluded[:, known] = tubes.occluded[:, columns[known]]
    timing: dict[str, Any] = {"start": frames.start, "stride": frames.step, "observed": None}
    return replace(tubes, boxes=boxes, masks=masks, occluded=occluded, **timing)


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
    n_frames : int, optional
        The video's length, in place of ``video``. With neither, tubes end at the last frame that the file mentions.
    frame_shape : (int, int), optional
        The video's height and width, in place of ``video``. YOLO needs them.
    first_frame : int, optional
        The number that a CSV, MOT, COCO or YOLO file gives the video's first frame, if not the format's usual one.
    video_id : int or str, optional
        The id or name of the video to take from a COCO file with several.

    Returns
    -------
    Tubes
        With NaN where a tube has no box. The shots of one file are joined; `read_shots` keeps them apart.
    """
    path = _existing(path)
    name, handle = _format_name(path, format), None if video is None else open_video(video)
    shape = handle.frame_shape if handle else frame_shape and (frame_shape[0], frame_shape[1])
    count = handle.count_frames() if handle else n_frames
    with _naming(path, name):
        tubes = FORMATS[name].read(path, Hints(handle, shape, first_frame, video_id))
        if shape and tubes.frame_shape not in (None, shape):
            raise ValueError(
                f"it is for frames of height and width {tubes.frame_shape}, but the video's are {shape}. "
                "Use the video that was labelled, at that size and rotation."
            )
        if count is not None:
            start, stop, stride = (handle.start, handle.stop, handle.stride) if handle else (0, None, 1)
            tubes = _retime(tubes, range(start, start + count * stride, stride), stop is None)
    return replace(tubes, frame_shape=shape or tubes.frame_shape, video=handle)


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
        yield shot


def write_tubes(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
    *,
    video: Any = None,
) -> None:
    """Write tubes. If that fails, what was at ``path`` is still there.

    Parameters
    ----------
    tubes : Tubes or iterable of Tubes
        Several are the shots of one video, as `skstp.propose_shots` yields them. They are written as they come.
    path : path
    format : {"skstp", "csv", "mot", "coco", "cvat", "yolo"}, optional
        By default it follows from the suffix: ``.tubes``, ``.csv``, ``.txt``, ``.json``, ``.xml``, or none.
    overwrite : bool, default False
        Whether to replace what is at ``path``. A folder that holds anything but an earlier export is never replaced.
    video : path, array or Video, optional
        The video, if the tubes do not know theirs. It gives YOLO its images, and CVAT the number of frames.
    """
    shots = _checked(tubes)
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"write_tubes takes tubes, then a path; got {type(path).__name__} as the path.")
    path = Path(path).expanduser()
    entry = FORMATS[_format_name(path, format)]
    if path.exists() and (path.is_dir() == bool(entry.suffix) or (path.is_dir() and not yolo.is_ours(path))):
        raise FileExistsError(f"{path} exists and is no earlier export in this format. Choose another name.")
    with (atomic_path if entry.suffix else atomic_folder)(path, overwrite=overwrite) as partial:
        first = list(islice(shots, 1))
        handle = open_video(video) if video is not None else first[0].video if first else None
        entry.write(chain(first, shots), partial, handle and replace(handle, start=0, stop=None, stride=1))
