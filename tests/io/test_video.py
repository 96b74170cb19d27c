import multiprocessing
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.io import open_video, read_video
from skstp.io.video import ClipTooLongError, check_videos, shrink
from tests.io.clips import encode, scene

CLIP = scene(12, shape=(16, 24))


@pytest.mark.parametrize(
    "array",
    [
        CLIP / 255,
        (CLIP / 255).astype(np.float16),
        CLIP * np.uint16(257),
        CLIP * np.uint16(16),
        CLIP.astype(">u2"),
        CLIP.astype(np.int64),
        np.asfortranarray(CLIP),
        CLIP[..., ::-1].copy()[..., ::-1],
        np.broadcast_to(CLIP, CLIP.shape),
        np.concatenate([CLIP, CLIP[..., :1]], axis=3),
        list(CLIP),
    ],
)
def test_arrays_read_as_the_clean_clip(array):
    np.testing.assert_array_equal(read_video(array), CLIP)
    assert all(frame.flags.c_contiguous and frame.flags.writeable for frame in open_video(array).frames())
    assert open_video(array).fingerprint() == open_video(CLIP).fingerprint()


def test_grey_and_memory_mapped(tmp_path):
    np.save(tmp_path / "a.npy", CLIP[..., 0])
    np.testing.assert_array_equal(read_video(np.load(tmp_path / "a.npy", mmap_mode="r")), CLIP[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (CLIP.transpose(0, 3, 1, 2), r"channels first.*\(0, 2, 3, 1\)"),
        (CLIP.transpose(3, 0, 1, 2), r"channels first.*\(1, 2, 3, 0\)"),
        (CLIP.astype(float), r"0\.\.1.*divide by 255"),
        (CLIP / 127.5 - 1, "from -0"),
        (CLIP.astype(int) * 4, r"must lie in 0\.\.255"),
        (np.where(np.arange(12)[:, None, None] == 5, np.nan, CLIP[..., 0] / 255), "NaN"),
        (CLIP[0], "single image"),
        (CLIP[0, ..., 0], "shape"),
        (CLIP[..., :2], "shape"),
        (CLIP[:0], "empty"),
        ([], "empty"),
        ([CLIP[0], CLIP[1, 1:]], "differ in shape"),
    ],
)
def test_bad_arrays_name_the_video_and_the_cause(array, cause):
    with pytest.raises(ValueError, match=rf"X\[1\].*{cause}"):
        read_video(check_videos([CLIP, array])[1])


@pytest.mark.parametrize("X", ["a.mp4", CLIP, CLIP[..., 0], open_video(CLIP)])
def test_a_single_video_is_not_an_X(X):
    with pytest.raises(TypeError, match="Wrap it in a list"):
        check_videos(X)


def test_what_an_X_may_be():
    assert len(check_videos(np.stack([CLIP, CLIP]))) == len(check_videos(np.stack([CLIP, CLIP])[..., 0])) == 2
    with pytest.raises(ValueError, match="X is empty"):
        check_videos([])
    for X in (None, {"a": CLIP}, [0], [CLIP.astype(complex)]):
        with pytest.raises(TypeError, match="X"):
            check_videos(X)


@pytest.mark.parametrize(
    ("source", "cause"), [("missing.mp4", "missing.mp4"), ("", "no file"), ("0", "no file"), ("file:///a.mp4", "URL")]
)
def test_only_local_files_are_opened(source, cause):
    with pytest.raises(FileNotFoundError, match=cause):
        open_video(source)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(ValueError, match="device or a pipe"):
        open_video(tmp_path / "a.mp4")


RANGES = st.tuples(st.integers(0, 2), st.none() | st.integers(3, 15), st.integers(1, 3))


@given(RANGES, RANGES)
def test_ranges_compose_like_slices(outer, inner):
    video = open_video(CLIP, start=outer[0], stop=outer[1], stride=outer[2])
    expected = CLIP[slice(*outer)][slice(*inner)]
    if len(expected):
        np.testing.assert_array_equal(read_video(video, start=inner[0], stop=inner[1], stride=inner[2]), expected)
    else:
        with pytest.raises(ValueError, match="ends before"):
            read_video(video, start=inner[0], stop=inner[1], stride=inner[2])


@pytest.mark.parametrize("choice", [{"start": -1}, {"stride": 0}, {"stop": 0}, {"start": 1.5}, {"start": 12}])
def test_bad_ranges(choice):
    with pytest.raises(ValueError, match=next(iter(choice))):
        read_video(CLIP, **choice)


def test_the_limit_on_bytes():
    assert read_video(CLIP, max_bytes=CLIP.nbytes).shape == read_video(CLIP, max_bytes=None).shape == CLIP.shape
    with pytest.raises(ClipTooLongError, match=r"max_bytes.*propose_shots"):
        read_video(CLIP, max_bytes=CLIP.nbytes - 1)
    with pytest.raises(ClipTooLongError):
        read_video(np.broadcast_to(np.uint8(0), (10**6, 1080, 1920, 3)))


def test_the_fingerprint_follows_the_content_and_the_range(tmp_path):
    video = open_video(encode(tmp_path / "a.mp4", CLIP))
    before = video.fingerprint()
    (tmp_path / "copy.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())
    assert open_video(tmp_path / "copy.mp4").fingerprint() == before
    assert open_video(video, stride=2).fingerprint() != before
    encode(tmp_path / "a.mp4", CLIP[::-1])
    assert video.fingerprint() != before


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_a_handle_is_small_and_works_in_another_process(tmp_path, method):
    video = open_video(encode(tmp_path / "a.mp4", CLIP))
    frames = read_video(video)
    assert len(pickle.dumps(video)) < 1000
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(read_video, [video]).get(60), frames)


@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 100))
def test_shrinking_twice_changes_nothing(height, width, side):
    small = shrink(np.zeros((height, width, 3), np.uint8), side)
    assert max(small.shape[:2]) == min(side, max(height, width))
    assert shrink(small, side) is small
