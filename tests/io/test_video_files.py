import os
import struct

import av
import numpy as np
import pytest

from skstp.io import open_video, read_video
from skstp.io.video import ClipTooLongError, PartialVideoWarning
from tests.io.clips import assert_like, encode, scene

CLIP = scene(40)
INDEX_FIRST = {"options": {"movflags": "faststart"}}
FRAGMENTED = {"options": {"movflags": "frag_keyframe+empty_moov"}}
FORMATS = [
    ("a.mp4", "libx264", INDEX_FIRST),
    ("fragmented.mp4", "libx264", FRAGMENTED),
    ("hevc.mp4", "libx265", INDEX_FIRST),
    ("ten-bits.mkv", "libx265", {"pixels": "yuv420p10le"}),
    ("av1.mkv", "libsvtav1", {}),
    ("a.webm", "libvpx-vp9", {}),
    ("live.webm", "libvpx-vp9", {"options": {"live": "1"}}),
    ("a.mov", "prores", {"pixels": "yuv422p10le", **INDEX_FIRST}),
    ("a.avi", "mpeg4", {}),
    ("h264.avi", "libx264", {}),
    ("mjpeg.avi", "mjpeg", {"pixels": "yuvj420p"}),
    ("a.ts", "libx264", {}),
    ("a.m2ts", "libx264", {}),
    ("a.flv", "libx264", {}),
    ("a.wmv", "wmv2", {}),
    ("a.ogv", "libvpx", {}),
]
WITHOUT_LENGTH = [("a.mpg", "mpeg2video", {}), ("a.h264", "libx264", {}), ("a.y4m", "wrapped_avframe", {})]


@pytest.mark.parametrize(("name", "codec", "settings"), FORMATS + WITHOUT_LENGTH)
def test_containers_and_codecs(tmp_path, name, codec, settings):
    assert_like(read_video(encode(tmp_path / name, CLIP, codec, **settings)), CLIP)


@pytest.mark.parametrize("name", ["a.mp4", "fragmented.mp4", "a.mkv", "a.avi", "a.ts", "a.flv"])
@pytest.mark.parametrize(
    "oddity",
    [
        {"times": np.cumsum([0] + [20] * 25 + [200] * 14)},
        {"times": np.cumsum([0] + [200] * 14 + [20] * 25)},
        {"times": 5000 + 40 * np.arange(40)},
        {"sound": 4},
    ],
    ids=["slows down", "speeds up", "starts late", "longer sound"],
)
def test_sound_files_whose_count_or_duration_misleads(tmp_path, name, oddity):
    settings = FRAGMENTED if name.startswith("fragmented") else {}
    assert_like(read_video(encode(tmp_path / name, CLIP, **oddity, **settings)), CLIP)


def test_a_clip_trimmed_by_an_edit_list_is_what_players_show(tmp_path):
    assert_like(read_video(encode(tmp_path / "a.mp4", CLIP, times=40 * np.arange(-10, 30))), CLIP[10:])


