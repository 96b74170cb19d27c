"""The paper's proposals on GBH's supervoxels and on ours, on SegTrack version 1.

python benchmarks/gbh_proposals.py

All methods see the frames at 240×160, as GBH did. Each video is scored by a classifier fitted on the other five.
"""

import numpy as np
from common import take
from sklearn.base import clone
from sklearn.model_selection import LeaveOneOut
from slice import shrunk_hierarchies

from skstp import Tubes
from skstp.metrics import mbao
from skstp.presets.recipes import make_pipeline
from skstp.superpixels import resize_labels

BUDGETS = (10, 100, 1000)
LEVELS = (100, 300, 1000)
SEEDS = range(5)


def cross_validate(hierarchies, truths, n_supervoxels):
    """Return the mBAO at each budget, for each seed of the sampler."""
    pipe = make_pipeline("paper").set_params(pairs__n_supervoxels=n_supervoxels)
    graphs = pipe["pairs"].fit_transform(hierarchies)
    found = {seed: [] for seed in SEEDS}
    for train, test in LeaveOneOut().split(graphs):
        fitted = clone(pipe[-2:]).fit(take(graphs, train), take(truths, train))
        for seed in SEEDS:
            found[seed] += fitted.set_params(propose__random_state=seed).predict(take(graphs, test))
    return np.array([[mbao(truths, tubes, n_proposals=budget) for budget in BUDGETS] for tubes in found.values()])


def main():
    _, gbh, tubes = zip(*shrunk_hierarchies(), strict=True)
    videos, shape = [hierarchy.video for hierarchy in gbh], gbh[0].superpixels.frame_shape
    truths = [Tubes.from_masks([resize_labels(truth.mask(0), shape)]) for truth in tubes]
    methods = {
        "GBH": gbh,
        "average": make_pipeline("paper")["supervoxels"].transform(videos),
        "balanced": make_pipeline("paper")["supervoxels"].set_params(linkage="balanced").transform(videos),
    }
    print(f"| supervoxels | at most | {' | '.join(f'mBAO at {budget}' for budget in BUDGETS)} |")
    for name, hierarchies in methods.items():
        for level in LEVELS:
            scores = cross_validate(hierarchies, truths, level)
            cells = (f"{column.mean():.3f} ± {column.std():.3f}" for column in scores.T)
            print(f"| {name} | {level} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
