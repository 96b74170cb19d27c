"""The parts of `TubeProposer` can be reached, changed and replaced."""

from copy import deepcopy

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skstp
from skstp import PrimSource, RandomPrimProposer, RegionTracker, TubeProposer, TubeRanker, Tubes, TubeSource
from skstp.datasets import make_moving_objects
from tests.io.samples import assert_same

SMALL = {"n_proposals": 30, "n_fused": 5, "tracker__n_seeds": 5, "prim__n_draws": 60}


class GivenBoxes(TubeSource):
    def __init__(self, boxes=None):
        self.boxes = boxes

    def find_tubes(self, objectness):
        return self.boxes if isinstance(self.boxes, str) else Tubes(self.boxes, names=["given"] * len(self.boxes))


@pytest.fixture(scope="module")
def data():
    return make_moving_objects(3, n_frames=5, frame_shape=(64, 80), random_state=0)


@pytest.fixture(scope="module")
def graphs(data):
    return skstp.load_pipeline().set_params(supervoxels__n_superpixels=80)[:-1].transform(data.videos)


@pytest.fixture(scope="module")
def _fitted(graphs, data):
    return TubeProposer().set_params(**SMALL).fit(graphs, data.tubes)


@pytest.fixture
def fitted(_fitted):
    return deepcopy(_fitted)


def test_parts_left_at_none_have_parameters_that_are_set_and_cloned():
    changes = {"objectness__region_estimator__depth": 3, "tracker__n_seeds": 7, "ranker__estimator__alpha": 2.0}
    assert changes.keys() < TubeProposer().get_params().keys()
    assert changes.items() <= clone(TubeProposer().set_params(**changes)).get_params().items()
    assert TubeProposer().get_params()["tracker__n_seeds"] == 24


def test_the_default_preset_has_the_settings_of_a_plain_proposer():
    def leaves(proposer):
        parts = ("objectness", "sources", "ranker")
        return {key: repr(value) for key, value in proposer.get_params().items() if key not in parts}

    assert leaves(skstp.load_pipeline()["propose"]) == leaves(TubeProposer())


@pytest.mark.parametrize(
    "change",
    [
        {"tracker__n_keyframes": 1},
        {"prim__stop_draw": "step"},
        {"threshold__thresholds": 1.0},
        {"prim": "drop"},
        {"ranker__score_power": 20},
        {"objectness__smoothing": 0.1},
        {"n_fused": 0},
    ],
    ids=str,
)
def test_a_parameter_of_predict_needs_no_refit(fitted, graphs, change):
    before = fitted.set_params(n_proposals=200, n_fused=50).predict(graphs[:1])[0]
    assert not np.array_equal(fitted.set_params(**change).predict(graphs[:1])[0].scores, before.scores)


def test_a_users_source_keeps_its_boxes_and_names_and_gets_masks(fitted, graphs, data):
    boxes = data.tubes[0].boxes + 0.25
    fitted.set_params(sources=[RegionTracker(n_seeds=2), ("mine", GivenBoxes(boxes))], n_proposals=1000)
    (tubes,) = fitted.predict(graphs[:1])
    mine = tubes[np.array(tubes.names) == "given"]
    np.testing.assert_array_equal(mine.boxes, boxes)
    assert mine.scores[0] > np.median(tubes.scores)
    assert (mine.mask(0) & data.tubes[0].mask(0)).sum() > 0.8 * data.tubes[0].mask(0).sum()


def test_a_source_that_finds_nothing_gives_no_tubes(fitted, graphs):
    (tubes,) = fitted.set_params(sources=[GivenBoxes(np.empty((0, 5, 4)))]).predict(graphs[:1])
    assert tubes.boxes.shape == (0, 5, 4)


@pytest.mark.parametrize(("boxes", "error"), [(np.ones((1, 3, 4)), ValueError), ("text", TypeError)])
def test_what_a_source_returns_is_checked(fitted, graphs, boxes, error):
    with pytest.raises(error, match="The source 'mine'"):
        fitted.set_params(sources=[("mine", GivenBoxes(boxes))]).predict(graphs[:1])


@pytest.mark.parametrize("sources", [[], [RegionTracker()] * 2, [("ranker", RegionTracker())], [("a", Ridge())]])
def test_bad_sources_are_refused(graphs, data, sources):
    with pytest.raises(ValueError, match="sources must be"):
        TubeProposer(sources=sources).fit(graphs, data.tubes)


