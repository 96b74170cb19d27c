"""The quality of proposals on clips with few objects: the tables of docs/proposals.md.

python benchmarks/proposals.py --preset default [--ablate]
python benchmarks/proposals.py --baselines
"""

import argparse
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace

import numpy as np
from baselines import linked_selective_search, still_boxes
from held_out import add_options, calibration, cell, fold_pipelines, load_entries, print_row

from skstp import Tubes
from skstp.metrics import bao_curves, class_table, mask_scores, spatio_temporal_iou
from skstp.pixels.overlap import areas_inside
from skstp.prim.regions import group_boxes

BUDGETS = (1, 10, 100, 1000)
DATASETS = ("segtrack_v2", "davis", "ucf101_24", "jhmdb")
ABLATIONS = {
    "no tracked regions": {"tracker": "drop"},
    "no thresholds": {"threshold": "drop"},
    "no tracks of crowds": {"foreground": "drop", "template": "drop"},
    "no votes": {"n_fused": 0},
}


def best_superpixels(graph, truth):
    """Return for each object the tube of the superpixels that lie mostly in its mask."""
    superpixels, statistics, tubes = graph.hierarchy.superpixels, graph.analysis.statistics, []
    for inside in areas_inside(superpixels, truth):
        chosen = 2 * inside > statistics.area
        boxes = group_boxes(superpixels.frames[chosen], statistics.boxes[chosen], superpixels.n_frames)
        tubes.append(np.where(boxes[:, 2:3] > 0, boxes, np.nan))
    return Tubes(superpixels.to_input(np.array(tubes)))


def print_mbao(name, results):
    """Print a row of mBAO, from each dataset's list of (entry, tubes)."""
    pairs = [results.get(dataset) for dataset in DATASETS]
    curves = [
        each and bao_curves([entry.tubes for entry, _ in each], [tubes for _, tubes in each], BUDGETS) for each in pairs
    ]
    print_row(name, *(cell(curve.mbao) if curve else "" for curve in curves))


def run_preset(options):
    entries, results, masks = load_entries(), defaultdict(lambda: defaultdict(list)), defaultdict(list)
    pipes = fold_pipelines(options.preset, entries, options.folder)
    for entry in (entry for entry in entries if entry.dataset in DATASETS):
        pipe = pipes[entry.fold].set_params(
            propose__n_proposals=BUDGETS[-1], supervoxels__n_jobs=-1, propose__n_jobs=-1
        )
        merges = pipe[:-1].transform([entry.video])
        found = {options.preset: pipe[-1].predict(merges)[0]}
        if entry.dataset in DATASETS[:2]:
            count = 1 if entry.dataset == "davis" else 20
            if count == 1 or len(entry.tubes) > 1:
                masks[count] += [mask_scores([entry.tubes], [found[options.preset]], count)[:2]] * len(entry.tubes)
            for name, change in ABLATIONS.items() if options.ablate else ():
                found[name] = deepcopy(pipe[-1]).set_params(**change).predict(merges)[0]
            if options.ablate:
                found["the best union of superpixels"] = best_superpixels(merges[0].graph, entry.tubes)
        for name, tubes in found.items():  # masks would keep every video's superpixels in memory
            results[name][entry.dataset].append((entry, replace(tubes, masks=None)))
    for name, by_dataset in results.items():
        print_mbao(name, by_dataset)
    print(f"\nJ / F of the first tube on DAVIS: {cell(np.mean(masks[1], axis=0))}")
    print(f"J / F of 20 tubes on SegTrack's videos with several objects: {cell(np.mean(masks[20], axis=0))}")

    own = results[options.preset]
    heads = [(entry.tubes, tubes[:100]) for dataset in DATASETS[:2] for entry, tubes in own[dataset]]
    if not np.isnan(scores := np.concatenate([tubes.scores for _, tubes in heads])).any():
        overlaps = np.concatenate([np.nanmax(spatio_temporal_iou(*pair), axis=0) for pair in heads])
        print_row("true overlap by score", *calibration(scores, overlaps))
    print("\nJ-HMDB by class: mBAO and CorLoc at 10 / 1000 tubes")
    truths, found, labels = zip(*((entry.tubes, tubes, entry.label) for entry, tubes in own["jhmdb"]), strict=True)
    for few, many in zip(*(class_table(truths, found, labels, budget) for budget in (10, 1000)), strict=True):
        print_row(few.name, cell([few.mbao, many.mbao], 2), cell([few.corloc, many.corloc], 2))


def run_baselines():
    entries = [entry for entry in load_entries() if entry.dataset in DATASETS[:2]]
    methods = {
        "boxes that never move": lambda entry: still_boxes(
            entry.tubes, [e.tubes for e in entries if e.fold != entry.fold]
        ),
        "selective search, linked by flow": lambda entry: linked_selective_search(entry.video),
    }
    for name, method in methods.items():
        print_mbao(name, {key: [(each, method(each)) for each in entries if each.dataset == key] for key in DATASETS})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_options(parser)
    parser.add_argument("--ablate", action="store_true", help="leave out each part in turn, and add an oracle")
    parser.add_argument("--baselines", action="store_true", help="score two other methods instead")
    arguments = parser.parse_args()
    print_row(f"mBAO at {' / '.join(map(str, BUDGETS))} tubes", *DATASETS)
    run_baselines() if arguments.baselines else run_preset(arguments)
