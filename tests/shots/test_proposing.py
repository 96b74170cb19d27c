import multiprocessing
import pickle
import tracemalloc
from copy import deepcopy

import cv2
import numpy as np
import pytest
from sklearn.base import clone

from skstp import UESFlattener, load_pipeline, propose, propose_shots
from skstp.io import open_video, read_shots, write_tubes
from skstp.io.sources.arrays import ArraySource
from skstp.io.video import PartialVideoWarning
from skstp.tubes import box_iou
from tests.io.clips import encode, scene
from tests.io.samples import assert_same

CLIP = scene(10)
FILM = np.concatenate([scene(8, seed=1), scene(30, seed=2), scene(12, seed=3)])


@pytest.fixture(scope="module")
def pipe():
    return load_pipeline("default").set_params(supervoxels__resolution=48, supervoxels__n_superpixels=60)


@pytest.mark.parametrize("preset", ["paper", "default", "fast"])
def test_a_single_shot_gives_the_tubes_of_the_pipeline(tmp_path, preset):
    path = encode(tmp_path / "a.mp4", scene(6, shape=(120, 800)))
    expected = load_pipeline(preset).set_params(propose__n_proposals=5, propose__random_state=3).predict([path])[0]
    assert_same(propose(path, 5, preset, random_state=3), expected)
    assert_same(next(propose_shots(path, 5, preset, random_state=3, n_jobs=2)), expected)


def test_a_slice_and_a_cache_change_nothing(tmp_path, pipe):
    sliced = deepcopy(pipe).set_params(propose__n_proposals=5, propose__random_state=0)
    sliced.steps.insert(1, ("flatten", UESFlattener(criterion="motion")))
    expected = sliced.predict([CLIP])[0]
    for _ in range(2):
        assert_same(propose(CLIP, 5, sliced.set_params(supervoxels__memory=tmp_path)), expected)


def test_the_callers_pipeline_and_threads_are_untouched(pipe):
    before, n_threads = pipe.get_params(), cv2.getNumThreads()
    for _ in propose_shots(FILM, 3, pipe, random_state=5, n_jobs=2):
        assert cv2.getNumThreads() == n_threads
    assert pipe.get_params() == before


def test_tubes_do_not_cross_cuts(pipe):
    tubes, shots = propose(FILM, 12, pipe), list(propose_shots(FILM, 12, pipe))
    assert [(shot.start, shot.n_frames) for shot in shots] == [(0, 8), (8, 30), (38, 12)]
    assert tubes.boxes.shape == (12, 50, 4)
    for index, shot in enumerate(sorted(shots, key=lambda shot: -shot.n_frames)):
        np.testing.assert_array_equal(tubes.boxes[index, shot.frames], shot.boxes[0])
        np.testing.assert_array_equal(tubes.mask(index)[shot.frames], shot.mask(0))
        np.testing.assert_array_equal(list(shot.video.frames()), FILM[shot.frames])
    assert (sum(tubes.present[:, shot.frames].any(axis=1) for shot in shots) == 1).all()
    assert_same(propose(FILM, 5, pipe), tubes[:5])
    assert_same(pickle.loads(pickle.dumps(tubes)), tubes)


def test_cuts_can_be_ignored_as_the_paper_does(pipe):
    assert len(list(propose_shots(FILM, 1, pipe, split_shots=False))) == 1
    assert len(list(propose_shots(FILM[:14], 1, "paper"))) == 1
    assert len(list(propose_shots(FILM[:14], 1, "paper", split_shots=True))) == 2


def test_resuming_after_any_shot_gives_the_same_rest(pipe):
    options = {"preset": pipe, "n_proposals": 3, "stride": 2, "window": 10}
    shots = list(propose_shots(FILM, start=1, **options))
    assert [shot.start for shot in shots] == [1, 9, 39]
    for done, shot in enumerate(shots[:-1], 1):
        rest = propose_shots(FILM, start=shot.start + shot.n_frames * shot.stride, **options)
        for resumed, expected in zip(rest, shots[done:], strict=True):
            assert_same(resumed, expected)


