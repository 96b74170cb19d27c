import tracemalloc
from base64 import b64encode

import av
import numpy as np
import pytest

from skstp import Tubes
from skstp.io import read_video
from skstp.plot import draw_tubes, write_supervoxel_video, write_tubes_video
from tests.io.clips import assert_like, scene


def decode(path):
    with av.open(path) as container:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        return frames.astype(int), float(container.streams.video[0].guessed_rate)


@pytest.mark.parametrize("name", ["vidéo 猫.mp4", "100%d.WEBM", "plain.avi"])
def test_each_frame_shows_its_tubes(tubes, clip, tmp_path, name):
    write_tubes_video(tubes, tmp_path / name, fps=30000 / 1001)
    frames, fps = decode(tmp_path / name)
    expected = np.stack([draw_tubes(frame, tubes[:5], index) for index, frame in enumerate(clip)])
    assert np.abs(frames - expected).mean() < 6
    assert np.abs(frames - expected).mean() < np.abs(frames - expected[..., ::-1]).mean()
    assert fps == pytest.approx(29.97, abs=0.01)


@pytest.mark.parametrize(
    ("shape", "written"),
    [((1, 1), (16, 16)), ((101, 51), (102, 52)), ((24, 320), (24, 320)), ((40, 16380), (20, 8190))],
)
def test_any_frame_size_is_written_whole(tmp_path, shape, written):
    write_tubes_video(Tubes([[0, 0, 1, 1]] * 2), tmp_path / "out.mp4", np.zeros((2, *shape, 3), np.uint8))
    assert decode(tmp_path / "out.mp4")[0].shape == (2, *written, 3)


PLAY = """async video => {
    video.muted = true;
    await Promise.all([video.play(), new Promise(resolve => video.addEventListener("ended", resolve))]);
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(video, 0, 0, 1, 1);
    return [video.videoHeight, video.videoWidth, video.duration, ...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}"""


@pytest.mark.parametrize(
    ("name", "shape", "written"),
    [
        ("a.mp4", (1, 1), (16, 16)),
        ("a.mp4", (101, 51), (102, 52)),
        ("a.mp4", (1080, 1920), (1080, 1920)),
        ("a.mp4", (40, 16380), (20, 8190)),
        ("a.webm", (101, 51), (102, 52)),
    ],
)
def test_the_overlay_plays_to_its_end_in_a_browser_in_the_right_colours(browser, tmp_path, name, shape, written):
    video = np.broadcast_to(np.uint8([220, 40, 90]), (3, *shape, 3))
    write_tubes_video(Tubes([[0, 0, 1, 1]] * 3), tmp_path / name, video, top=0)
    (tmp_path / "page.html").write_text("<video></video>")
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        source = f"data:video/{name[2:]};base64,{b64encode((tmp_path / name).read_bytes()).decode()}"
        page.locator("video").evaluate("(video, source) => { video.src = source }", source)
        height, width, seconds, *colour = page.locator("video").evaluate(PLAY)
    assert ((height, width), seconds) == (written, pytest.approx(3 / 25))
    np.testing.assert_allclose(colour, [220, 40, 90], atol=4)


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "h264"), (".webm", "vp9"), (".avi", "mjpeg")])
def test_the_same_frames_give_the_same_bytes_and_read_back(tmp_path, suffix, codec):
    clip, paths = scene(20, shape=(70, 100)), [tmp_path / f"{index}{suffix}" for index in range(4)]
    for path in paths:
        write_tubes_video(Tubes([[0, 0, 1, 1]] * 20), path, clip, top=0)
    assert len({path.read_bytes() for path in paths}) == 1
    assert_like(read_video(paths[0]), clip, tolerance=5)
    with av.open(paths[0]) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt.replace("j", "")) == (codec, "yuv420p")


def test_shots_follow_each_other_at_the_speed_of_the_source(tubes, clip, tmp_path):
    shots = (Tubes(tubes.boxes[:, :2], start=start, stride=2) for start in (0, 4, 9))
    write_tubes_video(shots, tmp_path / "out.mp4", clip)
    frames, fps = decode(tmp_path / "out.mp4")
    assert np.rint(frames[:, 4, -4, 1] / 20).tolist() == [0, 2, 4, 6, 9, 11]
    assert fps == 12.5


def test_the_clip_is_never_held(tmp_path):
    video = np.broadcast_to(np.uint8(90), (200, 240, 320, 3))
    tubes = Tubes([[10, 10, 90, 90]] * 200)
    tracemalloc.start()
    write_tubes_video(tubes, tmp_path / "out.mp4", video)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * video[0].size


def test_the_old_file_survives_a_refusal_and_a_failure(tubes, clip, tmp_path):
    (path := tmp_path / "out.mp4").write_text("mine")
    with pytest.raises(FileExistsError):
        write_tubes_video(tubes, path)
    with pytest.raises(ValueError, match="only 7"):
        write_tubes_video(tubes, path, clip[:7], overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_mistakes_are_named(tubes, tmp_path):
    with pytest.raises(ValueError, match=r"\.mp4, \.webm"):
        write_tubes_video(tubes, tmp_path / "out.gif")
    with pytest.raises(ValueError, match="fps must"):
        write_tubes_video(tubes, tmp_path / "out.mp4", fps=0)
    with pytest.raises(ValueError, match="no frames"):
        write_tubes_video([], tmp_path / "out.mp4")


def test_supervoxels_keep_their_colours(hierarchy, tmp_path):
    write_supervoxel_video(hierarchy, tmp_path / "out.mp4", 4, opacity=1)
    quarters = decode(tmp_path / "out.mp4")[0][:, 30::60, 40::80].reshape(12, 4, 3)
    assert np.abs(quarters - quarters[0]).max() < 8
    assert len(np.unique(quarters[0] // 16, axis=0)) == 4


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".avi"])
def test_a_disk_that_fills_at_the_very_end_is_noticed(tubes, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    write_tubes_video(tubes, whole := tmp_path / f"whole{suffix}")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (whole.stat().st_size - 10, usual[1]))
    try:
        with pytest.raises(OSError, match="disk has room"):
            write_tubes_video(tubes, tmp_path / f"cut{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert list(tmp_path.iterdir()) == [whole]


@pytest.mark.parametrize("row", [8, 9])
def test_a_thin_line_keeps_its_colour_on_any_row(tmp_path, row):
    video = np.full((2, 32, 32, 3), 100, np.uint8)
    video[:, row] = 255, 0, 0
    write_tubes_video(Tubes([[0, 0, 1, 1]] * 2), tmp_path / "out.mp4", video, top=0)
    red, green, _ = decode(tmp_path / "out.mp4")[0][:, row].mean(axis=(0, 1))
    assert red - green > 80
