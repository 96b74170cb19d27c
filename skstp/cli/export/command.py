"""The options of ``skstp export``, and what they may not ask for together."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from skstp.cli import labelled, options
from skstp.cli.console import counted, print_result, say
from skstp.cli.export.finding import Result, find_results, with_reviews
from skstp.cli.export.job import DATASETS, Export
from skstp.cli.export.reviewing import Reviewing
from skstp.cli.export.selection import AUTO, Selection, parse_ids
from skstp.cli.options import TubeFormat


class Shapes(StrEnum):
    BOXES = "boxes"
    POLYGONS = "polygons"
    MASKS = "masks"


def _format_and_form(format: TubeFormat | None, output: Path) -> tuple[TubeFormat, bool]:
    """Return the format, and whether ``--output`` names a file of it."""
    from skstp.io.tubes import FORMATS

    by_suffix = {entry.suffix: TubeFormat(name) for name, entry in FORMATS.items() if entry.suffix}
    named = None if output.is_dir() else by_suffix.get(output.suffix.lower())
    if not (format := format or named):
        raise typer.BadParameter(f"give one of {', '.join(TubeFormat)}", param_hint="--format")
    if named and named != format:
        raise typer.BadParameter(f"{output.name} is the name of a {named} file, not of {format}", param_hint="--output")
    return format, bool(named)


def _share_or_names(text: str) -> float | list[str]:
    is_share = re.fullmatch(r"0|0?[.,]\d+", text := text.strip())
    return float(text.replace(",", ".")) if is_share else [name.strip() for name in text.split(",")]


def _check_videos(results: list[Result], needs_frames: bool) -> None:
    """Refuse, before any work, the results that need a video and have none."""
    for result in (result for result in results if result.video is None):
        if result.review and result.review.n_boxes:
            purpose = "to follow the drawn boxes"
        elif needs_frames:
            purpose = "for its frames"
        else:
            continue
        raise FileNotFoundError(
            f"The video of {result.path} is needed {purpose}, but it is not known, or was moved or changed. "
            "Give it, or its folder, as --video."
        )


def _describe(entry: dict[str, Any]) -> str:
    split = f", for {entry['split']}" if "split" in entry else ""
    return f"{entry['name']}: {counted(tube=entry['tubes'], frame=entry['frames'])}{split}"


def export(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="RESULTS...", help="Folders that propose or follow wrote, or labels in any format."),
    ],
    output: Annotated[
        Path, options.output_option("PATH", "The folder to write to, or for one video a file, such as a.xml.")
    ] = Path("skstp-export"),
    format: Annotated[
        TubeFormat | None, typer.Option("--format", "-f", case_sensitive=False, help="By default, that of --output.")
    ] = None,
    reviews: Annotated[
        list[Path] | None,
        typer.Option("--review", metavar="PATH", help="A review from the page, or a folder of them. Repeatable."),
    ] = None,
    ids: Annotated[
        Any,
        typer.Option("--tubes", metavar="IDS|auto", parser=parse_ids, help="As in 3,7,10-12, or one for each object."),
    ] = None,
    min_score: Annotated[float | None, typer.Option(metavar="X", help="Leave out tubes with a lower score.")] = None,
    name: Annotated[str | None, typer.Option(metavar="CLASS", help="The class of the tubes that have none.")] = None,
    stride: options.Stride = 1,
    shapes: Annotated[
        Shapes | None,
        typer.Option(case_sensitive=False, help="polygons makes yolo a dataset for segmentation. See the manual."),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="X", help="How far off cvat's boxes may be, as a share of their size: 0.05."
        ),
    ] = None,
    classes: options.Classes = None,
    val: Annotated[
        Any,
        typer.Option(
            metavar="X|A,B", parser=_share_or_names, help="The videos to validate on: a share (0.2), or names."
        ),
    ] = None,
    video: Annotated[
        str | None, typer.Option(metavar="PATH", help="The video or folder of videos, if the results do not know it.")
    ] = None,
    page: Annotated[
        bool, typer.Option("--page", help="Write a page too, to go on reviewing. The format is skstp.")
    ] = False,
    label_format: labelled.LabelFormat = None,
    first_frame: labelled.FirstFrame = None,
    video_id: labelled.VideoId = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out the videos that have no review, or no labels.")
    ] = False,
    preset: options.Preset = "default",
    settings: options.Settings = None,
    cache: options.Cache = None,
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Apply a review, choose tubes, and write them in another format.

    Boxes that were drawn in a review are followed, with --preset. In yolo and davis, several videos become one dataset.
    In the other formats each gets a file.

    \b
    Examples:
      skstp export results --review review.json -f yolo -o dataset
      skstp export results --tubes auto --min-score 0.5 -o clip.xml
      skstp export labels/ --video videos/ -f yolo -o dataset --val 0.3
    """
    from skstp.io.tubes import checked_style

    format, is_file = _format_and_form(format or (TubeFormat.SKSTP if page else None), output)
    if page and (is_file or format != TubeFormat.SKSTP):
        raise typer.BadParameter("it needs a folder as --output, and the format skstp", param_hint="--page")
    if tolerance is not None and (format != TubeFormat.CVAT or shapes not in (None, Shapes.BOXES)):
        raise typer.BadParameter("it needs --format cvat, with boxes", param_hint="--tolerance")
    if val is not None and format not in DATASETS:
        raise typer.BadParameter("it needs --format yolo or davis", param_hint="--val")
    if reviews and ids == AUTO:
        raise typer.BadParameter("a review has made that choice already", param_hint="--tubes auto")
    given = {"classes": options.class_list(classes, [format]), "shapes": shapes and str(shapes), "tolerance": tolerance}
    style = {key: value for key, value in given.items() if value is not None}
    checked_style(format, None, shapes and str(shapes))  # before any box is followed

    reading = {"format": label_format, "first_frame": first_frame, "video_id": video_id}
    results = find_results(paths, video, reading, skip_missing)
    results = with_reviews(results, reviews, skip_missing) if reviews else results
    if len(results) > 1 and is_file:
        raise typer.BadParameter(f"there are {len(results)} videos, so name a folder", param_hint="--output")
    if len(results) > 1 and isinstance(ids, list):
        raise typer.BadParameter(f"ids are those of one video, and there are {len(results)}", param_hint="--tubes")
    is_dataset = format in DATASETS and bool(len(results) > 1 or results[0].video or val is not None)
    _check_videos(results, is_dataset or page)
    follows = any(result.review and result.review.n_boxes for result in results)
    reviewing = Reviewing(options.fitted_pipeline(preset, settings, cache) if follows else None, settings)
    inputs = [*(reviews or ()), *(each for result in results for each in (result.path, result.video))]
    job = Export(results, Selection(ids, min_score, name, stride), format, style, overwrite, inputs, reviewing, jobs)
    if is_dataset:
        files = job.write_dataset(output, val)
    else:
        files = job.write_one(output) if is_file or format in DATASETS else job.write_files(output, page)
    if format in DATASETS and not is_dataset:
        say(f"warning: {output} has labels and no images, as the video was not found. Give it as --video")
    result = {"videos": job.summary, "files": list(map(str, files))}
    print_result(as_json, result, [*map(_describe, job.summary), *(f"  {file}" for file in files)])
