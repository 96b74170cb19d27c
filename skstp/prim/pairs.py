"""`PairFeatureExtractor`: from hierarchies to graphs of supervoxels with features on their edges."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skstp.hierarchy import Hierarchy, cuts_for_proposals
from skstp.pixels.analysis import Analysis, analyse_given
from skstp.pixels.frame import PixelSettings
from skstp.prim.features import PAPER_FEATURES, RICH_FEATURES, pair_features
from skstp.prim.regions import Regions, contract, describe_regions, stacked_pairs
from skstp.runtime.estimator import N_JOBS, Rule, VideoEstimator, as_tuple, integer, one_of, one_or_several
from skstp.runtime.threads import map_videos, thread_map


class Level(NamedTuple):
    """One level of a hierarchy as a graph."""

    regions: Regions
    pairs: np.ndarray  # int32 (n_pairs, 2)
    features: np.ndarray  # float32 (n_pairs, n_features)


@dataclass(frozen=True, eq=False, repr=False)
class PairGraph:
    """The neighbouring supervoxels of one video, at one level or several."""

    hierarchy: Hierarchy
    analysis: Analysis
    levels: tuple[Level, ...]

    def __repr__(self) -> str:
        counts = ", ".join(str(len(level.regions.first)) for level in self.levels)
        return f"PairGraph({counts} supervoxels, {sum(len(level.pairs) for level in self.levels)} pairs)"


class PairFeatureExtractor(VideoEstimator):
    """Cut each `Hierarchy` into supervoxels, and describe each pair of neighbours (Oneata et al., section 4.2).

    The step learns nothing, so `transform` needs no `fit`.

    Parameters
    ----------
    n_supervoxels : int or tuple of int
        The finest level with at most this many supervoxels is used. Several levels, of each of the hierarchy's
        linkages, are pooled into one list of proposals. A slice has only one level, so this does not apply to it.
    features : {"rich", "paper"}
        ``"paper"`` gives the eight published features, on the 6-connected graph. ``"rich"`` adds motion without the
        camera's, the strength and share of the border and more, and follows the flow from frame to frame.
    n_jobs : int or None
        Threads, over videos and levels. The result does not depend on it.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_supervoxels": one_or_several(integer(1)),
        "features": one_of("rich", "paper"),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        n_supervoxels: int | tuple[int, ...] = (150, 500),
        features: str = "rich",
        n_jobs: int | None = None,
    ) -> None:
        self.n_supervoxels = n_supervoxels
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the input. There is nothing to learn."""
        self._check_records(X, Hierarchy, "SupervoxelSegmenter")
        return self

    def transform(self, X: Any) -> list[PairGraph]:
        """Return the `PairGraph` of each `Hierarchy`."""
        return map_videos(self._extract, self._check_records(X, Hierarchy, "SupervoxelSegmenter"), self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of each level's features."""
        self._check_parameters()
        return np.array(PAPER_FEATURES if self.features == "paper" else RICH_FEATURES, object)

    def _extract(self, hierarchy: Hierarchy, n_jobs: int) -> PairGraph:
        superpixels, rich = hierarchy.superpixels, self.features == "rich"
        analysis = hierarchy.analysis or _measure(hierarchy, n_jobs)
        touching = np.concatenate(
            [analysis.spatial.pairs, analysis.links.pairs if rich else stacked_pairs(superpixels)]
        )

        def describe(labels: np.ndarray) -> Level:
            regions = describe_regions(labels, superpixels.frames, analysis.statistics)
            pairs, indices = contract(regions, touching)
            return Level(
                regions, pairs, pair_features(superpixels, analysis, regions, pairs, indices if rich else None)
            )

        cuts = cuts_for_proposals(hierarchy, as_tuple(self.n_supervoxels))
        return PairGraph(hierarchy, analysis, tuple(thread_map(describe, cuts, n_jobs)))


def _measure(hierarchy: Hierarchy, n_jobs: int) -> Analysis:
    if hierarchy.video is None:
        raise ValueError(
            "Pair features need pixels, and this hierarchy has none. Read it with read_hierarchy(..., video=)."
        )
    settings = hierarchy.pixel_settings or PixelSettings()
    return analyse_given(hierarchy.video, hierarchy.superpixels, settings, hierarchy.memory, n_jobs)
