import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import norm, randint, uniform
from sklearn.model_selection import ParameterGrid

from skstp.model_selection import to_optuna, weight_grid, weight_space


def test_the_grid_has_a_dimension_for_each_weight(segmenter):
    assert len(ParameterGrid(weight_grid())) == 2**9
    assert set(weight_grid()) == {name for name in segmenter.get_params() if "alpha" in name} - {"alpha_dis"}


def test_optuna_gets_the_same_ranges():
    space = {"a": ["x", None], "b": uniform(1, 2), "c": randint(1, 5), "d": IntDistribution(0, 4, step=2)}
    assert to_optuna(space) == {
        "a": CategoricalDistribution(["x", None]),
        "b": FloatDistribution(1, 3),
        "c": IntDistribution(1, 4),
        "d": space["d"],
    }
    assert to_optuna(weight_space(0.5, 2, step="first"))["first__alpha_mb"] == FloatDistribution(0.5, 2, log=True)


def test_what_cannot_be_searched_is_named():
    with pytest.raises(TypeError, match="alpha_mu must be a list"):
        to_optuna({"alpha_mu": norm()})
    with pytest.raises(ValueError, match="0 < low < high"):
        weight_space(0, 1)
