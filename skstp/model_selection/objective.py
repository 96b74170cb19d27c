"""An Optuna objective that reports video by video, so that a poor trial can stop early."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skstp.io.video import check_videos
from skstp.model_selection.spaces import to_optuna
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


class VideoObjective:
    """The score of an estimator on held-out videos, as a function of an Optuna trial. Maximise it.

    The score is the mean over the objects of all test folds. After each video the trial is told the share of that
    mean earned so far. That only grows, which is what pruners that go by a trial's best report assume.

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
    """

    def __init__(
        self, estimator: Any, X: Any, y: Any, space: Mapping[str, Any], *, scoring: Any = None, cv: Any = None
    ) -> None:
        self.estimator = clone(estimator)
        self.videos = check_videos(X)
        # The lengths of the videos are known, and checked, only when they are decoded.
        lengths = [_length(entry) for entry in y] if isinstance(y, Iterable) else []
        self.truths = check_truth(y, [video.name for video in self.videos], lengths)
        self.space = to_optuna(space)
        if unknown := sorted(self.space.keys() - self.estimator.get_params().keys()):
            raise ValueError(
                f"{type(estimator).__name__} has no parameter {unknown[0]!r}. In a pipeline, a name starts with its "
                "step's, as from weight_space(step='supervoxels')."
            )
        self.scoring = scoring
        everything = np.arange(len(self.videos))
        if cv is None:
            cv = 3 if _learns(estimator) else [(everything, everything)]
        self.splits = [(np.array(train), np.array(test)) for train, test in check_cv(cv).split(everything)]
        self._n_objects = np.array([truth.present.any(axis=1).sum() for truth in self.truths])
        self._total = sum(self._n_objects[test].sum() for _, test in self.splits)
        if not self._total:
            raise ValueError("No object of the test videos has a box in any frame. Hold out an annotated video.")

    def _shares(self, parameters: Mapping[str, Any]) -> Iterator[float]:
        """Yield what each annotated test video adds to the score."""
        for train, test in self.splits:
            estimator = clone(self.estimator).set_params(**parameters)
            if _learns(estimator):
                estimator.fit([self.videos[index] for index in train], [self.truths[index] for index in train])
            scorer = check_scoring(estimator, self.scoring)
            for index in test[self._n_objects[test] > 0]:
                score = scorer(estimator, [self.videos[index]], [self.truths[index]])
                yield float(score * self._n_objects[index] / self._total)

    def __call__(self, trial: optuna.Trial) -> float:
        parameters = {name: _suggest(trial, name, distribution) for name, distribution in self.space.items()}
        earned = 0.0
        last = sum(np.count_nonzero(self._n_objects[test]) for _, test in self.splits) - 1
        for step, share in enumerate(self._shares(parameters)):
            if np.isnan(share):
                raise ValueError(f"The scorer gave NaN for {parameters}. It must give a number for every video.")
            earned += share
            trial.report(earned, step)
            if step < last and trial.should_prune():
                raise optuna.TrialPruned
        return earned