@pytest.mark.parametrize("length", [12, 13, 24])
def test_a_long_shot_is_linked_into_tubes_that_follow_its_object(tmp_path, pipe, length):
    video = scene(length)
    (shot,) = propose_shots(video, 1000, pipe, window=12)
    truth = np.array([[t, 21, t + 21, 42] for t in range(length)])
    assert box_iou(shot.boxes, truth).mean(axis=1).max() > 0.7
    assert_same(propose(video, 4, pipe, window=12, n_jobs=2), shot[:4])
    write_tubes(shot[:4], tmp_path / "a.tubes")
    assert_same(next(read_shots(tmp_path / "a.tubes")), shot[:4])


def test_past_the_pipelines_limit_propose_goes_by_windows(pipe):
    limited = deepcopy(pipe).set_params(supervoxels__max_frames=8)
    with pytest.raises(ValueError, match="propose_shots"):
        limited.predict([CLIP])
    assert propose(CLIP, 2, limited).n_frames == len(CLIP)


def test_each_frame_is_decoded_once_and_little_ahead(monkeypatch, pipe):
    decoded, frames = [], ArraySource.frames
    monkeypatch.setattr(ArraySource, "frames", lambda *args: (decoded.append(1) or frame for frame in frames(*args)))
    shots = propose_shots(FILM, 2, pipe, window=16)
    next(shots)
    assert len(decoded) < 16
    list(shots)
    assert len(decoded) == len(FILM)


def test_memory_does_not_grow_with_the_film(pipe):
    def peak(n_rounds):
        video = open_video(np.concatenate([FILM[:16]] * n_rounds))
        tracemalloc.start()
        n_frames = sum(shot.n_frames for shot in propose_shots(video, 10, pipe))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert n_frames == 16 * n_rounds
        return most

    peak(1)
    assert peak(10) < 1.3 * peak(1)


@pytest.mark.parametrize("preset", ["paper", "default", "fast"])
@pytest.mark.parametrize(
    "video",
    [
        CLIP[:1],
        np.zeros((3, 32, 48), np.uint8),
        np.random.default_rng(0).random((3, 32, 48, 3)),
        scene(3, shape=(24, 320)),
        scene(3, shape=(320, 24)),
        scene(2, shape=(8, 1600)),
        np.broadcast_to(CLIP[:3, ::2, ::-2], (3, 32, 48, 3)),
        np.zeros((2, 1, 1, 3), np.uint8),
    ],
    ids=["one frame", "black", "noise", "wide", "tall", "a strip", "read-only view", "one pixel"],
)
def test_odd_clips(video, preset):
    tubes = propose(video, 3, preset)
    assert 1 <= len(tubes) <= 3
    assert tubes.mask(0).shape == video.shape[:3]


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_a_phone_video_in_another_process(tmp_path, pipe, method):
    times = np.cumsum([0] + [20, 90, 33] * 3)
    path = encode(tmp_path / "été 動画.mov", CLIP, "libx265", pixels="yuv420p10le", times=times, rotation=90, sound=1)
    expected = propose(path, 3, pipe, n_jobs=2)
    assert expected.mask(0).shape == (10, 96, 64)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same(pool.apply_async(propose, (path, 3, pipe, 0, 2)).get(300), expected)


def test_a_film_cut_short_gives_its_sound_shots_and_then_an_error(tmp_path, pipe):
    path = encode(tmp_path / "a.mkv", FILM, "ffv1")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    shots = propose_shots(path, 2, pipe, n_jobs=2)
    assert next(shots).n_frames == 8
    with pytest.raises(ValueError, match=r"a\.mkv.*frame 2\d"):
        next(shots)
    with pytest.warns(PartialVideoWarning):
        assert 20 <= propose(path, 2, pipe, allow_partial=True).n_frames < 30


def test_bad_arguments_are_refused_before_any_work(pipe):
    for options in ({"n_proposals": 0}, {"window": 1}, {"stride": 0}, {"n_jobs": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            propose_shots(CLIP, preset=pipe, **options)
    with pytest.raises(ValueError, match="not fitted"):
        propose_shots(CLIP, preset=clone(pipe))
    with pytest.raises(TypeError, match="RandomPrimProposer"):
        propose_shots(CLIP, preset=pipe[:-1])
    with pytest.raises(FileNotFoundError):
        propose_shots("missing.mp4", preset=pipe)
