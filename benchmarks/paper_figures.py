"""Repeat figures 5 and 6 of Oneata et al. with the paper preset, on SegTrack v2 and DAVIS, cross-validated by video."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import folds, load_labelled, middle_frames, take
from sklearn.base import clone

from skstp.metrics import bao_curves
from skstp.presets.recipes import make_pipeline

GRANULARITIES = (30, 100, 300, 1000, 3000, 10000)
GRANULARITY_OF_FIGURE_6 = 1000
BUDGETS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
CONSTRAINTS = {True: ("full duration", "-"), False: ("any duration", "--")}


def held_out_curves(pipe, graphs, tubes):
    """Return the curves with and without the full-duration constraint, which does not enter into fitting."""
    boxes = {constraint: [None] * len(graphs) for constraint in CONSTRAINTS}
    for train, test in folds(len(graphs)):
        fitted = clone(pipe).fit(take(graphs, train), take(tubes, train))
        for constraint, found in boxes.items():
            for index in test:
                found[index] = fitted.set_params(propose__full_duration=constraint).predict([graphs[index]])[0].boxes
    return {constraint: bao_curves(tubes, found, BUDGETS) for constraint, found in boxes.items()}


def show(x, x_label, scores, path):
    """Print and plot ``scores``, which map each constraint to its mBAO and its CorLoc along ``x``."""
    print(f"\n| {x_label} |", *(f"{value} |" for value in x), f"\n|{'---|' * (len(x) + 1)}")
    figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for row, (ax, measure) in enumerate(zip(axes, ("mBAO", "CorLoc"), strict=True)):
        for constraint, (name, style) in CONSTRAINTS.items():
            print(f"| {measure}, {name} |", *(f"{value:.3f} |" for value in scores[constraint][row]))
            ax.semilogx(x, scores[constraint][row], style, color="C0", marker=".", label=name)
        ax.set(xlabel=x_label, ylabel=measure, ylim=(0, 1))
        ax.grid(alpha=0.3)
    axes[0].legend(loc="upper left")
    figure.savefig(path, dpi=100)


def main(n_frames, output):
    videos, tubes = middle_frames(load_labelled(), n_frames)
    print(f"{len(videos)} videos of up to {n_frames} frames")
    pipe = make_pipeline("paper").set_params(propose__n_proposals=BUDGETS[-1], propose__random_state=0)
    hierarchies = pipe["supervoxels"].transform(videos)
    curves = {}
    for count in GRANULARITIES:
        graphs = clone(pipe["pairs"]).set_params(n_supervoxels=count).transform(hierarchies)
        curves[count] = held_out_curves(pipe[2:], graphs, tubes)

    output.mkdir(parents=True, exist_ok=True)
    table = {key: np.array([curves[count][key][1:] for count in GRANULARITIES]) for key in CONSTRAINTS}
    at_most_proposals = {key: scores[..., -1].T for key, scores in table.items()}
    show(GRANULARITIES, "supervoxels", at_most_proposals, output / "granularity.png")
    at_one_level = {key: scores[GRANULARITIES.index(GRANULARITY_OF_FIGURE_6)] for key, scores in table.items()}
    show(BUDGETS, "proposals", at_one_level, output / "proposal-count.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=24, help="how many frames to take from the middle of each video")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    arguments = parser.parse_args()
    main(arguments.frames, arguments.output)
