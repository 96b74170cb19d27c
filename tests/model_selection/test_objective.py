import numpy as np
import optuna
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import Pipeline

from skstp import metrics
from skstp.io import open_video
from skstp.metrics import corloc, make_corloc_scorer
from skstp.model_selection import VideoObjective

SPACE = {"alpha_mu": [2.0]}


def run(objective, pruner=None):
    study = optuna.create_study(direction="maximize", pruner=pruner)
    study.optimize(objective, n_trials=1)
    return study.trials[0]


def test_the_value_is_the_estimators_own_score_and_is_earned_video_by_video(segmenter, clips):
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
    with pytest.raises(ValueError, match="groups has 1"):
        VideoObjective(segmenter, clips.videos, clips.tubes, SPACE, groups=["a"])
    for y, message in [(clips.tubes[:2], "4 videos but y has 2"), (None, "y is None")]:
        with pytest.raises(ValueError, match=message):
            VideoObjective(segmenter, clips.videos, y, SPACE)


@pytest.mark.parametrize("average", ["frames", "objects"])
def test_videos_weigh_as_they_do_in_the_hierarchy_score(segmenter, clips, average):
    scorer = metrics.make_hierarchy_scorer(average=average)
    trial = run(VideoObjective(segmenter, clips.videos, clips.tubes, SPACE, scoring=scorer))
    assert trial.value == pytest.approx(scorer(segmenter.set_params(alpha_mu=2.0), clips.videos, clips.tubes))


@pytest.mark.parametrize("measure", ["hota", "idf1", "j_and_f"])
def test_the_value_is_the_measure_of_all_held_out_videos_together(pipeline, clips, measure):
    y, scorer = [clips.tubes[0][:0], *clips.tubes[1:]], getattr(metrics, f"make_{measure}_scorer")(3)
    trial = run(VideoObjective(pipeline, clips.videos, y, {"propose__n_proposals": [1]}, scoring=scorer, cv=2))
    held_out = cross_val_predict(pipeline, clips.videos, y, cv=2)
    assert 0 < trial.value == pytest.approx(getattr(metrics, measure)(y, held_out, 3))


@pytest.mark.filterwarnings("error")
def test_bare_boxes_fit_the_chosen_frames_of_their_video(segmenter, clips):
    X, y = [open_video(clips.videos[1], start=2)], [clips.tubes[1].boxes[:, 2:]]
    assert run(VideoObjective(segmenter, X, y, SPACE)).value > 0


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [2, LeaveOneGroupOut()])
def test_groups_reach_the_splitter_and_every_step_that_takes_them(clips, cv, routing):
    seen = []

    class Step(BaseEstimator):
        def fit(self, X, y, groups=None):
            seen.append(groups)
            return self

        def transform(self, X):
            return X

    pipe = Pipeline([("merge", Step()), ("skipped", "passthrough"), ("nested", Pipeline([("propose", Step())]))])
    with config_context(enable_metadata_routing=routing):
        run(VideoObjective(pipe, clips.videos, clips.tubes, {}, scoring=lambda *_: 1, cv=cv, groups=list("abab")))
    assert sorted(seen) == [["a", "a"]] * 2 + [["b", "b"]] * 2


def test_a_split_that_parts_a_group_is_warned_of(segmenter, clips):
    with pytest.warns(UserWarning, match="the group a"):
        VideoObjective(segmenter, clips.videos, clips.tubes, SPACE, cv=KFold(2), groups=list("abac"))
