"""`UESFlattener`: from a hierarchy to one segmentation whose supervoxels come from different levels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skstp.flatten.criteria import SCORERS, Scorer, histograms
from skstp.flatten.exact_solver import solve_exactly
from skstp.flatten.levels import Forest, choose_levels, largest_shares, make_forest, touching_leaves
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
    """Return the least error in the count, and its σ. Bisection finds it, since the count mostly grows with σ."""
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


def _match_count(problem: Problem, wanted: int) -> tuple[Problem, float]:
    """Return the problem and the σ that come nearest to the wanted count.

    Where a coarse slice is uniform already, as in a still video, no σ refines it. Then the coarsest levels are
    removed, one at a time.
    """
    error, sigma = _find_sigma(problem, wanted)
    best = problem
    while error > _TOLERANCE * wanted and problem.node_levels[-1] > 0 and np.sum(problem.parents < 0) < wanted:
        problem = problem.subset(problem.parents >= 0)
        if (trial := _find_sigma(problem, wanted))[0] < error:
            best, (error, sigma) = problem, trial
    return best, sigma


def _as_slice(hierarchy: Hierarchy, forest: Forest, chosen: np.ndarray) -> Hierarchy:
    chosen = np.pad(chosen, (0, len(forest.node_levels) - len(chosen)))  # levels that were left out come last
    node_of_leaf = (forest.paths * chosen[forest.paths]).sum(axis=0)
    parents, altitudes = stack_levels([number_from_zero(node_of_leaf)[forest.leaves]])
    levels = forest.levels[forest.node_levels[chosen]] if hierarchy.source_levels is None else hierarchy.source_levels
    return replace(hierarchy, parents=parents, altitudes=altitudes, source_levels=levels, other_trees=())


class UESFlattener(rules.VideoEstimator):
    """Flatten each hierarchy by the uniform entropy slice [1]_.

    The slice keeps large supervoxels where the criterion is uniform, and takes small ones where it varies. It
    learns nothing, so it needs no `fit`. A parameter that is set but does nothing beside the others gives a warning.

    Parameters
    ----------
    criterion : {"motion", "objectness", "person", "car"} or callable, default "motion"
        Where the slice is fine: on what moves, looks like an object, or is detected. "person" and "car" need the extra
        ``detect``. A callable takes an RGB frame and returns a score for each pixel (height, width), or windows (n, 5)
        as ``x0, y0, x1, y1, score``.
    sigma : float, default 10.0
        The weight of uniform entropy against coarseness. Larger values give more supervoxels, and 0 gives the coarsest
        of the ``levels``. Search 1 to 100 on a log scale.
    n_supervoxels : int or None, default None
        If given, it takes the place of ``sigma``, which is then searched for each video so that the slice is nearest
        to this count. If none comes within a tenth of it, the coarsest levels are left out. Try 50 to 1000; randomized
        Prim does best at 100 to 300.
    pairs : {"touching", "all"}, default "touching"
        The pairs of supervoxels whose entropies are compared: those that touch, as in the authors' program, or all, as
        in their formula. "all" is much slower, and takes at most 10,000 supervoxels over all levels.
    levels : int or tuple of int, default 10
        How many levels to choose among. More give finer steps of size, and take longer; try 5 to 20. They are spread
        on a log scale from about 3000 supervoxels to 8, and wider if ``n_supervoxels`` needs it. If one supervoxel
        fills most of each coarse level, as under the average linkage, they run from 1000 or more to a tenth of that.
        A tuple gives their counts, as in `Hierarchy.labels`; under the average linkage, keep those at 100 or more.
    compensate_camera : bool, default True
        For "motion". If true, the camera's motion is taken out of the flow, and what is then still has a bin of its
        own, so that the background stays coarse. If false, the flow is binned as it is, as the authors do.
    flow : {"dis-fast", "dis", "dis-fine"} or callable, default "dis"
        For "motion": the optical flow, as in `SupervoxelSegmenter`.
    solver : {"tree", "exact"}, default "tree"
        "tree" is fast and nearly always optimal. "exact" takes seconds to minutes, and proves the optimum with HiGHS
        or warns with its gap.
    time_limit : float, default 180.0
        For "exact": the seconds that HiGHS may spend on one video, after which the best slice so far is kept. Try 10
        to 600; a larger ``sigma`` needs longer.
    n_jobs : int or None, default None
        The number of videos worked on at once. None is 1, and -1 is all cores. The result does not depend on it.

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
        solutions = map_videos(lambda hierarchy, _: self._solve(hierarchy), hierarchies, self.n_jobs)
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
        return self._solve(*self._hierarchies([hierarchy]))

    def formulate(self, hierarchy: Hierarchy) -> tuple[Forest, Problem]:
        """Return the levels of one hierarchy that the slice chooses among, and the quadratic program at σ = 1."""
        return self._formulate(*self._hierarchies([hierarchy]))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_supervoxels is not None:
            self._warn_unused(["sigma"], f"n_supervoxels={self.n_supervoxels}")
        if self.criterion != "motion":
            self._warn_unused(["compensate_camera", "flow"], f"criterion={self.criterion!r}")
        if self.solver == "tree":
            self._warn_unused(["time_limit"], "solver='tree'")
        pairwise_term = ["criterion", "pairs", "compensate_camera", "flow"]
        if self.levels == 1 or (isinstance(self.levels, tuple | list) and len(set(self.levels)) == 1):
            self._warn_unused([*pairwise_term, "sigma", "solver"], f"levels={self.levels!r}, which leaves no choice")
        elif self.sigma == 0 and self.n_supervoxels is None:
            self._warn_unused(pairwise_term, "sigma=0")

    def _solve(self, hierarchy: Hierarchy) -> SliceSolution:
        forest, problem = self._formulate(hierarchy)
        sigma = self.sigma
        if self.n_supervoxels is not None:
            problem, sigma = _match_count(problem, self.n_supervoxels)
        problem = problem.weighted(sigma)
        if self.solver == "exact":
            chosen, gap = solve_exactly(problem, self.time_limit)
        else:
            chosen, gap = solve_on_tree(problem), np.nan
        return SliceSolution(_as_slice(hierarchy, forest, chosen), sigma, problem.energy(chosen), gap)

    def _formulate(self, hierarchy: Hierarchy) -> tuple[Forest, Problem]:
        counts = hierarchy.counts
        if isinstance(self.levels, tuple | list):
            levels = np.unique([np.argmax(counts <= count) for count in self.levels])
        else:
            levels = choose_levels(counts, largest_shares(hierarchy), self.levels, self.n_supervoxels)
        forest = make_forest(hierarchy, levels)
        with single_threaded():
            binned = histograms(hierarchy, self.criterion, self.compensate_camera, self.flow)
        touching = touching_leaves(hierarchy.superpixels, forest.leaves) if self.pairs == "touching" else None
        return forest, make_problem(forest, binned, touching)

    def _hierarchies(self, X: Any) -> list[Hierarchy]:
        return self._check_records(X, Hierarchy, "SupervoxelSegmenter or read_hierarchy")
