"""The command's time and memory, as ratios of runs side by side. It needs Linux, and two quiet cores.

python benchmarks/command.py [pictures] [folder] [growth] [coco] [--release CHECKOUT]

pictures    `skstp propose` over `propose_shots`, on 300 frames of 1080p. With SKSTP_DATA, on a street too
folder      20 short clips, on two cores and on one
growth      ten times the frames, through the command with its default outputs
coco        the export of 100 tubes with masks, against a checkout of an earlier release
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
from common import data_dir, write_back_and_forth

import skstp
from skstp.plot.movies import movie_writer

CHECKOUT = Path(skstp.__file__).parents[1]
# Each program prints the seconds of its second run. The first loads the libraries and the kernels.
PROPOSE_SHOTS = """
import sys, time, skstp
list(skstp.propose_shots(sys.argv[1], stop=40, window=32))
start = time.perf_counter()
list(skstp.propose_shots(sys.argv[1]))
print(time.perf_counter() - start)
"""
EXPORT = """
import sys, time, skstp
tubes = skstp.io.read_tubes(sys.argv[1])
skstp.io.write_tubes(tubes[:1], sys.argv[2], overwrite=True)
start = time.perf_counter()
skstp.io.write_tubes(tubes, sys.argv[2], overwrite=True)
print(time.perf_counter() - start)
"""


class Run(NamedTuple):
    seconds: float
    mib: float
    output: str


def python(*arguments, n_cores=1, checkout=CHECKOUT):
    """Run Python on some cores, with the skstp of a checkout."""
    cores, start = sorted(os.sched_getaffinity(0))[:n_cores], time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-P", *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    ) as process:
        output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Python failed on {arguments}.")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def command(video, *options, n_cores=1):
    with TemporaryDirectory() as output:
        return python("-m", "skstp", "propose", video, "-o", output, *options, n_cores=n_cores)


def generated(path, height, n_frames, seed=0):
    data = skstp.datasets.make_moving_objects(1, n_frames=30, frame_shape=(270, 480), n_objects=2, random_state=seed)
    write_back_and_forth(path, [cv2.resize(frame, (height * 16 // 9, height)) for frame in data.videos[0]], n_frames)
    return path


def street(path, n_frames):
    """Write MOT15's ADL-Rundle-6 at its original 1080p, as H.264."""
    frames = skstp.io.open_video(data_dir() / "mot15/ADL-Rundle-6/ADL-Rundle-6.mp4").frames()
    with movie_writer(path, 30, overwrite=False, source=None) as append:
        for frame in islice(frames, n_frames):
            append(cv2.resize(frame, (1920, 1080), interpolation=cv2.INTER_CUBIC))
    return path


def row(name, first, second, unit="s"):
    print(f"| {name} | {first:.4g} {unit} | {second:.4g} {unit} | {first / second:.2f} |", flush=True)


def least(repeats, *jobs):
    """Return the least that each job gives. They take turns, so that a slow spell of the machine meets them all."""
    return map(min, zip(*([job() for job in jobs] for _ in range(repeats)), strict=True))


def pictures(scratch, args):
    videos = {"generated, MPEG-4": generated(scratch / "generated.mp4", 1080, 300)}
    if "SKSTP_DATA" in os.environ:
        videos["a street, H.264"] = street(scratch / "street.mp4", 300)
    for name, path in videos.items():
        jobs = (
            lambda path=path: command(path).seconds,
            lambda path=path: float(python("-c", PROPOSE_SHOTS, path).output),
        )
        row(f"the command over `propose_shots`, 300 frames of 1080p, {name}", *least(args.repeats, *jobs))


def folder(scratch, args):
    if len(os.sched_getaffinity(0)) < 2:
        print("The folder is left out, as it needs two cores.", file=sys.stderr)
        return
    (clips := scratch / "clips").mkdir()
    for seed in range(20):
        generated(clips / f"{seed}.mp4", 360, args.clip_frames, seed)
    jobs = (lambda n_cores=n_cores: command(clips, n_cores=n_cores).seconds for n_cores in (1, 2))
    row(f"20 clips of {args.clip_frames} frames of 360p, one core over two", *least(args.repeats, *jobs))


def growth(scratch, args):
    counts = 10 * args.frames, args.frames
    long, short = (command(generated(scratch / f"{count}.mp4", 360, count)) for count in counts)
    name = f"{counts[0]} frames of 360p over {counts[1]}"
    row(f"{name}, time", long.seconds, short.seconds)
    row(f"{name}, peak memory", long.mib, short.mib, "MiB")


def coco(scratch, args):
    if not args.release:
        print("The export is left out, as it needs --release.", file=sys.stderr)
        return
    video, tubes = generated(scratch / "export.mp4", 480, 50), scratch / "export.tubes"
    # The release writes the tubes, since it cannot read later files.
    program = "import sys, skstp; skstp.io.write_tubes(skstp.propose(sys.argv[1], 100), sys.argv[2])"
    python("-c", program, video, tubes, checkout=args.release)
    jobs = (
        lambda checkout=checkout: float(python("-c", EXPORT, tubes, scratch / "export.json", checkout=checkout).output)
        for checkout in (args.release, CHECKOUT)
    )
    row("COCO export of 100 tubes on 50 frames of 480p, the release over this", *least(args.repeats, *jobs))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (pictures, folder, growth, coco)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="all, by default")
    parser.add_argument("--release", type=lambda text: Path(text).absolute(), help="a checkout of an earlier release")
    parser.add_argument("--repeats", type=int, default=2, help="runs of which the quickest counts, but for growth")
    parser.add_argument("--clip-frames", type=int, default=75, help="of each clip of the folder")
    parser.add_argument("--frames", type=int, default=100, help="of the shorter video, for growth")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(measures):
        parser.error(f"there is no measure {unknown.pop()}")
    with TemporaryDirectory() as temporary:
        command(warm_up := generated(Path(temporary, "warm-up.mp4"), 360, 20))  # which may compile
        print(f"start-up, as the command on one frame: {command(warm_up, '--stop', 1).seconds:.2f} s\n")
        print("| | first | second | ratio |\n|---|---|---|---|")
        for chosen in arguments.measures or measures:
            measures[chosen](Path(temporary), arguments)
