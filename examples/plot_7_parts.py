"""
Add a feature, add a source, and swap the ranker
================================================

Every model of a preset is a parameter of its pipeline. This example gives the merge classifier one more pair feature,
pools one more source of tubes, ranks with a forest, and searches a parameter of that forest.
"""

from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV

import skstp


def height_difference(level):
    """How far one supervoxel of a pair lies above the other."""
    first, second = level.means(level.statistics.centroids[:, 1])
    return abs(first - second)


class FastSource(skstp.TubeSource):
    """One tube of all that moves faster than the camera by ``speed`` working pixels a frame."""

    def __init__(self, speed=1.0):
        self.speed = speed

    def find_tubes(self, objectness):
        return objectness.make_tubes(np.hypot(*objectness.statistics.own_flow.T) > self.speed)


data = skstp.datasets.make_moving_objects(4, n_frames=6, random_state=0)
pipe = skstp.load_pipeline("fast").set_params(
    pairs__features=("rich", height_difference),
    propose__sources=[("tracker", skstp.RegionTracker(n_seeds=10)), ("fast", FastSource())],
    propose__ranker=skstp.TubeRanker(RandomForestRegressor(20)),
    propose__n_proposals=1,
)
grid = {"propose__ranker__estimator__max_depth": [2, 6]}
with TemporaryDirectory() as cache:
    search = GridSearchCV(pipe.set_params(supervoxels__memory=cache), grid, cv=2).fit(data.videos, data.tubes)
print(search.best_params_, f"mBAO of the first tube: {search.best_score_:.2f}")

ranker = search.best_estimator_["propose"].ranker_
plt.figure(layout="constrained")
plt.barh(ranker.get_feature_names_out(), ranker.estimator_.feature_importances_)
plt.xlabel("importance to the ranker")
plt.show()
