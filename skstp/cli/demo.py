"""``skstp demo``"""

from pathlib import Path
from typing import Any

import skstp
from skstp.cli import options
from skstp.cli.console import print_result, table
from skstp.cli.propose import TUBES, Job, describe
from skstp.io.outputs import OutputFolder
from skstp.io.run_record import RunRecord, find_change

CLIP, TRUTH = "clip.mp4", "truth.csv"


def make_clip() -> tuple[Any, Any]:
    """Return the frames of the demo, and the tubes of its objects."""
    data = skstp.datasets.make_moving_objects(
        1, n_frames=40, frame_shape=(270, 480), n_objects=5, crossing=True, random_state=0
    )
    return data.videos[0], data.tubes[0]


def _write_clip(folder: Path, overwrite: bool) -> None:
    """Write the clip and its truth, unless an earlier run has left both."""
    names, entries = [CLIP, TRUTH], RunRecord.read(folder).entries
    are_there = all(name in entries and not find_change(folder / name, entries[name]) for name in names)
    if overwrite or not are_there:
        with OutputFolder(folder, "demo", names, overwrite).writing() as new:
            frames, truth = make_clip()
            skstp.plot.write_tubes_video(truth, new / CLIP, frames, top=0)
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
