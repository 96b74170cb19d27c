import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_moons
from sklearn.ensemble import HistGradientBoostingClassifier

from skstp.learning.boosting import BoostedTrees, _best_split, _pack
from skstp.learning.crossfit import InSampleWarning, assign_folds, held_out_models


def test_predictions_are_the_sum_of_the_leaves():
    X, y = make_moons(1300, noise=0.3, random_state=0)
    model = BoostedTrees(n_trees=7, depth=3).fit(X, y)
    leaves = (X.astype(np.float32)[:, model.features_] > model.thresholds_) @ [4, 2, 1]
    expected = expit(model.intercept_ + model.values_[np.arange(7), leaves].sum(axis=1))
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-6)


def test_it_is_as_accurate_as_scikit_learns_booster():
    train, test = (make_moons(3000, noise=0.3, random_state=seed) for seed in (0, 1))
    theirs = HistGradientBoostingClassifier(max_iter=30).fit(*train).score(*test)
    assert BoostedTrees().fit(*train).score(*test) > theirs - 0.01


@pytest.mark.parametrize("seed", range(5))
def test_the_best_split_is_that_of_a_search_over_all(seed):
    rng = np.random.default_rng(seed)
    bins, leaves = rng.integers(0, 32, (4, 300), np.uint8), rng.integers(0, 2, 300, np.uint32)
    slopes, curvatures = rng.uniform(-1, 1, 300).astype(np.float32), rng.uniform(0, 0.25, 300).astype(np.float32)

    def gain(split):
        children = 2 * leaves + (bins[split[0]] > split[1])
        return (np.bincount(children, slopes) ** 2 / (np.bincount(children, curvatures) + 5)).sum()

    assert _best_split(bins, np.arange(4), *_pack(slopes, curvatures), leaves, 2, 5.0) == max(
        np.ndindex(4, 31), key=gain
    )


def test_fractional_targets_give_their_mean():
    X, y = np.repeat([[0], [0], [1]], 500, 0), np.repeat([0.1, 0.5, 0.9], 500)
    np.testing.assert_allclose(BoostedTrees(depth=1).fit(X, y).predict_proba([[0], [1]])[:, 1], [0.3, 0.9], atol=0.005)


def test_a_tampered_model_is_refused_before_the_kernel_reads_it():
    model = BoostedTrees(n_trees=2).fit(*make_moons(50, random_state=0))
    model.features_[0, 0] = 10**6
    with pytest.raises(ValueError, match="do not agree"):
        model.predict_proba(np.zeros((1, 2)))


def test_no_video_gets_a_model_that_has_seen_it():
    def models(videos, groups=None):
        folds = assign_folds(list(range(len(videos))), groups, len(videos), 3)
        return list(held_out_models(dict(enumerate(videos)), folds, "".join, "whole").values())

    assert models("abcde") == ["bce", "acd", "abde", "bce", "acd"]
    assert models("aAbc", groups="xxyz") == ["bc", "bc", "aAc", "aAb"]
    with pytest.warns(InSampleWarning):
        assert models("a") == ["whole"]
