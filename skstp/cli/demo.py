"""``skstp demo``"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import skstp
from skstp.cli import options
from skstp.cli.console import print_result, table
from skstp.cli.propose import TUBES, Job, describe
from skstp.io.outputs import OutputFolder

CLIP, TRUTH = "clip.mp4", "truth.csv"
_CODEC_ERROR = 8  # grey levels, on average over a frame


def make_clip() -> tuple[Any, Any]:
    """Return the frames of the demo, and the tubes of its objects."""
    data = skstp.datasets.make_moving_objects(
        1, n_frames=40, frame_shape=(270, 480), n_objects=5, crossing=True, random_state=0
    )
    return data.videos[0], data.tubes[0]


def _shows(path: Path, frames: Any) -> bool:
    """Return whether a file shows these frames. Its bytes depend on the encoder."""
    with suppress(OSError, ValueError):
        pairs = zip(skstp.io.open_video(path).frames(), frames, strict=True)
        return all(abs(found.astype(int) - frame).mean() < _CODEC_ERROR for found, frame in pairs)
    return False


def _holds(path: Path, truth: Any) -> bool:
    """Return whether a file holds the boxes of these tubes."""
    import numpy as np

    with suppress(OSError, ValueError):
        return np.array_equal(skstp.io.read_tubes(path).boxes, truth.boxes, equal_nan=True)
    return False


def _write_clip(folder: Path, overwrite: bool) -> None:
    """Write the clip and its truth. A file that already has the right content is left alone."""
    frames, truth = make_clip()
    is_right = {CLIP: _shows(folder / CLIP, frames), TRUTH: _holds(folder / TRUTH, truth)}
    names = [name for name in is_right if not is_right[name]]
    with OutputFolder(folder, "demo", names, overwrite).writing() as new:
        if CLIP in names:
            skstp.plot.write_tubes_video(truth, new / CLIP, frames, top=0)
        if TRUTH in names:
            skstp.io.write_tubes(truth, new / TRUTH)


def demo(
    output: options.Output = Path("skstp-demo"),
    preset: options.Preset = "default",
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Try skstp on a generated clip, and print the BAO.

    The clip has objects cut from photos, which cross before a still camera, so its truth is known. An object's best
    average overlap (BAO) is that of the tube which fits it best: 1 is perfect, and above 0.5 counts as found.

    \b
    Examples:
      skstp demo
      skstp demo -o demo-paper --preset paper
    """
    skstp.load_pipeline(preset)
    _write_clip(output, overwrite)
    video = skstp.io.open_video(output / CLIP)
    result = Job(preset, split_shots=False, n_jobs=jobs, overwrite=overwrite).run(video, output)
    truth, tubes = (skstp.io.read_tubes(output / name, video=video) for name in (TRUTH, TUBES))
    bao = {count: skstp.metrics.bao(truth, tubes, count).tolist() for count in (1, 10, 100)}
    rows = zip(truth.names or range(len(truth)), *bao.values(), strict=True)
    lines = [*describe(result), "", *table(["object", *(f"BAO@{count}" for count in bao)], rows)]
    print_result(as_json, result | {"bao": bao}, [*lines, "", f"Open {result['files'][-1]} in a browser."])
