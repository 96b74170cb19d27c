"""Frames that a handle has given once are read again by a seek, and are the same."""

import pickle

import numpy as np
import pytest

import skstp
from skstp.io import open_video, read_video
from skstp.io.sources import files
from tests.discs import film, stand_in_for_networks
from tests.io.clips import encode, scene

N_FRAMES = 120
UNEVEN = np.cumsum(np.random.default_rng(0).integers(10, 90, N_FRAMES))
SEEKABLE = {
    "h264.mp4": {},
    "h264.mkv": {},
    "h264.ts": {},
    "uneven.mp4": {"times": UNEVEN},
    "turned.mov": {"rotation": 90},
    "hevc.mp4": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
}
OTHERS = {
    "raw.h264": {},
    "h264.avi": {},
    "b-frames.avi": {"codec": "mpeg4", "max_b_frames": 2},
    "b-frames.mpg": {"codec": "mpeg2video", "max_b_frames": 2},
}


@pytest.fixture
def from_the_start(monkeypatch):
    """Has an entry for each frame that was decoded with no seek."""
    seen, usual = [], files._decode
    monkeypatch.setattr(files, "_decode", lambda path: (seen.append(1) or frame for frame in usual(path)))
    return seen


@pytest.mark.parametrize("name", SEEKABLE | OTHERS)
def test_a_part_that_is_read_again_has_its_own_frames(tmp_path, from_the_start, name):
    video = open_video(encode(tmp_path / name, scene(N_FRAMES), gop_size=20, **(SEEKABLE | OTHERS)[name]))
    whole = read_video(video)
    from_the_start.clear()
    for start, stop, stride in [(100, 120, 1), (59, 62, 1), (60, 61, 1), (45, 110, 7)]:
        found = list(open_video(video, start=start, stop=stop, stride=stride).frames())
        np.testing.assert_array_equal(found, whole[start:stop:stride])
    if name in SEEKABLE:
        assert len(from_the_start) == 4  # each time only the first frame, which gives the size and the rotation


@pytest.mark.parametrize("n_sound", [0, 25])
def test_a_seek_that_drops_a_frame_is_not_believed(tmp_path, monkeypatch, n_sound):
    video = open_video(encode(tmp_path / "a.mp4", scene(N_FRAMES), gop_size=20))
    whole, usual = read_video(video), files.decode_from
    monkeypatch.setattr(files, "decode_from", lambda *given: (f for k, f in enumerate(usual(*given)) if k != n_sound))
    np.testing.assert_array_equal(list(open_video(video, start=45, stop=100).frames()), whole[45:100])


def test_a_handle_reads_the_file_as_it_is_now(tmp_path):
    video = open_video(encode(tmp_path / "a.mp4", scene(N_FRAMES), gop_size=20))
    before = pickle.dumps(video)
    read_video(video)
    assert pickle.dumps(video) == before
    now = read_video(encode(tmp_path / "a.mp4", scene(N_FRAMES, seed=1), gop_size=30))
    np.testing.assert_array_equal(read_video(video, start=70, stop=90), now[70:90])


def test_following_backward_decodes_in_linear_time(tmp_path, monkeypatch, from_the_start):
    stand_in_for_networks(monkeypatch)
    frames, truth = film((20, 30, 0.4, 0), n_frames=(count := 240))
    given = np.where(np.arange(count)[:, None] == count - 1, truth.boxes, np.nan)
    pipe = skstp.add_networks(skstp.load_pipeline("fast"))
    tubes = skstp.follow(encode(tmp_path / "a.mp4", frames, gop_size=20), given, pipe)
    assert tubes.present.all()
    assert len(from_the_start) < 1.5 * count
