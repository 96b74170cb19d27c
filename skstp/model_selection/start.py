"""The trial of an estimator as it was given, which a study must hold so that its best is never worse."""

from numbers import Real
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from skstp.model_selection.objective import VideoObjective


def _allows(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return isinstance(value, Real) and distribution.low <= value <= distribution.high


class Start:
    """The estimator's own values of the searched parameters.

    Attributes
    ----------
    inside : dict
        Those that lie in the space. They are the trial's parameters.
    mark : dict
        All of them as text, which is the trial's attribute ``"start"``. The trial leaves those outside the space as
        the estimator has them.
    """

    def __init__(self, objective: VideoObjective) -> None:
        own = objective.estimator.get_params()
        self.inside = {name: own[name] for name, values in objective.space.items() if _allows(values, own[name])}
        self.mark = {name: repr(own[name]) for name in objective.space}

    def is_marked(self, trial: optuna.Trial | FrozenTrial) -> bool:
        return bool(trial.user_attrs.get("start") == self.mark)

    def is_owed(self, study: optuna.Study, n_left: int) -> bool:
        """Return whether the study lacks this trial, and it is time to ask for it."""
        states = {
            trial.state
            for trial in study.get_trials(deepcopy=False)
            if self.is_marked(trial) or (trial.params == self.inside and len(self.inside) == len(self.mark))
        }
        # A start that was killed looks like one that another worker is running, so it is made up for only last.
        return not states & {TrialState.COMPLETE, TrialState.WAITING} and (
            TrialState.RUNNING not in states or n_left <= 1
        )

    def enqueue(self, study: optuna.Study) -> None:
        study.enqueue_trial(self.inside, {"start": self.mark})

    def check_best(self, study: optuna.Study) -> None:
        """Refuse a study whose ``best_params`` would not turn this estimator into the best one."""
        best = study.best_trial
        for name in sorted(self.mark.keys() - best.params.keys()):
            if (value := best.user_attrs["start"][name]) != self.mark[name]:
                raise ValueError(
                    f"The best trial of the study {study.study_name!r} has {name}={value}, which is outside the space, "
                    f"and this estimator has {self.mark[name]}. Restore it, or choose another storage or study name."
                )
