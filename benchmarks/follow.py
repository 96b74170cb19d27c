"""Following given boxes, beside interpolation and OpenCV's CSRT, with presets that have not seen the video.

quality: the box overlap in the frames that were not given, the masks' J, and how good the confidence is.
csrt: CSRT from the first box. ablation: the cues, one turned off at a time. speed: one thread, on DAVIS 2016.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from common import data_dir, run_contrib
from held_out import add_options, calibration, cell, fold_pipelines, load_entries, print_row

import skstp
from skstp.datasets import load_davis
from skstp.io import open_video, read_video
from skstp.io.video import shrink
from skstp.proposals.following import follow_given
from skstp.proposals.following.stepping import Cues
from skstp.tubes import box_area, box_iou

SETS = {"davis": "DAVIS 2016", "segtrack_v2": "SegTrack v2", "jhmdb": "J-HMDB", "mot15": None, "animals": None}
ABLATIONS = {
    "nothing": {},
    "the region": {"region": 0.0},
    "the template's shift": {"template": 0.0},
    "competition": {"competition": 0.0},
    "inertia": {"inertia": 0.0},
    "the flow's lag": {"lag": 0.0},
    "the search for hidden objects": {"search": 0},
}


def cases(arguments):
    """Yield each video's row in the tables, the video, its objects with ten boxes or more, and its pipeline."""
    entries = load_entries()
    pipes = fold_pipelines(arguments.preset, entries, arguments.folder)
    for dataset in arguments.sets:
        for entry in (entry for entry in entries if entry.dataset == dataset):
            boxes = entry.tubes.boxes.clip(0, open_video(entry.video).frame_shape[::-1] * 2)
            truth = replace(entry.tubes, boxes=np.where(box_area(boxes)[..., None] > 0, boxes, np.nan))
            yield SETS[dataset] or entry.name, entry.video, truth[truth.present.sum(axis=1) >= 10], pipes[entry.fold]


def given_boxes(truth, every):
    """Return each object's first box; with ``every``, also its boxes that far apart, and its last."""
    given = np.full_like(truth.boxes, np.nan)
    for row, present in enumerate(truth.present):
        frames = np.flatnonzero(present)
        frames = [*frames[::every], frames[-1]] if every else frames[:1]
        given[row, frames] = truth.boxes[row, frames]
    return given


def interpolated(given):
    def fill(boxes):
        frames = np.flatnonzero(~np.isnan(boxes[:, 0]))
        return np.transpose([np.interp(range(len(boxes)), frames, side[frames]) for side in boxes.T])

    return np.array([fill(boxes) for boxes in given])


def scored(truth, given):
    return truth.present & np.isnan(given[..., 0])


def overlaps(truth, given, boxes):
    return np.mean(box_iou(truth.boxes, boxes), axis=1, where=scored(truth, given))


def mask_overlaps(truth, given, tubes):
    for row, frames in enumerate(scored(truth, given) if truth.masks else ()):
        pairs = ((truth.frame_mask(row, t), tubes.frame_mask(row, t)) for t in np.flatnonzero(frames))
        yield np.mean([(a & b).sum() / max((a | b).sum(), 1) for a, b in pairs])


def with_another_box(truth, given, priority):
    rows, frames = np.arange(len(given)), np.where(scored(truth, given), priority, -np.inf).argmax(axis=1)
    more = given.copy()
    more[rows, frames] = truth.boxes[rows, frames]
    return more


def print_table(header, rows):
    print_row("", *header)
    for name, columns in rows.items():
        print_row(name, *(cell(np.mean(columns[key])) if columns[key] else "" for key in header))


