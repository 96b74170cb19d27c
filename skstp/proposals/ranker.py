"""`TubeRanker`: from a pool to a ranked list."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from skstp.learning.fractions import PREDICTOR, check_model, fit_fractions, predict_fractions
from skstp.learning.seeding import draw_seed
from skstp.learning.truth import labelled_videos
from skstp.proposals.pool import TubePool
from skstp.proposals.selection import SCORE_POWERS, diverse_order, mean_overlaps
from skstp.runtime.estimator import RANDOM_STATE, Rule, as_tuple, integer, number, one_of, one_or_several
from skstp.runtime.nested import NestedEstimator
from skstp.runtime.threads import single_threaded
from skstp.table import FeatureTable
from skstp.tubes import Tubes, box_area, box_iou

_FROM = "source_"


def _tube_features(pool: TubePool, sources: list[str]) -> FeatureTable:
    main, boxes = pool if pool.main is None else pool.main, pool.boxes
    present = ~np.isnan(boxes[..., 0])
    duration = present.sum(axis=1)
    sizes = np.nan_to_num(np.log(box_area(boxes).clip(1)))
    mean_size = sizes.sum(axis=1) / duration
    scores, still = np.sort(pool.region_scores[..., 0], axis=1), pool.region_scores[..., 1].mean(axis=1)
    n_samples, mean = scores.shape[1], scores.mean(axis=1)
    best, best_still = main.region_scores.mean(axis=1).max(axis=0, initial=0) + 1e-6

    # Tubes that are tracked from different frames agree only if they follow a real thing.
    tracked = main.sample_boxes[main.tracked]
    agreement = mean_overlaps(np.concatenate([tracked, pool.sample_boxes]), np.arange(len(tracked)))[:, len(tracked) :]
    squares = np.square(agreement * (agreement < 0.999))  # a tube's agreement with itself does not count
    columns = {
        "region_score": mean,
        "visible_region_score": mean * n_samples / (scores > 0).sum(axis=1).clip(1),
        "lower_quartile_region_score": scores[:, n_samples // 4],
        "median_region_score": scores[:, n_samples // 2],
        "max_region_score": scores[:, -1],
        "relative_region_score": mean / best,
        "still_region_score": still,
        "relative_still_region_score": still / best_still,
        "frame_to_frame_iou": box_iou(boxes[:, 1:], boxes[:, :-1]).sum(axis=1) / (duration - 1).clip(1),
        "log_area_spread": np.sqrt((np.square(sizes - mean_size[:, None]) * present).sum(axis=1) / duration),
        "visible_share": pool.visible.mean(axis=1),
        "duration": duration / boxes.shape[1],
        "mean_agreement": np.square(squares).sum(axis=0) / max(1, len(tracked)),
        "close_agreement": np.sqrt(np.square(np.square(squares)).sum(axis=0)),
    }
    return FeatureTable.from_columns(columns | {_FROM + name: pool.sources == name for name in sources})


def _best_overlaps(pool: TubePool, truth: Tubes) -> np.ndarray:
    overlaps = [
        box_iou(pool.boxes[:, present], boxes[present]).mean(axis=1)
        for boxes, present in zip(truth.boxes, truth.present, strict=True)
        if present.any()
    ]
    return np.max(overlaps, axis=0).clip(0, 1)


class TubeRanker(NestedEstimator):
    """Estimate each candidate's overlap with an object, and order a pool so that distinct objects come first.

    It maps each video's `TubePool` to `Tubes`. A tube is described by the scores of its regions, by its steadiness,
    by its agreement with tubes that were tracked from other frames, and by its source.

    Parameters
    ----------
    estimator : estimator or None, default None
        A scikit-learn regressor, or a classifier with ``predict_proba``. None is a strongly regularised logistic
        regression: the tubes of one video are much alike, so flexible models need many videos.
    score_power : float or tuple of float, default (0.8, 0.8, 4.0)
        Each next tube has the highest ``score ** score_power`` times its novelty, which is 1 minus its overlap with
        the most similar tube before it. A low power looks for a new object, and a high one for a tighter tube on a
        known one. The places of the list take the values of a tuple in turn. Try 0.3 to 8.
    n_proposals : int or None, default None
        The most tubes to return. None is all, or within a `TubeProposer` the proposer's number.
    random_state : int, RandomState or None, default None
        The seed of the training. Within a `TubeProposer`, None takes the proposer's.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    feature_names_in_ : array of str
        The features that it reads.
    """

    _learns = True
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": PREDICTOR,
        "score_power": one_or_several(number(0, 100)),
        "n_proposals": integer(1) | one_of(None),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        score_power: float | tuple[float, ...] = SCORE_POWERS,
        n_proposals: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.score_power = score_power
        self.n_proposals = n_proposals
        self.random_state = random_state

    @single_threaded()
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from each video's `TubePool`, and its `Tubes` or boxes."""
        pools = self._check_records(X, TubePool, "TubeProposer")
        truths = labelled_videos([pool.hierarchy for pool in pools], y)
        sources = sorted({name for index in truths for name in pools[index].sources.tolist()})
        if not sources:
            raise ValueError(f"The sources found no tube in {pools[0].hierarchy.name} or any other labelled video.")
        table = FeatureTable.concatenate([_tube_features(pools[index], sources) for index in truths])
        overlaps = np.concatenate([_best_overlaps(pools[index], truth) for index, truth in truths.items()])
        # The head of the list matters most, so likely tubes weigh more.
        weights = np.concatenate([pools[index].mean_region_score for index in truths]).astype(float) + 1e-6
        seed = draw_seed(self.random_state)
        self.estimator_ = fit_fractions(self._part("estimator"), table.values, overlaps, seed, weights / weights.mean())
        self.feature_names_in_ = np.array(table.names, object)
        return self

    @single_threaded()
    def transform(self, X: Any) -> list[Tubes]:
        """Return the tubes of each `TubePool`, best first, with their scores."""
        self._check_fitted()
        return [self._rank(pool) for pool in self._check_records(X, TubePool, "TubeProposer")]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the features of a tube that ``estimator_`` reads."""
        self._check_fitted()
        return self.feature_names_in_.copy()

    def _default_parts(self) -> dict[str, Any]:
        return {"estimator": LogisticRegression(C=0.03, solver="newton-cholesky")}

    def _check_state(self) -> None:
        check_model(self.estimator_, self.feature_names_in_)

    def _rank(self, pool: TubePool) -> Tubes:
        sources = [name.removeprefix(_FROM) for name in self.feature_names_in_ if name.startswith(_FROM)]
        scores = predict_fractions(self.estimator_, _tube_features(pool, sources).select(self.feature_names_in_))
        order = diverse_order(pool.sample_boxes, scores, self.n_proposals or len(pool), as_tuple(self.score_power))
        return pool.tubes(order, scores[order])
