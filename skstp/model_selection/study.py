"""An Optuna study that can be killed and resumed, and that several workers can share."""

import copy
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from skstp.model_selection.objective import VideoObjective

Storage = str | os.PathLike[str] | optuna.storages.BaseStorage | None
FORMAT_VERSION = 1
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


def _open_storage(storage: Storage) -> optuna.storages.BaseStorage | None:
    if storage is None or isinstance(storage, optuna.storages.BaseStorage):
        return storage
    if isinstance(storage, str) and "://" in storage:
        return optuna.storages.RDBStorage(storage)
    path = Path(storage).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        url = URL.create("sqlite", database=str(path)).render_as_string()
        return optuna.storages.RDBStorage(url, engine_kwargs={"connect_args": {"timeout": 60}})
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        raise ValueError(f"{path} cannot be opened as an SQLite study. Choose another file.") from error


def _describe(objective: VideoObjective) -> dict[str, str]:
    """Digest what a trial's value depends on, besides the trial's parameters."""
    settings = {
        name: type(value).__name__ if isinstance(value, BaseEstimator) else value
        for name, value in objective.estimator.get_params().items()
        if name not in objective.space and name.rpartition("__")[2] not in ("memory", "n_jobs", "steps", "verbose")
    }
    parts = {
        "videos": [video.fingerprint() for video in objective.videos],
        "truth": [(truth.boxes.tolist(), truth.masks is None) for truth in objective.truths],
        "splits": [(train.tolist(), test.tolist()) for train, test in objective.splits],
        "settings": sorted(settings.items()),
        "space": sorted(objective.space.items()),
        "scoring": objective.scoring,
    }
    texts = {name: re.sub(r" at 0x\w+", "", repr(part)) for name, part in parts.items()}
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}


def _claim(study: optuna.Study, objective: VideoObjective) -> None:
    """Record what a new study is of, or check that an old one is of the same."""
    problem = _describe(objective)
    if "skstp" not in study.user_attrs:
        study.set_user_attr("skstp", {"version": FORMAT_VERSION, "problem": problem})
    stored = study.user_attrs["skstp"]
    if stored["version"] > FORMAT_VERSION:
        raise ValueError(f"The study {study.study_name!r} was made by a newer skstp. Upgrade, or start another.")
    if changed := [name for name in problem if stored["problem"][name] != problem[name]]:
        raise ValueError(
            f"The study {study.study_name!r} was started with other {' and '.join(changed)}, so its trials would not "
            "compare with new ones. Restore them, or choose another storage or study name."
        )


def _starting_point(objective: VideoObjective) -> dict[str, Any]:
    """Return those of the estimator's own values that lie in the space."""
    current = objective.estimator.get_params()

    def allows(distribution: Any, value: Any) -> bool:
        if isinstance(distribution, optuna.distributions.CategoricalDistribution):
            return value in distribution.choices
        return isinstance(value, Real) and distribution.low <= value <= distribution.high

    return {name: current[name] for name, values in objective.space.items() if allows(values, current[name])}


def _with_memory(objective: VideoObjective, folder: str) -> VideoObjective:
    """Return an objective whose segmenter has a cache: its own, or else ``folder``."""
    objective = copy.copy(objective)
    estimator = objective.estimator = clone(objective.estimator)
    segmenter = estimator[0] if isinstance(estimator, Pipeline) else estimator
    if getattr(segmenter, "memory", folder) is None:
        segmenter.set_params(memory=folder)
    return objective


def count_finished(study: optuna.Study) -> int:
    """Return the number of trials that were completed or pruned."""
    return len(study.get_trials(deepcopy=False, states=FINISHED))


def run_study(
    objective: VideoObjective,
    n_trials: int = 100,
    *,
    storage: Storage = None,
    study_name: str = "skstp",
    prune: bool = True,
    random_state: int | None = 0,
    callbacks: Sequence[Callable[[optuna.Study, FrozenTrial], None]] = (),
) -> optuna.Study:
    """Search with Optuna's TPE sampler, starting from the estimator's own values.

    Call it again with the same storage to resume, or from several processes to share the work. A segmenter with no
    ``memory`` gets a temporary one, so that no trial repeats pixel work.

    Parameters
    ----------
    objective : VideoObjective
    n_trials : int
        Stop when the study holds this many finished trials. A trial that was killed does not count.
    storage : path, database URL or Optuna storage, optional
        A path is an SQLite file. By default the study lives in memory.
    study_name : str
    prune : bool
        Whether to stop a trial that, from its third video on, trails the median of the completed ones.
    random_state : int or None
        Each trial is seeded from this and its number, so neither a resumed study nor two workers repeat a draw.
    callbacks : sequence of callables
        Each is called with the study and the trial, after every trial.

    Returns
    -------
    optuna.Study
        Its ``best_params`` fit the estimator's ``set_params``. With ``n_trials=0`` it is only created or opened.
    """
    study = optuna.create_study(
        storage=_open_storage(storage),
        study_name=study_name,
        direction="maximize",
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=2) if prune else optuna.pruners.NopPruner(),
        load_if_exists=True,
    )
    _claim(study, objective)
    if not study.get_trials(deepcopy=False):
        study.enqueue_trial(_starting_point(objective), {"start": True})
    with TemporaryDirectory(prefix="skstp-") as folder:
        cached = _with_memory(objective, folder)

        def seeded(trial: optuna.Trial) -> float:
            seed = np.random.SeedSequence(random_state, spawn_key=[trial.number]).generate_state(1)[0]
            study.sampler = optuna.samplers.TPESampler(seed=int(seed))
            return cached(trial)

        while (left := n_trials - count_finished(study)) > 0:
            # A start that was killed looks like one that another worker is running, so it is made up for only last.
            settled = study.get_trials(deepcopy=False, states=(*FINISHED, TrialState.WAITING))
            if left == 1 and not any("start" in trial.user_attrs for trial in settled):
                study.enqueue_trial(_starting_point(objective), {"start": True})
            study.optimize(seeded, n_trials=1, callbacks=callbacks)
    return study