def quality(arguments):
    rows, confidences, rng = defaultdict(lambda: defaultdict(list)), [], np.random.default_rng(0)
    for name, video, truth, pipe in cases(arguments):
        row, video = rows[name], read_video(video)
        for every, title in {None: "first", 20: "20th", 60: "60th"}.items():
            tubes = skstp.follow(video, given := given_boxes(truth, every), pipe)
            row[title] += [*overlaps(truth, given, tubes.boxes)]
            row[f"{title}, interpolated"] += [*overlaps(truth, given, interpolated(given))] if every else []
            row[f"{title}, J"] += [*mask_overlaps(truth, given, tubes)] if every != 60 else []
            known = scored(truth, given) & tubes.present
            confidences.append((tubes.confidence[known], box_iou(truth.boxes, tubes.boxes)[known]))
        choices = {"least confident": -np.nan_to_num(tubes.confidence), "random": rng.random(given.shape[:2])}
        for title, priority in choices.items():
            more = with_another_box(truth, given, priority)
            row[f"60th + {title}"] += [*overlaps(truth, given, skstp.follow(video, more, pipe).boxes)]
    print_table([key for key in next(iter(rows.values())) if any(row[key] for row in rows.values())], rows)
    print_row("overlap in each fifth of the confidence", *calibration(*np.concatenate(confidences, axis=1)))


def csrt(arguments):
    rows = defaultdict(lambda: defaultdict(list))
    for name, video, truth, _ in cases(arguments):
        given = given_boxes(truth, None)
        rows[name]["CSRT"] += [*overlaps(truth, given, run_contrib("csrt", read_video(video), given=given)["boxes"])]
    print_table(["CSRT"], rows)


def ablation(arguments):
    rows = defaultdict(lambda: defaultdict(list))
    for name, video, truth, pipe in cases(arguments):
        (hierarchy,) = pipe[0].set_params(resolution=pipe[0].detail_resolution).transform([video])  # as `follow` does
        shrunk = open_video(np.array([shrink(frame, pipe[0].resolution) for frame in hierarchy.video.frames()]))
        (objectness,) = pipe[-1].objectness_.transform(pipe[1:-1].transform([replace(hierarchy, shrunk_video=shrunk)]))
        given = given_boxes(truth, None)
        for title, changes in ABLATIONS.items():
            tubes = follow_given(objectness, skstp.Tubes(given), cues=Cues(**changes))
            rows[title][name if name in SETS.values() else "crowds"] += [*overlaps(truth, given, tubes.boxes)]
    print_table([*rows["nothing"]], rows)


def speed(arguments):
    data, pipe = load_davis(data_dir() / "davis", missing="skip"), skstp.load_pipeline(arguments.preset)
    cached = skstp.load_pipeline(arguments.preset).set_params(supervoxels__memory=str(arguments.folder / "cache"))
    seconds, n_frames = defaultdict(float), 0
    for video, truth in zip(data.videos, data.tubes, strict=True):
        frames, one = read_video(video), given_boxes(truth, None)
        # The nine others are boxes of the object's size on a grid. They stay in the frame, so none is soon done with.
        size, room = one[0, 0, 2:] - one[0, 0, :2], frames.shape[2:0:-1] - (one[0, 0, 2:] - one[0, 0, :2])
        ten = one.repeat(10, axis=0)
        ten[1:, 0] = np.tile(np.mgrid[1:4, 1:4].reshape(2, -1).T / 4 * room, 2) + np.append([0, 0], size)
        skstp.follow(frames, one, cached)
        skstp.follow(frames[:3], one[:, :3], pipe)  # so that no kernel is compiled while the clock runs
        runs = {
            "one object": (one, pipe),
            "ten objects": (ten, pipe),
            "one, every 20th": (given_boxes(truth, 20), pipe),
        }
        for title, run in (runs | {"one object, cached": (one, cached)}).items():
            start = time.perf_counter()
            skstp.follow(frames, *run)
            seconds[title] += time.perf_counter() - start
        seconds["CSRT, one object"] += run_contrib("csrt", frames, given=one)["seconds"]
        n_frames += len(frames)
    for title, total in seconds.items():
        print_row(title, f"{1000 * total / n_frames:.1f} ms a frame")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=(measures := {f.__name__: f for f in (quality, csrt, ablation, speed)}))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    add_options(parser)
    options = parser.parse_args()
    measures[options.measure](options)
