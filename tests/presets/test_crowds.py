"""One tube for each object, with the shipped weights."""

import numpy as np
import pytest
import skimage.data

import skstp
from skstp.datasets import make_moving_objects
from skstp.io import read_tubes, write_tubes
from skstp.metrics import hota, hota_scorer, spatio_temporal_iou
from skstp.proposals.selection import one_for_each_object
from tests.io.samples import assert_same

every_preset = pytest.mark.parametrize("preset", ["default", "fast"])


@pytest.fixture(scope="module")
def crowd():
    data = make_moving_objects(1, n_frames=48, frame_shape=(120, 200), n_objects=4, crossing=True, random_state=1)
    return data.videos[0], data.tubes[0]


def test_the_head_drops_duplicates_parts_and_unions_but_keeps_what_is_hidden_behind_another():
    boxes = np.float32([[0, 0, 10, 10], [1, 0, 11, 10], [2, 2, 5, 5], [0, 0, 40, 10], [20, 0, 30, 10], [50, 0, 60, 9]])
    boxes, visible = boxes[:, None].repeat(4, axis=1), np.ones((6, 4), bool)
    boxes[4, :3], visible[4, :3] = boxes[0, :3], False
    scores = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.2])
    assert one_for_each_object(boxes, visible, scores, scores > 0.3) == [0, 4]


def test_the_blob_into_which_two_tubes_merge_is_no_object():
    boxes = np.float32([[0, 0, 10, 10], [8, 0, 18, 10], [0, 0, 18, 10]])[:, None].repeat(4, axis=1)
    visible, boxes[2, [0, 3]] = np.array([[1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]], bool), np.nan
    assert one_for_each_object(boxes, visible, np.array([0.9, 0.8, 0.7]), np.ones(3, bool)) == [0, 1]


@every_preset
@pytest.mark.parametrize("window", [None, 32])
def test_objects_that_cross_get_a_tube_each(crowd, preset, window):
    video, truth = crowd
    tubes = skstp.propose(video, "auto", preset, window=window)
    assert len(tubes) == len(truth)
    assert spatio_temporal_iou(truth, tubes).max(axis=1).min() > 0.65
    assert hota([truth], [tubes]) > 0.7


@pytest.mark.parametrize("window", [None, 32])
def test_a_number_gives_the_same_head_and_then_alternatives(crowd, window, tmp_path):
    head, longer = (skstp.propose(crowd[0], count, window=window) for count in ("auto", 30))
    assert longer.primary.tolist() == [True] * len(head) + [False] * (30 - len(head))
    assert_same(longer[: len(head)], head)
    assert_same(skstp.propose(crowd[0], 2, window=window, n_jobs=2), head[:2])
    write_tubes(longer, tmp_path / "a.tubes")
    assert_same(read_tubes(tmp_path / "a.tubes"), longer)
    assert read_tubes(tmp_path / "a.tubes").primary.tolist() == longer.primary.tolist()


def test_the_pipeline_gives_the_same_and_can_be_scored_by_hota(crowd):
    pipe = skstp.load_pipeline()
    assert hota_scorer(pipe, [crowd[0]], [crowd[1]]) == hota([crowd[1]], [skstp.propose(crowd[0], "auto")])


def test_the_heads_of_all_shots_come_first(crowd):
    film = np.concatenate([crowd[0][:20], 255 - crowd[0][20:, ::-1]])
    head, longer = (skstp.propose(film, count) for count in ("auto", 40))
    assert_same(longer[longer.primary], head)
    assert longer.primary[: len(head)].all()
    assert head.present[:, 0].any()
    assert head.present[:, -1].any()


@every_preset
@pytest.mark.parametrize("window", [None, 8])
@pytest.mark.parametrize("scene", ["black", "noise", "gravel"])
def test_an_empty_scene_gives_no_tube(preset, scene, window, tmp_path):
    ground = {"black": 0, "noise": 120, "gravel": skimage.data.gravel()[:96, :128]}[scene]
    noise = np.random.default_rng(0).normal(0, 3 * (scene != "black"), (16, 96, 128))
    tubes = skstp.propose((ground + noise).clip(0, 255).astype(np.uint8), "auto", preset, window=window)
    assert tubes.boxes.shape == (0, 16, 4)
    write_tubes(tubes, tmp_path / "none.tubes")
    assert len(read_tubes(tmp_path / "none.tubes")) == 0


@every_preset
@pytest.mark.parametrize("photo", ["astronaut", "chelsea", "coffee"])
def test_a_pan_across_a_photo_gives_no_tube(preset, photo):
    image = getattr(skimage.data, photo)()
    assert len(skstp.propose(np.array([image[:, 3 * t :][:, :360] for t in range(24)]), "auto", preset)) == 0


def test_objects_that_are_lost_among_the_superpixels_are_found_in_the_detail():
    video, truth = np.full((24, 360, 720, 3), 200, np.uint8), np.zeros((3, 24, 4))
    for index, t in np.ndindex(3, 24):
        x, y = 100 + 200 * index + 6 * t, 60 + 100 * index + 2 * t
        video[t, y : y + 10, x : x + 16], truth[index, t] = 40, (x, y, x + 16, y + 10)
    pipe = skstp.load_pipeline().set_params(supervoxels__resolution=60, propose__n_proposals="auto")
    assert_same(tubes := skstp.propose(video, "auto", pipe), pipe.predict([video])[0])
    assert hota([truth], [tubes]) > 0.8
    assert hota([truth], [skstp.propose(video, "auto", pipe.set_params(supervoxels__detail_resolution=None))]) < 0.4


def test_the_papers_method_refuses_auto(crowd):
    with pytest.raises(ValueError, match="'auto' needs scores"):
        skstp.propose_shots(crowd[0], "auto", "paper")


@every_preset
def test_small_fish_get_a_tube_each(data_dir, preset):
    tubes = skstp.propose(data_dir / "animals" / "ten_zfish.mp4", "auto", preset)
    fish, frames, x, y = np.loadtxt(data_dir / "animals" / "ten_zfish_points.csv", delimiter=",", skiprows=1).T
    x0, y0, x1, y1 = np.moveaxis(tubes.boxes[:, frames.astype(int)], 2, 0)
    inside = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
    shares = np.array([inside[:, fish == each].mean(axis=1) for each in np.unique(fish)])
    is_own = (shares > 0.5) & ((shares > 0.5).sum(axis=0) == 1)
    assert is_own.any(axis=1).sum() >= 8
