"""What scikit-learn expects of an estimator, and what we promise besides, for all of ours."""

import dataclasses
import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted

import skstp
from skstp import MergeClassifier, Tubes
from skstp.datasets import make_moving_objects
from skstp.io import Video
from skstp.learning.crossfit import InSampleWarning
from skstp.proposals.pool import PoolBuilder

# Each estimator, and the one whose output it takes.
STEPS = {
    "supervoxels": (skstp.SupervoxelSegmenter(n_superpixels=80), "videos"),
    "flatten": (skstp.UESFlattener(), "supervoxels"),
    "pairs": (skstp.PairFeatureExtractor(n_supervoxels=(30, 100)), "supervoxels"),
    "merge": (MergeClassifier(), "pairs"),
    "random_prim": (skstp.RandomPrimProposer(n_proposals=20, n_seeds=5, n_draws=60, n_fused=5), "merge"),
    "paper_prim": (skstp.RandomPrimProposer(n_proposals=20, rank=False), "merge"),
    "propose": (skstp.TubeProposer(n_proposals=20).set_params(tracker__n_seeds=5, prim__n_draws=60), "merge"),
    "objectness": (skstp.ObjectnessEstimator(random_state=0), "merge"),
    "threshold": (skstp.ThresholdSource(), "objectness"),
    "tracker": (skstp.RegionTracker(n_seeds=5), "objectness"),
    "prim": (skstp.PrimSource(n_draws=60, random_state=0), "objectness"),
    "foreground": (skstp.ForegroundTracker(random_state=0), "objectness"),
    "template": (skstp.TemplateTracker(), "objectness"),
    "ranker": (skstp.TubeRanker(random_state=0), "pools"),
}
INPUTS = {name: source for name, (_, source) in STEPS.items()}
STEPS = {name: step for name, (step, _) in STEPS.items()}
LEARNERS = [name for name, step in STEPS.items() if get_tags(step).requires_fit]
every_step = pytest.mark.parametrize("name", STEPS)


def pipeline(*names):
    return Pipeline([(name, clone(STEPS[name])) for name in names])


def contents(value):
    """Return a record as nested lists of plain values."""
    if isinstance(value, Video):  # named after its place in X
        return None
    if dataclasses.is_dataclass(value):
        return [contents(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, BaseEstimator):
        return contents(sorted(vars(value).items()))
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        return [contents(item) for item in value]
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


@pytest.fixture(scope="module")
def data():
    shapes = [(64, 80), (56, 72), (64, 64)]
    return make_moving_objects(3, n_frames=[9, 8, 10], frame_shape=shapes, crossing=True, random_state=0)


@pytest.fixture(scope="module")
def stages(data):
    """Return for each step its input, the fitted step and its output."""
    found, outputs = {}, {"videos": data.videos}
    for name, step in STEPS.items():
        if name == "ranker":
            pairs = zip(outputs["objectness"], outputs["tracker"], strict=True)
            outputs["pools"] = [PoolBuilder(each, False, 1).add(tubes, "tracker", True) for each, tubes in pairs]
        X = outputs[INPUTS[name]]
        fitted = clone(step).fit(X, data.tubes)
        outputs[name] = fitted.transform(X)
        found[name] = X, fitted, outputs[name]
    return found


@every_step
@pytest.mark.parametrize(
    "check",
    [
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "estimator_repr",
    ],
)
def test_scikit_learns_own_checks_that_apply(name, check):
    getattr(estimator_checks, f"check_{check}")(name, type(STEPS[name])())


@every_step
def test_fit_returns_self_and_touches_neither_parameters_nor_input(name, stages, data):
    X, step = stages[name][0], clone(STEPS[name])
    before = contents(step), contents(X), contents(data.tubes)
    assert step.fit(X, data.tubes) is step
    check_is_fitted(step)
    step.transform(X)
    unlearned = sorted(item for item in vars(step).items() if not item[0].endswith("_"))
    assert (contents(unlearned), contents(X), contents(data.tubes)) == before


@every_step
def test_steps_and_records_survive_pickling(name, stages):
    X, step, expected = pickle.loads(pickle.dumps(stages[name]))
    assert contents(step.transform(X)) == contents(expected) == contents(stages[name][2])


@every_step
def test_results_depend_neither_on_the_order_of_videos_nor_on_threads(name, stages, data):
    X, _, expected = stages[name]
    step = clone(STEPS[name])
    if "n_jobs" in step.get_params():
        step.set_params(n_jobs=2)
    step.fit(X[::-1], data.tubes[::-1])
    assert contents(step.transform(X[::-1])) == contents(expected[::-1])
    assert contents(step.transform(X[1:2])) == contents(expected[1:2])


@every_step
def test_records_are_frozen_and_have_a_short_repr(name, stages):
    record = stages[name][2][0]
    assert len(repr(record)) < 100
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(record, dataclasses.fields(record)[0].name, None)


@every_step
def test_every_parameter_is_checked_in_fit(name, stages, data):
    for parameter in STEPS[name].get_params(deep=False):
        with pytest.raises(ValueError, match=f"{parameter} must be"):
            clone(STEPS[name]).set_params(**{parameter: {"nonsense"}}).fit(stages[name][0], data.tubes)


@every_step
def test_one_video_must_be_wrapped_in_a_list(name, stages):
    X, step, _ = stages[name]
    with pytest.raises(TypeError, match="in a list"):
        step.transform(X[0])


@pytest.mark.parametrize("name", list(STEPS)[1:])
def test_steps_in_the_wrong_order_are_told_the_right_one(name, data):
    with pytest.raises(TypeError, match="Order the steps"):
        clone(STEPS[name]).fit(data.videos, data.tubes)


@pytest.mark.parametrize("name", LEARNERS)
def test_an_unfitted_step_says_so(name, stages):
    with pytest.raises(NotFittedError, match="load_pipeline"):
        clone(STEPS[name]).transform(stages[name][0])


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: None, "y is None"),
        (lambda y: y[:2], "3 videos but y has 2"),
        (lambda y: [y[0], y[1][:, :3], y[2]], r"X\[1\].* has 8 frames but y\[1\] has 3"),
        (lambda y: [y[0], y[1], y[2][..., [2, 1, 0, 3]]], r"X\[2\].*inverted"),
        (lambda y: [y[0], y[1] + 1000, y[2]], r"at most a pixel of X\[1\]"),
        (lambda y: [y[0], y[1], y[2] / 64], "fractions"),
        (lambda y: [y[0], Tubes(y[1], frame_shape=(112, 144)), y[2]], r"X\[1\].*resolution of the video"),
        (lambda y: [each * np.nan for each in y], r"X\[0\]"),
    ],
)
def test_bad_truth_names_the_video(name, stages, data, spoil, message):
    with pytest.raises(ValueError, match=message):
        clone(STEPS[name]).fit(stages[name][0], spoil([tubes.boxes for tubes in data.tubes]))


