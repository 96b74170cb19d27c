import subprocess
import sys

import numpy as np
import pytest
from skimage import data
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import skstp
from skstp.cli import main
from skstp.datasets import make_moving_objects
from skstp.io import read_tubes
from skstp.networks.detr import Detr
from skstp.presets.recipes import make_pipeline
from skstp.tubes import box_iou
from tests.discs import film, mask_overlap, stand_in_for_networks
from tests.extras import needs_extra
from tests.labelled_clips import write_labelled_clips


@pytest.fixture
def encoded(monkeypatch):
    return stand_in_for_networks(monkeypatch)


def test_it_follows_its_recipe_and_a_saved_file_only_names_the_networks(tmp_path):
    pipe = skstp.load_pipeline("accurate")
    assert repr(pipe.get_params()) == repr(make_pipeline("accurate").get_params())
    skstp.save_pipeline(pipe.set_params(refine__model=tmp_path, refine__device="cuda"), tmp_path / "saved.skstp")
    assert (tmp_path / "saved.skstp").stat().st_size < 2_000_000
    refiner = skstp.load_pipeline(tmp_path / "saved.skstp")["refine"]
    assert (refiner.model, refiner.device) == (str(tmp_path), "auto")


def test_without_the_extra_it_fails_before_any_frame_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    pipe = skstp.load_pipeline("accurate").set_params(propose__detector__model="not-loaded-yet")
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[detect\]'"):
        skstp.propose_shots(film((20, 30, 3, 0))[0], 1, pipe)


def test_the_other_presets_import_no_library_of_networks():
    script = (
        "import sys, numpy, skstp; skstp.propose(numpy.zeros((2, 16, 16)), 1); skstp.load_pipeline('accurate');"
        "sys.exit(sorted({'torch', 'transformers', 'huggingface_hub'} & {*sys.modules}) or None)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("window", [192, 16])
def test_known_and_unknown_movers_lead_and_a_parked_car_comes_next(encoded, window):
    video, truth = film((20, 20, 6, 0), (80, 50, 0, 0), (140, 80, -6, 0), n_frames=18)
    tubes = skstp.propose(video, 5, "accurate", window=window)
    rows = [tubes.names.index(name) for name in ("person", "car", "")]
    assert tubes.primary[rows].tolist() == [True, False, True]
    # The unknown mover has the frames that it has without the networks, and the others have all.
    plain = skstp.propose(video, "auto", window=window)
    seen = plain.present[box_iou(plain.boxes, truth.boxes[2]).sum(axis=1).argmax()]
    np.testing.assert_array_equal(tubes.present[rows], [*truth.present[:2], seen])
    for index, row in enumerate(rows):
        assert mask_overlap(tubes.mask(row), truth.mask(index) & tubes.present[row, :, None, None]) > 0.85


def test_the_detector_looks_closer_only_where_something_appears_and_on_the_refiners_frames(encoded, monkeypatch):
    video, looked = film((40, 30, 0, 0), (110, 60, 0, 0), n_frames=26)[0], set()
    video[:14] = film((40, 30, 0, 0))[0]
    video[:, 0, 0, 0] = range(26)
    detect = Detr.detect_classes
    monkeypatch.setattr(Detr, "detect_classes", lambda *given: looked.add(given[1][0, 0, 0]) or detect(*given))
    skstp.propose(video, "auto", "accurate", start=2, split_shots=False)
    assert sorted(looked) == [2, 6, 12, 15, 18, 24, 25]


def test_the_refiner_can_be_passed_through(encoded):
    skstp.propose(film((20, 30, 3, 0))[0], 1, skstp.load_pipeline("accurate").set_params(refine="passthrough"))
    assert not encoded


@pytest.mark.filterwarnings("ignore:.*at least two labelled videos")
def test_it_can_be_cloned_fitted_and_searched(encoded):
    X, y = zip(*(film((20, height, 4, 0), n_frames=7) for height in (30, 60)), strict=True)
    pipe = clone(skstp.load_pipeline("accurate")).set_params(supervoxels__n_superpixels=60, propose__n_proposals=2)
    search = GridSearchCV(pipe, {"refine__spacing": [2]}, cv=[([0], [1])], refit=False, error_score="raise")
    assert search.fit(X, y).cv_results_["mean_test_score"][0] > 0.9


def test_commands_take_it_and_tell_its_results_from_the_defaults(encoded, tmp_path, capsys):
    write_labelled_clips(tmp_path)
    arguments = ["propose", str(tmp_path / "clip.mp4"), "-n", "3", "-o", str(tmp_path / "out")]
    assert main([*arguments, "--preset", "accurate", "--set", "refine__spacing=6"]) == 0
    assert len(encoded) in (2, 3)
    assert read_tubes(tmp_path / "out" / "proposals.tubes").mask(0).any()
    assert main([*arguments, "--set", "supervoxels__resolution=90"]) == 1
    assert "preset" in capsys.readouterr().err
    assert (
        main(
            [
                "evaluate",
                str(tmp_path / "videos"),
                "--labels",
                str(tmp_path / "labels"),
                "-n",
                "1",
                "--preset",
                "accurate",
                "-o",
                str(tmp_path / "report"),
            ]
        )
        == 0
    )


@needs_extra
def test_the_real_networks_name_a_person_and_cache_what_they_find(tmp_path):
    frame = np.hstack([data.astronaut()[::2, ::2], data.coffee()[:256, 150:406]])
    video = np.stack([np.maximum(frame, t) for t in range(4)])  # nothing moves, and no two frames are equal
    pipe = skstp.load_pipeline("accurate").set_params(supervoxels__memory=tmp_path, refine__size=256)
    tubes = skstp.propose(video, "auto", pipe)
    assert box_iou(tubes.boxes[tubes.names.index("person"), 0], np.array([10, 8, 182, 256])) > 0.8
    assert sum("16" in np.load(path) for path in tmp_path.rglob("*.npz")) == 2  # the embeddings of two keyframes


@needs_extra
def test_the_real_networks_follow_an_object_both_ways():
    clips = make_moving_objects(1, n_frames=8, frame_shape=(192, 256), random_state=0)
    video, truth = clips.videos[0], clips.tubes[0]
    given = skstp.Tubes(truth.boxes)[:, 4:5]
    pipe = skstp.load_pipeline("accurate").set_params(refine__size=384, refine__detector=None, propose__detector="drop")
    tubes = skstp.follow(video, given, pipe)
    assert mask_overlap(tubes.mask(0), truth.mask(0)) > 0.95
    assert not np.array_equal(tubes.mask(0)[[0, 7]], skstp.follow(video, given).mask(0)[[0, 7]])
