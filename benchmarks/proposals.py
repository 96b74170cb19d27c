"""The quality of proposals, in three folds by video and trained on boxes alone: the tables of docs/proposals.md.

python benchmarks/proposals.py default [--ablate]    (or fast, or paper)
python benchmarks/proposals.py baselines
"""

import argparse
from copy import copy
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from baselines import linked_selective_search, still_boxes
from common import folds, load_labelled, take
from sklearn.base import clone
from skstp.proposals.truth import CONTAINED

from skstp import Tubes
from skstp.metrics import average_overlap, bao_curves, mask_overlap, spatio_temporal_iou
from skstp.pixels.overlap import areas_inside
from skstp.presets.recipes import make_pipeline
from skstp.prim.regions import group_boxes

BUDGETS = (1, 10, 100, 1000)


def row(name, data, proposals, measure=None):
    """Print each dataset's mBAO at each budget, or the mean of ``measure(truth, tubes)``, (n_objects, n_budgets)."""
    cells = []
    for dataset in dict.fromkeys(data.datasets):
        chosen = np.flatnonzero(np.array(data.datasets) == dataset)
        truths, found = take(data.tubes, chosen), take(proposals, chosen)
        if measure is None:
            scores = bao_curves(truths, found, BUDGETS).mbao
        else:
            scores = np.concatenate(list(map(measure, truths, found))).mean(axis=0)
        cells.append(" / ".join(f"{score:.3f}".removeprefix("0") for score in scores))
    print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)


def best_st_iou(truth, tubes):
    overlaps = spatio_temporal_iou(truth, tubes)
    return np.transpose([overlaps[:, :budget].max(axis=1) for budget in BUDGETS])


def mask_of_best_box(truth, tubes):
    """Return the mask overlap J of the tube whose boxes fit best."""
    return [
        [mask_overlap(each, tubes[int(overlaps[:budget].argmax())])[0, 0] for budget in BUDGETS]
        for each, overlaps in zip(truth, average_overlap(truth, tubes), strict=True)
    ]


def best_unions(graph, truth, level):
    """Return for each object the tube of those supervoxels of a level, or superpixels, that lie mostly in its mask."""
    superpixels, statistics = graph.hierarchy.superpixels, graph.analysis.statistics
    labels = np.arange(len(superpixels)) if level is None else level.regions.labels
    tubes = []
    for inside in areas_inside(superpixels, truth):
        chosen = (2 * np.bincount(labels, inside) > np.bincount(labels, statistics.area))[labels]
        boxes = group_boxes(superpixels.frames[chosen], statistics.boxes[chosen], superpixels.n_frames)
        tubes.append(np.where(boxes[:, 2:3] > 0, boxes, np.nan))
    return Tubes(superpixels.to_input(np.array(tubes)))


def fit_folds(learner, graphs, data):
    boxes = [tubes.boxes for tubes in data.tubes]
    return [clone(learner).fit(take(graphs, train), take(boxes, train)) for train, _ in folds(len(graphs))]


def held_out(models, graphs, **changes):
    """Return each video's tubes from the model of its fold, with attributes of the proposer changed."""
    proposals = []
    for index, graph in enumerate(graphs):
        merge, proposer = models[index % len(models)]
        vars(proposer := copy(proposer)).update(changes)
        proposals += proposer.predict(merge.transform([graph]))
    return proposals


def ablate(learner, models, graphs, data, proposals):
    for name, level in [("superpixels", None), ("the finer level", -1), ("the coarser level", 0)]:
        pairs = zip(graphs, data.tubes, strict=True)
        unions = [best_unions(graph, truth, None if level is None else graph.levels[level]) for graph, truth in pairs]
        row(
            f"best union of {name}",
            data,
            unions,
            lambda truth, tubes: average_overlap(truth, tubes).max(axis=1)[:, None],
        )
    row("ordered by score alone", data, [tubes[np.argsort(-tubes.scores)] for tubes in proposals])
    mean_shape_score = SimpleNamespace(predict_proba=lambda features: features[:, [0, 0]])
    for name, changes in {
        "no carried tubes": {"n_seeds": 0},
        "no votes": {"n_fused": 0},
        "no Prim in the pool": {"n_draws": 0},
        "no ranker": {"ranker_": mean_shape_score},
    }.items():
        row(name, data, held_out(models, graphs, **changes))
    row("full duration, spatio-temporal IoU", data, held_out(models, graphs, full_duration=True), best_st_iou)
    with (
        patch("skstp.proposals.search.N_STILL_FEATURES", None),
        patch("skstp.proposals.training.N_STILL_FEATURES", None),
    ):
        row("no model blind to motion", data, held_out(fit_folds(learner, graphs, data), graphs))
    with patch("skstp.proposals.truth._mask_within_boxes", lambda scene, analysis, shares, boxes: shares > CONTAINED):
        row("training boxes not cut to masks", data, held_out(fit_folds(learner, graphs, data), graphs))


def run_preset(preset, with_ablation):
    data, pipe = load_labelled(), make_pipeline(preset).set_params(propose__n_proposals=max(BUDGETS))
    graphs = pipe[:2].transform(data.videos)
    models = fit_folds(pipe[2:], graphs, data)
    proposals = held_out(models, graphs)
    row(preset, data, proposals)
    row(f"{preset}, mask overlap J", data, proposals, mask_of_best_box)
    row(f"{preset}, spatio-temporal IoU", data, proposals, best_st_iou)
    if pipe["propose"].rank:
        scores = np.concatenate([tubes.scores[:100] for tubes in proposals])
        overlaps = np.concatenate(
            [
                average_overlap(truth, tubes[:100]).max(axis=0)
                for truth, tubes in zip(data.tubes, proposals, strict=True)
            ]
        )
        bins = (scores * 5).astype(int)
        print("true overlap by score:", *(f"{k / 5:.1f}+: {overlaps[bins == k].mean():.2f}" for k in np.unique(bins)))
    if with_ablation:
        ablate(pipe[2:], models, graphs, data, proposals)
    del graphs
    actions = load_labelled(["ucf101_24"])
    found = [Tubes(models[0].predict(pipe[:2].transform([video]))[0].boxes) for video in actions.videos]
    row(f"{preset} of the first fold, on UCF101-24", actions, found)


def run_baselines():
    data = load_labelled()
    splits = folds(len(data.videos))
    training = [take(data.tubes, splits[index % len(splits)][0]) for index in range(len(data.videos))]
    row("boxes that never move", data, list(map(still_boxes, data.tubes, training)))
    row("selective search, linked by flow", data, list(map(linked_selective_search, data.videos)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("method", choices=["default", "fast", "paper", "baselines"])
    parser.add_argument("--ablate", action="store_true", help="add the oracles, and leave out each idea in turn")
    arguments = parser.parse_args()
    print(f"| at {' / '.join(map(str, BUDGETS))} tubes | SegTrack v2 | DAVIS 2016 |\n|---|---|---|")
    if arguments.method == "baselines":
        run_baselines()
    else:
        run_preset(arguments.method, arguments.ablate)
