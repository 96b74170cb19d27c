"""The labelled videos that ``evaluate`` and ``tune`` work on: a published benchmark, or the user's own."""

from collections import defaultdict
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

import skstp
from skstp.cli.console import say
from skstp.cli.options import TubeFormat, videos_in

PAGE_SUFFIX = ".html"


class Dataset(StrEnum):
    SEGTRACK = "segtrack"
    DAVIS = "davis"
    UCF_SPORTS = "ucf-sports"
    UCF101_24 = "ucf101-24"
    JHMDB = "jhmdb"
    MOT = "mot"
    XIPH = "xiph"


Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A video or a folder of videos, with --labels; or a dataset's folder.")
]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="The labels of the video, or a folder with a file named after each video."),
]
LabelFormat = Annotated[
    TubeFormat | None, typer.Option(case_sensitive=False, help="The format of the labels, if their names do not tell.")
]
FirstFrame = Annotated[
    int | None, typer.Option(metavar="N", help="The labels' number for the first frame, if not the format's usual one.")
]
VideoId = Annotated[str | None, typer.Option(metavar="ID", help="The video to take from labels of several.")]
DatasetName = Annotated[Dataset | None, typer.Option(case_sensitive=False, help="The benchmark that DATA holds.")]
SkipMissing = Annotated[
    bool, typer.Option("--skip-missing", help="Leave out videos whose files or labels are missing.")
]


def _named_after(videos: list[Path], root: Path, folder: Path) -> dict[Path, Path]:
    """Match each video below ``root`` to the entry of a folder that has its name, apart from suffix and letter case.

    The entry of a video in a sub-folder lies in the same sub-folder of ``folder``, or else at its top.
    """
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. For several videos, --labels is a folder of label files.")
    places = {video: video.relative_to(root).parent for video in videos}
    taken = {path for video in videos for path in (video.resolve(), *video.resolve().parents)}
    entries = defaultdict(list)
    for place in {Path(), *places.values()}:
        for entry in sorted((folder / place).glob("*")):
            if entry.resolve() not in taken and entry.suffix != PAGE_SUFFIX:
                entries[place, _key(entry)].append(entry)
    owners: dict[Path, Path] = {}
    for video in videos:
        keys = product([places[video], Path()], [video.name.casefold(), _key(video)])
        found = next((entries[key] for key in keys if key in entries), [])
        if len(found) > 1:
            raise ValueError(f"Both {found[0]} and {found[1]} could be the labels of {video}. Keep one of them.")
        if found and owners.setdefault(found[0], video) != video:
            in_full = folder / f"{video.relative_to(root)}{found[0].suffix}"
            raise ValueError(f"{found[0]} could be the labels of two videos. Name it in full, as in {in_full}.")
    return {video: path for path, video in owners.items()}


def _key(path: Path) -> str:
    return (path.name if path.is_dir() else path.stem).casefold()


def _in_dataset(videos: list[Path], folder: Path) -> dict[Path, Path]:
    """Match videos to a dataset that skstp wrote, which knows them by their content. It is empty for other folders."""
    from skstp.io.formats.members import members_of, read_members

    members = read_members(folder)
    return {video: folder for video in videos if members and members_of(skstp.io.open_video(video), members)}


def label_files(videos: list[Path], root: Path, labels: Path, skip_missing: bool) -> dict[Path, Path]:
    """Return the path of the labels of each video below ``root``."""
    files = _in_dataset(videos, labels) or _named_after(videos, root, labels)
    if (missing := [video for video in videos if video not in files]) and not (files and skip_missing):
        raise FileNotFoundError(
            f"{labels} has no labels for {len(missing)} of the {len(videos)} videos, first "
            f"{missing[0].relative_to(root).as_posix()}. Name them after the video, as in {missing[0].stem}.csv"
            f"{', or pass --skip-missing' * bool(files)}."
        )
    return files


def _load_own(source: str, labels: Path, skip_missing: bool, reading: dict[str, Any]) -> Any:
    from skstp.datasets.collection import Clip, make_bunch

    root, videos = Path(source).expanduser(), videos_in(source) or []
    files = label_files(videos, root, labels, skip_missing) if videos else {root: labels}
    names = {video: video.relative_to(root).as_posix() for video in videos} or {root: root.name}
    clips = {
        names[video]: Clip(video, skstp.io.read_tubes(path, video=video, **reading)) for video, path in files.items()
    }
    return make_bunch(clips, [names[video] for video in videos if video not in files])


def load(source: str, dataset: Dataset | None, labels: Path | None, skip: bool, **reading: Any) -> Any:
    """Return the Bunch that the options describe. ``reading`` goes to `~skstp.io.read_tubes`."""
    if labels is not None and dataset is None:
        data = _load_own(source, labels.expanduser(), skip, reading)
    elif dataset is not None and labels is None:
        data = getattr(skstp.datasets, f"load_{dataset.name.lower()}")(source, missing="skip" if skip else "raise")
    else:
        raise typer.BadParameter("give either --labels for your own videos, or --dataset", param_hint="DATA")
    if data.missing:
        say(f"warning: left out {len(data.missing)} incomplete videos, first {data.missing[0]}")
    return data


def splits(data: Any, cv: str, seed: int) -> list[tuple[Any, Any]]:
    """Return the (train, test) indices that ``--cv`` names: a number of folds, or one of the dataset's splits."""
    from sklearn.model_selection import KFold

    from skstp.model_selection.splits import list_splits

    if len(data.videos) < 2:
        raise ValueError(
            "Holding videos out takes at least two, and there is one. Add videos, or only fit: tune --trials 0."
        )
    if (n_groups := len(set(data.groups))) < 2:
        raise ValueError(f"All the videos are from {data.groups[0]}, so none can be held out. Add others.")
    if cv.isdecimal() and int(cv) >= 2:
        n_folds = min(int(cv), n_groups)
        is_grouped = n_groups < len(data.videos)
        return list_splits(n_folds if is_grouped else KFold(n_folds, shuffle=True, random_state=seed), data.groups)
    if (name := cv.replace("-", "_")) not in data.splits:
        raise typer.BadParameter(f"give a number from 2, or one of: {', '.join(data.splits)}", param_hint="--cv")
    return list_splits(data.splits[name], data.groups)
