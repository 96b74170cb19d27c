"""What the estimators that can end a pipeline share."""

from typing import Any, ClassVar

import numpy as np

from skstp.metrics.proposals import bao_by_video, pool_objects
from skstp.runtime.estimator import BOOLEAN, N_JOBS, RANDOM_STATE, Rule, VideoEstimator, integer, one_of
from skstp.tubes import Tubes

MAX_PROPOSALS = 100_000


class TubePredictor(VideoEstimator):
    """A step that gives each video's `Tubes`, and so can end a pipeline."""

    def predict(self, X: Any) -> list[Tubes]:
        """Return the `Tubes` of each video."""
        raise NotImplementedError

    def transform(self, X: Any) -> list[Tubes]:
        """Do as `predict` does."""
        return self.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean, over objects, of the best average overlap of any proposal (mBAO, equation 6).

        With ``sample_weight``, each object has the weight of its video.
        """
        by_video = bao_by_video(y, self.predict(X))
        weights = np.ones(len(by_video)) if sample_weight is None else sample_weight
        rows = [
            np.column_stack([bao, np.full(len(bao), weight)]) for bao, weight in zip(by_video, weights, strict=True)
        ]
        overlaps, weights = pool_objects(rows).T
        return float(np.average(overlaps, weights=weights))


class Proposer(TubePredictor):
    """A step from each video's `MergeGraph` to its `Tubes`."""

    _learns = True
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _rules: ClassVar[dict[str, Rule]] = {
        "n_proposals": integer(1, MAX_PROPOSALS) | one_of("auto"),
        "full_duration": BOOLEAN,
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }
