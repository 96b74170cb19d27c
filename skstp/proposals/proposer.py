"""`RandomPrimProposer`: from merge probabilities to tubes."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skstp.masks import SuperpixelMask
from skstp.pixels.overlap import areas_inside
from skstp.proposals.merge import MergeGraph
from skstp.proposals.prim import Growth
from skstp.proposals.sampling import sample_proposals
from skstp.proposals.truth import truth_of
from skstp.runtime.estimator import BOOLEAN, N_JOBS, Rule, VideoEstimator, integer, one_of
from skstp.runtime.threads import map_videos
from skstp.superpixels import Superpixels
from skstp.tubes import Tubes

MAX_PROPOSALS = 100_000


def _object_sizes(superpixels: Superpixels, truth: Tubes) -> np.ndarray:
    """Return the share of the video that each object fills, judged by the frames where it is annotated."""
    n_annotated = truth.present.sum(axis=1)
    volumes = areas_inside(superpixels, truth).sum(axis=1)
    return volumes[n_annotated > 0] / n_annotated[n_annotated > 0] / superpixels.maps[0].size


class RandomPrimProposer(VideoEstimator):
    """Grow tubes."""

    _learns = True
    _rules: ClassVar[dict[str, Rule]] = {
        "n_proposals": integer(1, MAX_PROPOSALS),
        "rank": BOOLEAN,
        "full_duration": BOOLEAN,
        "stop_draw": one_of("proposal", "step"),
        "random_state": integer(0, 2**32 - 1)
        | one_of(None)
        | Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState"),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        n_proposals: int = 100,
        rank: bool = True,
        full_duration: bool = True,
        stop_draw: str = "proposal",
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_proposals = n_proposals
        self.rank = rank
        self.full_duration = full_duration
        self.stop_draw = stop_draw
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from each video's `MergeGraph`, and its `Tubes` or boxes (n_objects, n_frames, 4)."""
        hierarchies = [merges.graph.hierarchy for merges in self._check_records(X, MergeGraph, "MergeClassifier")]
        truths = truth_of(hierarchies, y)
        sizes = np.concatenate(
            [_object_sizes(each.superpixels, truth) for each, truth in zip(hierarchies, truths, strict=True)]
        )
        if not len(sizes):
            raise ValueError(f"y has no box for {hierarchies[0].name} or any other video. Annotate at least one frame.")
        self.sizes_ = np.sort(sizes)
        return self

    def predict(self, X: Any) -> list[Tubes]:
        """Return the `Tubes` of each video's `MergeGraph`."""
        check_is_fitted(
            self, msg="%(name)s is not fitted. Call fit with labelled videos, or use skstp.load_pipeline()."
        )
        records = self._check_records(X, MergeGraph, "MergeClassifier")
        seed = int(check_random_state(self.random_state).randint(2**31))
        return map_videos(lambda merges, n_jobs: self._propose(merges, seed, n_jobs), records, self.n_jobs)

    def transform(self, X: Any) -> list[Tubes]:
        """Do as `predict` does."""
        return self.predict(X)

    def score(self, X: Any, y: Any) -> float:
        """Return the mean, over objects, of the best average overlap of any proposal (mBAO, equation 6)."""
        from skstp.metrics import mbao  # the metrics build on the estimators' records

        return mbao(y, self.predict(X))

    def _propose(self, merges: MergeGraph, seed: int, n_jobs: int) -> Tubes:
        hierarchy = merges.graph.hierarchy
        superpixels = hierarchy.superpixels
        growth = Growth(
            self.sizes_ * superpixels.maps.size,
            hierarchy.n_frames,
            bool(self.full_duration),
            self.stop_draw == "proposal",
        )
        members, boxes = sample_proposals(merges, growth, self.n_proposals, seed)
        return Tubes(
            superpixels.to_input(boxes),
            masks=[SuperpixelMask(superpixels, bits) for bits in members],
            frame_shape=superpixels.frame_shape,
            video=hierarchy.video,
        )
