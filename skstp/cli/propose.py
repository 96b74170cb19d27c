"""``skstp propose``"""

import hashlib
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skstp
from skstp.cli import options
from skstp.cli.console import counted, print_result, say
from skstp.cli.options import Overlay, TubeFormat
from skstp.cli.pictures import MAX_SIDE, picture_names, write_pictures
from skstp.cli.progress import progress_bars
from skstp.cli.results import Workspace
from skstp.cli.startup import import_sklearn_alone
from skstp.io.outputs import OutputFolder

if TYPE_CHECKING:
    from skstp.cli.spool import FrameSpool
    from skstp.io.video import Video
    from skstp.tubes import Tubes

TUBES = "proposals.tubes"
_UNRANKED_TOP = 5  # tubes in the overlay of a preset that cannot tell which are objects
_ENDINGS = {
    TubeFormat.SKSTP: ".tubes",
    TubeFormat.CSV: ".csv",
    TubeFormat.MOT: "-mot.txt",
    TubeFormat.COCO: "-coco.json",
    TubeFormat.CVAT: "-cvat.xml",
    TubeFormat.YOLO: "-yolo",
    TubeFormat.DAVIS: "-davis",
}


def file_names(stem: str) -> dict[TubeFormat, str]:
    """Return what a command calls its tubes in each format."""
    return {kind: stem + ending for kind, ending in _ENDINGS.items()}


def preset_file(preset: str) -> Path:
    from skstp.presets.loading import PRESETS, preset_path

    return preset_path(preset) if preset in PRESETS else Path(preset).expanduser()


def run_settings(video: "Video", preset: str, settings: list[str] | None, classes: list[str] | None) -> dict[str, Any]:
    """Return what the tubes of any command depend on, for its run record."""
    variant = b"accurate" if preset == "accurate" else b""  # it has the weights of "default"
    optional = options.recorded_settings(settings, video) | ({"classes": classes} if classes else {})
    return {
        "video": skstp.io.open_video(video.name).fingerprint(),
        "frames": [video.start, video.stop, video.stride],
        "allow-partial": video.allow_partial,
        "preset": hashlib.sha256(preset_file(preset).read_bytes() + variant).hexdigest(),
        "skstp": skstp.__version__,
    } | optional


_EXPORTS = file_names("proposals")


def _of_classes(shots: Iterator["Tubes"], classes: list[str]) -> Iterator["Tubes"]:
    """Yield the shots without those of a detector's names that ``--classes`` lacks, which are known only by now."""
    unlisted: set[str] = set()
    for shot in shots:
        unlisted.update(name for name in shot.names or () if name and name not in classes)
        yield shot.rename(["" if name in unlisted else name for name in shot.names]) if shot.names else shot
    if unlisted:
        warnings.warn(f"--classes lacks {', '.join(sorted(unlisted))}, so those tubes are of 'object'", stacklevel=1)