def test_a_new_part_that_learns_needs_a_refit(fitted, graphs):
    with pytest.raises(NotFittedError, match="'more'"):
        fitted.set_params(sources=[("more", PrimSource())]).predict(graphs[:1])


@pytest.mark.parametrize(
    "change",
    [
        {"ranker": TubeRanker(RandomForestRegressor(30))},
        {"ranker__estimator": KNeighborsClassifier(20)},
        {"objectness__estimator": make_pipeline(StandardScaler(), LogisticRegression())},
        {"objectness__region_estimator": Ridge()},
    ],
    ids=["forest", "neighbours", "pipeline", "ridge"],
)
def test_any_model_can_be_swapped(graphs, data, change):
    proposer = TubeProposer().set_params(**SMALL, **change).fit(graphs, data.tubes)
    (path, model), fitted = *change.items(), proposer
    for name in path.split("__"):
        fitted = getattr(fitted, f"{name}_")
    assert type(fitted) is type(model)
    assert proposer.set_params(n_proposals=5).score(graphs, data.tubes) > 0.7


def test_models_find_their_features_by_name(fitted, graphs):
    expected = fitted.predict(graphs[:1])[0]
    ranker = fitted.ranker_
    ranker.feature_names_in_, ranker.estimator_.coef_ = ranker.feature_names_in_[::-1], ranker.estimator_.coef_[:, ::-1]
    ranker.precision_estimator_.coef_ = ranker.precision_estimator_.coef_[:, ::-1]
    np.testing.assert_allclose(fitted.predict(graphs[:1])[0].scores[:3], expected.scores[:3], atol=1e-5)
    fitted.objectness_.feature_names_in_[0] = "smell"
    with pytest.raises(ValueError, match="no feature 'smell'"):
        fitted.predict(graphs[:1])


def test_the_merge_classifier_refuses_other_features_of_the_same_count(data):
    def named(name):
        return lambda level: {name: level.pairs[:, 0]}

    pipe = skstp.load_pipeline()[:3].set_params(supervoxels__n_superpixels=80, pairs__features=("rich", named("a")))
    pipe.fit(data.videos, data.tubes).set_params(pairs__features=("rich", named("b")))
    with pytest.raises(ValueError, match="differ in a, b"):
        pipe.transform(data.videos[:1])


def test_random_prim_is_a_tube_proposer_with_flat_parameters(fitted, graphs, data):
    flat = RandomPrimProposer(n_proposals=30, n_fused=5, n_seeds=5, n_draws=60).fit(graphs, data.tubes)
    assert_same(flat.predict(graphs[:1])[0], fitted.predict(graphs[:1])[0])
    flat.set_params(n_keyframes=2)
    assert_same(flat.predict(graphs[:1])[0], fitted.set_params(tracker__n_keyframes=2).predict(graphs[:1])[0])


def test_parameters_of_the_pool_warn_without_ranking(graphs, data):
    with pytest.warns(UserWarning, match="n_keyframes=3 has no effect with rank=False"):
        RandomPrimProposer(rank=False, n_keyframes=3).fit(graphs, data.tubes)


def test_videos_with_the_same_graph_do_not_share_their_draws(data):
    pipe = skstp.load_pipeline("paper").set_params(propose__n_proposals=20, supervoxels__n_superpixels=80)
    (merges,) = pipe[:-1].transform(data.videos[:1])
    other = deepcopy(merges)
    other.graph.analysis.statistics.colour[0, 0] += 1
    first, again, second = pipe[-1].predict([merges, deepcopy(merges), other])
    np.testing.assert_array_equal(first.boxes, again.boxes)
    assert not np.array_equal(first.boxes, second.boxes)


def test_a_source_keeps_its_tube_when_a_built_in_one_has_the_same_boxes(fitted, graphs):
    boxes = fitted.set_params(n_fused=0, n_proposals=1000).predict(graphs[:1])[0].boxes[:1]
    (tubes,) = fitted.set_params(sources=[*fitted.sources, GivenBoxes(boxes)]).predict(graphs[:1])
    assert tubes.names.count("given") == 1


def test_a_source_that_was_fitted_elsewhere_needs_no_refit(fitted, graphs):
    assert len(fitted.set_params(sources=[("more", fitted.sources_["prim"])]).predict(graphs[:1])[0]) == 30


def test_the_length_of_the_list_is_the_proposers_to_set(fitted, graphs):
    with pytest.raises(ValueError, match="ranker__n_proposals must be None"):
        fitted.set_params(ranker__n_proposals=3).predict(graphs[:1])
