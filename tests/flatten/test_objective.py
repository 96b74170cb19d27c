import numpy as np
import pytest

from skstp.flatten import objective
from tests.flatten.small import slow_beta, small_case


@pytest.mark.parametrize("pairs", ["touching", "all"])
@pytest.mark.parametrize("seed", range(4))
def test_the_terms_are_the_papers(seed, pairs):
    problem, masks, bins = small_case(seed, pairs)
    np.testing.assert_allclose(problem.alpha, np.repeat([12, 6, 3], [12, 6, 3]) / (144 + 36 + 9))
    np.testing.assert_allclose(problem.beta.toarray(), slow_beta(masks, bins, pairs), atol=1e-10)


def test_each_pair_counts_once():
    problem = small_case(0)[0]
    chosen = problem.node_levels == 2
    pairs = np.triu(problem.beta.toarray()[chosen][:, chosen]).sum()
    assert problem.weighted(7).energy(chosen) == pytest.approx(9 / 189 + 7 * pairs)


def test_entropy_is_in_nats_and_ignores_the_order_of_bins():
    entropies = objective.entropies(np.array([[5.0, 0, 0], [2, 2, 2], [1, 7, 3], [7, 3, 1]]))
    np.testing.assert_allclose(entropies[:2], [0, np.log(3)])
    assert entropies[2] == entropies[3]


def test_all_pairs_of_too_many_nodes_are_refused(monkeypatch):
    monkeypatch.setattr(objective, "MAX_NODES_FOR_ALL_PAIRS", 20)
    with pytest.raises(ValueError, match=r"at most 20 .* have 21.*pairs='touching'"):
        small_case(0, "all")
