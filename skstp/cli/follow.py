"""``skstp follow``"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skstp
from skstp.cli import labelled, options
from skstp.cli.console import counted, print_result, say, table
from skstp.cli.options import Overlay, TubeFormat
from skstp.cli.pictures import picture_names, write_pictures
from skstp.cli.progress import progress_bars
from skstp.cli.propose import file_names, preset_file, run_settings
from skstp.cli.startup import import_sklearn_alone
from skstp.io.outputs import OutputFolder
from skstp.io.run_record import Entry

if TYPE_CHECKING:
    from skstp.io.video import Video
    from skstp.tubes import Tubes

_FILES = file_names("followed")
_MOST_LISTED = 20  # objects, in the text summary


def _read_given(labels: Path, video: "Video", whole: "Video", reading: dict[str, Any]) -> "Tubes":
    """Return the objects that have a box in the chosen frames."""
    read = skstp.io.read_tubes(labels, video=whole, **reading)
    given = read[:, video.start : video.stop : video.stride]
    if not given.present.any():
        where = " in the chosen frames" * bool(read.present.any())
        raise ValueError(f"{labels} has no box{where}. Give each object a box in at least one frame.")
    if lost := int(read.present.sum() - given.present.sum()):
        say(f"warning: {lost} of the {read.present.sum()} boxes of {labels} are not in the chosen frames, and not used")
    return given[given.present.any(axis=1)]


def _check_classes(given: "Tubes", classes: list[str] | None, labels: Path) -> None:
    from skstp.io.formats.rows import UNNAMED

    if classes and (unlisted := sorted({name or UNNAMED for name in given.names or [""]} - {*classes})):
        raise typer.BadParameter(f"{labels} has the class {unlisted[0]!r}, so add it", param_hint="--classes")


def _summary(tube: "Tubes") -> dict[str, Any]:
    """Describe one tube, and where another box would help it most."""
    frames, confidence = tube.frames[tube.present[0]], tube.confidence[tube.present]
    return {
        "id": int(tube.ids[0]),
        "name": tube.names[0] if tube.names else "",
        "first": int(frames[0]),
        "last": int(frames[-1]),
        "given": int((confidence == 1).sum()),
        "confidence": round(float(confidence.mean()), 3),
        "check_frame": int(frames[confidence.argmin()]) if confidence.min() < 1 else None,
    }


def _lines(result: dict[str, Any]) -> list[str]:
    objects = sorted(result["objects"], key=lambda each: each["confidence"])
    header = ["id", "name", "first", "last", "given", "confidence", "check frame"]
    rows = [["" if value is None else value for value in each.values()] for each in objects[:_MOST_LISTED]]
    more = [f"and {len(objects) - len(rows)} more with a higher confidence"] * (len(objects) > len(rows))
    title = f"{result['video']}: {counted(tube=len(objects), frame=result['frames'])}"
    return [title, *(f"  {line}" for line in (*table(header, rows), *more, *result["files"]))]


def follow(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video, or a folder of frames.")],
    labels: Annotated[
        Path, typer.Option(metavar="PATH", help="Boxes or masks of each object on a few frames, in any format.")
    ],
    output: options.Output = Path("skstp-follow"),
    preset: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="A preset but paper, or a saved pipeline.")
    ] = "default",
    formats: options.Formats = None,
    classes: options.Classes = None,
    extend: Annotated[bool, typer.Option(help="Go on before an object's first box, and after its last.")] = True,
    keyframes: Annotated[
        bool, typer.Option(help="Take only the drawn boxes, where the labels tell them from filled-in ones.")
    ] = True,
    label_format: labelled.LabelFormat = None,
    first_frame: labelled.FirstFrame = None,
    video_id: labelled.VideoId = None,
    overlay: options.OverlayFormat = Overlay.MP4,
    page: options.Page = True,
    split_shots: Annotated[bool, typer.Option(help="End tubes at cuts.")] = True,
    start: options.Start = 0,
    stop: options.Stop = None,
    stride: options.Stride = 1,
    crop: options.Crop = None,
    allow_partial: options.AllowPartial = False,
    settings: options.Settings = None,
    cache: options.Cache = None,
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Follow objects through a video, from a few boxes or masks.

    Writes a tube with masks for each object, an overlay video and a web page, and names the frame in which another box
    would help each most. With --cache, the run after a correction is quick.

    \b
    Examples:
      skstp follow clip.mp4 --labels boxes.csv -o results
      skstp follow clip.mp4 --labels cvat.xml -o results --format cvat --cache .cache --overwrite
    """
    import_sklearn_alone()
    from skstp.shots.following import objectness_of

    formats, labels = formats or [TubeFormat.CSV], labels.expanduser()
    classes = options.class_list(classes, formats)
    objectness_of(pipeline := options.fitted_pipeline(preset, settings, cache))
    if options.videos_in(video):
        raise typer.BadParameter(f"{video} is a folder of videos, and follow takes one", param_hint="VIDEO")
    whole = skstp.io.open_video(video, allow_partial=allow_partial)
    handle = skstp.io.open_video(whole, start=start, stop=stop, stride=stride, crop=crop)
    reading = {"format": label_format, "first_frame": first_frame, "video_id": video_id, "keyframes": keyframes}
    given = _read_given(labels, handle, whole, reading)
    _check_classes(given, classes, labels)

    exports = {_FILES[kind]: kind for kind in (TubeFormat.SKSTP, *formats)}
    names = [*exports, *picture_names(overlay, page)]
    recorded = run_settings(handle, preset, settings, classes) | {
        "labels": hashlib.sha256(repr((Entry.of(labels.resolve(), "follow"), reading)).encode()).hexdigest(),
        "extend": extend,
        "split-shots": split_shots,
    }
    folder = OutputFolder(output, "follow", names, overwrite, [handle, labels, preset_file(preset)], recorded)
    length = handle.estimated_length
    with progress_bars(handle.name, overlay=length, page=length), folder.writing() as new:
        if (own := _FILES[TubeFormat.SKSTP]) in (missing := folder.check()):
            tubes = skstp.follow(handle, given, pipeline, n_jobs=jobs, extend=extend, split_shots=split_shots)
        else:
            tubes = skstp.io.read_tubes(output / own)
        for name in missing:
            if name in exports:
                skstp.io.write_tubes(tubes, new / name, exports[name], video=whole, classes=classes)
        write_pictures(lambda: tubes, new, missing, whole, None, jobs)
    files = [str(output / name) for name in names]
    result = {"video": handle.name, "frames": tubes.n_frames, "objects": list(map(_summary, tubes)), "files": files}
    print_result(as_json, result, _lines(result))
