"""What each group of `TubeFeatureExtractor` is worth: actions on J-HMDB, and the classes of generated objects.

python benchmarks/tube_features.py
"""

from dataclasses import replace

import numpy as np
from common import data_dir
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skstp import TubeFeatureExtractor
from skstp.datasets import load_jhmdb, make_moving_objects
from skstp.io import open_video

GROUPS = TubeFeatureExtractor().features
CHOICES = {
    "all four": GROUPS,
    **{f"{group} alone": (group,) for group in GROUPS},
    **{f"all but {group}": tuple(other for other in GROUPS if other != group) for group in GROUPS},
}


def accuracies(data, **changes):
    """Return the accuracy of each of CHOICES, over ten shuffles of five folds that keep source videos whole."""
    tubes = [
        replace(tube, video=open_video(video), **changes) for tube, video in zip(data.tubes, data.videos, strict=True)
    ]
    table = TubeFeatureExtractor(resolution=160).set_output(transform="pandas").fit_transform(tubes)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    splitters = [GroupKFold(5, shuffle=True, random_state=seed) for seed in range(10)]
    folds = [fold for splitter in splitters for fold in splitter.split(table, groups=data.groups)]
    tables = [table.loc[:, table.columns.str.startswith(groups)].to_numpy() for groups in CHOICES.values()]
    chance = np.unique(data.classes, return_counts=True)[1].max() / len(data.classes)
    return [chance, *(cross_val_score(classifier, each, data.classes, cv=folds).mean() for each in tables)]


if __name__ == "__main__":
    actions, objects = load_jhmdb(data_dir() / "jhmdb"), make_moving_objects(60, n_frames=4, random_state=0)
    columns = accuracies(actions), accuracies(actions, masks=None), accuracies(objects)
    print("| features | actions, masks | actions, boxes only | generated objects |")
    for name, row in zip(["chance (the commonest class)", *CHOICES], np.transpose(columns), strict=True):
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row)} |")
