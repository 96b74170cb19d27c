"""`UESFlattener`: from a hierarchy to one segmentation whose supervoxels come from different levels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skstp.flatten.criteria import SCORERS, Scorer, histograms
from skstp.flatten.exact_solver import solve_exactly
from skstp.flatten.ladder import Ladder, choose_levels, make_ladder, touching_leaves
from skstp.flatten.objective import Problem, make_problem
from skstp.flatten.tree_solver import solve_on_tree
from skstp.hierarchy import Hierarchy, number_from_zero
from skstp.io.nesting import stack_levels
from skstp.pixels.flow import FLOWS, FlowFunction
from skstp.runtime import estimator as rules
from skstp.runtime.threads import map_videos, single_threaded

_LOG_SIGMA_RANGE = -4.0, 8.0
_BISECTIONS = 12
_TOLERANCE = 0.1  # of the wanted count


@dataclass(frozen=True, eq=False)
class SliceSolution:
    """A slice, and how it was reached.

    Attributes
    ----------
    slice : Hierarchy
    sigma : float
        The one given, or the one found for ``n_supervoxels``.
    energy : float
        The value of the objective.
    gap : float
        The most by which the energy may exceed the optimum, as a share of it. It is 0 if the exact solver proved the
        optimum, and NaN for the tree solver, which proves nothing.
    """

    slice: Hierarchy
    sigma: float
    energy: float
    gap: float


def _find_sigma(problem: Problem, wanted: int) -> tuple[int, float]:
    """Return the least miss of the wanted count, and its σ, by bisection: the count mostly grows with σ."""
    low, high = _LOG_SIGMA_RANGE
    trials = []
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        count = int(solve_on_tree(problem.weighted(10**middle)).sum())
        trials.append((abs(count - wanted), 10**middle))
        if count == wanted:
            break
        low, high = (middle, high) if count < wanted else (low, middle)
    return min(trials)


def _aim_at(problem: Problem, wanted: int) -> tuple[Problem, float]:
    """Return the problem and the σ that come nearest to the wanted count.

    Where a coarse slice is uniform already, as in a still video, no σ refines it. Then the coarsest levels go.
    """
    miss, sigma = _find_sigma(problem, wanted)
    best = problem
    while miss > _TOLERANCE * wanted and problem.rungs[-1] > 0 and np.sum(problem.parents < 0) < wanted:
        problem = problem.subset(problem.parents >= 0)
        if (trial := _find_sigma(problem, wanted))[0] < miss:
            best, (miss, sigma) = problem, trial
    return best, sigma


def _as_slice(hierarchy: Hierarchy, ladder: Ladder, chosen: np.ndarray) -> Hierarchy:
    chosen = np.pad(chosen, (0, len(ladder.rungs) - len(chosen)))  # levels that were left out come last
    node_of_leaf = (ladder.paths * chosen[ladder.paths]).sum(axis=0)
    parents, altitudes = stack_levels([number_from_zero(node_of_leaf)[ladder.leaves]])
    levels = ladder.levels[ladder.rungs[chosen]] if hierarchy.source_levels is None else hierarchy.source_levels
    return replace(hierarchy, parents=parents, altitudes=altitudes, source_levels=levels, other_trees=())


class UESFlattener(rules.VideoEstimator):
    """Flatten each hierarchy by the uniform entropy slice [1]_.

    The slice keeps large supervoxels where the criterion is uniform, and takes small ones where it varies. It
    learns nothing, so it needs no `fit`.

    Parameters
    ----------
    criterion : {"motion", "objectness", "person", "car"} or callable
        What the slice attends to. "person" and "car" need the extra ``detect``. A callable takes an RGB frame and
        returns a score for each pixel (height, width), or windows (n, 5) as ``x0, y0, x1, y1, score``.
    sigma : float
        The weight of uniform entropy against coarseness. Larger values give more supervoxels.
    n_supervoxels : int, optional
        If given, ``sigma`` is ignored, and for each video the one is found whose slice is nearest to this count.
        If none comes within a tenth of it, the coarsest levels are left out.
    pairs : {"touching", "all"}
        The pairs of supervoxels whose entropies are compared: as in the authors' program, or as in their formula.
    levels : int or tuple of int
        How many levels to choose among, spread on a log scale from about 3000 supervoxels to 8 and wider if
        ``n_supervoxels`` needs it; or their counts, as in `Hierarchy.labels`.
    compensate_camera : bool
        For "motion": take the camera's motion out of the flow, and put what is then still in a bin of its own.
    flow : {"dis", "dis-fine", "dis-fast"} or callable
        For "motion": the optical flow, as in `SupervoxelSegmenter`.
    solver : {"tree", "exact"}
        "tree" is fast and nearly always optimal. "exact" proves the optimum with HiGHS, or warns with its gap.
    time_limit : float
        The seconds that HiGHS may spend on one video.
    n_jobs : int, optional
        The number of videos worked on at once.

    References
    ----------
    .. [1] C. Xu, S. Whitt and J. J. Corso. Flattening supervoxel hierarchies by the uniform entropy slice. ICCV 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from skstp.io import read_hierarchy
    >>> columns = np.broadcast_to(np.arange(8), (2, 8, 8))
    >>> hierarchy = read_hierarchy([columns, columns // 4], video=np.zeros((2, 8, 8, 3), np.uint8))
    >>> UESFlattener().fit_transform([hierarchy])[0].source_levels.tolist()  # nothing moves, so all is coarse
    [1, 1]
    """

    _rules: ClassVar[dict[str, rules.Rule]] = {
        "criterion": rules.one_of("motion", *SCORERS) | rules.CALLABLE,
        "sigma": rules.number(0, 1e12),
        "n_supervoxels": rules.one_of(None) | rules.integer(1),
        "pairs": rules.one_of("touching", "all"),
        "levels": rules.one_or_several(rules.integer(1)),
        "compensate_camera": rules.BOOLEAN,
        "flow": rules.one_of(*FLOWS) | rules.CALLABLE,
        "solver": rules.one_of("tree", "exact"),
        "time_limit": rules.number(0),
        "n_jobs": rules.N_JOBS,
    }

    def __init__(
        self,
        criterion: str | Scorer = "motion",
        *,
        sigma: float = 10.0,
        n_supervoxels: int | None = None,
        pairs: str = "touching",
        levels: int | tuple[int, ...] = 10,
        compensate_camera: bool = True,
        flow: str | FlowFunction = "dis",
        solver: str = "tree",
        time_limit: float = 180.0,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.sigma = sigma
        self.n_supervoxels = n_supervoxels
        self.pairs = pairs
        self.levels = levels
        self.compensate_camera = compensate_camera
        self.flow = flow
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs

    def fit(self, X: Sequence[Hierarchy], y: Any = None) -> Self:
        """Check the parameters and X. There is nothing to learn."""
        self._hierarchies(X)
        return self

    def transform(self, X: Sequence[Hierarchy]) -> list[Hierarchy]:
        """Return a slice of each hierarchy. Its ``source_levels`` tells which level each supervoxel came from."""
        hierarchies = self._hierarchies(X)
        solutions = map_videos(lambda hierarchy, _: self.solve(hierarchy), hierarchies, self.n_jobs)
        for solution in solutions:
            if solution.gap > 0:
                warnings.warn(
                    f"The slice of {solution.slice.name} was not proven optimal in {self.time_limit} s: the gap is "
                    f"{solution.gap:.3%}. Raise time_limit, or choose among fewer levels.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        return [solution.slice for solution in solutions]

    def solve(self, hierarchy: Hierarchy) -> SliceSolution:
        """Return the slice of one hierarchy, with its sigma, its energy and the solver's gap."""
        ladder, problem = self.formulate(hierarchy)
        problem, sigma = (problem, self.sigma) if self.n_supervoxels is None else _aim_at(problem, self.n_supervoxels)
        problem = problem.weighted(sigma)
        if self.solver == "exact":
            chosen, gap = solve_exactly(problem, self.time_limit)
        else:
            chosen, gap = solve_on_tree(problem), np.nan
        return SliceSolution(_as_slice(hierarchy, ladder, chosen), sigma, problem.energy(chosen), gap)

    def formulate(self, hierarchy: Hierarchy) -> tuple[Ladder, Problem]:
        """Return the levels of one hierarchy that the slice chooses among, and the quadratic program at σ = 1."""
        self._hierarchies([hierarchy])
        counts = hierarchy.counts
        if isinstance(self.levels, tuple | list):
            levels = np.unique([np.argmax(counts <= count) for count in self.levels])
        else:
            levels = choose_levels(counts, self.levels, self.n_supervoxels)
        ladder = make_ladder(hierarchy, levels)
        with single_threaded():
            binned = histograms(hierarchy, self.criterion, self.compensate_camera, self.flow)
        touching = touching_leaves(hierarchy.superpixels, ladder.leaves) if self.pairs == "touching" else None
        return ladder, make_problem(ladder, binned, touching)

    def _hierarchies(self, X: Any) -> list[Hierarchy]:
        return self._check_records(X, Hierarchy, "SupervoxelSegmenter or read_hierarchy")
