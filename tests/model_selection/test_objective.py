import numpy as np
import optuna
import pytest
from sklearn.model_selection import cross_val_predict

from skstp.metrics import corloc, make_corloc_scorer
from skstp.model_selection import VideoObjective

SPACE = {"alpha_mu": [2.0]}


def run(objective, pruner=None):
    study = optuna.create_study(direction="maximize", pruner=pruner)
    study.optimize(objective, n_trials=1)
    return study.trials[0]


def test_the_value_is_the_mean_over_objects_and_is_earned_video_by_video(segmenter, clips):
    trial = run(VideoObjective(segmenter, clips.videos, clips.tubes, SPACE))
    assert trial.value == pytest.approx(segmenter.set_params(alpha_mu=2.0).score(clips.videos, clips.tubes))
    reports = list(trial.intermediate_values.values())
    assert (len(reports), reports[-1]) == (4, trial.value)
    assert reports == sorted(reports)


def test_a_pipeline_is_scored_on_videos_that_it_was_not_fitted_on(pipeline, clips):
    space, scorer = {"propose__n_proposals": [20]}, make_corloc_scorer(2, threshold=0.3)
    trial = run(VideoObjective(pipeline, clips.videos, clips.tubes, space, scoring=scorer))
    held_out = cross_val_predict(pipeline, clips.videos, clips.tubes, cv=3)
    assert trial.value == pytest.approx(corloc(clips.tubes, held_out, 2, threshold=0.3))


def test_a_pruned_trial_leaves_the_later_videos_alone(segmenter, clips):
    seen = []
    objective = VideoObjective(segmenter, clips.videos, clips.tubes, SPACE, scoring=lambda _, X, y: seen.extend(X) or 0)
    assert run(objective, optuna.pruners.ThresholdPruner(lower=0.1)).state == optuna.trial.TrialState.PRUNED
    assert seen == clips.videos[:1]


def test_videos_with_no_annotation_are_passed_over(segmenter, clips):
    y = [clips.tubes[0], np.full((5, 4), np.nan)]
    assert list(run(VideoObjective(segmenter, clips.videos[:2], y, SPACE)).intermediate_values) == [0]
    with pytest.raises(ValueError, match="Hold out an annotated video"):
        VideoObjective(segmenter, clips.videos[:2], y, SPACE, cv=[([0], [1])])


def test_bad_input_is_refused_before_any_trial(pipeline, segmenter, clips):
    with pytest.raises(ValueError, match="no parameter 'alpha_mu'"):
        VideoObjective(pipeline, clips.videos, clips.tubes, SPACE)
    for y, message in [(clips.tubes[:2], "4 videos but y has 2"), (None, "y is None")]:
        with pytest.raises(ValueError, match=message):
            VideoObjective(segmenter, clips.videos, y, SPACE)
