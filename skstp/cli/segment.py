"""``skstp segment``"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skstp
from skstp.cli import options
from skstp.cli.console import print_result
from skstp.cli.options import Overlay
from skstp.cli.progress import progress_bars
from skstp.io.outputs import OutputFolder

if TYPE_CHECKING:
    from skstp.hierarchy import Hierarchy


class Linkage(StrEnum):
    BALANCED = "balanced"
    AVERAGE = "average"


class Criterion(StrEnum):
    MOTION = "motion"
    OBJECTNESS = "objectness"
    PERSON = "person"
    CAR = "car"


class LabelFormat(StrEnum):
    NPY = "npy"
    LIBSVX = "libsvx"
    HIERARCHY = "hierarchy"


_FILES = {LabelFormat.NPY: "labels.npy", LabelFormat.LIBSVX: "labels-libsvx", LabelFormat.HIERARCHY: "hierarchy.npz"}
_USUAL_COUNT = 200


def _write_volume(hierarchy: "Hierarchy", count: int | None, path: Path) -> None:
    """Write ``hierarchy.labels(count)`` a frame at a time. At the input's resolution it may not fit in memory."""
    from numpy.lib.format import write_array_header_1_0

    labels, superpixels = hierarchy.cut(count), hierarchy.superpixels
    shape = hierarchy.n_frames, *map(int, superpixels.frame_shape)
    with path.open("wb") as file:
        write_array_header_1_0(file, {"descr": labels.dtype.str, "fortran_order": False, "shape": shape})
        for frame in range(hierarchy.n_frames):
            file.write(superpixels.paint_frame(labels, frame).tobytes())


def segment(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video, or a folder of frames.")],
    output: options.Output = Path("skstp-segment"),
    n_supervoxels: Annotated[
        int | None,
        typer.Option(
            "--supervoxels",
            "-n",
            min=1,
            metavar="N",
            help=f"How many: at most N ({_USUAL_COUNT}), or in a slice about N.",
        ),
    ] = None,
    linkage: Annotated[Linkage, typer.Option(help="average is that of the paper.")] = Linkage.BALANCED,
    criterion: Annotated[
        Criterion | None, typer.Option("--slice", help="Take the uniform entropy slice by this criterion, not a level.")
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(min=0, metavar="X", help="Instead of -n, the slice's sigma. Larger is finer.")
    ] = None,
    imported: Annotated[
        Path | None,
        typer.Option("--hierarchy", metavar="PATH", help="Start from this hierarchy, ours or LIBSVX's, of the video."),
    ] = None,
    formats: Annotated[
        list[LabelFormat] | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Write this format, npy by default. Repeatable."),
    ] = None,
    overlay: options.OverlayFormat = Overlay.MP4,
    start: options.Start = 0,
    stop: options.Stop = None,
    stride: options.Stride = 1,
    allow_partial: options.AllowPartial = False,
    settings: options.Settings = None,
    cache: options.Cache = None,
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Split a video into supervoxels.

    Writes one level of the hierarchy, or a uniform entropy slice of it, as labels and as a coloured video.

    \b
    Examples:
      skstp segment clip.mp4 -o level -n 500
      skstp segment clip.mp4 -o slice --slice motion --sigma 10
    """
    from sklearn.pipeline import Pipeline

    if sigma is not None and (criterion is None or n_supervoxels is not None):
        raise typer.BadParameter("it needs --slice, and takes the place of --supervoxels", param_hint="--sigma")
    steps: list[tuple[str, Any]] = (
        [] if imported else [("supervoxels", skstp.SupervoxelSegmenter(linkage=linkage.value))]
    )
    if criterion:
        flattener = skstp.UESFlattener(criterion.value, n_supervoxels=n_supervoxels)
        steps.append(("flatten", flattener if sigma is None else flattener.set_params(sigma=sigma)))
    pipe = options.configure(Pipeline(steps or [("none", "passthrough")]), settings, memory=cache, n_jobs=jobs)
    handle = skstp.io.open_video(video, start=start, stop=stop, stride=stride, allow_partial=allow_partial)
    files = {_FILES[kind]: kind for kind in formats or [LabelFormat.NPY]}
    names = [*files, *[f"supervoxels.{overlay}"] * (overlay != Overlay.NONE)]
    inputs = [handle, imported, cache]
    folder = OutputFolder(output, "segment", names, overwrite, inputs, moves_unrecorded=True)

    count = n_supervoxels or _USUAL_COUNT
    with progress_bars(handle.name, overlay=handle.estimated_length), folder.writing() as new:
        source = skstp.io.read_hierarchy(imported, handle, memory=cache) if imported else handle
        (hierarchy,) = pipe.fit_transform([source])
        for name in names:
            path = new / name
            match files.get(name):
                case LabelFormat.NPY:
                    _write_volume(hierarchy, count, path)
                case LabelFormat.LIBSVX:
                    skstp.io.write_hierarchy(hierarchy, path, "libsvx", n_supervoxels=count)
                case LabelFormat.HIERARCHY:
                    skstp.io.write_hierarchy(hierarchy, path)
                case None:
                    skstp.plot.write_supervoxel_video(hierarchy, path, count)
    found, paths = int(hierarchy.cut(count).max()) + 1, [str(output / name) for name in names]
    result = {"video": handle.name, "frames": hierarchy.n_frames, "supervoxels": found, "files": paths}
    summary = f"{handle.name}: {found} supervoxels, {hierarchy.n_frames} frames"
    print_result(as_json, result, [summary, *(f"  {path}" for path in paths)])
