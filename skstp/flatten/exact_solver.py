"""The exact solver: a mixed-integer linear program with a tight relaxation, on HiGHS."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from skstp.flatten.levels import incidence
from skstp.flatten.objective import Problem, ancestor_matrix
from skstp.flatten.tree_solver import cheapest_slice, solve_on_tree

MAX_PAIRS = 1_000_000
_PROVEN = 1e-7  # the relative gap at which HiGHS stops
_SCALE = 1e4  # HiGHS's tolerances are absolute, so the objective is brought to about this size


def _extreme_pair_costs(problem: Problem, sign: int) -> np.ndarray:
    """Return, for each node, the least (``sign`` 1) or the most (-1) that its pairs cost in any slice that holds it."""
    extremes = np.empty(len(problem.alpha))
    for node, (start, stop) in enumerate(pairwise(problem.beta.indptr)):
        row = np.zeros(len(extremes))
        row[problem.beta.indices[start:stop]] = problem.beta.data[start:stop]
        costs = sign * row
        # This cost is below the sum of all the others, which forces the node into the cheapest slice.
        costs[node] = -2 * row.sum() - 1
        extremes[node] = row[cheapest_slice(problem.parents, costs)[0]].sum()
    return extremes


def _lower_bound(problem: Problem) -> float:
    """Return the bound of Gilmore and Lawler, in which each node is given its least pairwise cost."""
    costs = problem.alpha + _extreme_pair_costs(problem, 1) / 2
    return float(costs[cheapest_slice(problem.parents, costs)[0]].sum())


def _prune(problem: Problem) -> tuple[Problem, np.ndarray]:
    """Drop nodes that an optimum can do without. Return the smaller problem, and the nodes that stay."""
    # An only child is the same supervoxel as its parent, at a higher α.
    stays = (np.bincount(problem.parents + 1)[problem.parents + 1] > 1) | (problem.parents < 0)
    kept = np.arange(len(stays))
    while True:
        problem, kept = problem.subset(stays), kept[stays]
        # If a node's highest possible cost is at most the α of every slice below it, its descendants are not needed.
        highest_costs = problem.alpha + _extreme_pair_costs(problem, -1)
        dominates = highest_costs <= cheapest_slice(problem.parents, problem.alpha)[1]
        stays = ancestor_matrix(problem.parents) @ dominates.astype(int) == dominates
        if stays.all():
            return problem, kept


def _linearise(problem: Problem) -> tuple[np.ndarray, LinearConstraint]:
    """Return the costs and constraints over x and, after it, one y = x[s] x[t] for each pair.

    Besides the paper's P x = 1: if a node s is chosen, then exactly one node t is chosen on the path of each leaf
    that s is paired with, so the y of s along that path sum to x[s]. That makes y the product wherever x is binary.
    """
    n_nodes = len(problem.alpha)
    is_leaf = ~np.isin(np.arange(n_nodes), problem.parents)
    above, beta = ancestor_matrix(problem.parents), problem.beta.tocoo()
    upper = beta.row < beta.col
    n_pairs = int(upper.sum())
    if n_pairs > MAX_PAIRS:
        raise ValueError(
            f"solver='exact' takes at most {MAX_PAIRS} pairs of supervoxels, and this slice has {n_pairs}. "
            "Choose fewer or coarser ones with levels=, or use solver='tree'."
        )
    numbers = sparse.csr_array((np.arange(n_pairs) + 1, (beta.row[upper], beta.col[upper])), shape=beta.shape)
    nodes, leaves = beta.row[is_leaf[beta.col]], beta.col[is_leaf[beta.col]]
    along_paths = sparse.coo_array((numbers + numbers.T)[nodes].multiply(above[leaves]))
    products = incidence(along_paths.row, along_paths.data - 1, (len(nodes), n_pairs))
    factors = incidence(np.arange(len(nodes)), nodes, (len(nodes), n_nodes))
    matrix = sparse.block_array([[above[is_leaf], None], [-1.0 * factors, products]], format="csr")
    sums = np.append(np.ones(is_leaf.sum()), np.zeros(len(nodes)))
    return np.append(problem.alpha, beta.data[upper]), LinearConstraint(matrix, sums, sums)


def solve_exactly(problem: Problem, time_limit: float) -> tuple[np.ndarray, float]:
    """Return the best slice found in ``time_limit`` seconds, and the most by which it may exceed the optimum.

    That gap is a share of the slice's energy, and 0 if the slice is proven optimal. The slice is never worse than
    the fast solver's.
    """
    best = solve_on_tree(problem)
    energy = problem.energy(best)
    pruned, kept = _prune(problem)
    costs, constraint = _linearise(pruned)
    result = milp(
        costs * (_SCALE / energy),
        constraints=constraint,
        integrality=np.arange(len(costs)) < len(kept),
        bounds=Bounds(0, 1),
        options={"time_limit": time_limit, "mip_rel_gap": _PROVEN},
    )
    bound = _lower_bound(pruned)  # HiGHS reports no bound until it has found a slice.
    if result.x is not None:
        found = np.isin(np.arange(len(best)), kept[result.x[: len(kept)] > 0.5])
        best = min(best, found, key=problem.energy)
        bound = max(bound, result.mip_dual_bound * energy / _SCALE)
    return best, 0.0 if result.success else max(0.0, float(1 - bound / problem.energy(best)))
