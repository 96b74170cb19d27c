"""Cuts and linked windows: the figures of docs/long-videos.md.

python benchmarks/long_videos.py cuts
python benchmarks/long_videos.py linking [--preset NAME] [--window FRAMES]
"""

import argparse
from itertools import permutations

import cv2
from common import load_labelled

import skstp
from skstp.io import open_video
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


if __name__ == "__main__":
    measures = {"cuts": cuts, "linking": linking}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--window", type=int, default=32)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
