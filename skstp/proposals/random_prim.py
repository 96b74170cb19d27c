"""`RandomPrimProposer`: the paper's proposals, or a ready-made `TubeProposer` around them."""

from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from skstp.learning.seeding import draw_seed, video_rng
from skstp.learning.truth import labelled_videos
from skstp.prim.merge import MergeGraph
from skstp.prim.sampler import Growth
from skstp.prim.sampling import check_size_prior, sample_proposals, size_prior
from skstp.proposals.base import Proposer
from skstp.proposals.boxes import superpixel_tubes
from skstp.proposals.objectness import ObjectnessEstimator
from skstp.proposals.proposer import TubeProposer
from skstp.proposals.sources import PrimSource, RegionTracker, ThresholdSource
from skstp.runtime.estimator import BOOLEAN, Rule
from skstp.runtime.threads import map_videos
from skstp.tubes import Tubes

_RANKED_ONLY = {
    "n_keyframes": RegionTracker._rules["n_keyframes"],
    "n_seeds": RegionTracker._rules["n_seeds"],
    "n_draws": PrimSource._rules["n_draws"],
    "n_fused": TubeProposer._rules["n_fused"],
}


class RandomPrimProposer(Proposer):
    """Grow tubes from each video's supervoxels by randomized Prim.

    **Only** ``rank=False`` **is the method of Oneata et al.**, section 4.1. By default this is a `TubeProposer` with
    flat parameters, whose pool has Prim's draws beside the tubes of `ThresholdSource` and `RegionTracker`.

    Parameters
    ----------
    n_proposals : int or "auto", default 100
        As in `TubeProposer`. ``"auto"`` needs ``rank``.
    rank : bool, default True
        False gives the paper's proposals: in the order of sampling, with NaN scores.
    full_duration : bool, default False
        Whether every tube has a box in every frame. Prim then grows on until it does, and other tubes keep their last
        box. Otherwise a tube begins and ends where it finds its object.
    stop_draw : {"proposal", "step"}, default "proposal"
        Whether the stopping rule draws one threshold for a proposal, as Manen et al. do, or one at every step.
    n_keyframes, n_seeds : int, default 8 and 40
        As in `RegionTracker`. Only with ``rank``.
    n_draws : int, default 400
        As in `PrimSource`. Only with ``rank``.
    n_fused : int, default 100
        As in `TubeProposer`. Only with ``rank``.
    random_state : int, RandomState or None, default 0
        The seed of the training and of the draws. Each video has a stream of its own, by its content.
    n_jobs : int or None, default None
        Threads. None is 1, and -1 is all cores. The result does not depend on it.

    Attributes
    ----------
    sizes_ : array of shape (n_objects,)
        The size prior: the share of its video that each training object fills, sorted.
    proposer_ : TubeProposer or None
        The fitted parts, or None without ``rank``.
    """

    _rules: ClassVar[dict[str, Rule]] = (
        Proposer._rules | _RANKED_ONLY | {"rank": BOOLEAN, "stop_draw": PrimSource._rules["stop_draw"]}
    )

    def __init__(
        self,
        *,
        n_proposals: int | str = 100,
        rank: bool = True,
        full_duration: bool = False,
        stop_draw: str = "proposal",
        n_keyframes: int = 8,
        n_seeds: int = 40,
        n_draws: int = 400,
        n_fused: int = 100,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_proposals = n_proposals
        self.rank = rank
        self.full_duration = full_duration
        self.stop_draw = stop_draw
        self.n_keyframes = n_keyframes
        self.n_seeds = n_seeds
        self.n_draws = n_draws
        self.n_fused = n_fused
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from each video's `MergeGraph`, and its `Tubes` or boxes. ``groups`` is as in `TubeProposer.fit`."""
        records = self._records(X)
        if self.rank:
            self.proposer_: TubeProposer | None = self._configure(TubeProposer()).fit(records, y, groups)
            self.sizes_ = self.proposer_.sources_["prim"].sizes_
        else:
            hierarchies = [merges.hierarchy for merges in records]
            self.proposer_, self.sizes_ = None, size_prior(hierarchies, labelled_videos(hierarchies, y))
        return self

    def predict(self, X: Any) -> list[Tubes]:
        """Return the `Tubes` of each video's `MergeGraph`."""
        self._check_fitted()
        records = self._records(X)
        if not self.rank:
            seed = draw_seed(self.random_state)
            return map_videos(lambda merges, _: self._sample(merges, seed), records, self.n_jobs)
        if self.proposer_ is None:
            raise NotFittedError("RandomPrimProposer was fitted with rank=False, and has no ranker. Fit it again.")
        return self._configure(copy(self.proposer_)).predict(records)

    def _records(self, X: Any) -> list[MergeGraph]:
        records = self._check_records(X, MergeGraph, "MergeClassifier")
        if not self.rank:
            self._warn_unused(_RANKED_ONLY, "rank=False")
        return records

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_proposals == "auto" and not self.rank:
            raise ValueError(
                "n_proposals='auto' needs scores, and the paper's method (rank=False) has none. "
                "Ask for a number of tubes, or use another preset."
            )

    def _check_state(self) -> None:
        check_size_prior(self.sizes_)
        if self.proposer_ is not None:
            self._configure(copy(self.proposer_))._check_state()

    def _configure(self, proposer: TubeProposer) -> TubeProposer:
        sources = [
            ("threshold", ThresholdSource()),
            ("tracker", RegionTracker(n_keyframes=self.n_keyframes, n_seeds=self.n_seeds)),
            ("prim", PrimSource(n_draws=self.n_draws, stop_draw=self.stop_draw)),
        ]
        return proposer.set_params(
            objectness=ObjectnessEstimator(aspect_ratio=None),  # none of these sources reads a template
            sources=sources,
            **{name: getattr(self, name) for name in (*Proposer._rules, "n_fused")},
        )

    def _sample(self, merges: MergeGraph, seed: int) -> Tubes:
        growth = Growth.of(merges.hierarchy, self.sizes_, self.full_duration, self.stop_draw)
        members, boxes = sample_proposals(merges, growth, int(self.n_proposals), video_rng(seed, merges.graph.analysis))
        return superpixel_tubes(merges.hierarchy, members, boxes)
