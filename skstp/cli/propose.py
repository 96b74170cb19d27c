"""``skstp propose``"""

import hashlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skstp
from skstp.cli import interrupt, options
from skstp.cli.console import describe_error, print_result, progress_bars, say
from skstp.cli.options import Overlay, TubeFormat
from skstp.cli.results import TUBES, Results

if TYPE_CHECKING:
    from skstp.io.video import Video

PAGE = "index.html"
_EXPORTS = {
    TubeFormat.SKSTP: TUBES,
    TubeFormat.CSV: "proposals.csv",
    TubeFormat.MOT: "proposals-mot.txt",
    TubeFormat.COCO: "proposals-coco.json",
    TubeFormat.CVAT: "proposals-cvat.xml",
    TubeFormat.YOLO: "proposals-yolo",
}


@dataclass(frozen=True)
class Job:
    """What to do with each video."""

    preset: str = "default"
    n_proposals: int = 100
    seed: int = 0
    split_shots: bool | None = None
    top: int = 5
    formats: list[TubeFormat] = field(default_factory=lambda: [TubeFormat.CSV])
    overlay: Overlay = Overlay.MP4
    page: bool = True
    n_jobs: int = -1
    overwrite: bool = False

    def run(self, video: "Video", folder: Path) -> dict[str, Any]:
        """Write what is not yet there of a video's results, and return a summary of them."""
        exports = {_EXPORTS[kind]: kind for kind in (TubeFormat.SKSTP, *self.formats)}
        overlay = f"overlay.{self.overlay}"
        wanted = [*exports, *[overlay] * (self.overlay != Overlay.NONE), *[PAGE] * self.page]
        length = video.estimated_length
        with progress_bars(video.name, overlay=length, page=length):
            results = Results(folder, self._settings(video), wanted, self.overwrite)
            if not results.has_all_shots:
                self._find_tubes(video, results)
            whole = skstp.io.open_video(video.name, allow_partial=video.allow_partial)  # shots count from its frame 0
            for name in results.missing:
                path = results.workspace / name
                if name == overlay:
                    skstp.plot.write_tubes_video(results.shots(), path, whole, top=self.top, overwrite=True)
                elif name == PAGE:
                    skstp.plot.write_tubes_page(results.shots(), path, whole, overwrite=True)
                else:
                    skstp.io.write_tubes(results.shots(), path, exports[name].value, overwrite=True, video=whole)
            shots = [{"start": shot.start, "frames": shot.n_frames, "tubes": len(shot)} for shot in results.shots()]
            results.publish()
        return {"video": video.name, "shots": shots, "files": [str(folder / name) for name in wanted]}

    def _settings(self, video: "Video") -> dict[str, Any]:
        from skstp.presets.loading import PRESETS, preset_path

        model = preset_path(self.preset) if self.preset in PRESETS else Path(self.preset).expanduser()
        return {
            "video": skstp.io.open_video(video.name).fingerprint(),
            "frames": [video.start, video.stop, video.stride],
            "allow-partial": video.allow_partial,
            "preset": hashlib.sha256(model.read_bytes()).hexdigest(),
            "proposals": self.n_proposals,
            "seed": self.seed,
            "split-shots": self.split_shots,
            "top": self.top,
            "skstp": skstp.__version__,
        }

    def _find_tubes(self, video: "Video", results: Results) -> None:
        from skstp.io.video import NoFramesError

        resume = results.next_frame()
        if resume is not None:
            say(f"resuming {video.name} at frame {resume}")
        skip = 0 if resume is None else (resume - video.start) // video.stride
        with suppress(*[NoFramesError] * (resume is not None)):  # the earlier run had reached the end
            rest = skstp.io.open_video(video, start=skip)
            for shot in skstp.propose_shots(
                rest, self.n_proposals, self.preset, self.seed, self.n_jobs, split_shots=self.split_shots
            ):
                results.add(shot)


def describe(result: dict[str, Any]) -> list[str]:
    """Return the lines that sum up what `Job.run` did."""
    shots = result["shots"]
    counts = {"tube": sum(s["tubes"] for s in shots), "shot": len(shots), "frame": sum(s["frames"] for s in shots)}
    summary = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    return [f"{result['video']}: {summary}", *(f"  {path}" for path in result["files"])]


def _folders(source: str, output: Path) -> dict[Path, Path]:
    """Return the videos that a path stands for, each with the folder of its results."""
    if (videos := options.videos_in(source)) is None:
        return {Path(source): output}
    stems = Counter(video.stem.casefold() for video in videos)
    return {
        video: output / (video.stem if video.is_file() and stems[video.stem.casefold()] == 1 else f"{video.name}-tubes")
        for video in videos
    }


def propose(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video, a folder of frames, or a folder of videos.")],
    output: options.Output = Path("skstp-propose"),
    n_proposals: options.Proposals = 100,
    preset: options.Preset = "default",
    formats: Annotated[
        list[TubeFormat] | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Export to this format, csv by default. Repeatable."),
    ] = None,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="The number of tubes in the overlay video.")] = 5,
    overlay: options.OverlayFormat = Overlay.MP4,
    page: Annotated[bool, typer.Option(help="Write the web page.")] = True,
    split_shots: Annotated[
        bool | None, typer.Option(help="End tubes at cuts. By default, every preset but paper does.")
    ] = None,
    start: options.Start = 0,
    stop: options.Stop = None,
    stride: options.Stride = 1,
    allow_partial: options.AllowPartial = False,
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
      skstp propose clip.mp4 -o labels -n 10 --format cvat
      skstp propose videos/ -o results --preset fast --json
    """
    skstp.load_pipeline(preset)  # a wrong preset is one error, not one for each video
    job = Job(preset, n_proposals, seed, split_shots, top, formats or [TubeFormat.CSV], overlay, page, jobs, overwrite)
    done, failed = [], []
    for source, folder in _folders(video, output).items():
        try:
            handle = skstp.io.open_video(source, start=start, stop=stop, stride=stride, allow_partial=allow_partial)
            done.append(job.run(handle, folder))
        except Exception as error:
            if interrupt.pressed.is_set():
                raise
            failed.append({"video": str(source), "error": describe_error(error)})
            say(f"error: {failed[-1]['error']}")
        else:
            if not as_json:
                print_result(False, {}, describe(done[-1]))
    print_result(as_json, {"videos": done, "failed": failed}, [])
    if failed:
        raise typer.Exit(1)
