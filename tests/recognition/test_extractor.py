import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from skstp import TubeFeatureExtractor, Tubes, load_pipeline, propose, propose_shots, save_pipeline
from skstp.datasets import make_moving_objects
from skstp.io import open_video
from tests.scenes import no_flow

SMALL = TubeFeatureExtractor(resolution=64)


def features(tubes, groups=("shape", "motion", "flow", "colour"), **parameters):
    """Return the features of the first tube by name."""
    return TubeFeatureExtractor(groups, **parameters).set_output(transform="pandas").transform([tubes]).iloc[0]


def sliding_square(step=(2, 0), seed=0, n_frames=4):
    """A textured square of 24 pixels, which moves over a still background of 96×96."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random((120, 96, 3)), (0, 0), 1.5)
    texture = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    frames, masks = np.stack([texture[:96]] * n_frames), np.zeros((n_frames, 96, 96), bool)
    for frame, (x, y) in enumerate(36 + np.outer(range(n_frames), step)):
        frames[frame, y : y + 24, x : x + 24], masks[frame, y : y + 24, x : x + 24] = texture[96:, :24], True
    return Tubes.from_masks(masks, video=open_video(frames))


@pytest.fixture(scope="module")
def data():
    return make_moving_objects(3, n_frames=[5, 4, 6], frame_shape=(64, 80), n_objects=[1, 2, 1], random_state=0)


@pytest.fixture(scope="module")
def X(data):
    return [replace(tubes, video=open_video(video)) for tubes, video in zip(data.tubes, data.videos, strict=True)]


@pytest.fixture(scope="module")
def table(X):
    return SMALL.transform(X)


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
def test_scikit_learns_own_checks_that_apply(check):
    getattr(estimator_checks, f"check_{check}")("TubeFeatureExtractor", TubeFeatureExtractor())


def test_fit_returns_self_and_touches_neither_parameters_nor_input(X, table):
    step, before = clone(SMALL), pickle.dumps(X)
    assert step.fit(X) is step
    check_is_fitted(step)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(step)).fit_transform(X), table)
    assert vars(step) == SMALL.get_params()
    assert pickle.dumps(X) == before


def test_a_row_depends_neither_on_the_other_tubes_nor_on_threads(X, table):
    singles = [tube for tubes in X for tube in tubes]
    np.testing.assert_array_equal(clone(SMALL).set_params(n_jobs=2).transform(singles[::-1]), table[::-1])
    np.testing.assert_array_equal(SMALL.transform([X[1][1]]), table[2:3])
    np.testing.assert_array_equal(SMALL.fit_transform(iter(X)), table)


def test_columns_have_names_and_groups_can_be_chosen(X, table):
    whole = clone(SMALL).set_output(transform="pandas").fit_transform(X)
    assert whole.columns.tolist() == SMALL.get_feature_names_out().tolist()
    assert whole.columns.is_unique
    assert (whole.shape[0], table.dtype) == (4, np.float32)
    with config_context(transform_output="pandas"):
        part = clone(SMALL).set_params(features=("colour", "shape")).fit_transform(X)
    assert list(dict.fromkeys(name.split("_")[0] for name in part)) == ["colour", "shape"]
    np.testing.assert_array_equal(part, whole[part.columns])


def test_the_features_of_boxes_have_their_exact_values():
    row = features(Tubes([[0, 0, 20, 5], [np.nan] * 4, [10, 0, 20, 10], [0, 0, 5, 20]]), ("shape", "motion"))
    expected = {
        "shape_coverage": 3 / 4,
        "shape_log_aspect_mean": 0,
        "shape_log_aspect_change": -np.log(16),
        "shape_log_height_change": np.log(4),
        "shape_log_width_std": np.log(2) * np.sqrt(2 / 3),
        "shape_fill_top_left_mean": 1,
        "motion_x_velocity": -0.75 / 3,
        "motion_x_speed": (0.5 + 1.25) / 3,
        "motion_top_speed": 0,
        "motion_bottom_velocity": 1.5 / 3,
    }
    assert row[list(expected)].tolist() == pytest.approx(list(expected.values()), abs=1e-6)


def test_only_the_mask_counts_for_shape_and_colour():
    frames = np.full((2, 48, 48, 3), 255, np.uint8)
    masks = np.zeros((2, 48, 48), bool)
    masks[:, 12:36, 12:20] = masks[:, 28:36, 12:36] = True  # a black L on white
    frames[masks] = 0
    tubes = Tubes.from_masks(masks, video=open_video(frames))
    row, of_box = (features(each, resolution=48) for each in (tubes, replace(tubes, masks=None)))
    assert row.filter(regex="fill.*mean").tolist() == pytest.approx([1, 0, 0, 1, 0, 0, 1, 1, 1])
    assert row.filter(regex="colour.*_L_mean").tolist() == pytest.approx([0, 0, 0, 0])
    assert of_box.filter(regex="colour_(top|bottom)_L_mean").tolist() == pytest.approx([200 / 3, 0], abs=0.01)


def test_flow_is_in_sizes_of_the_tube_and_without_the_cameras():
    def panning(first, second):
        flow = no_flow(first, second) + 3
        flow[24:72, 24:72, 1] -= 6
        return flow

    tubes = sliding_square()
    tubes.boxes[0, -1] = np.nan  # The last frame takes the reversed backward flow, which this function does not model.
    row = features(tubes, "flow", resolution=96, flow=panning)
    assert row.filter(regex="flow_top.*mean").tolist() == pytest.approx([0, 0, 0, 6 / 24, 0, 0], abs=0.01)


def test_features_do_not_depend_on_the_resolution():
    small = sliding_square()
    frames, mask = (each.repeat(3, 1).repeat(3, 2) for each in (np.stack(list(small.video.frames())), small.mask(0)))
    large = Tubes.from_masks(mask, video=open_video(frames))
    np.testing.assert_allclose(features(large, resolution=96), features(small, resolution=96), atol=1e-4)


def test_speeds_are_per_frame_of_the_source():
    tubes = sliding_square(n_frames=5)
    for row in features(tubes, resolution=96), features(tubes[:, ::2], resolution=96):
        assert row["motion_x_velocity"] == pytest.approx(2 / 24)
        assert row["flow_middle_right_mean"] == pytest.approx(2 / 24, rel=0.25)


def test_hidden_frames_count_for_the_boxes_but_not_for_the_pixels():
    frames = np.zeros((2, 20, 20, 3), np.uint8)
    frames[1] = 255
    tubes = Tubes([[0, 0, 9, 9], [9, 0, 18, 9]], occluded=[[False, True]], video=open_video(frames))
    assert features(tubes, resolution=20)[["motion_x_velocity", "colour_top_L_mean"]].tolist() == [1, 0]


def test_no_tubes_give_no_rows_and_a_tube_with_no_box_gives_zeros(X, table):
    nothing = Tubes(np.empty((0, 5, 4)))
    assert SMALL.transform([nothing]).shape == (0, table.shape[1])
    np.testing.assert_array_equal(SMALL.transform([nothing, X[0], X[1][:0]]), table[:1])
    assert not features(Tubes(np.full((5, 4), np.nan), video=X[0].video)).any()


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    corners=arrays(float, (3, 2, 2), elements=st.sampled_from([-50, -0.2, 0, 0.3, 7, 15.9, 16, 90])),
    missing=arrays(bool, 3),
    mask=st.none() | arrays(bool, (1, 3, 16, 16)),
)
def test_features_are_finite_for_tiny_empty_missing_and_outlying_boxes(corners, missing, mask):
    boxes = np.where(missing[:, None], np.nan, np.sort(corners, axis=1).reshape(3, 4))
    video = open_video(np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8))
    assert np.isfinite(SMALL.transform([Tubes(boxes, masks=mask, video=video)])).all()


def test_the_tubes_of_one_video_share_one_pass(X):
    calls = []
    clone(SMALL).set_params(flow=lambda *pair: calls.append(1) or no_flow(*pair)).transform([X[1][0], X[1][1], X[1]])
    assert len(calls) == X[1].n_frames


def test_it_takes_proposals_and_shots(data):
    whole = SMALL.transform([propose(data.videos[0], 3, "fast", random_state=0)])
    assert len(np.unique(whole, axis=0)) == 3
    np.testing.assert_array_equal(SMALL.transform(propose_shots(data.videos[0], 3, "fast", random_state=0)), whole)


def test_a_stock_pipeline_learns_actions_and_can_be_searched_and_saved(tmp_path):
    steps = {"right": (2, 0), "left": (-2, 0), "up": (0, -2)}
    y = list(steps) * 6
    X = [sliding_square(steps[action], seed) for seed, action in enumerate(y)]
    pipe = make_pipeline(TubeFeatureExtractor(resolution=48), StandardScaler(), LogisticRegression())
    grid = {"tubefeatureextractor__features": [("shape", "colour"), "flow"]}
    search = GridSearchCV(pipe, grid, cv=3).fit(X, y)
    assert (search.best_index_, search.best_score_) == (1, 1)
    save_pipeline(search.best_estimator_, tmp_path / "actions.skstp")
    assert load_pipeline(tmp_path / "actions.skstp").predict([sliding_square((0, -2), 99)]).tolist() == ["up"]


@pytest.mark.parametrize("parameter", SMALL.get_params())
def test_every_parameter_is_checked_in_fit(X, parameter):
    with pytest.raises(ValueError, match=f"{parameter} must be"):
        clone(SMALL).set_params(**{parameter: {"nonsense"}}).fit(X)


@pytest.mark.parametrize(("groups", "unused"), [("colour", {"flow": "dis-fast"}), ("motion", {"resolution": 99})])
def test_a_parameter_that_does_nothing_warns(X, groups, unused):
    with pytest.warns(UserWarning, match=f"{next(iter(unused))}=.* has no effect with features='{groups}'"):
        TubeFeatureExtractor(groups, **unused).fit(X)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda X: X[0], TypeError, "in a list"),
        (lambda X: [], ValueError, "empty X"),
        (lambda X: [X[0], "clip.mp4"], TypeError, r"X\[1\] is a str.*propose"),
        (lambda X: [X[0], replace(X[1], video=None)], ValueError, r"X\[1\] has no video.*features=\('shape'"),
        (lambda X: [replace(X[0], video=X[1].video)], ValueError, "have 5 frames.* has 4"),
        (lambda X: [replace(X[0], video=X[2].video)], ValueError, "have 5 frames.* has more"),
        (lambda X: [replace(X[1], video=sliding_square().video)], ValueError, r"\(64, 80\).*\(96, 96\)"),
    ],
)
def test_bad_input_is_explained(X, spoil, error, message):
    with pytest.raises(error, match=message):
        SMALL.fit_transform(spoil(X))
