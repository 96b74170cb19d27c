import pickle
import subprocess
import sys
from unittest.mock import Mock

import optuna
import pytest
from joblib import Parallel, delayed
from optuna.trial import TrialState
from sklearn.base import clone

from skstp.metrics import make_hierarchy_scorer
from skstp.model_selection import WEIGHTS, VideoObjective, count_finished, run_study, weight_space
from skstp.pixels import analysis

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
