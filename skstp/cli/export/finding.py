"""Find what ``skstp export`` is given: each video's tubes, the video itself, and the review of them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import skstp
from skstp.cli import labelled, options
from skstp.cli.console import say
from skstp.io.outputs import is_our_folder
from skstp.io.run_record import RunRecord

if TYPE_CHECKING:
    from skstp.io.video import Video
    from skstp.review.record import Review
    from skstp.tubes import Tubes

_SUFFIX = ".tubes"
_FINDERS = ("propose", "follow")
_REVIEWS = "*review*.json"


@dataclass(frozen=True)
class Result:
    """The tubes of one video. ``name`` may start with sub-folders, and ``reading`` goes to `~skstp.io.read_tubes`."""

    name: str
    path: Path
    video: "Video | None"
    reading: dict[str, Any]
    review: "Review | None" = None

    @cached_property
    def _tubes(self) -> "Tubes":
        return skstp.io.read_tubes(self.path, video=self.video, **self.reading)

    def run_settings(self) -> dict[str, Any]:
        """Return the recorded settings of the run that found the tubes, if they lie in its folder."""
        return RunRecord.read(self.path.parent).settings if self.path in _tubes_of_run(self.path.parent) else {}

    def shots(self) -> Iterator["Tubes"]:
        """Yield the tubes as they are stored. Those of our own format come a shot at a time."""
        from skstp.io.formats.fit import fitting

        if (self.reading["format"] or self.path.suffix.lower()) not in (options.TubeFormat.SKSTP, _SUFFIX):
            yield self._tubes
            return
        shots = skstp.io.read_shots(self.path)
        yield from fitting(shots, self.video, str(self.path)) if self.video else shots


class _Videos:
    """What ``--video`` names: a video, a folder of videos, or nothing."""

    def __init__(self, source: str | None) -> None:
        self.source, self.in_folder = source, options.videos_in(source) if source else None

    @cached_property
    def _by_content(self) -> dict[str, Any]:
        videos: list[Any] = self.in_folder or [self.source]
        return {skstp.io.open_video(video).fingerprint(): video for video in videos}

    def of_run(self, folder: Path) -> "Video | None":
        """Return the video of a run: the one given, or else the one that it recorded, if that is there unchanged."""
        record = RunRecord.read(folder)
        digest, allow_partial = record.settings.get("video"), bool(record.settings.get("allow-partial"))
        if self.source:
            if digest not in self._by_content:
                raise ValueError(
                    f"{self.source} does not hold the video that {folder} was made from. Give that one. "
                    f"To use another encoding of it, name the {_SUFFIX} file in place of its folder."
                )
            return skstp.io.open_video(self._by_content[digest], allow_partial=allow_partial)
        with suppress(OSError, ValueError):
            path = os.path.normpath(folder.resolve() / (record.video or ""))
            if record.video and skstp.io.open_video(path).fingerprint() == digest:
                return skstp.io.open_video(path, allow_partial=allow_partial)
        return None


def _tubes_of_run(folder: Path) -> list[Path]:
    entries = RunRecord.read(folder).entries.items()
    return [folder / name for name, entry in entries if name.endswith(_SUFFIX) and entry.writer in _FINDERS]


def _runs_below(root: Path) -> Iterator[Path]:
    """Yield the tubes of each run of propose or follow in and below a folder."""
    if len(files := _tubes_of_run(root)) > 1:
        raise ValueError(f"{root} holds both {files[0].name} and {files[1].name}. Name the file that you mean.")
    if not files and any(root.glob("unfinished-*")):
        raise ValueError(f"The run in {root} is not finished. Run its command again, or move the folder away.")
    yield from files
    for child in sorted(root.glob("[!.]*")):
        if child.is_dir() and not child.is_symlink() and not is_our_folder(child):
            yield from _runs_below(child)


def _holds_label_files(folder: Path) -> bool:
    """Return whether a folder holds the labels of several videos, and not itself a format such as YOLO."""
    suffixes = {file.suffix.lower() for file in folder.glob("[!.]*")}
    return bool(suffixes & {_SUFFIX, ".csv", ".xml"}) and suffixes.isdisjoint([".txt", ".png", ".yaml", ".yml"])


def _results_at(path: Path, videos: _Videos, reading: dict[str, Any], skip_missing: bool) -> list[Result]:
    """Return the runs below a folder, the labels of a folder of videos, or the tubes of one file."""

    def result(tubes: Path, video: "Video | None", place: Path) -> Result:
        return Result(place.with_name(video.stem).as_posix() if video else place.as_posix(), tubes, video, reading)

    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}. Check the path.")
    if path.is_dir() and (runs := list(_runs_below(path))):
        places = [run.parent.relative_to(path) if run.parent != path else Path(path.resolve().name) for run in runs]
        return [result(run, videos.of_run(run.parent), place) for run, place in zip(runs, places, strict=True)]
    if videos.in_folder and videos.source and path.is_dir():
        root = Path(videos.source).expanduser()
        files = labelled.label_files(videos.in_folder, root, path, skip_missing)
        return [result(file, skstp.io.open_video(video), video.relative_to(root)) for video, file in files.items()]
    if path.is_dir() and not reading["format"] and _holds_label_files(path):
        raise ValueError(
            f"{path} holds files of labels. Name the files, or give the folder of their videos as --video."
        )
    if path in _tubes_of_run(path.parent) and (videos.in_folder or not videos.source):
        return [result(path, videos.of_run(path.parent), Path(path.stem))]
    return [result(path, skstp.io.open_video(videos.source) if videos.source else None, Path(path.resolve().stem))]


def find_results(paths: Sequence[Path], video: str | None, reading: dict[str, Any], skip_missing: bool) -> list[Result]:
    """Return the tubes of each video that the paths hold. Their names differ, and `labelled` can match them."""
    from skstp.io.datasets import distinct_names

    videos = _Videos(video)
    results = [each for path in paths for each in _results_at(path.expanduser(), videos, reading, skip_missing)]
    results = list({(each.path.resolve(), each.video and each.video.name): each for each in results}.values())
    uses = Counter(each.name.casefold() for each in results)
    names = [
        each.name + Path(each.video.name).suffix if each.video and uses[each.name.casefold()] > 1 else each.name
        for each in results
    ]
    return [replace(each, name=name) for each, name in zip(results, distinct_names(names), strict=True)]


def _digest(result: Result) -> str:
    from skstp.review.digest import ResultsDigest

    digest = ResultsDigest()
    for shot in result.shots():
        digest.add(shot)
    return digest.hexdigest()


def with_reviews(results: list[Result], paths: Sequence[Path], skip_missing: bool) -> list[Result]:
    """Give each result the review that is of it. Unreviewed proposals must not slip in among reviewed ones."""
    paths, digests = [path.expanduser() for path in paths], list(map(_digest, results))
    reviews: dict[str, Review] = {}
    for path in paths:
        for file in sorted(path.rglob(_REVIEWS)) if path.is_dir() else [path]:
            if (review := skstp.review.read_review(file)).results in digests:
                if replace(first := reviews.setdefault(review.results, review), name=review.name) != review:
                    raise ValueError(f"Both {first.name} and {file} are reviews of the same results. Keep the later.")
            elif not path.is_dir():
                raise ValueError(f"{file} is a review of other results. Give those that its page was made from.")
    missing = [result.path for result, digest in zip(results, digests, strict=True) if digest not in reviews]
    if missing and not (skip_missing and reviews):
        raise FileNotFoundError(
            f"There is no review of {len(missing)} of the {len(results)} results, first {missing[0]}. "
            f"Save one from its page, named like {_REVIEWS}{', or pass --skip-missing' * bool(reviews)}."
        )
    if missing:
        say(f"warning: left out {len(missing)} of the {len(results)} results for want of a review, first {missing[0]}")
    return [replace(each, review=reviews[key]) for each, key in zip(results, digests, strict=True) if key in reviews]
