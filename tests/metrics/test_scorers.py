import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skstp import PairFeatureExtractor, SupervoxelSegmenter, Tubes, UESFlattener, metrics
from skstp.datasets import make_moving_objects

X, Y = [0, 1], [[[0, 0, 100, 1]]] * 2
PREDICTED = []


class Widening(BaseEstimator):
    """Its n-th tube overlaps the object by n percent, and its one tube for the object is right."""

    def __init__(self, n_proposals=10):
        self.n_proposals = n_proposals

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        PREDICTED.append(self.n_proposals)
        widths = [100] if self.n_proposals == "auto" else range(1, self.n_proposals + 1)
        return [Tubes([[[0, 0, width, 1]] for width in widths]) for _ in X]


@pytest.fixture
def pipe():
    PREDICTED.clear()
    return Pipeline([("propose", Widening())]).fit(X, Y)


@pytest.mark.parametrize("routing", [False, True])
def test_each_scorer_gets_its_number_of_tubes_from_as_few_predictions_as_will_do(pipe, routing):
    scoring = {str(count): metrics.make_bao_scorer(count) for count in (1, 50, None, 30, "auto")}
    scoring |= {"hota": metrics.hota_scorer, "idf1": pickle.loads(pickle.dumps(metrics.idf1_scorer))}
    with config_context(enable_metadata_routing=routing):
        scores = check_scoring(pipe, scoring)(pipe, X, Y)
    assert list(scores.values()) == pytest.approx([0.01, 0.5, 0.1, 0.3, 1, 1, 1])
    assert (PREDICTED, pipe["propose"].n_proposals) == ([10, 50, "auto"], 10)


def test_no_prediction_outlives_its_fold(pipe):
    scorer = check_scoring(pipe, {"bao": metrics.bao_scorer, "five": metrics.make_bao_scorer(5)})
    assert scorer(pipe, X, Y) == pytest.approx({"bao": 0.1, "five": 0.05})
    assert scorer(pipe.set_params(propose__n_proposals="auto"), X, Y) == pytest.approx({"bao": 1, "five": 0.05})


def test_a_fitted_search_is_asked_for_the_number_too(pipe):
    search = GridSearchCV(pipe, {"propose__n_proposals": [2, 3]}, scoring=metrics.bao_scorer, cv=2).fit(X, Y)
    assert metrics.make_bao_scorer(np.int64(40))(search, X, Y) == pytest.approx(0.4)


def test_a_bad_number_is_refused_at_once():
    with pytest.raises(ValueError, match="at least 1"):
        metrics.make_hota_scorer(0)


def test_the_hierarchy_scorer_scores_the_slice_of_a_pipeline():
    data = make_moving_objects(1, n_frames=3, frame_shape=(48, 64), random_state=0)
    steps = [
        SupervoxelSegmenter(n_superpixels=60),
        UESFlattener(n_supervoxels=3),
        "passthrough",
        PairFeatureExtractor(),
    ]
    pipe = Pipeline([(str(index), step) for index, step in enumerate(steps)])
    expected = metrics.hierarchy_score(data.tubes, steps[1].transform(steps[0].transform(data.videos)))
    assert metrics.hierarchy_scorer(pipe, data.videos, data.tubes) == expected < steps[0].score(data.videos, data.tubes)


def test_the_metrics_import_no_estimator():
    code = "import sys; from skstp.metrics import *; sys.exit('skstp.runtime.estimator' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