def test_a_clip_whose_end_is_trimmed_by_an_edit_list(tmp_path):
    content = bytearray(encode(path := tmp_path / "a.mp4", CLIP).read_bytes())
    for box, place in ((b"mvhd", 20), (b"tkhd", 24), (b"elst", 12)):
        (duration,) = struct.unpack_from(">I", content, content.rfind(box) + place)
        struct.pack_into(">I", content, content.rfind(box) + place, duration // 2)
    path.write_bytes(content)
    assert_like(read_video(path), CLIP[:20])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("trailer", [bytes(100), b"TAG a title that some program appended"])
def test_bytes_after_the_end_are_not_damage(tmp_path, name, trailer):
    path = encode(tmp_path / name, CLIP)
    path.write_bytes(path.read_bytes() + trailer)
    assert_like(read_video(path), CLIP)


def miscounted(path, count):
    content = bytearray(encode(path, CLIP, "mpeg4").read_bytes())
    struct.pack_into("<I", content, content.find(b"avih") + 24, count)
    struct.pack_into("<I", content, content.find(b"strh") + 40, count)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("count", [0, 10, 400])
def test_a_wrong_count_in_the_header(tmp_path, count):
    assert_like(read_video(miscounted(tmp_path / "a.avi", count)), CLIP)


def test_the_limit_holds_by_the_header_and_when_it_lies(tmp_path):
    with pytest.raises(ClipTooLongError, match=r"max_frames=39.*propose_shots"):
        next(open_video(encode(tmp_path / "a.mp4", CLIP)).frames(max_frames=39))
    frames = open_video(miscounted(tmp_path / "a.avi", 10)).frames(max_frames=20)
    assert len([next(frames) for _ in range(20)]) == 20
    with pytest.raises(ClipTooLongError):
        next(frames)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_metadata(tmp_path, turns):
    path = encode(tmp_path / "a.mp4", np.rot90(CLIP, -turns, (1, 2)).copy(), rotation=90 * turns)
    assert_like(read_video(path), CLIP)
    assert open_video(path).frame_shape == (64, 96)


@pytest.mark.parametrize(
    "name", ["été 動画 🎬.mp4", "100%d.mp4", "concat:a.mp4", "-i.mp4", "~a.mp4", "a", "caf\udce9.mp4"]
)
def test_odd_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    try:
        encode(tmp_path / "plain.mp4", CLIP).rename(name)
    except OSError:
        pytest.skip("this file system refuses the name")
    assert_like(read_video(name), CLIP)


def test_range_rate_and_length(tmp_path):
    path = encode(tmp_path / "a.mp4", CLIP)
    video = open_video(path, start=3, stop=30, stride=4)
    assert (video.fps, video.estimated_length) == (25, 7)
    np.testing.assert_array_equal(read_video(video), read_video(path)[3:30:4])


@pytest.mark.parametrize(("name", "codec", "settings"), FORMATS)
def test_a_file_cut_short_never_passes_as_a_shorter_clip(tmp_path, name, codec, settings):
    path = encode(tmp_path / name, CLIP, codec, **settings)
    content = path.read_bytes()
    for share in (0.05, 0.5, 0.8, 0.9):
        path.write_bytes(content[: int(share * len(content)) | 1])
        with pytest.raises(ValueError, match=rf"{name}.*frame \d+.*cut short"):
            read_video(path)


def test_an_flv_cut_exactly_between_two_tags(tmp_path):
    path = encode(tmp_path / "a.flv", CLIP, "libx264")
    content, ends = path.read_bytes(), [13]
    while ends[-1] < len(content):
        ends.append(ends[-1] + 15 + int.from_bytes(content[ends[-1] + 1 : ends[-1] + 4]))
    for end in ends[4:-1]:
        path.write_bytes(content[:end])
        with pytest.raises(ValueError, match="cut short"):
            read_video(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("end", [0.8, 1.0])
def test_a_download_with_a_blank_stretch(tmp_path, name, end):
    path = encode(tmp_path / name, CLIP, **(INDEX_FIRST if name == "a.mp4" else {}))
    content = path.read_bytes()
    first, last = int(0.6 * len(content)), int(end * len(content))
    path.write_bytes(content[:first] + bytes(last - first) + content[last:])
    with pytest.raises(ValueError, match="damaged"):
        read_video(path)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.webm", "libvpx-vp9")])
def test_a_whole_container_whose_packets_stop_decoding(tmp_path, name, codec):
    path = encode(tmp_path / name, CLIP, codec)
    content = path.read_bytes()
    with av.open(str(path)) as container:
        for packet in [bytes(packet) for packet in container.demux()][25:-1]:
            content = content.replace(packet, b"\x7f" * len(packet))
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"frame 2\d: decoding stops"):
        read_video(path)


def test_what_can_be_read_is_given_on_request(tmp_path):
    path = encode(tmp_path / "a.mkv", CLIP, "ffv1")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.warns(PartialVideoWarning):
        frames = read_video(path, allow_partial=True)
    assert 15 < len(frames) < 25
    assert_like(frames, CLIP[: len(frames)])
    with pytest.raises(ValueError, match=f"frame {len(frames)}:.*allow_partial"):
        read_video(path)
    assert_like(read_video(path, stop=10), CLIP[:10])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", bytes(range(256)) * 20, "not a video"),
        ("a.txt", b"FFmpeg would draw this.\n" * 100, "holds text"),
        ("a.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n", "holds text"),
    ],
)
def test_files_that_are_not_videos(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read_video(tmp_path / name)


def test_real_clips_are_read_to_their_end(data_dir):
    paths = sorted(data_dir.glob("ucf*/**/*.avi"))
    assert paths
    for path in paths:
        video = open_video(path, stride=10)
        assert len(read_video(video)) == video.estimated_length
