"""`PairFeatureExtractor`: from hierarchies to graphs of supervoxels with features on their edges."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from skstp.hierarchy import Hierarchy, cuts_for_proposals
from skstp.pixels.analysis import Analysis, analyse_given
from skstp.pixels.frame import PixelSettings
from skstp.prim.custom import PairFunction, SupervoxelPairs, add_columns
from skstp.prim.pair_features import PAPER_FEATURES, RICH_FEATURES, pair_features
from skstp.prim.regions import Regions, contract, describe_regions, stacked_pairs
from skstp.runtime.estimator import CALLABLE, N_JOBS, Rule, VideoEstimator, as_tuple, integer, one_of, one_or_several
from skstp.runtime.threads import map_videos, thread_map
from skstp.table import FeatureTable

_BUILT_IN = {"rich": RICH_FEATURES, "paper": PAPER_FEATURES}  # the first includes the second


class Level(NamedTuple):
    """One level of a hierarchy as a graph."""

    regions: Regions
    pairs: np.ndarray  # int32 (n_pairs, 2)
    features: FeatureTable  # a row for each pair


@dataclass(frozen=True, eq=False, repr=False)
class PairGraph:
    """The neighbouring supervoxels of one video, at one level or several: what `PairFeatureExtractor` returns.

    Attributes
    ----------
    hierarchy : Hierarchy
    analysis : Analysis
        What was measured of each superpixel.
    levels : tuple
        Each has its ``pairs`` of supervoxels (n_pairs, 2), and their ``features``, a `FeatureTable`.
    """

    hierarchy: Hierarchy
    analysis: Analysis
    levels: tuple[Level, ...]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.levels[0].features.names

    def __repr__(self) -> str:
        counts = ", ".join(str(len(level.regions.first)) for level in self.levels)
        return f"PairGraph({counts} supervoxels, {sum(len(level.pairs) for level in self.levels)} pairs)"


class PairFeatureExtractor(VideoEstimator):
    """Cut each `Hierarchy` into supervoxels, and describe each pair of neighbours (Oneata et al., section 4.2).

    The step learns nothing, so `transform` needs no `fit`.

    Parameters
    ----------
    n_supervoxels : int or tuple of int, default (150, 500)
        The finest level with at most this many supervoxels is used. More give tighter proposals, but more draws are
        needed to find them; try 100 to 3000. Several levels, of each of the hierarchy's linkages, are pooled into
        one list of proposals. If a level has under half the number, the next finer one is used too. A slice has only
        one level, so this does not apply to it.
    features : "rich", "paper", callable, or a tuple of such, default "rich"
        ``"paper"`` gives the eight published features, on the 6-connected graph. ``"rich"`` adds motion without the
        camera's, the strength and share of the border and more, and follows the flow from frame to frame.
        A callable maps `SupervoxelPairs` to one number for each pair, which is named after the callable, or to a dict
        of such columns by name. ``("rich", my_feature)`` adds to the built-in features.
    n_jobs : int or None, default None
        Threads, over videos and levels. None is 1, and -1 is all cores. The result does not depend on it.

    Attributes
    ----------
    feature_names_out_ : array of str
        Only with a callable among the ``features``, whose names are known once it has run.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_supervoxels": one_or_several(integer(1)),
        "features": one_or_several(one_of(*_BUILT_IN) | CALLABLE),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        n_supervoxels: int | tuple[int, ...] = (150, 500),
        features: str | PairFunction | tuple[str | PairFunction, ...] = "rich",
        n_jobs: int | None = None,
    ) -> None:
        self.n_supervoxels = n_supervoxels
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the input. A callable is run on the first video, for the names of its features."""
        hierarchies = self._check_records(X, Hierarchy, "SupervoxelSegmenter")
        if self._functions():
            self.fit_transform(hierarchies[:1])
        return self

    def fit_transform(self, X: Any, y: Any = None) -> list[PairGraph]:
        """Do as `fit` and `transform` do, in one pass."""
        graphs = self.transform(X)
        if self._functions():
            self.feature_names_out_ = np.array(graphs[0].feature_names, object)
        return graphs

    def transform(self, X: Any) -> list[PairGraph]:
        """Return the `PairGraph` of each `Hierarchy`."""
        hierarchies = self._check_records(X, Hierarchy, "SupervoxelSegmenter")
        if all(hierarchy.is_slice for hierarchy in hierarchies):
            self._warn_unused(["n_supervoxels"], "a UESFlattener before it, whose slice has one level")
        return map_videos(self._extract, hierarchies, self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of each level's features."""
        self._check_parameters()
        if not self._functions():
            return np.array(self._built_in(), object)
        if not hasattr(self, "feature_names_out_"):
            raise NotFittedError("The names of a callable's features are known only after fit.")
        return self.feature_names_out_.copy()

    def _functions(self) -> list[PairFunction]:
        return [entry for entry in as_tuple(self.features) if callable(entry)]

    def _built_in(self) -> tuple[str, ...]:
        return next((names for kind, names in _BUILT_IN.items() if kind in as_tuple(self.features)), ())

    def _extract(self, hierarchy: Hierarchy, n_jobs: int) -> PairGraph:
        superpixels, names = hierarchy.superpixels, self._built_in()
        analysis = hierarchy.analysis or _measure(hierarchy, n_jobs)
        in_time = stacked_pairs(superpixels) if names == PAPER_FEATURES else analysis.links.pairs
        touching = np.concatenate([analysis.spatial.pairs, in_time])

        def describe(labels: np.ndarray) -> Level:
            regions = describe_regions(labels, superpixels.frames, analysis.statistics)
            pairs, indices = contract(regions, touching)
            columns = {}
            if names:
                values = pair_features(
                    superpixels, analysis, regions, pairs, indices if names == RICH_FEATURES else None
                )
                columns = dict(zip(names, values.T, strict=True))
            for function in self._functions():
                given = SupervoxelPairs(hierarchy, analysis.statistics, labels.copy(), pairs.copy())
                add_columns(columns, function, given)
            return Level(regions, pairs, FeatureTable.from_columns(columns))

        cuts = cuts_for_proposals(hierarchy, as_tuple(self.n_supervoxels))
        return PairGraph(hierarchy, analysis, tuple(thread_map(describe, cuts, n_jobs)))


def _measure(hierarchy: Hierarchy, n_jobs: int) -> Analysis:
    if hierarchy.video is None:
        raise ValueError(
            "Pair features need pixels, and this hierarchy has none. Read it with read_hierarchy(..., video=)."
        )
    settings = hierarchy.pixel_settings or PixelSettings()
    return analyse_given(hierarchy.video, hierarchy.superpixels, settings, hierarchy.memory, n_jobs)
