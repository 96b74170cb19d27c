"""Write the tubes of many videos as one dataset to train on."""

import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from numbers import Real
from pathlib import Path
from typing import Any

from skstp.io.formats import davis, yolo
from skstp.io.formats.fit import fitting
from skstp.io.formats.members import TRAIN, VAL, Labelled, Member, digest_of, write_members
from skstp.io.outputs import whole_folder
from skstp.io.tubes import checked_shots, checked_style
from skstp.io.video import Video, check_videos
from skstp.tubes import Tubes

WRITERS = {"yolo": yolo.write_dataset, "davis": davis.write_dataset}
VAL_SHARE = 0.2
_MAX_NAME = 50  # letters, which at four bytes each leave room for the rest of a file's name


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the names that repeat an earlier one, also if only in letter case, which many disks ignore."""
    names = list(names)
    stated, taken, distinct = {name.casefold() for name in names}, set(), []
    for name in names:
        numbered = (other for n in count(2) if (other := f"{name}-{n}").casefold() not in stated)
        distinct.append(chosen := next(each for each in chain([name], numbered) if each.casefold() not in taken))
        taken.add(chosen.casefold())
    return distinct


def _plain_name(name: str) -> str:
    """Return a name that is fit for a file, and for the lists that trainers split at spaces."""
    return re.sub(r"[^\w-]+", "-", unicodedata.normalize("NFC", name))[-_MAX_NAME:].strip("-") or "video"


def _held_out(val: Any, names: Sequence[str], digests: Sequence[str]) -> set[str]:
    """Return the digests of the videos to validate on. Equal videos are thus never on both sides."""
    distinct = sorted(set(digests))
    if isinstance(val, Collection):
        val = [val] if isinstance(val, str) else val
        if unknown := [name for name in val if name not in names]:
            raise ValueError(f"val= names {unknown[0]!r}, which is not among the videos {list(names)[:10]}.")
        held_out = {digest for name, digest in zip(names, digests, strict=True) if name in val}
        if len(held_out) == len(distinct):
            raise ValueError("val= names every video, which leaves none to train on. Name fewer.")
        return held_out
    if not (isinstance(val, Real) and 0 <= float(val) < 1):
        raise ValueError(f"val must be a share of the videos from 0 to below 1, or their names; got {val!r}.")
    if val and len(distinct) == 1:
        warnings.warn("One video cannot be split, so nothing is held out for validation. Add another.", stacklevel=3)
    return set(distinct[: min(max(round(float(val) * len(distinct)), bool(val)), len(distinct) - 1)])


def _origin(video: Video) -> object:
    """Return what two handles on one video share."""
    return getattr(video.source, "path", video.source)


def _own_shots(shots: Iterable[Tubes], video: Video, videos: Sequence[Video]) -> Iterator[Tubes]:
    """Yield the shots of a video, unless they know that they are of another of the videos."""
    for shot in shots:
        if shot.video and (origin := _origin(shot.video)) != _origin(video) and origin in map(_origin, videos):
            raise ValueError(
                f"The tubes for {video.name} are those of {shot.video.name}. Give videos and tubes in the same order."
            )
        yield shot


def write_dataset(
    videos: Any,
    tubes: Sequence[Tubes | Iterable[Tubes]],
    path: str | os.PathLike[str],
    format: str = "yolo",
    overwrite: bool = False,
    *,
    names: Sequence[str] | None = None,
    val: float | Collection[str] = VAL_SHARE,
    classes: Sequence[str] | None = None,
    shapes: str | None = None,
) -> None:
    """Write many videos as one dataset, with its images, one list of classes, and a split by video.

    ``read_tubes(path, video=video)`` gives a video's tubes back.

    Parameters
    ----------
    videos : list
        One entry for each video, as in X.
    tubes : list
        For each video a `Tubes`, or its shots. The frames that they observed are written.
    path : path
        The folder.
    format : {"yolo", "davis"}, default "yolo"
    overwrite, classes, shapes
        As in `write_tubes`.
    names : sequence of str, optional
        What the files of each video are named after. By default, its own file or folder. A name is cut down to
        letters, digits, ``_`` and ``-``, and numbered if another video has it too.
    val : float or collection of str, default 0.2
        The share of the videos that are for validation, or their names. A share above 0 takes at least one video
        and leaves at least one. Which it takes depends on their content alone.
    """
    if (format := str(format).lower()) not in WRITERS:
        raise ValueError(f"A dataset's format is 'yolo' or 'davis'; got {format!r}. Use write_tubes for each video.")
    given, style = check_videos(videos), checked_style(format, classes, shapes)
    handles = [video.whole for video in given]
    names = [video.stem for video in handles] if names is None else list(map(str, names))
    if isinstance(tubes, Tubes) or not len(handles) == len(tubes) == len(names):
        raise ValueError(
            f"There are {len(handles)} videos. Give tubes, and any names, as lists with an entry for each."
        )
    digests = [digest_of(video) for video in handles]
    held_out, plain_names = _held_out(val, names, digests), distinct_names(map(_plain_name, names))
    labelled = [
        Labelled(
            Member(name, VAL if digest in held_out else TRAIN, digest),
            video,
            fitting(_own_shots(checked_shots(shots, style, chosen), video, handles), video),
        )
        for name, digest, video, chosen, shots in zip(plain_names, digests, handles, given, tubes, strict=True)
    ]
    with whole_folder(Path(path).expanduser(), format, overwrite=overwrite, inputs=handles) as folder:
        WRITERS[format](labelled, folder, style)
        write_members((entry.member for entry in labelled), folder)