@dataclass(frozen=True)
class Job:
    """What to do with each video."""

    preset: str = "default"
    n_proposals: int | str = 100
    seed: int = 0
    split_shots: bool | None = None
    top: int | str = "auto"
    formats: list[TubeFormat] = field(default_factory=lambda: [TubeFormat.CSV])
    overlay: Overlay = Overlay.MP4
    page: bool = True
    n_jobs: int = -1
    overwrite: bool = False
    classes: list[str] | None = None
    settings: list[str] | None = None
    cache: Path | None = None

    @cached_property
    def pipeline(self) -> Any:
        shared = {"n_proposals": self.n_proposals, "random_state": self.seed}
        return options.fitted_pipeline(self.preset, self.settings, self.cache, **shared)

    def run(self, video: "Video", folder: Path) -> dict[str, Any]:
        """Write what is not yet there of a video's results, and return a summary of them."""
        from skstp.cli.spool import FrameSpool

        exports = [_EXPORTS[kind] for kind in dict.fromkeys([TubeFormat.SKSTP, *self.formats])]
        names = [*exports, *picture_names(self.overlay, self.page)]
        length = video.estimated_length
        with progress_bars(video.name, overlay=length, page=length):
            settings = self._settings(video)
            output = OutputFolder(folder, "propose", names, self.overwrite, [video, preset_file(self.preset)], settings)
            workspace = Workspace(folder, settings, video.start)
            with output.writing(then=workspace.remove) as new, closing(FrameSpool(video, MAX_SIDE)) as spool:
                if TUBES in (missing := output.check()):
                    self._find_tubes(video, workspace, spool if len(names) > len(exports) else None)
                shots = workspace.shots if TUBES in missing else lambda: skstp.io.read_shots(folder / TUBES)
                self._write(shots, new, missing, video, spool)
                summary = [{"start": shot.start, "frames": shot.n_frames, "tubes": len(shot)} for shot in shots()]
        return {"video": video.name, "shots": summary, "files": [str(folder / name) for name in names]}

    def _write(
        self,
        shots: Callable[[], Iterator["Tubes"]],
        folder: Path,
        names: list[str],
        video: "Video",
        spool: "FrameSpool",
    ) -> None:
        from skstp.io.tubes import FORMATS

        whole = skstp.io.open_video(video.name, allow_partial=video.allow_partial)  # shots count from its frame 0
        for kind, name in _EXPORTS.items():
            if name in names:
                chosen = _of_classes(shots(), self.classes) if self.classes and FORMATS[kind].lists_classes else shots()
                skstp.io.write_tubes(chosen, folder / name, kind, video=whole, classes=self.classes)
        is_unranked = not all(getattr(step, "rank", True) for step in self.pipeline)
        top = _UNRANKED_TOP if self.top == "auto" and is_unranked else self.top
        write_pictures(shots, folder, names, spool.in_place_of(whole), top, self.n_jobs)

    def _settings(self, video: "Video") -> dict[str, Any]:
        own = {"proposals": self.n_proposals, "seed": self.seed, "split-shots": self.split_shots, "top": self.top}
        return run_settings(video, self.preset, self.settings, self.classes) | own

    def _find_tubes(self, video: "Video", workspace: Workspace, spool: "FrameSpool | None") -> None:
        from skstp.io.video import NoFramesError

        for other in workspace.others():
            say(f"not resuming {other}, which is of another video, other settings or another release; it is kept")
        frame = workspace.next_frame()
        if n_done := (frame - video.start) // video.stride:
            say(f"resuming {video.name} at frame {frame}")
        with suppress(*[NoFramesError] * (n_done > 0)):  # the earlier run had reached the end
            rest = skstp.io.open_video(video, start=n_done)
            keywords: Any = {"split_shots": self.split_shots, "on_frame": spool.add if spool and not n_done else None}
            for shot in skstp.propose_shots(rest, self.n_proposals, self.pipeline, self.seed, self.n_jobs, **keywords):
                workspace.add(shot)


def _open_and_run(job: Job, source: Path, choice: dict[str, Any], folder: Path) -> dict[str, Any]:
    return job.run(skstp.io.open_video(source, **choice), folder)


def describe(result: dict[str, Any]) -> list[str]:
    """Return the lines that sum up what `Job.run` did."""
    shots = result["shots"]
    summary = counted(tube=sum(s["tubes"] for s in shots), shot=len(shots), frame=sum(s["frames"] for s in shots))
    return [f"{result['video']}: {summary}", *(f"  {path}" for path in result["files"])]


