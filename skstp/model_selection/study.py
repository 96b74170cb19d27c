"""An Optuna study that can be killed and resumed, and that several workers can share."""

import copy
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from skstp.metrics.scorers import make_hierarchy_scorer
from skstp.model_selection.objective import VideoObjective, hierarchy_options
from skstp.model_selection.parts import list_parts
from skstp.model_selection.start import Start

type Storage = str | os.PathLike[str] | optuna.storages.BaseStorage | None
FORMAT_VERSION = 2
# These change no score, or list parts whose parameters are each named as well.
_NO_SETTINGS = ("memory", "n_jobs", "verbose", "steps", "sources")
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
        for name, value in (objective.estimator.get_params() | list_parts(objective.estimator)).items()
        if name not in objective.space and name.rpartition("__")[2] not in _NO_SETTINGS
    }
    parts = {
        "videos": [video.fingerprint() for video in objective.videos],
        "truth": [(truth.boxes.tolist(), truth.masks is None) for truth in objective.truths],
        "splits": [(train.tolist(), test.tolist()) for train, test in objective.splits],
        "settings": sorted(settings.items()),
        "space": sorted(objective.space.items()),
        "scoring": objective.scoring,
        "groups": [objective.groups.index(group) for group in objective.groups],
        "observed frames": [truth.observed.tolist() for truth in objective.truths],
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
    if changed := [name for name in problem if stored["problem"].get(name, problem[name]) != problem[name]]:
        raise ValueError(
            f"The study {study.study_name!r} was started with other {' and '.join(changed)}, so its trials would not "
            "compare with new ones. Restore them, or choose another storage or study name."
        )


def _as_started(objective: VideoObjective, study: optuna.Study) -> VideoObjective:
    """Return the objective with the study's own measure. Version 1 scored hierarchies by masks and objects."""
    options = hierarchy_options(objective.estimator, objective.scoring)
    if options is None or study.user_attrs["skstp"]["version"] > 1:
        return objective
    objective = copy.copy(objective)
    objective.scoring = make_hierarchy_scorer(per_frame=options.get("per_frame", True), masks=True, average="objects")
    return objective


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
    """Search with Optuna's TPE sampler. The estimator as it is given is tried first, so the best is never worse.

    Call it again with the same storage to resume, or from several processes to share the work. A segmenter with no
    ``memory`` gets a temporary one, so that no trial repeats pixel work.

    Parameters
    ----------
    objective : VideoObjective
    n_trials : int
        Stop when the study holds this many finished trials. A trial that was killed does not count. If none
        of them is the estimator as it is given, that is tried as well.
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
        Its ``best_params`` fit the estimator's ``set_params``, and leave out own values that were best but lie outside
        the space. With ``n_trials=0`` it is only created or opened.
    """
    pruner = optuna.pruners.MedianPruner(n_warmup_steps=2)
    study = optuna.create_study(
        storage=_open_storage(storage),
        study_name=study_name,
        direction="maximize",
        load_if_exists=True,
    )
    _claim(study, objective)
    start = Start(objective)
    if not study.get_trials(deepcopy=False):
        start.enqueue(study)
    if not n_trials:
        return study
    with TemporaryDirectory(prefix="skstp-") as folder:
        cached = _with_memory(_as_started(objective, study), folder)
        unchanged = copy.copy(cached)
        unchanged.space = {name: objective.space[name] for name in start.inside}

        def seeded(trial: optuna.Trial) -> float:
            seed = np.random.SeedSequence(random_state, spawn_key=[trial.number]).generate_state(1)[0]
            study.sampler = optuna.samplers.TPESampler(seed=int(seed))
            is_start = start.is_marked(trial)
            study.pruner = pruner if prune and not is_start else optuna.pruners.NopPruner()
            return unchanged(trial) if is_start else cached(trial)

        while True:
            n_left = n_trials - count_finished(study)
            if start.is_owed(study, n_left):
                start.enqueue(study)
            elif n_left <= 0:
                break
            try:
                study.optimize(seeded, n_trials=1, callbacks=callbacks)
            except (ValueError, RuntimeError) as error:
                # SQLite locks no rows, so workers that start together may all take the queued trial. One is enough.
                if not re.search("Cannot tell a COMPLETE trial|has already finished", str(error)):
                    raise
    start.check_best(study)
    return study
