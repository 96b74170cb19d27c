"""What scikit-learn expects of an estimator, and what we promise besides, for all five."""

import dataclasses
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from skstp import MergeClassifier, PairFeatureExtractor, RandomPrimProposer, SupervoxelSegmenter, Tubes, UESFlattener
from skstp.datasets import make_moving_objects
from skstp.io import Video

STEPS = {
    "supervoxels": SupervoxelSegmenter(n_superpixels=80),
    "flatten": UESFlattener(),
    "pairs": PairFeatureExtractor(n_supervoxels=(30, 100)),
    "merge": MergeClassifier(),
    "propose": RandomPrimProposer(n_proposals=20, n_seeds=5, n_draws=60, n_fused=5),
}
LEARNERS = ["merge", "propose"]
every_step = pytest.mark.parametrize("name", STEPS)


def contents(value):
    """Return a record as nested lists of plain values."""
    if isinstance(value, Video):  # named after its place in X
        return None
    if dataclasses.is_dataclass(value):
        return [contents(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, list | tuple):
        return [contents(item) for item in value]
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


@pytest.fixture(scope="module")
def data():
    return make_moving_objects(3, n_frames=[5, 4, 6], frame_shape=[(64, 80), (56, 72), (64, 64)], random_state=0)


@pytest.fixture(scope="module")
def stages(data):
    """Return for each step its input, the fitted step and its output."""
    found, X = {}, data.videos
    for name, step in STEPS.items():
        fitted = clone(step).fit(X, data.tubes)
        found[name] = X, fitted, fitted.transform(X)
        X = X if name == "flatten" else found[name][2]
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
    before = step.get_params(), contents(X), contents(data.tubes)
    assert step.fit(X, data.tubes) is step
    check_is_fitted(step)
    step.transform(X)
    assert (step.get_params(), contents(X), contents(data.tubes)) == before
    assert all(key.endswith("_") for key in vars(step).keys() - before[0].keys())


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
    for parameter in STEPS[name].get_params():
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
        (lambda y: [y[0], y[1][:, :3], y[2]], r"X\[1\].* has 4 frames but y\[1\] has 3"),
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
    pipe = clone(Pipeline(list(STEPS.items()))).set_params(flatten__n_supervoxels=60)
    assert pipe.fit(data.videos[:1], data.tubes[:1]).score(data.videos[:1], data.tubes[:1]) > 0.5
