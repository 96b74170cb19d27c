"""`RandomPrimProposer`: from merge probabilities to tubes."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from skstp.hierarchy import Hierarchy
from skstp.learning.crossfit import assign_folds, canonical_order
from skstp.masks import SuperpixelMask
from skstp.pixels.overlap import areas_inside
from skstp.prim.merge import MergeGraph
from skstp.prim.sampler import Growth
from skstp.prim.sampling import sample_proposals
from skstp.proposals.search import Effort, Search, ShapeModels
from skstp.proposals.training import Lesson, fit_search
from skstp.proposals.truth import training_truth
from skstp.runtime.estimator import BOOLEAN, N_JOBS, Rule, VideoEstimator, integer, one_of
from skstp.runtime.threads import map_videos
from skstp.superpixels import Superpixels
from skstp.tubes import Tubes

MAX_PROPOSALS = 100_000
_FOLDS = 3
_RANDOM_STATE = Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState")


def _object_sizes(superpixels: Superpixels, truth: Tubes) -> np.ndarray:
    """Return the share of the video that each object fills, judged by the frames where it is annotated."""
    n_annotated = truth.present.sum(axis=1)
    volumes = areas_inside(superpixels, truth).sum(axis=1)
    return volumes[n_annotated > 0] / n_annotated[n_annotated > 0] / superpixels.maps[0].size


class RandomPrimProposer(VideoEstimator):
    """Grow tubes from each video's supervoxels, and rank them.

    With ``rank=False`` this is the randomized Prim of Oneata et al., section 4.1. By default those draws are one
    source of a pool, beside the regions of a learned objectness, regions of keyframes carried through time, and
    votes among all these. A learned ranker scores the pool, and the order weighs score against novelty.

    Parameters
    ----------
    n_proposals : int
        The most tubes for a video. Asking for fewer gives the head of the longer list.
    rank : bool
        False gives the paper's proposals: in the order of sampling, with NaN scores.
    full_duration : bool
        Whether every tube has a box in every frame. Prim then grows on until it does, and other tubes keep their last
        box. Otherwise a tube begins and ends where it finds its object.
    stop_draw : {"proposal", "step"}
        Whether the stopping rule draws one threshold for a proposal, as Manen et al. do, or one at every step.
    n_keyframes, n_seeds : int
        How many frames regions are carried from, and how many from each. Only with ``rank``.
    n_draws : int
        Draws of Prim in the pool. More are made if ``n_proposals`` needs them. Only with ``rank``.
    n_fused : int
        How many of the best tubes call a vote. Only with ``rank``.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads, over videos and keyframes. The result does not depend on it.

    Attributes
    ----------
    sizes_ : array of shape (n_objects,)
        The size prior: the share of its video that each training object fills, sorted.
    objectness_model_, shape_model_, still_shape_model_, ranker_ : classifier or None
        The models of the ranked search, or None without ``rank``.
    """

    _learns = True
    _rules: ClassVar[dict[str, Rule]] = {
        "n_proposals": integer(1, MAX_PROPOSALS),
        "rank": BOOLEAN,
        "full_duration": BOOLEAN,
        "stop_draw": one_of("proposal", "step"),
        "n_keyframes": integer(1, 200),
        "n_seeds": integer(0, 1000),
        "n_draws": integer(0, 20_000),
        "n_fused": integer(0, 2000),
        "random_state": integer(0, 2**32 - 1) | one_of(None) | _RANDOM_STATE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        n_proposals: int = 100,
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
        """Learn from each video's `MergeGraph`, and its `Tubes` or boxes (n_objects, n_frames, 4).

        Each model learns from what the one before says of videos that it has not seen. Give videos that show the
        same scene equal ``groups``, so that they are held out together.
        """
        records = self._check_records(X, MergeGraph, "MergeClassifier")
        hierarchies = [merges.graph.hierarchy for merges in records]
        truths = training_truth(hierarchies, y)
        labelled = [index for index in canonical_order(hierarchies, truths) if truths[index].present.any()]
        if not labelled:
            raise ValueError(f"y has no box for {hierarchies[0].name} or any other video. Annotate at least one frame.")
        by_video = [_object_sizes(hierarchies[index].superpixels, truths[index]) for index in labelled]
        sizes = np.sort(np.concatenate(by_video))

        def prepare(index: int, n_jobs: int) -> Lesson:
            search = Search(records[index], self._effort(), n_jobs)
            return Lesson(search, truths[index], self._growth(sizes, hierarchies[index]))

        models: Any = None, (None, None), None
        if self.rank:
            folds = assign_folds(labelled, groups, len(records), _FOLDS)
            models = fit_search(map_videos(prepare, labelled, self.n_jobs), folds, self._seed(), self.n_jobs)
        self.sizes_ = sizes
        self.objectness_model_, (self.shape_model_, self.still_shape_model_), self.ranker_ = models
        return self

    def predict(self, X: Any) -> list[Tubes]:
        """Return the `Tubes` of each video's `MergeGraph`."""
        self._check_fitted()
        records = self._check_records(X, MergeGraph, "MergeClassifier")
        if self.rank and self.ranker_ is None:
            raise NotFittedError("RandomPrimProposer was fitted with rank=False, and has no ranker. Fit it again.")
        seed = self._seed()
        return map_videos(lambda merges, n_jobs: self._propose(merges, seed, n_jobs), records, self.n_jobs)

    def transform(self, X: Any) -> list[Tubes]:
        """Do as `predict` does."""
        return self.predict(X)

    def score(self, X: Any, y: Any) -> float:
        """Return the mean, over objects, of the best average overlap of any proposal (mBAO, equation 6)."""
        from skstp.metrics import mbao  # the metrics build on the estimators' records

        return mbao(y, self.predict(X))

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _effort(self) -> Effort:
        return Effort(self.n_keyframes, self.n_seeds, self.n_draws, self.n_fused)

    def _growth(self, sizes: np.ndarray, hierarchy: Hierarchy) -> Growth:
        volume, draw_once = hierarchy.superpixels.maps.size, self.stop_draw == "proposal"
        # Draws that swallow the background would take most of the pool's time, and never be ranked high.
        largest = 1.25 * max(sizes[-1], 0.2) * volume if self.rank else np.inf
        return Growth(sizes * volume, hierarchy.n_frames, bool(self.full_duration), draw_once, float(largest))

    def _search(self, merges: MergeGraph, growth: Growth, seed: int, n_jobs: int) -> list[np.ndarray]:
        search = Search(merges, self._effort(), n_jobs)
        search.estimate_objectness(self.objectness_model_)
        pool = search.gather(ShapeModels(self.shape_model_, self.still_shape_model_), growth, seed)
        batches = [
            (batch.members, batch.boxes, scores)
            for batch, scores in search.ranked(pool, self.ranker_, self.n_proposals)
        ]
        return [np.concatenate(column) for column in zip(*batches, strict=True)]

    def _propose(self, merges: MergeGraph, seed: int, n_jobs: int) -> Tubes:
        hierarchy = merges.graph.hierarchy
        superpixels, video, growth = hierarchy.superpixels, hierarchy.video, self._growth(self.sizes_, hierarchy)
        if self.rank:
            members, boxes, scores = self._search(merges, growth, seed, n_jobs)
        else:
            (members, boxes), scores = sample_proposals(merges, growth, self.n_proposals, seed), None
        return Tubes(
            superpixels.to_input(boxes),
            scores,
            masks=[SuperpixelMask(superpixels, bits) for bits in members],
            frame_shape=superpixels.frame_shape,
            start=video.start if video else 0,
            stride=video.stride if video else 1,
            video=video,
        )
