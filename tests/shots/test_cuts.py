import numpy as np
import pytest

from skstp.io import open_video
from skstp.io.video import shrink
from skstp.shots.cuts import mark_cuts
from tests.io.clips import scene


def cuts(*shots):
    return [index for index, (_, cut) in enumerate(mark_cuts(frame for shot in shots for frame in shot)) if cut]


def test_cuts_are_found_even_around_short_shots():
    assert cuts(*(scene(length, seed) for seed, length in enumerate([1, 12, 3, 12, 1]))) == [1, 13, 16, 28]
    assert cuts(scene(10), np.zeros((10, 64, 96, 3), np.uint8), scene(10)) == [10, 20]


def test_fast_motion_is_no_cut_and_hides_none():
    assert cuts(scene(20, speed=24), scene(20, 1, speed=24)) == [20]
    jolted = scene(60)[[*range(10), *range(35, 45)]]
    assert cuts(jolted) == []


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("light", [60, 255, -255])
def test_a_flash_is_no_cut(length, light):
    frames = scene(20, speed=2).astype(int)
    frames[8 : 8 + length] += light
    assert cuts(frames.clip(0, 255).astype(np.uint8)) == []


def test_light_noise_and_flat_frames_are_no_cuts():
    assert cuts(scene(20)[:10] // 2, scene(20)[10:]) == []
    assert cuts(np.random.default_rng(0).integers(0, 256, (20, 16, 16, 3), np.uint8)) == []
    assert cuts(np.full((10, 1, 1, 3), 126, np.uint8), np.full((10, 1, 1, 3), 129, np.uint8)) == []


def test_starting_again_at_a_cut_finds_the_same_cuts():
    rng = np.random.default_rng(0)
    film = np.concatenate([scene(rng.integers(1, 9), rng.integers(4), speed=rng.integers(30)) for _ in range(30)])
    found = cuts(film)
    assert len(found) > 5
    for cut in found:
        assert [cut + later for later in cuts(film[cut:])] == [later for later in found if later > cut]


def test_real_shots_end_to_end(data_dir):
    folders = sorted(data_dir.glob("segtrack_v2/JPEGImages/*/")) + sorted(data_dir.glob("davis/JPEGImages/480p/*/"))
    shots = [[shrink(frame, 96) for frame in open_video(folder).frames()] for folder in folders]
    assert len(shots) > 1
    assert cuts(*shots) == np.cumsum([len(shot) for shot in shots[:-1]]).tolist()
