"""`TubeRanker`: from a pool to a ranked list."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from skstp.learning.fractions import PREDICTOR, check_model, fit_fractions, predict_fractions
from skstp.learning.seeding import draw_seed
from skstp.learning.truth import labelled_videos
from skstp.proposals.pool import TubePool
from skstp.proposals.selection import SCORE_POWER, covering_order, one_for_each_object
from skstp.proposals.tube_features import LEAST_CHANGING, SOURCE_PREFIX, tube_features
from skstp.runtime.estimator import RANDOM_STATE, Rule, integer, number, one_of
from skstp.runtime.nested import NestedEstimator
from skstp.runtime.threads import single_threaded
from skstp.table import FeatureTable
from skstp.tubes import Tubes, box_iou

_SCORED_WEIGHT = 10
_CROWD = 0.8  # the crowding of about two sure tracks in every frame
_CROWD_BONUS, _CROWD_PRECISION = 0.25, 0.4


def _best_overlaps(pool: TubePool, truth: Tubes) -> np.ndarray:
    """Return each tube's best spatio-temporal IoU with an object, and its best mean IoU over its own frames: (2, n).

    Only the frames that have any true box count.
    """
    labelled = truth.present.any(axis=0)
    boxes, overlaps = pool.boxes[:, labelled], []
    in_tube = ~np.isnan(boxes[..., 0])
    for own, present in zip(truth.boxes[:, labelled], truth.present[:, labelled], strict=True):
        overlaps.append(box_iou(boxes, own).sum(axis=1) / np.sum([present | in_tube, in_tube], axis=2).clip(1))
    return np.max(overlaps, axis=0).clip(0, 1)


def _weights(pool: TubePool) -> np.ndarray:
    """The head of the list matters most, so likely tubes weigh more. A source that scores its tubes offers few."""
    return np.where(np.isnan(pool.source_scores), pool.mean_region_score, _SCORED_WEIGHT).astype(float) + 1e-6


class TubeRanker(NestedEstimator):
    """Estimate each candidate's overlap with an object, and order a pool so that distinct objects come first.

    It maps each video's `TubePool` to `Tubes`. A tube is described by the scores of its regions, by its steadiness,
    by its agreement with tubes that were tracked from other frames, and by its source.

    Parameters
    ----------
    estimator : estimator or None, default None
        A scikit-learn regressor, or a classifier with ``predict_proba``. None is a strongly regularised logistic
        regression: the tubes of one video are much alike, so flexible models need many videos.
    min_precision : float, default 0.3
        The head of the list has one tube for each object, among those that move and whose estimated overlap with
        an object, in their own frames, is at least this. A lower value finds more objects, and more false ones.
        The tracks of a crowd need 0.4 times as much. Try 0.2 to 0.6.
    score_power : float, default 1.5
        After the head, each next tube is the one that most raises the list's expected overlap with the objects. For
        that, every candidate is a guess at an object, with the weight ``score ** score_power``. A low power looks for
        new objects, and a high one for tighter tubes on known ones. Try 0.5 to 4.
    n_proposals : int, "auto" or None, default None
        The most tubes to return. ``"auto"`` is the head alone. None is all. Within a `TubeProposer` it
        must be None, and takes the proposer's value.
    random_state : int, RandomState or None, default None
        The seed of the training. Within a `TubeProposer`, None takes the proposer's.

    Attributes
    ----------
    estimator_, precision_estimator_ : estimator
        The fitted clones. The first gives the scores, and is charged for the frames of its object that a tube misses.
        The second is not.
    feature_names_in_ : array of str
        The features that they read.
    """

    _learns = True
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": PREDICTOR,
        "min_precision": number(0, 1),
        "score_power": number(0, 100),
        "n_proposals": integer(1) | one_of("auto", None),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        min_precision: float = 0.3,
        score_power: float = SCORE_POWER,
        n_proposals: int | str | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.min_precision = min_precision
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
        table = FeatureTable.concatenate([tube_features(pools[index], sources) for index in truths])
        overlaps = np.concatenate([_best_overlaps(pools[index], truth) for index, truth in truths.items()], axis=1)
        weights = np.concatenate([_weights(pools[index]) for index in truths])
        seed = draw_seed(self.random_state)
        self.estimator_, self.precision_estimator_ = (
            fit_fractions(self._part("estimator"), table.values, y, seed, weights / weights.mean()) for y in overlaps
        )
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
        return {"estimator": LogisticRegression(alpha=1 / 0.03, solver="newton-cholesky")}

    def _check_state(self) -> None:
        for model in (self.estimator_, self.precision_estimator_):
            check_model(model, self.feature_names_in_)

    def _rank(self, pool: TubePool) -> Tubes:
        sources = [
            name.removeprefix(SOURCE_PREFIX) for name in self.feature_names_in_ if name.startswith(SOURCE_PREFIX)
        ]
        table = tube_features(pool, sources)
        scores = predict_fractions(self.estimator_, table.select(self.feature_names_in_))
        head = self._head(pool, table, scores) if pool.main is None else []
        count = len(head) if isinstance(self.n_proposals, str) else self.n_proposals or len(pool)
        order = covering_order(pool.sample_boxes, scores, count, self.score_power, head)
        return pool.tubes(order, scores[order], len(head))

    def _head(self, pool: TubePool, table: FeatureTable, scores: np.ndarray) -> list[int]:
        """Return the one tube of each object, best first."""
        precision = predict_fractions(self.precision_estimator_, table.select(self.feature_names_in_))
        # Where a source marks some tubes as primary, its others are alternatives.
        is_offered = pool.source_primary | ~np.isin(pool.sources, pool.sources[pool.source_primary])
        # A tube that no source vouches for must be whole, and must move, or salient scenery would be an object.
        is_whole_mover = (pool.moving_share >= LEAST_CHANGING) & (scores >= self.min_precision)
        is_allowed = np.where(np.isnan(pool.source_scores), is_whole_mover, is_offered)
        # In a crowd, no one object stands out, and a long tube on several can outscore the broken tracks of each.
        in_crowd = pool.source_primary & (table["track_crowding"] > _CROWD)
        # If even the best of those tracks is outscored, they are pieces of one object, or noise beside it.
        in_crowd &= scores[in_crowd].max(initial=0) >= scores[is_allowed & ~pool.source_primary].max(initial=0)
        is_likely = is_allowed & (precision >= self.min_precision * np.where(in_crowd, _CROWD_PRECISION, 1))
        head = one_for_each_object(pool.boxes, pool.visible, scores + _CROWD_BONUS * in_crowd, is_likely)
        return sorted(head, key=lambda row: -scores[row])
