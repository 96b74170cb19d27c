import os
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
from av.stream import Disposition

from skstp.io import open_video, read_video
from skstp.io.video import ClipTooLongError, PartialVideoWarning
from tests.io.clips import assert_like, encode, scene

CLIP = scene(40)
LONG = scene(400, shape=(32, 48))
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
    ("a.mxf", "mpeg2video", {}),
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


@pytest.mark.parametrize("count", [0, 10, 40, 400, 2**30])
def test_the_limit_is_exact_and_immediate_whatever_the_header_counts(tmp_path, count):
    video = open_video(miscounted(tmp_path / "a.avi", count))
    assert video.estimated_length == len(list(video.frames(max_frames=40))) == 40
    for limit in (3, 39):
        with pytest.raises(ClipTooLongError, match=rf"max_frames={limit}.*propose_shots"):
            next(video.frames(max_frames=limit))
    assert len(list(open_video(video, start=1, stride=2).frames(max_frames=20))) == 20


def test_a_file_far_past_the_limit_is_refused_without_decoding(tmp_path, monkeypatch):
    monkeypatch.delattr("skstp.io.sources.files._decode")
    with pytest.raises(ClipTooLongError):
        next(open_video(encode(tmp_path / "a.mkv", CLIP)).frames(max_frames=10))


def test_frames_that_an_edit_list_hides_do_not_count(tmp_path):
    video = open_video(encode(tmp_path / "a.mp4", LONG, times=40 * np.arange(-200, 200)))
    assert video.estimated_length == len(list(video.frames(max_frames=200))) == 200


class Pipe:
    """A file that cannot seek, so that a muxer cannot go back to fill in its header."""

    def __init__(self, file):
        self.write, self.name = file.write, file.name


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.flv", "a.wmv", "a.ts"])
def test_a_file_that_was_written_to_a_pipe(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        encode(Pipe(file), LONG, "mpeg4" if name == "a.avi" else "libx264")
    video = open_video(tmp_path / name)
    assert_like(read_video(video, max_bytes=LONG.nbytes), LONG)
    assert video.fps == 25
    assert 200 < video.estimated_length < 800


def test_a_camcorders_dv(tmp_path):
    clip = scene(3, shape=(576, 720))
    video = open_video(encode(tmp_path / "a.dv", clip, "dvvideo"))
    assert (video.estimated_length, video.fps) == (3, 25)
    assert_like(read_video(video), clip)


@pytest.mark.parametrize("pause", [0, 100_000], ids=["after the pictures", "between them"])
def test_a_long_stretch_of_sound_alone(tmp_path, pause):
    times = 40 * np.arange(12) + pause * (np.arange(12) >= 6)
    assert_like(read_video(encode(tmp_path / "a.mp4", CLIP[:12], times=times, sound=101)), CLIP[:12])


def with_streams(path, *streams):
    """Write several streams, each given as its frames and its disposition."""
    with av.open(str(path), "w") as container:
        tracks = [container.add_stream("mjpeg" if len(frames) == 1 else "libx264", 25) for frames, _ in streams]
        for track, (frames, disposition) in zip(tracks, streams, strict=True):
            track.disposition, encoder = disposition, track.codec_context
            encoder.height, encoder.width = frames.shape[1:3]
            encoder.pix_fmt = "yuvj420p" if len(frames) == 1 else "yuv420p"
        for track, (frames, _) in zip(tracks, streams, strict=True):
            for frame in frames:
                container.mux(track.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(track.encode())
    return path


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize(
    "other",
    [(CLIP[:2, :32, :32], 0), (scene(2, shape=(128, 128)), 0), (CLIP[:2, :32, :32], Disposition.default)],
    ids=["preview", "larger", "preview that is default too"],
)
def test_the_default_stream_is_read(tmp_path, name, other):
    assert_like(read_video(with_streams(tmp_path / name, other, (CLIP, Disposition.default))), CLIP)


def test_cover_art_is_not_the_video(tmp_path):
    cover = scene(1, shape=(128, 128)), Disposition.attached_pic
    assert_like(read_video(with_streams(tmp_path / "a.mp4", cover, (CLIP, 0))), CLIP)
    with pytest.raises(ValueError, match="not a video"):
        read_video(with_streams(tmp_path / "song.mp4", cover))


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593), (2, 0.299, 0.114)]
)
def test_the_colour_matrix_and_range_are_applied(tmp_path, matrix, red, blue, full_range):
    colour = np.array([220, 40, 90])
    luma = colour @ [red, 1 - red - blue, blue]
    chroma = (colour[[2, 0]] - luma) / [2 - 2 * blue, 2 - 2 * red]
    yuv = [luma, *(128 + chroma)] if full_range else [16 + luma * 219 / 255, *(128 + chroma * 224 / 255)]
    planes = np.rint(yuv).astype(np.uint8).repeat([32 * 32, 16 * 16, 16 * 16]).reshape(48, 32)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, options={"qp": "0"})
        encoder, frame = stream.codec_context, av.VideoFrame.from_ndarray(planes, "yuv420p")
        encoder.width = encoder.height = 32
        for each in (encoder, frame):
            each.colorspace, each.color_range = matrix, 1 + full_range
        container.mux([*stream.encode(frame), *stream.encode()])
    np.testing.assert_allclose(read_video(tmp_path / "a.mp4")[0, 16, 16], colour, atol=3)


