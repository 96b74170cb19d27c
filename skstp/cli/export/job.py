"""Write the chosen tubes of one video or many: as a file, as a dataset, or as a file for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import skstp
from skstp.cli import labelled
from skstp.cli.console import progress_bars, say
from skstp.cli.export.finding import Result
from skstp.cli.export.selection import Selection
from skstp.cli.options import TubeFormat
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
    pipeline: Any
    n_jobs: int
    summary: list[dict[str, Any]] = field(default_factory=list)

    def shots(self, result: Result) -> Iterator["Tubes"]:
        """Yield what is exported of a video. Nothing is read or followed until a writer has checked its path."""
        shots: Any = result.shots()
        if result.review:
            with progress_bars(result.name):
                shots = [
                    skstp.review.apply_review(result.review, shots, result.video, self.pipeline, n_jobs=self.n_jobs)
                ]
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
        from skstp.io.tubes import FORMATS

        files = [Path(f"{result.name}{FORMATS[self.format].suffix}") for result in self.results]
        written = [each for file in files for each in (file, *[file.with_suffix(labelled.PAGE_SUFFIX)] * page)]
        output = OutputFolder(
            folder, "export", sorted({file.parts[0] for file in written}), self.overwrite, self.inputs
        )
        with output.writing() as new, TemporaryDirectory(prefix="skstp-") as scratch:
            tubes, style = list(map(self.shots, self.results)), self.style
            if len(tubes) > 1 and FORMATS[self.format].lists_classes and "classes" not in style:
                tubes, classes = _with_common_classes(tubes, Path(scratch))
                style = style | {"classes": classes}
            for result, shots, file in zip(self.results, tubes, files, strict=True):
                skstp.io.write_tubes(shots, new / file, self.format, video=result.video, **style)
                if page:
                    path = new / file.with_suffix(labelled.PAGE_SUFFIX)
                    skstp.plot.write_tubes_page(skstp.io.read_shots(new / file), path, result.video)
        return [folder / file for file in written]


def _with_common_classes(tubes: list[Iterator["Tubes"]], scratch: Path) -> tuple[list[Iterator["Tubes"]], Any]:
    """Run through the shots of all videos for their classes, and return them again from files.

    There is no list if the names are class numbers, which each file keeps as they are.
    """
    from skstp.io.formats.rows import UNNAMED
    from skstp.io.formats.writing import are_class_numbers

    names: set[str] = set()

    def noting_names(shots: Iterator["Tubes"]) -> Iterator["Tubes"]:
        for shot in shots:
            names.update(name or UNNAMED for name in shot.names or [""] * len(shot))
            yield shot

    files = [scratch / f"{number}.tubes" for number in range(len(tubes))]
    for shots, file in zip(tubes, files, strict=True):
        skstp.io.write_tubes(noting_names(shots), file)
    return list(map(skstp.io.read_shots, files)), None if are_class_numbers(names) else sorted(names)