def test_one_class_of_pair_is_explained(stages, data):
    whole_frames = [np.tile([0, 0, 99, 99], (len(video), 1)) for video in data.videos]
    with pytest.raises(ValueError, match=r"both classes.*X\[0\].* 0 across"):
        MergeClassifier().fit(stages["merge"][0], whole_frames)


def test_cross_fitting_hides_each_video_from_its_own_model(stages, data):
    X, merge = stages["merge"][0], MergeClassifier(RandomForestClassifier(5, bootstrap=False, random_state=0))
    crossed = merge.fit_transform(X, data.tubes)[0]
    assert contents(crossed) == contents(clone(merge).fit(X[1:], data.tubes[1:]).transform(X[:1])[0])
    assert contents(crossed) != contents(merge.transform(X[:1])[0])


def test_a_pipeline_with_a_slice_trains_on_one_video(data):
    pipe = pipeline("supervoxels", "flatten", "pairs", "merge", "propose")
    pipe.set_params(flatten__n_supervoxels=60, pairs=skstp.PairFeatureExtractor())
    with pytest.warns(InSampleWarning, match="at least two labelled videos"):
        pipe.fit(data.videos[:1], data.tubes[:1])
    assert pipe.score(data.videos[:1], data.tubes[:1]) > 0.5


@pytest.mark.parametrize("name", ["merge", "objectness", "foreground", "propose"])
def test_cross_fitting_within_one_group_is_not_silent(name, stages, data):
    with pytest.warns(InSampleWarning):
        clone(STEPS[name]).fit_transform(stages[name][0], data.tubes, groups=["a"] * 3)


@pytest.mark.parametrize("name", ["merge", "random_prim", "propose", "objectness", "foreground"])
def test_random_state_reaches_the_training(name, stages, data):
    X, _, expected = stages[name]
    other = clone(STEPS[name]).set_params(random_state=1).fit(X, data.tubes).set_params(random_state=0)
    assert contents(other.transform(X)) != contents(expected)


@pytest.mark.parametrize("last", ["propose", "paper_prim"])
def test_scores_are_the_same_with_metadata_routing(last, data):
    pipe = pipeline("supervoxels", "pairs", "merge", last)
    expected = cross_val_score(pipe, data.videos, data.tubes, cv=[([0, 1], [2])], error_score="raise")
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(pipe, data.videos, data.tubes, cv=[([0, 1], [2])], error_score="raise") == expected
        with pytest.warns(InSampleWarning):  # which shows that the groups arrive
            pipe.fit(data.videos, data.tubes, groups=[0, 0, 0])


def test_a_score_can_weigh_videos(stages, data):
    X, step, _ = stages["propose"]
    assert step.score(X, data.tubes, sample_weight=[0, 2, 0]) == pytest.approx(step.score(X[1:2], data.tubes[1:2]))