@pytest.mark.parametrize("transfer", [9, 10, 16, 18], ids=["log", "root of log", "PQ", "HLG"])
def test_a_transfer_tag_changes_no_pixel(tmp_path, transfer):
    tagged = encode(tmp_path / "a.mp4", CLIP[:12], pixels="yuv420p10le", color_trc=transfer, color_primaries=9)
    assert_like(read_video(tagged), CLIP[:12])


@pytest.mark.parametrize("matrix", [3, 10, 11, 12, 13, 14])
def test_a_rare_matrix_is_no_reason_to_refuse(tmp_path, matrix):
    assert_like(read_video(encode(tmp_path / "a.mp4", CLIP[:3], colorspace=matrix)), CLIP[:3], tolerance=12)


def test_changing_a_frame_does_not_change_the_next(tmp_path):
    for frame, clean in zip(
        open_video(encode(tmp_path / "a.mov", CLIP[:1].repeat(4, 0), "qtrle", pixels="rgb24")).frames(),
        CLIP[:1].repeat(4, 0),
        strict=True,
    ):
        np.testing.assert_array_equal(frame, clean)
        frame[:] = 0


def test_recordings_that_were_joined_or_begin_between_keyframes(tmp_path):
    first = encode(tmp_path / "a.ts", CLIP, gop_size=10, max_b_frames=0).read_bytes()
    larger = encode(tmp_path / "b.ts", CLIP.repeat(2, 1).repeat(2, 2)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(first + larger)
    assert_like(read_video(tmp_path / "joined.ts"), np.concatenate([CLIP, CLIP]))
    with av.open(str(tmp_path / "a.ts")) as container:
        fourth = [packet.pos for packet in container.demux()][3]
    (tmp_path / "late.ts").write_bytes(first[fourth:])
    assert_like(read_video(tmp_path / "late.ts"), CLIP[10:])


def test_a_title_that_is_not_utf8(tmp_path):
    content = encode(path := tmp_path / "a.avi", CLIP, "mpeg4").read_bytes()
    path.write_bytes(content.replace(b"Lavf", b"\xe9t\xe9 "))
    assert_like(read_video(path), CLIP)


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
@pytest.mark.parametrize(("flip", "axis"), [("hflip", 2), ("vflip", 1)])
def test_a_mirrored_display_matrix(tmp_path, turns, flip, axis):
    stored = np.rot90(np.flip(CLIP[:3], axis), -turns, (1, 2)).copy()
    assert_like(read_video(encode(tmp_path / "a.mp4", stored, rotation=90 * turns, **{flip: True})), CLIP[:3])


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


def test_a_fragmented_mp4_cut_in_the_heading_of_a_fragment(tmp_path):
    content = encode(path := tmp_path / "a.mp4", CLIP, gop_size=10, **FRAGMENTED).read_bytes()
    for past in range(4, 200, 7):
        path.write_bytes(content[: content.rfind(b"moof") + past])
        with pytest.raises(ValueError, match="cut short"):
            read_video(path)


def test_a_fragmented_mp4_cut_between_two_packets_of_its_sound(tmp_path):
    content = encode(path := tmp_path / "a.mp4", CLIP, gop_size=10, sound=1.6, **FRAGMENTED).read_bytes()
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux(audio=0) if packet.size]
    for start in starts[::5]:
        path.write_bytes(content[:start])
        with pytest.raises(ValueError, match="cut short"):
            read_video(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_cut_exactly_after_a_frame(tmp_path, name):
    content = encode(path := tmp_path / name, CLIP, **(INDEX_FIRST if name == "a.mp4" else {})).read_bytes()
    with av.open(str(path)) as container:
        packets = [bytes(packet) for packet in container.demux()]
    for packet in packets[20:39]:
        path.write_bytes(content[: content.index(packet) + len(packet)])
        with pytest.raises(ValueError, match="cut short"):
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


def test_a_list_of_other_files_is_not_followed(tmp_path):
    encode(tmp_path / "other.mp4", CLIP)
    (tmp_path / "a.mp4").write_bytes(b"ffconcat version 1.0\n#\1\nfile other.mp4\n")
    with pytest.raises(ValueError, match="not a video"):
        read_video(tmp_path / "a.mp4")


def test_the_settings_of_pyavs_log_are_left_as_they_were(tmp_path):
    read_video(encode(tmp_path / "a.mkv", CLIP))
    assert (av.logging.get_level(), av.logging.get_skip_repeated()) == (None, True)


def test_pyav_is_not_loaded_for_arrays():
    script = (
        "import sys, numpy, skstp.plot.movies; skstp.io.read_video(numpy.ones((2, 8, 8))); print('av' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_real_clips_are_read_to_their_end(data_dir):
    paths = sorted(data_dir.glob("ucf*/**/*.avi"))
    assert paths
    for path in paths:
        video = open_video(path, stride=10)
        assert len(read_video(video)) == video.estimated_length