def result_folders(videos: list[Path], root: Path, output: Path) -> dict[Path, Path]:
    """Give each video below ``root`` a folder of its own, at the same place below ``output``.

    None lies inside another, or differs from another only in letter case, which many disks ignore.
    """

    def key(path: Path) -> str:
        return path.as_posix().casefold()

    places = [video.relative_to(root) for video in videos]
    taken = {key(parent) for place in places for parent in place.parents}
    stems = Counter(key(place.with_name(place.stem)) for place in places)
    folders = {}
    for video, place in zip(videos, places, strict=True):
        short = place.with_name(place.stem)
        choices = chain(
            [short] * (video.is_file() and stems[key(short)] == 1),
            [Path(f"{place}-tubes")],
            (Path(f"{place}-tubes-{number}") for number in count(2)),
        )
        chosen = next(choice for choice in choices if key(choice) not in taken)
        taken.add(key(chosen))
        folders[video] = output / chosen
    return folders


def _class_list(given: list[str] | None, formats: list[TubeFormat]) -> list[str] | None:
    """Return the names that ``--classes`` gives, and refuse before any work what the export would refuse."""
    from skstp.io.formats.rows import UNNAMED

    if (names := options.class_list(given, formats)) and UNNAMED not in names:
        remedy = f"add it, as in {','.join([*names, UNNAMED])}"
        raise typer.BadParameter(
            f"proposals of no listed class are of {UNNAMED!r}, so {remedy}", param_hint="--classes"
        )
    return names


def propose(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video, a folder of frames, or a folder of videos.")],
    output: options.Output = Path("skstp-propose"),
    n_proposals: Annotated[
        Any, options.proposals_option("The tubes of a shot, or auto for one for each object.")
    ] = 100,
    preset: options.Preset = "default",
    formats: options.Formats = None,
    classes: options.Classes = None,
    top: Annotated[
        Any, options.count_option(least=0, help="The tubes in the overlay; auto is one for each object.")
    ] = "auto",
    overlay: options.OverlayFormat = Overlay.MP4,
    page: options.Page = True,
    split_shots: Annotated[
        bool | None, typer.Option(help="End tubes at cuts. By default, every preset but paper does.")
    ] = None,
    start: options.Start = 0,
    stop: options.Stop = None,
    stride: options.Stride = 1,
    crop: options.Crop = None,
    allow_partial: options.AllowPartial = False,
    settings: options.Settings = None,
    cache: options.Cache = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find ranked tubes around the objects of a video.

    Writes the tubes, an overlay video and a web page. Each shot is saved when it is done: after an interruption,
    run the same command again to go on from there.

    \b
    Examples:
      skstp propose clip.mp4 -o results
      skstp propose clip.mp4 -o labels -n auto --format cvat
      skstp propose videos/ -o results --preset fast --json
    """
    import_sklearn_alone()
    from skstp.cli.workers import VideoError, side_by_side
    from skstp.proposals.detector_sources import check_detection_files

    formats = formats or [TubeFormat.CSV]
    classes = _class_list(classes, formats)
    job = Job(
        preset, n_proposals, seed, split_shots, top, formats, overlay, page, jobs, overwrite, classes, settings, cache
    )
    n_jobs = options.jobs_across_videos(job.pipeline, jobs)  # A wrong preset is one error, not one for each video.
    videos = options.videos_in(video)
    check_detection_files(job.pipeline, videos or [])
    folders = result_folders(videos, Path(video).expanduser(), output) if videos else {Path(video): output}
    choice = {"start": start, "stop": stop, "stride": stride, "crop": crop, "allow_partial": allow_partial}
    tasks = [partial(_open_and_run, job, source, choice, folder) for source, folder in folders.items()]
    done, failed, names = [], [], list(map(str, folders))
    with closing(side_by_side(tasks, names, n_jobs)) as results:
        for name, result in zip(names, results, strict=True):
            if isinstance(result, VideoError):
                failed.append({"video": name, "error": str(result)})
                say(f"error: {result}" if not videos or name in str(result) else f"error: {name}: {result}")
            else:
                done.append(result)
                print_result(False, {}, [] if as_json else describe(result))
    print_result(as_json, {"videos": done, "failed": failed}, [])
    if failed:
        raise typer.Exit(1)
