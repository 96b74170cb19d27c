"""An Optuna objective that reports video by video, so that a poor trial can stop early."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skstp.io.video import check_videos
from skstp.metrics.scorers import TubeScorer, hierarchy_scorer
from skstp.metrics.tracking import TrackingCounts, hota, idf1, tracking_counts
from skstp.model_selection.fitting import fit_clone
from skstp.model_selection.spaces import to_optuna
from skstp.model_selection.splits import list_splits
from skstp.supervoxels.segmenter import SupervoxelSegmenter
from skstp.tubes import Tubes, check_truth


def _suggest(trial: optuna.Trial, name: str, distribution: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(name, distribution.choices)
    suggest = trial.suggest_float if isinstance(distribution, FloatDistribution) else trial.suggest_int
    return suggest(name, distribution.low, distribution.high, step=distribution.step, log=distribution.log)


def _length(truth: Any) -> int:
    return truth.n_frames if isinstance(truth, Tubes) else int(np.atleast_2d(truth).shape[-2])


def _learns(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) or get_tags(estimator).requires_fit


def hierarchy_options(estimator: Any, scoring: Any) -> dict[str, Any] | None:
    """Return the options given to `hierarchy_scorer` if that is the measure, or else None."""
    if scoring is None:
        last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
        return {} if isinstance(last, SupervoxelSegmenter) else None
    scorer = partial(scoring) if callable(scoring) else None
    return scorer.keywords if scorer and scorer.func is hierarchy_scorer else None


class VideoObjective:
    """The score of an estimator on held-out videos, as a function of an Optuna trial. Maximise it.

    The score is that of all test videos together: a mean over their objects, but for the hierarchy score, HOTA and
    IDF1, which pool frames and boxes. After each video the trial is told what it would score if it found nothing in
    the rest. That grows as it goes, which is what pruners that go by a trial's best report assume.

    Parameters
    ----------
    estimator : Pipeline or SupervoxelSegmenter
    X, y : sequence
        The videos, and their truth.
    space : dict
        The parameters to search, in any form that `to_optuna` takes.
    scoring : callable, optional
        A scorer. By default the estimator's own ``score``.
    cv : int, splitter or list of (train, test), optional
        By default three folds, or for a segmenter, which learns nothing, all videos at once.
    groups : sequence, optional
        The source of each video, as in a loader's ``groups``. They go to the splitter, so that a number of folds keeps
        each group whole, and to the steps that cross-fit. By default each video is a group of its own.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        space: Mapping[str, Any],
        *,
        scoring: Any = None,
        cv: Any = None,
        groups: Sequence[Any] | None = None,
    ) -> None:
        self.estimator = clone(estimator)
        self.videos = check_videos(X)
        # The lengths of the videos are known, and checked, only when they are decoded.
        lengths = [_length(entry) for entry in y] if isinstance(y, Iterable) else []
        self.truths = check_truth(y, [video.name for video in self.videos], lengths)
        self._y = list(y)  # As given, since a bare array fits whichever frames its video has.
        self.space = to_optuna(space)
        if unknown := sorted(self.space.keys() - self.estimator.get_params().keys()):
            raise ValueError(
                f"{type(estimator).__name__} has no parameter {unknown[0]!r}. In a pipeline, a name starts with its "
                "step's, as from weight_space(step='supervoxels')."
            )
        self.scoring = scoring
        everything = np.arange(len(self.videos))
        self.groups = list(everything if groups is None else groups)
        if len(self.groups) != len(everything):
            raise ValueError(f"X has {len(everything)} videos but groups has {len(self.groups)}. Give one for each.")
        if cv is None:
            cv = 3 if _learns(estimator) else [(everything, everything)]
        self.splits = list_splits(cv, self.groups)
        if not any(self.truths[index].present.any() for _, test in self.splits for index in test):
            raise ValueError("No object of the test videos has a box in any frame. Hold out an annotated video.")

    @property
    def _is_tracking(self) -> bool:
        return isinstance(self.scoring, TubeScorer) and self.scoring.measure in (hota, idf1)

    def _weights(self) -> np.ndarray:
        """Return how much each video counts in the measure: its boxes, or its objects."""
        options = hierarchy_options(self.estimator, self.scoring)
        by_box = self._is_tracking or (options is not None and options.get("average") != "objects")
        return np.array([np.sum(truth.present if by_box else truth.present.any(axis=1)) for truth in self.truths])

    def _held_out(self, parameters: Mapping[str, Any], counted: np.ndarray) -> Iterator[tuple[Any, int]]:
        """Yield each test video that is ``counted``, after the estimator of its fold."""
        estimator = clone(self.estimator).set_params(**parameters)
        for train, test in self.splits:
            fitted = fit_clone(estimator, self.videos, self._y, self.groups, train) if _learns(estimator) else estimator
            yield from ((fitted, index) for index in test[counted[test]])

    def _running_mean(self, held_out: Iterable[tuple[Any, int]], shares: np.ndarray) -> Iterator[float]:
        earned = 0.0
        for estimator, index in held_out:
            score = check_scoring(estimator, self.scoring)(estimator, [self.videos[index]], [self._y[index]])
            earned += float(score * shares[index])
            yield earned

    def _running_tracking(self, held_out: Iterable[tuple[Any, int]], n_true: int) -> Iterator[float]:
        counts = TrackingCounts()
        for estimator, index in held_out:
            y_pred = self.scoring.predict(estimator, [self.videos[index]], {})
            counts = counts.plus(tracking_counts([self._y[index]], y_pred, self.scoring.n_scored))
            yield getattr(counts._replace(n_true=n_true).scores(), self.scoring.measure.__name__)

    def __call__(self, trial: optuna.Trial) -> float:
        parameters = {name: _suggest(trial, name, distribution) for name, distribution in self.space.items()}
        weights, tested = self._weights(), np.concatenate([test for _, test in self.splits])
        total = weights[tested].sum()
        if self._is_tracking:  # A scene with no object counts too, since any tube in it is false.
            counted = np.array([truth.observed.any() for truth in self.truths])
            scores = self._running_tracking(self._held_out(parameters, counted), total)
        else:
            counted = weights > 0
            scores = self._running_mean(self._held_out(parameters, counted), weights / total)
        last = np.count_nonzero(counted[tested]) - 1
        for step, earned in enumerate(scores):
            if np.isnan(earned):
                raise ValueError(f"The scorer gave NaN for {parameters}. It must give a number for every video.")
            trial.report(earned, step)
            if step < last and trial.should_prune():
                raise optuna.TrialPruned
        return earned
