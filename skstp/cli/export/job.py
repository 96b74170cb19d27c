"""Write the chosen tubes of one video or many: as a file, as a dataset, or as a file for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import skstp
from skstp.cli import labelled
from skstp.cli.console import say
from skstp.cli.export.finding import Result
from skstp.cli.export.reviewing import Reviewing
from skstp.cli.export.selection import Selection
from skstp.cli.options import TubeFormat, jobs_across_videos
from skstp.cli.progress import progress_bars
from skstp.io.atomic import check_not_input
from skstp.io.outputs import OutputFolder

if TYPE_CHECKING:
    from skstp.tubes import Tubes

DATASETS = (TubeFormat.YOLO, TubeFormat.DAVIS)


@dataclass
class Export:
    """What to write. ``style`` has the arguments that the writers share, and ``summary`` grows as they work."""

    results: list[Result]
    selection: Selection
    format: TubeFormat
    style: dict[str, Any]
    overwrite: bool
    inputs: list[Any]
    reviewing: Reviewing
    n_jobs: int
    summary: list[dict[str, Any]] = field(default_factory=list)

    def shots(self, result: Result) -> Iterator["Tubes"]:
        """Yield what is exported of a video. Nothing is read or followed until a writer has checked its path."""
        shots: Any = result.shots()
        if result.review:
            with progress_bars(result.name):
                shots = [self.reviewing.apply(result.review, result, self.n_jobs)]
        n_tubes = n_frames = 0
        has_alternatives = False
        for shot in self.selection.apply(shots, result.path):
            n_tubes, n_frames = n_tubes + int(shot.present.any(axis=1).sum()), n_frames + int(shot.observed.sum())
            has_alternatives |= 0 < int(shot.primary.sum()) < len(shot)
            yield shot
        if has_alternatives and self.format in DATASETS and not self.selection.ids:
            say(f"warning: {result.path} has several tubes for each object. Choose with --review or --tubes auto")
        self.summary.append({"name": result.name, "source": str(result.path), "tubes": n_tubes, "frames": n_frames})

    def write_one(self, path: Path) -> list[Path]:
        (result,) = self.results
        check_not_input(path, self.inputs)
        skstp.io.write_tubes(self.shots(result), path, self.format, self.overwrite, video=result.video, **self.style)
        return [path]

    def write_dataset(self, path: Path, val: Any) -> list[Path]:
        from skstp.io.formats.members import read_members

        check_not_input(path, self.inputs)
        videos, names = [each.video for each in self.results], [each.name for each in self.results]
        chosen = self.style | ({} if val is None else {"val": val})
        tubes = list(map(self.shots, self.results))
        skstp.io.write_dataset(videos, tubes, path, self.format, self.overwrite, names=names, **chosen)
        for entry, member in zip(self.summary, read_members(path), strict=True):
            entry |= {"name": member.name, "split": member.split}
        return [path]

    def write_files(self, folder: Path, page: bool) -> list[Path]:
        """Write a file for each video, named after it, and on request a page of that file."""
        from skstp.cli.workers import all_side_by_side
        from skstp.io.tubes import FORMATS

        files = [Path(f"{result.name}{FORMATS[self.format].suffix}") for result in self.results]
        written = [each for file in files for each in (file, *[file.with_suffix(labelled.PAGE_SUFFIX)] * page)]
        output = OutputFolder(
            folder, "export", sorted({file.parts[0] for file in written}), self.overwrite, self.inputs
        )
        with output.writing() as new, TemporaryDirectory(prefix="skstp-") as scratch:
            results, style = self.results, self.style
            if len(results) > 1 and FORMATS[self.format].lists_classes and "classes" not in style:
                # The classes are known only when all videos are done, so their tubes wait in files.
                stored = [Path(scratch, f"{number}.tubes") for number in range(len(results))]
                style = style | {"classes": _common_classes(self._for_each(Export._store, stored))}
                tasks = [
                    partial(_convert, path, new / file, self.format, result.video, style)
                    for path, file, result in zip(stored, files, results, strict=True)
                ]
                all_side_by_side(tasks, [result.name for result in results], self.n_jobs)
            else:
                self._for_each(partial(Export._write_file, page=page), [new / file for file in files])
        return [folder / file for file in written]

    def _for_each(self, method: Callable[["Export", Path], Any], paths: list[Path]) -> list[Any]:
        """Return ``method(export, path)`` for an export of each video alone, and gather their summaries."""
        from skstp.cli.workers import all_side_by_side

        alone = [replace(self, results=[result], inputs=[], summary=[]) for result in self.results]
        tasks = [partial(_with_summary, method, *pair) for pair in zip(alone, paths, strict=True)]
        n_jobs = jobs_across_videos(pipe, self.n_jobs) if (pipe := self.reviewing.pipeline) else self.n_jobs
        outcomes = all_side_by_side(tasks, [result.name for result in self.results], n_jobs)
        self.summary += [entry for _, summary in outcomes for entry in summary]
        return [value for value, _ in outcomes]

    def _write_file(self, path: Path, page: bool) -> None:
        self.write_one(path)
        if page:
            shots, video = skstp.io.read_shots(path), self.results[0].video
            skstp.plot.write_tubes_page(shots, path.with_suffix(labelled.PAGE_SUFFIX), video)

    def _store(self, path: Path) -> set[str]:
        """Write the tubes in our own format, and return their classes."""
        from skstp.io.formats.rows import UNNAMED

        names: set[str] = set()

        def noting_names() -> Iterator["Tubes"]:
            for shot in self.shots(self.results[0]):
                names.update(name or UNNAMED for name in shot.names or [""] * len(shot))
                yield shot

        skstp.io.write_tubes(noting_names(), path)
        return names


def _with_summary(method: Callable[[Export, Path], Any], export: Export, path: Path) -> tuple[Any, list[Any]]:
    return method(export, path), export.summary


def _convert(stored: Path, path: Path, format: TubeFormat, video: Any, style: dict[str, Any]) -> None:
    skstp.io.write_tubes(skstp.io.read_shots(stored), path, format, video=video, **style)


def _common_classes(of_videos: list[set[str]]) -> list[str] | None:
    """Return the classes of all videos, or None if they are class numbers, which each file keeps as they are."""
    from skstp.io.formats.writing import are_class_numbers

    names = set[str]().union(*of_videos)
    return None if are_class_numbers(names) else sorted(names)
