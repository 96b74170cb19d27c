"""The searches of scikit-learn and Optuna, as they come."""

import pickle
from unittest.mock import Mock

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from optuna_integration import OptunaSearchCV
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_predict, cross_validate

from skstp import RandomPrimProposer, Tubes
from skstp.metrics import bao_scorer, corloc_scorer, hierarchy_scorer, make_bao_scorer, mbao
from skstp.model_selection import to_optuna, weight_space
from skstp.pixels import analysis

GRID = {"supervoxels__alpha_flow": [0.2, 5.0], "propose__n_proposals": [1, 5]}
SCORING = {"bao": bao_scorer, "corloc": corloc_scorer, "first": make_bao_scorer(1), "nodes": hierarchy_scorer}
OPTIONS = {"cv": 2, "scoring": SCORING, "error_score": "raise"}


def scores(search, clips):
    results = search.fit(clips.videos, clips.tubes).cv_results_
    return {name: results[f"mean_test_{name}"].tolist() for name in SCORING}


@pytest.mark.parametrize(
    "make_search",
    [
        lambda pipeline, **options: GridSearchCV(pipeline, GRID, **options),
        lambda pipeline, **options: RandomizedSearchCV(
            pipeline, weight_space(step="supervoxels"), n_iter=2, random_state=0, **options
        ),
    ],
    ids=["grid", "random"],
)
def test_two_processes_find_what_one_does(make_search, pipeline, clips):
    shared = make_search(pipeline, n_jobs=2, refit="bao", **OPTIONS)
    assert scores(shared, clips) == scores(make_search(pipeline, refit=False, **OPTIONS), clips)
    assert [tubes.n_frames for tubes in shared.predict(clips.videos)] == [3, 5, 4, 2]


def test_a_dask_cluster_finds_what_one_process_does_and_gets_no_pixels(pipeline, clips):
    search = GridSearchCV(pipeline, GRID, refit=False, n_jobs=-1, **OPTIONS)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = scores(search, clips)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert spread == scores(search.set_params(n_jobs=1), clips)
    assert len(pickle.dumps((clips.videos, clips.tubes))) < 48 * 64 * 3


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_optuna_search_on_two_threads(pipeline, clips):
    space = to_optuna(weight_space(step="supervoxels"))
    search = OptunaSearchCV(pipeline, space, n_trials=3, cv=2, n_jobs=2, random_state=0, error_score="raise")
    search.fit(clips.videos, clips.tubes)
    again = cross_validate(pipeline.set_params(**search.best_params_), clips.videos, clips.tubes, cv=2, n_jobs=2)
    assert search.best_score_ == pytest.approx(again["test_score"].mean())


def test_cross_val_predict_gives_each_video_its_tubes(pipeline, clips):
    folds = [([0, 2], [1, 3]), ([1, 3], [0, 2])]
    found = cross_val_predict(pipeline, clips.videos, clips.tubes, cv=folds, n_jobs=2)
    assert [(type(tubes), tubes.n_frames) for tubes in found] == [(Tubes, count) for count in (3, 5, 4, 2)]
    expected = cross_validate(pipeline, clips.videos, clips.tubes, cv=folds)["test_score"]
    assert [mbao(clips.tubes[first::2], found[first::2]) for first in (1, 0)] == pytest.approx(expected)


def test_a_search_analyses_each_frame_once_and_predicts_each_fold_once(pipeline, clips, monkeypatch):
    predicted, predict = [], RandomPrimProposer.predict

    def counting_predict(self, X):
        predicted.append(len(X))
        return predict(self, X)

    counting_predict.__name__ = "predict"
    monkeypatch.setattr(RandomPrimProposer, "predict", counting_predict)
    monkeypatch.setattr(analysis, "analyse_frame", spy := Mock(wraps=analysis.analyse_frame))
    scores(GridSearchCV(pipeline, GRID, refit=False, **OPTIONS), clips)
    assert spy.call_count == sum(tubes.n_frames for tubes in clips.tubes)
    assert predicted == [2] * 8


def test_one_annotated_frame_a_shot_is_enough_to_fit_and_to_score(pipeline, clips):
    y = [np.where(np.arange(tubes.n_frames)[:, None] == 1, tubes.boxes, np.nan) for tubes in clips.tubes]
    found = cross_validate(pipeline, clips.videos, y, **OPTIONS)
    assert min(found["test_bao"].min(), found["test_nodes"].min()) > 0.5
