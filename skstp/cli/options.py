"""The options that several commands share."""

import ast
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import skstp
from skstp.cli.startup import import_sklearn_alone

_ONLY_IN_FIT = re.compile(
    r".*(estimator(__.*)?|__cv|__aspect_ratio|(merge|objectness|ranker|foreground)__random_state)"
)
_OWN_OPTIONS = {"n_proposals": "--proposals", "random_state": "--seed"}


class TubeFormat(StrEnum):
    SKSTP = "skstp"
    CSV = "csv"
    MOT = "mot"
    COCO = "coco"
    CVAT = "cvat"
    YOLO = "yolo"
    DAVIS = "davis"


class Overlay(StrEnum):
    MP4 = "mp4"
    WEBM = "webm"
    NONE = "none"


def _at_home(path: Path | None) -> Path | None:
    return path and path.expanduser()  # the shell leaves the ~ of --output=~/results


def _not_zero(value: int) -> int:
    if value == 0:
        raise typer.BadParameter("give a number of cores, or -1 for all")
    return value


def _count_or_auto(text: Any, least: int) -> int | str:
    if (text := str(text).strip().lower()) == "auto":
        return text
    if not text.isdecimal() or int(text) < least:
        raise typer.BadParameter(f"give a number from {least}, or auto")
    return int(text)


def _crop(text: str) -> Any:
    from skstp.io.video import check_crop

    try:
        return check_crop([int(number) for number in text.replace(",", " ").split()])
    except ValueError:
        raise typer.BadParameter("give the corners in pixels, as in 100,50,740,410") from None


def count_option(*names: str, least: int, help: str) -> Any:
    """Return an option that takes a number of tubes, or ``auto`` for one tube for each object."""
    return typer.Option(*names, metavar="N|auto", parser=lambda text: _count_or_auto(text, least), help=help)


def proposals_option(help: str) -> Any:
    return count_option("--proposals", "-n", least=1, help=help)


def output_option(metavar: str, help: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, callback=_at_home, help=help)


Output = Annotated[Path, output_option("DIR", "The folder to write to.")]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B,...", help="The classes of yolo, coco and cvat, in order. Unnamed tubes are of 'object'."
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results that nobody has changed.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", callback=_not_zero, help="Cores to use; -1 is all.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random state.")]
Preset = Annotated[str, typer.Option(metavar="NAME|FILE", help="default, fast, accurate, paper, or a saved pipeline.")]
OverlayFormat = Annotated[
    Overlay, typer.Option("--overlay", help="The kind of video. Both play in browsers; mp4 is quicker to write.")
]
Formats = Annotated[
    list[TubeFormat] | None,
    typer.Option("--format", "-f", case_sensitive=False, help="Export to this format, csv by default. Repeatable."),
]
Page = Annotated[bool, typer.Option(help="Write the web page.")]
Cache = Annotated[
    Path | None, typer.Option(metavar="DIR", callback=_at_home, help="Keep the pixel work here, for later runs.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter, as in supervoxels__resolution=240. Repeatable."),
]
Start = Annotated[int, typer.Option(min=0, metavar="N", help="The first frame, counted from 0.")]
Stop = Annotated[int | None, typer.Option(min=1, metavar="N", help="End before this frame.")]
Stride = Annotated[int, typer.Option(min=1, metavar="N", help="Take every N-th frame.")]
Crop = Annotated[
    Any,
    typer.Option(
        metavar="X0,Y0,X1,Y1", parser=_crop, help="Look only at this part. Results are in pixels of the whole frame."
    ),
]
AllowPartial = Annotated[bool, typer.Option("--allow-partial", help="Use what can be read of a damaged video.")]


def class_list(given: list[str] | None, formats: list[TubeFormat]) -> list[str] | None:
    """Return the names that ``--classes`` gives, if any."""
    from skstp.io.tubes import FORMATS

    if not (names := [name.strip() for text in given or () for name in text.split(",")]):
        return None
    if not any(FORMATS[kind].lists_classes for kind in formats):
        raise typer.BadParameter("it needs --format yolo, coco or cvat", param_hint="--classes")
    if "" in names or len(set(names)) < len(names):
        raise typer.BadParameter("a name is empty or given twice", param_hint="--classes")
    return names


def _parse_setting(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise typer.BadParameter(f"{setting!r} is not NAME=VALUE", param_hint="--set")
    try:
        return name.strip(), ast.literal_eval(text.strip())
    except ValueError, SyntaxError:  # a bare word, as in linkage=balanced
        return name.strip(), text.strip()


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    return dict(map(_parse_setting, settings or []))


def configure(pipe: Any, settings: list[str] | None = None, **shared: Any) -> Any:
    """Set the parameters ``shared`` in each step that has them, and then those of ``--set``."""
    known = pipe.get_params()
    chosen = {f"{step}__{name}": value for step, _ in pipe.steps for name, value in shared.items()}
    pipe.set_params(**{name: value for name, value in chosen.items() if name in known})
    for name, value in parse_settings(settings).items():
        if name not in known or "__" not in name:
            steps = ", ".join(f"{step}__" for step, _ in pipe.steps)
            raise typer.BadParameter(f"there is no parameter {name!r}; names start with {steps}", param_hint="--set")
        pipe.set_params(**{name: value})
    return pipe


def check_acts_without_fit(settings: list[str] | None, remedy: str) -> None:
    """Refuse a ``--set`` that a fitted pipeline would ignore."""
    if name := next(filter(_ONLY_IN_FIT.fullmatch, parse_settings(settings)), None):
        raise typer.BadParameter(f"{name} only acts in a fit, so {remedy}", param_hint="--set")


def fitted_pipeline(preset: str, settings: list[str] | None, cache: Path | None = None, **shared: Any) -> Any:
    """Return the checked pipeline of ``--preset``, ``--set`` and ``--cache``, for a command that does not fit it."""
    import_sklearn_alone()
    from skstp.presets.accurate import load_networks

    pipe = configure(skstp.load_pipeline(preset), settings, **shared, **({"memory": cache} if cache else {}))
    check_acts_without_fit(settings, "give it to skstp tune")
    for name in parse_settings(settings):
        if (own := name.partition("__")[2]) in shared and own in _OWN_OPTIONS:
            raise typer.BadParameter(f"{name} is set by {_OWN_OPTIONS[own]}", param_hint="--set")
    for _, step in pipe.steps:
        if hasattr(step, "_check_parameters"):
            step._check_parameters()
    load_networks(pipe)
    return pipe


def jobs_across_videos(pipe: Any, n_jobs: int) -> int:
    """Return the jobs to spread over videos. Networks are too large for a copy each, so they take one at a time."""
    from skstp.presets.accurate import parts_with_networks

    return 1 if parts_with_networks(pipe) else n_jobs


def recorded_settings(settings: list[str] | None, video: Any) -> dict[str, Any]:
    """Return ``--set`` and the crop of a video, if they were given, as a run record holds them."""
    parameters = {name: repr(value) for name, value in parse_settings(settings).items()}
    given = {"set": parameters, "crop": list(video.crop or ())}
    return {name: value for name, value in given.items() if value}


def videos_in(source: str) -> list[Path] | None:
    """Return the videos of a folder of videos, or None if ``source`` is itself one video."""
    videos, path = skstp.io.list_videos(source), Path(source).expanduser()
    if not videos:
        raise ValueError(f"{source} holds neither videos nor frames. Results of skstp count only if named outright.")
    if len(videos) == 1 and videos[0].samefile(path):
        return None
    return [path / video.relative_to(path.absolute()) for video in videos]
