"""The fast solver: linearise the objective, solve that exactly on the tree, and repeat."""

import numpy as np

from skstp.flatten.objective import Problem
from skstp.runtime.jit import kernel

_DAMPED_STEPS = 150


@kernel
def cheapest_slice(parents: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slice of least summed ``costs`` (n_nodes,), and for each node the least cost of a slice below it."""
    below = np.full(len(parents), np.inf)
    for node, parent in enumerate(parents):
        if parent >= 0:
            below[parent] = min(costs[node], below[node]) + (below[parent] if below[parent] < np.inf else 0.0)
    chosen, covered = np.zeros(len(parents), np.bool_), np.zeros(len(parents), np.bool_)
    for node in range(len(parents) - 1, -1, -1):
        taken = parents[node] >= 0 and covered[parents[node]]
        chosen[node] = not taken and costs[node] <= below[node]
        covered[node] = taken or chosen[node]
    return chosen, below


@kernel
def _flip(beta: tuple[np.ndarray, ...], chosen: np.ndarray, target: np.ndarray, gradient: np.ndarray) -> None:
    """Change ``chosen`` into ``target``, and keep ``gradient`` equal to ``beta @ chosen``; ``beta`` is in CSR form."""
    values, columns, starts = beta
    for node in range(len(chosen)):
        if chosen[node] != target[node]:
            chosen[node] = target[node]
            sign = 1.0 if target[node] else -1.0
            for entry in range(starts[node], starts[node + 1]):
                gradient[columns[entry]] += sign * values[entry]


class _Slice:
    """The current slice and the gradient of its pairwise term, which is updated only for the nodes that change."""

    def __init__(self, problem: Problem) -> None:
        self.alpha = problem.alpha
        self.beta = problem.beta.data, problem.beta.indices.astype(np.int32), problem.beta.indptr.astype(np.int64)
        self.chosen, self.gradient = np.zeros(len(self.alpha), bool), np.zeros(len(self.alpha))

    def update(self, target: np.ndarray) -> float:
        """Change to the slice ``target`` and return its energy."""
        _flip(self.beta, self.chosen, target, self.gradient)
        return float((self.alpha + self.gradient / 2)[target].sum())


def solve_on_tree(problem: Problem) -> np.ndarray:
    """Return a slice of low energy, as a boolean for each node. It is never worse than a single level."""
    current = _Slice(problem)
    best, least = current.chosen, np.inf
    for level in range(problem.node_levels.max(), -1, -1):
        target, gradient = problem.node_levels == level, np.zeros(len(problem.alpha))
        for step in range(_DAMPED_STEPS):
            if (energy := current.update(target)) < least:
                best, least = target, energy
            gradient += 2 / (step + 2) * (current.gradient - gradient)
            target = cheapest_slice(problem.parents, problem.alpha + gradient)[0]
    return best
