"""What the loaders share: finding a dataset, saying what is missing of it, and the Bunch that they return."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from natsort import natsorted
from sklearn.model_selection import LeaveOneOut, PredefinedSplit
from sklearn.utils import Bunch

from skstp.io.video import open_video
from skstp.model_selection.splits import group_folds
from skstp.tubes import Tubes

type Missing = Literal["raise", "skip"]
type Root = str | os.PathLike[str]
IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".ppm")
N_GROUP_FOLDS = 3


class Clip(NamedTuple):
    """One video of a dataset. ``label`` is its class and ``group`` its source, if the dataset has such."""

    video: Any
    tubes: Tubes
    label: str | None = None
    group: str | None = None


class Release(NamedTuple):
    """A published dataset: its title, its layout in words, and where to get it."""

    title: str
    layout: str
    url: str

    def absent(self, fault: str) -> FileNotFoundError:
        return FileNotFoundError(f"{fault} {self.title} is laid out as {self.layout}. Get it from {self.url}.")

    def find(self, root: Root, *markers: str) -> Path:
        """Return the folder that holds one of ``markers``: ``root``, or one that an archive made up to two below."""
        root = Path(root).expanduser().absolute()
        for depth in ("", "*/", "*/*/"):
            found = {path.parents[marker.count("/")] for marker in markers for path in root.glob(depth + marker)}
            if len(found) > 1:
                raise ValueError(
                    f"Several folders look like {self.title}: {sorted(map(str, found))}. Give one of them."
                )
            if found:
                return found.pop()
        raise self.absent(f"There is no {markers[0]} in {root}." if root.is_dir() else f"There is no folder {root}.")

    def collect(
        self, load: Callable[[str], Clip], available: Iterable[str], names: Sequence[str] | None, missing: Missing
    ) -> Bunch:
        """Load the videos ``names``, or all that are ``available``. The Bunch lists those skipped as ``missing``."""
        if missing not in ("raise", "skip"):
            raise ValueError(f"missing must be 'raise' or 'skip'; got {missing!r}.")
        known = dict.fromkeys(available)
        wanted = list(known) if names is None else [names] if isinstance(names, str) else list(names)
        if unknown := [name for name in wanted if name not in known]:
            raise ValueError(f"{self.title} has no video {unknown[0]!r}. Its names begin {list(known)[:3]}.")
        clips, faults = {}, {}
        for name in wanted:
            try:
                clips[name] = load(name)
            except FileNotFoundError as error:
                faults[name] = f"{error.filename} does not exist." if error.filename else str(error)
        if not clips or (faults and missing == "raise"):
            first = "".join(f" First {name}: {fault}" for name, fault in list(faults.items())[:1])
            remedy = f" Pass missing='skip' to load the other {len(clips)}." if clips else ""
            raise self.absent(f"{len(faults)} of {len(wanted)} videos are missing or incomplete.{first}{remedy}")
        return make_bunch(clips, missing=list(faults))


def _splits_of(groups: list[str]) -> dict[str, Any]:
    """Return the splits that every dataset has. None of them trains on one video of a group and tests on another."""
    distinct, numbers = np.unique(groups, return_inverse=True)
    splits = {"leave_one_out": LeaveOneOut() if len(distinct) == len(groups) else PredefinedSplit(numbers)}
    if len(distinct) >= N_GROUP_FOLDS:
        splits["groups"] = group_folds(groups, N_GROUP_FOLDS)
    return splits


def make_bunch(clips: Mapping[str, Clip], missing: Sequence[str] = ()) -> Bunch:
    """Return the Bunch that all loaders do. A video with no class or no group has one of its own."""
    groups = [clip.group or name for name, clip in clips.items()]
    return Bunch(
        videos=[clip.video for clip in clips.values()],
        tubes=[replace(clip.tubes, video=open_video(clip.video)) for clip in clips.values()],
        names=list(clips),
        classes=[clip.label or name for name, clip in clips.items()],
        groups=groups,
        splits=_splits_of(groups),
        missing=list(missing),
    )


def add_split(data: Bunch, name: str, is_test: Sequence[bool]) -> None:
    """Add a split, if videos of both of its sides were loaded."""
    test = np.array(is_test)
    if test.any() and not test.all():
        data.splits[name] = [(np.flatnonzero(~test), np.flatnonzero(test))]


def add_standard_split(data: Bunch, is_test: Callable[[str], bool]) -> None:
    """Add the authors' split, given whether a video's name is one of its test set."""
    add_split(data, "standard", [is_test(name) for name in data.names])


def list_files(folder: Path, suffixes: Sequence[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Return a folder's files of some kinds in natural order, without the hidden ones that archivers leave."""
    return natsorted((path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes), key=str)


def list_folders(*parents: Path) -> list[str]:
    """Return the names of the folders in any of ``parents``, in order."""
    return sorted({path.name for parent in parents for path in parent.glob("[!.]*") if path.is_dir()})
