import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.flatten import exact_solver
from skstp.flatten.exact_solver import solve_exactly
from skstp.flatten.tree_solver import cheapest_slice, solve_on_tree
from tests.flatten.small import all_slices, small_case

SEEDS = st.integers(0, 10**6)
CASES = {"seed": SEEDS, "pairs": st.sampled_from(["touching", "all"]), "sigma": st.sampled_from([0, 1, 10, 100, 1e4])}


def solve_to_the_end(problem):
    return solve_exactly(problem, 60)[0]


SOLVERS = pytest.mark.parametrize("solve", [solve_on_tree, solve_to_the_end])


@given(SEEDS)
def test_the_pass_over_the_tree_is_exact_for_linear_costs(seed):
    parents = small_case(seed)[0].parents
    costs = np.random.default_rng(seed).normal(size=len(parents))
    assert costs @ cheapest_slice(parents, costs)[0] == pytest.approx((all_slices(parents) @ costs).min())


@SOLVERS
@given(**CASES)
def test_solvers_match_the_enumeration_of_all_slices(solve, seed, pairs, sigma):
    problem, masks, _ = small_case(seed, pairs, counts=(16, 9, 5, 2))
    problem = problem.weighted(sigma)
    chosen = solve(problem)
    assert (np.sum(masks, axis=0, where=chosen[:, None, None, None]) == 1).all()
    least = min(map(problem.energy, all_slices(problem.parents)))
    assert problem.energy(chosen) == pytest.approx(least, rel=1e-3 if solve is solve_on_tree else 1e-7)


@given(**CASES)
def test_the_exact_solver_needs_no_good_start(seed, pairs, sigma):
    problem = small_case(seed, pairs)[0].weighted(sigma)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact_solver, "solve_on_tree", lambda problem: problem.node_levels == 0)
        chosen, gap = solve_exactly(problem, 60)
    assert gap == 0
    assert problem.energy(chosen) == pytest.approx(min(map(problem.energy, all_slices(problem.parents))))


@SOLVERS
def test_equal_entropies_give_the_coarsest_level(solve):
    problem = small_case(0, bins=np.zeros((3, 6, 8), int))[0].weighted(100)
    np.testing.assert_array_equal(solve(problem), problem.node_levels == 2)


@SOLVERS
@pytest.mark.parametrize("count", [1, 5])
def test_one_level_is_its_own_slice(solve, count):
    assert solve(small_case(0, counts=(count,))[0]).tolist() == [True] * count


def test_out_of_time_the_gap_bounds_the_true_one():
    problem = small_case(3, counts=(16, 9, 5, 2))[0].weighted(1000)
    chosen, gap = solve_exactly(problem, 0)
    assert 0 < gap < 1
    assert problem.energy(chosen) * (1 - gap) <= min(map(problem.energy, all_slices(problem.parents)))
    assert problem.energy(chosen) <= problem.energy(solve_on_tree(problem))


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(exact_solver, "MAX_PAIRS", 3)
    with pytest.raises(ValueError, match=r"at most 3 pairs.*solver='tree'"):
        solve_exactly(small_case(0)[0].weighted(1e4), 60)
