import pickle
import subprocess
import sys
from unittest.mock import Mock

import optuna
import pytest
from joblib import Parallel, delayed
from optuna.trial import TrialState
from scipy.stats import uniform
from sklearn.base import clone
from sklearn.model_selection import ParameterSampler

from skstp.metrics import make_hierarchy_scorer
from skstp.model_selection import WEIGHTS, VideoObjective, count_finished, pipeline_space, run_study, weight_space
from skstp.pixels import analysis
from skstp.presets.recipes import make_pipeline

KILLED_STUDY = """
import os, pickle, sys
from skstp.model_selection import VideoObjective, run_study

def die_in_the_third(self, trial, call=VideoObjective.__call__):
    value = call(self, trial)
    return os._exit(9) if trial.number == 2 else value

VideoObjective.__call__ = die_in_the_third
run_study(pickle.load(sys.stdin.buffer), 5, storage=sys.argv[1])
"""


@pytest.fixture
def objective(segmenter, clips):
    return VideoObjective(
        segmenter.set_params(**dict.fromkeys(WEIGHTS, 1.0)), clips.videos, clips.tubes, weight_space()
    )


def history(study):
    return [(trial.params, trial.state, trial.value) for trial in study.trials]


def test_a_study_starts_from_the_estimator_prunes_and_resumes_as_if_never_stopped(objective, tmp_path):
    whole, storage = run_study(objective, 14), tmp_path / "new folder" / "what?.db"
    assert whole.trials[0].params == dict.fromkeys(WEIGHTS, 1.0)
    assert {trial.state for trial in whole.trials} == {TrialState.COMPLETE, TrialState.PRUNED}
    for n_trials in (0, 3):
        assert count_finished(run_study(objective, n_trials, storage=storage)) == n_trials
    assert storage.is_file()
    assert history(run_study(objective, 14, storage=storage)) == history(whole)


def test_a_study_resumes_after_a_kill(objective, tmp_path):
    command = [sys.executable, "-c", KILLED_STUDY, tmp_path / "study.db"]
    assert subprocess.run(command, input=pickle.dumps(objective), check=False).returncode == 9
    progress = Mock()
    study = run_study(objective, 5, storage=tmp_path / "study.db", callbacks=[progress])
    assert (count_finished(study), progress.call_count) == (5, 3)


def test_a_start_that_never_finished_is_made_up_for(objective, tmp_path):
    run_study(objective, 0, storage=tmp_path / "study.db").ask()
    study = run_study(objective, 3, storage=tmp_path / "study.db")
    assert [trial.params.get("alpha_mu") == 1 for trial in study.trials] == [False, False, False, True]


def test_workers_share_a_study_and_repeat_no_draw(objective, tmp_path):
    url = f"sqlite:///{tmp_path / 'study.db'}"
    run_study(objective, 0, storage=url)
    Parallel(n_jobs=2)(delayed(lambda: count_finished(run_study(objective, 8, storage=url)))() for _ in range(2))
    trials = optuna.load_study(study_name="skstp", storage=url).trials
    assert len({trial.params["alpha_mu"] for trial in trials}) == len(trials) in (8, 9)


def test_a_worker_goes_on_if_another_has_finished_the_trial_that_both_took(objective, monkeypatch):
    def overtaken(self, trial, score=VideoObjective.__call__):
        if trial.number == 0:
            trial.study.tell(0, 0.5)
        return score(self, trial)

    monkeypatch.setattr(VideoObjective, "__call__", overtaken)
    assert count_finished(run_study(objective, 3)) == 3


def test_no_trial_repeats_pixel_work_even_with_no_memory(segmenter, clips, monkeypatch):
    monkeypatch.setattr(analysis, "analyse_frame", spy := Mock(wraps=analysis.analyse_frame))
    objective = VideoObjective(segmenter.set_params(memory=None), clips.videos, clips.tubes, weight_space())
    run_study(objective, 3)
    assert spy.call_count == sum(tubes.n_frames for tubes in clips.tubes)
    assert objective.estimator.memory is None


def test_a_study_of_something_else_is_not_resumed(segmenter, clips, tmp_path):
    def resume(estimator=segmenter, count=4, space=None, **options):
        space = space or weight_space()
        objective = VideoObjective(estimator, clips.videos[:count], clips.tubes[:count], space, **options)
        return run_study(objective, 1, storage=tmp_path / "study.db")

    first = resume()
    for part, change in {
        "videos": {"count": 3},
        "settings": {"estimator": clone(segmenter).set_params(n_superpixels=61)},
        "space": {"space": weight_space(1, 2)},
        "scoring": {"scoring": make_hierarchy_scorer(per_frame=False)},
        "splits": {"cv": 2},
        "groups": {"groups": list("aabc")},
    }.items():
        with pytest.raises(ValueError, match=f"started with other {part}"):
            resume(**change)
    assert history(resume(clone(segmenter).set_params(memory=None, n_jobs=2))) == history(first)
    first.set_user_attr("skstp", {"version": 99})
    with pytest.raises(ValueError, match="newer skstp"):
        resume()


def test_a_file_that_is_no_study_is_left_alone(objective, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes")
    with pytest.raises(ValueError, match=r"notes\.txt cannot be opened"):
        run_study(objective, 1, storage=path)
    assert path.read_text() == "my notes"


def test_the_estimator_is_tried_first_even_where_the_space_does_not_hold_it(segmenter, clips, tmp_path):
    def search(n_trials, **own):
        space = {"alpha_mu": uniform(0, 0.01), "alpha_dis": [1e6], "alpha_col": [0, 3.0]}
        objective = VideoObjective(clone(segmenter).set_params(**own), clips.videos, clips.tubes, space)
        return run_study(objective, n_trials, storage=tmp_path / "study.db")

    start = search(1).best_trial
    assert (start.params, start.value) == ({"alpha_col": 3}, pytest.approx(segmenter.score(clips.videos, clips.tubes)))
    with pytest.raises(ValueError, match=r"has alpha_dis=6\.0, which is outside the space"):
        search(1, alpha_dis=6)  # It ties with the first, whose parameters would not undo the change.


def test_a_study_that_is_resumed_from_other_values_tries_those_too(objective, tmp_path):
    def resume(**own):
        objective.estimator.set_params(**own)
        return run_study(objective, 2, storage=tmp_path / "study.db").trials

    assert len(resume(**resume()[1].params)) == 2
    assert [trial.params["alpha_mu"] for trial in resume(alpha_mu=2.0)[2:]] == [2.0]


def test_a_study_of_version_1_goes_on_with_its_own_hierarchy_score(objective, clips, tmp_path):
    study = run_study(objective, 0, storage=tmp_path / "study.db")
    problem = study.user_attrs["skstp"]["problem"]
    del problem["groups"], problem["observed frames"]
    study.set_user_attr("skstp", {"version": 1, "problem": problem})
    expected = make_hierarchy_scorer(masks=True, average="objects")(objective.estimator, clips.videos, clips.tubes)
    assert run_study(objective, 1, storage=tmp_path / "study.db").best_value == pytest.approx(expected)


def test_a_study_is_resumed_from_a_pipeline_that_took_its_values(clips, tmp_path):
    pipe = make_pipeline()
    space = pipeline_space(pipe)
    tuned = clone(pipe).set_params(**next(iter(ParameterSampler(space, 1, random_state=0))))
    objectives = [VideoObjective(each, clips.videos, clips.tubes, space) for each in (pipe, tuned)]
    first, second = (run_study(objective, 0, storage=tmp_path / "study.db") for objective in objectives)
    assert first.trials == second.trials
