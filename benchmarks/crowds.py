"""One tube for each object, on four streets and three flies: the tables of docs/crowds.md.

python benchmarks/crowds.py --preset default [--ablate]
"""

import argparse
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
from common import data_dir
from held_out import add_options, calibration, cell, fold_pipelines, load_entries, print_row
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import skstp
from skstp.metrics import hota, idf1, spatio_temporal_iou
from skstp.presets.augmentation import clips_of, composed_clips
from skstp.presets.refit import N_COMPOSED

LEAST_FRAMES = 10  # of an object that counts in the spatio-temporal IoU


def best_overlap(truth, tubes):
    overlaps = spatio_temporal_iou(truth[truth.present.sum(axis=1) >= LEAST_FRAMES], tubes)
    return overlaps.max(axis=1, initial=0).mean()


def with_gaps_filled(truth):
    """Return the truth with each object's missing boxes interpolated. The flies lack theirs in most frames."""
    frames = np.arange(truth.n_frames)
    sides = [
        [np.interp(frames, frames[seen], side[seen]) for side in tube.T]
        for tube, seen in zip(truth.boxes, truth.present, strict=True)
    ]
    return skstp.Tubes(np.transpose(sides, (0, 2, 1)))


def print_scores(name, scenes, lists):
    heads = [tubes[tubes.primary] for tubes in lists]
    scores = [hota([scene.tubes], [head]) for scene, head in zip(scenes, heads, strict=True)]
    identity = np.mean([idf1([scene.tubes], [head]) for scene, head in zip(scenes, heads, strict=True)])
    overlap = np.mean([best_overlap(scene.tubes, tubes) for scene, tubes in zip(scenes, lists, strict=True)])
    print_row(name, *map(cell, [*scores, np.mean(scores), identity, overlap]))


def fish_with_own_tubes(pipe):
    """Return how many of ten zebrafish lie for most of their frames in a tube that does so for no other fish."""
    tubes = skstp.propose(data_dir() / "animals/ten_zfish.mp4", "auto", pipe, n_jobs=-1)
    fish, frames, x, y = np.loadtxt(data_dir() / "animals/ten_zfish_points.csv", delimiter=",", skiprows=1).T
    x0, y0, x1, y1 = np.moveaxis(tubes.boxes[:, frames.astype(int)], 2, 0)
    inside = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
    is_held = np.array([inside[:, fish == each].mean(axis=1) for each in np.unique(fish)]) > 0.5
    return (is_held & (is_held.sum(axis=0) == 1)).any(axis=1).sum()


def subtract_background(video):
    """The baseline: the blobs of OpenCV's MOG2, each joined to the track whose last box it overlaps most."""
    model, tracks = cv2.createBackgroundSubtractorMOG2(), []
    for frame, image in enumerate(skstp.io.open_video(video).frames()):
        mask = cv2.medianBlur((model.apply(image) == 255).view(np.uint8), 5)
        blobs = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 5))))[2][1:]
        free = [track for track in tracks if frame - max(track) < 10]
        for x, y, width, height, _ in sorted(blobs[blobs[:, 4] > 150].tolist(), key=lambda blob: -blob[4]):
            box = np.array([x, y, x + width, y + height], float)
            overlaps = [skstp.tubes.box_iou(track[max(track)], box) for track in free]
            if max(overlaps, default=0) > 0.2:
                free.pop(np.argmax(overlaps))[frame] = box
            else:
                tracks.append({frame: box})
    tracks = sorted((track for track in tracks if len(track) >= LEAST_FRAMES), key=len, reverse=True)
    boxes = np.full((len(tracks), frame + 1, 4), np.nan)
    for row, track in zip(boxes, tracks, strict=True):
        row[list(track)] = list(track.values())
    return skstp.Tubes(boxes, primary=np.ones(len(boxes), bool))


def with_refitted_source(pipe, clips, maps, **changes):
    """Return the pipeline with its foreground source fitted anew on these clips. The ranker stays."""
    pipe = deepcopy(pipe)
    source = clone(pipe["propose"].sources_["foreground"]).set_params(**changes)
    pipe["propose"].sources_["foreground"] = source.fit(maps, [clip.truth for clip in clips])
    return pipe


def ablations(pipe, training):
    """Yield variants of a fold's pipeline."""
    yield "no foreground source", deepcopy(pipe).set_params(propose__foreground="drop")
    yield "no template source", deepcopy(pipe).set_params(propose__template="drop")
    yield (
        "no links across gaps",
        deepcopy(pipe).set_params(propose__foreground__max_gap=1, propose__template__max_gap=1),
    )
    real = [
        clip
        for each in training
        if each.dataset in ("mot15", "animals")
        for clip in clips_of(each.video, each.tubes, each.group, augment=False)
    ]
    clips = real + composed_clips([each.video for each in training], [each.tubes for each in training], N_COMPOSED)
    maps = pipe["propose"].objectness_.transform(pipe[:-1].transform([clip.video for clip in clips]))
    yield "source fitted on real crowds and composed scenes", with_refitted_source(pipe, clips, maps)
    blind = with_refitted_source(pipe, clips, [replace(each, template=None) for each in maps])
    blind["propose"].objectness_.template_ = None
    yield "no template", blind
    yield "source fitted on real crowds alone", with_refitted_source(pipe, real, maps[: len(real)])
    yield "source fitted on composed scenes alone", with_refitted_source(pipe, clips[len(real) :], maps[len(real) :])
    column = list(pipe["propose"].sources_["foreground"].get_feature_names_out()).index("first_score")
    first_alone = make_pipeline(ColumnTransformer([("first", "passthrough", [column])]), LinearRegression())
    yield "no context model", with_refitted_source(pipe, clips, maps, context_estimator=first_alone)


def main(options):
    entries = load_entries()
    scenes = [entry for entry in entries if entry.dataset in ("mot15", "animals")]
    pipes = fold_pipelines(options.preset, entries, options.folder)
    print_row("HOTA", *(scene.name for scene in scenes), "mean", "IDF1", "spatio-temporal IoU at 100")
    lists = [skstp.propose(scene.video, 100, pipes[scene.fold], n_jobs=-1) for scene in scenes]
    print_scores(options.preset, scenes, lists)
    print_scores("background subtraction", scenes, [subtract_background(scene.video) for scene in scenes])
    truths = [with_gaps_filled(scene.tubes) if scene.dataset == "animals" else scene.tubes for scene in scenes]
    print_row("HOTA of the flies, with their gaps filled", cell(hota(truths[-1:], [lists[-1][lists[-1].primary]])))
    overlaps = [np.nanmax(spatio_temporal_iou(*pair), axis=0) for pair in zip(truths, lists, strict=True)]
    print_row(
        "true overlap by score",
        *calibration(np.concatenate([tubes.scores for tubes in lists]), np.concatenate(overlaps)),
    )
    print_row("zebrafish with a tube of their own, by the shipped weights", fish_with_own_tubes(options.preset))
    variants = {}
    for fold, pipe in enumerate(pipes if options.ablate else []):
        for name, variant in ablations(pipe, [entry for entry in entries if entry.fold != fold]):
            variants.setdefault(name, []).append(variant)
    for name, by_fold in variants.items():
        print_scores(
            name, scenes, [skstp.propose(scene.video, 100, by_fold[scene.fold], n_jobs=-1) for scene in scenes]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_options(parser)
    parser.add_argument("--ablate", action="store_true", help="leave out each idea in turn")
    main(parser.parse_args())
