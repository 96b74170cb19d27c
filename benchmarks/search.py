"""Compare ways to set the nine weights, by the hierarchy score of videos that the search did not see.

As in section 5.2 of Oneata et al., ten videos choose the weights. The others of SegTrack v2 and DAVIS are held out.
Unlike there, an object is its mask, and the mean is over objects.
"""

import argparse
import time
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from common import load_labelled, middle_frames, take
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid, RandomizedSearchCV

from skstp.metrics import hierarchy_score, make_hierarchy_scorer
from skstp.model_selection import WEIGHTS, VideoObjective, run_study, weight_grid, weight_space
from skstp.presets.recipes import make_pipeline

N_TRAIN = 10
N_SEEDS = 3
GRID_TRIALS = len(ParameterGrid(weight_grid()))
FEW_TRIALS = GRID_TRIALS // 5
MEASURE = {"masks": True, "average": "objects"}
SCORER = make_hierarchy_scorer(**MEASURE)


def searches(segmenter, X, y, seed):
    """Yield the name, the number of trials and the best weights of each search."""
    yield "equal weights", 0, dict.fromkeys(WEIGHTS, 1.0)
    for low, high in [(0.1, 10), (0.3, 3)]:  # the ready space, and the box that the grid spans
        for each in range(seed, seed + N_SEEDS):
            objective = VideoObjective(segmenter, X, y, weight_space(low, high), scoring=SCORER)
            study = run_study(objective, FEW_TRIALS, random_state=each)
            yield f"Optuna, {low} to {high}, seed {each}", FEW_TRIALS, study.best_params
    everything = np.arange(len(X))  # A segmenter learns nothing, so no video is held out here.
    options = {"cv": [(everything, everything)], "scoring": SCORER, "refit": False, "error_score": "raise"}
    search = RandomizedSearchCV(segmenter, weight_space(), n_iter=FEW_TRIALS, random_state=seed, **options)
    yield "random search", FEW_TRIALS, search.fit(X, y).best_params_
    yield "grid", GRID_TRIALS, GridSearchCV(segmenter, weight_grid(), **options).fit(X, y).best_params_


def main(n_frames, seed):
    videos, tubes = middle_frames(load_labelled(), n_frames)
    train = np.linspace(0, len(videos) - 1, N_TRAIN).round().astype(int)
    test = np.setdiff1d(np.arange(len(videos)), train)
    X, y, held_out, truth = take(videos, train), take(tubes, train), take(videos, test), take(tubes, test)
    print(f"{len(train)} training and {len(test)} held-out videos, of {n_frames} frames")
    print(
        "| search | trials | CPU seconds | training | held out | held out, one node a tube |\n|---|---|---|---|---|---|"
    )
    found = {}
    with TemporaryDirectory() as memory:
        segmenter = make_pipeline("paper")["supervoxels"].set_params(memory=memory, **dict.fromkeys(WEIGHTS, 1.0))
        segmenter.transform(X)  # so that no search pays for the pixel work
        start = time.process_time()
        for name, n_trials, weights in searches(segmenter, X, y, seed):
            seconds = time.process_time() - start
            tuned = clone(segmenter).set_params(**weights)
            hierarchies = tuned.transform(held_out)
            scores = [SCORER(tuned, X, y)]
            scores += [hierarchy_score(truth, hierarchies, per_frame=way, **MEASURE) for way in (True, False)]
            print(f"| {name} | {n_trials} | {seconds:.0f} |", *(f"{score:.3f} |" for score in scores), flush=True)
            found[name], start = weights, time.process_time()
    for name, weights in found.items():
        print(f"{name}:", ", ".join(f"{key}={weights[key]:.2f}" for key in WEIGHTS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=12, help="how many frames to take from the middle of each video")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    main(arguments.frames, arguments.seed)
