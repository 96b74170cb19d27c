"""Cuts, linked windows, and how memory and time grow with length: the figures of docs/long-videos.md.

python benchmarks/long_videos.py cuts
python benchmarks/long_videos.py linking [--preset NAME] [--window FRAMES]
python benchmarks/long_videos.py growth [--preset NAME] [--frames 100 1000] [--height 360]
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path

import cv2
from common import load_labelled, write_back_and_forth

import skstp
from skstp.datasets import make_moving_objects
from skstp.io import open_video, write_tubes
from skstp.io.video import shrink
from skstp.metrics import mbao
from skstp.shots.cuts import mark_cuts


def cuts_in(frames):
    return [index for index, (_, cut) in enumerate(mark_cuts(frames)) if cut]


def cuts(_):
    clips = [[shrink(frame, 360) for frame in open_video(video).frames()] for video in load_labelled().videos]
    for stride in (1, 2, 4):
        false = sum(len(cuts_in(clip[::stride])) for clip in clips)
        print(f"false cuts in {len(clips)} single shots at stride {stride}: {false}")
    found = [cuts_in(first[-7:] + second[:7]) == [7] for first, second in permutations(clips, 2)]
    print(f"cuts found between all ordered pairs of them: {sum(found)} of {len(found)}")
    for length in (1, 3, 5):
        flashed = (
            [cv2.add(frame, (light,) * 3) if 8 <= t < 8 + length else frame for t, frame in enumerate(clip[:20])]
            for clip in clips
            for light in (60, 120, 255)
        )
        taken = [bool(cuts_in(clip)) for clip in flashed]
        print(f"flashes of {length} frames taken for cuts: {sum(taken)} of {len(taken)}")


def linking(args):
    data = load_labelled(["segtrack_v2"])
    for window in (None, args.window):
        found = [skstp.propose(video, 1000, args.preset, window=window).boxes for video in data.videos]
        scores = [round(mbao(data.tubes, found, n_proposals=count), 3) for count in (10, 100, 1000)]
        print(f"window {window}: mBAO at 10, 100, 1000 proposals {scores}")


def write_single_shot(path, n_frames, height):
    """Play a generated clip back and forth, so that there is no cut."""
    size = height * 16 // 9, height
    clip = [cv2.resize(frame, size) for frame in make_moving_objects(n_videos=1, random_state=0).videos[0]]
    write_back_and_forth(path, clip, n_frames)


def measure(path, preset):
    skstp.propose(path, preset=preset, stop=3)  # loads the kernels
    start = time.process_time()
    write_tubes(skstp.propose_shots(path, preset=preset), path.with_suffix(".tubes"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.process_time() - start, peak / 2**20


def growth(args):
    for n_frames in args.frames:
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
            write_single_shot(path := Path(folder, "shot.mp4"), n_frames, args.height)
            seconds, peak = pool.apply(measure, (path, args.preset))
        print(f"{n_frames} frames of {args.height}p: {seconds:.1f} s of CPU, peak {peak:.0f} MiB")


if __name__ == "__main__":
    measures = {"cuts": cuts, "linking": linking, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--window", type=int, default=32)
    parser.add_argument("--frames", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--height", type=int, default=360)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
