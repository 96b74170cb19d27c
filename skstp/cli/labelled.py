"""The labelled videos that ``evaluate`` and ``tune`` work on: a published benchmark, or the user's own."""

from collections import defaultdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import skstp
from skstp.cli.console import say
from skstp.cli.options import TubeFormat, videos_in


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
VideoId = Annotated[str | None, typer.Option(metavar="ID", help="The video to take from a COCO file with several.")]
DatasetName = Annotated[Dataset | None, typer.Option(case_sensitive=False, help="The benchmark that DATA holds.")]
SkipMissing = Annotated[
    bool, typer.Option("--skip-missing", help="Leave out videos whose files or labels are missing.")
]


def _label_files(videos: list[Path], folder: Path) -> dict[Path, Path]:
    """Match each video to the entry of a folder that has its name, apart from the suffix and letter case."""
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. For several videos, --labels is a folder of label files.")
    taken = {video.resolve() for video in videos}
    entries = defaultdict(list)
    for entry in sorted(folder.iterdir()):
        if entry.resolve() not in taken:
            entries[_key(entry)].append(entry)
    matches: dict[Path, Path] = {}
    for video in videos:
        found = entries.get(video.name.casefold()) or entries.get(_key(video), [])
        if len(found) > 1:
            raise ValueError(f"Both {found[0]} and {found[1]} could be the labels of {video}. Keep one of them.")
        if found and found[0] in matches.values():
            raise ValueError(
                f"{found[0]} could be the labels of two videos. Name it in full: {video.name}{found[0].suffix}."
            )
        if found:
            matches[video] = found[0]
    return matches


def _key(path: Path) -> str:
    return (path.name if path.is_dir() else path.stem).casefold()


def _load_own(source: str, labels: Path, skip_missing: bool, reading: dict[str, Any]) -> Any:
    from skstp.datasets.collection import Clip, make_bunch

    if (reading["video_id"] or "").isdecimal():
        reading = reading | {"video_id": int(reading["video_id"])}
    videos = videos_in(source) or []
    files = _label_files(videos, labels) if videos else {Path(source): labels}
    missing = [video for video in videos if video not in files]
    if not files or (missing and not skip_missing):
        remedy = ", or pass --skip-missing" if files else ""
        raise FileNotFoundError(
            f"{labels} has no labels for {len(missing)} of the {len(videos)} videos, first {missing[0].name}. "
            f"Name them after the video, as in {missing[0].stem}.csv{remedy}."
        )
    clips = {
        video.name: Clip(video, skstp.io.read_tubes(path, video=video, **reading)) for video, path in files.items()
    }
    return make_bunch(clips, [video.name for video in missing])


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
    from sklearn.model_selection import KFold, check_cv

    if len(data.videos) < 2:
        raise ValueError(
            "Holding videos out takes at least two, and there is one. Add videos, or only fit: tune --trials 0."
        )
    if (n_groups := len(set(data.groups))) < 2:
        raise ValueError(f"All the videos are from {data.groups[0]}, so none can be held out. Add others.")
    if cv.isdecimal() and int(cv) >= 2:
        n_folds = min(int(cv), n_groups)
        if n_groups < len(data.videos):
            return skstp.model_selection.group_folds(data.groups, n_folds)
        return list(KFold(n_folds, shuffle=True, random_state=seed).split(data.videos))
    if (name := cv.replace("-", "_")) not in data.splits:
        raise typer.BadParameter(f"give a number from 2, or one of: {', '.join(data.splits)}", param_hint="--cv")
    return list(check_cv(data.splits[name]).split(data.videos))
