import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from skstp.io import list_videos, open_video, read_video
from skstp.io.video import PartialVideoWarning
from tests.io.clips import assert_like, scene

CLIP = scene(12, shape=(32, 48))
GREY = CLIP[..., 1:2].repeat(3, axis=3)
STACKS = {"a.gif": {"duration": 40}, "a.tif": {}, "a.png": {}, "a.webp": {"lossless": True}}


def write_frames(folder, frames=CLIP, pattern="frame{}.png"):
    folder.mkdir(exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / pattern.format(index))
    return folder


def write_stack(path):
    first, *rest = map(Image.fromarray, CLIP)
    first.save(path, save_all=True, append_images=rest, **STACKS[path.name])
    return path


def test_unpadded_numbers_among_system_files(tmp_path):
    folder = write_frames(tmp_path / "été 動画")
    (folder / "frame3.png").rename(folder / "FRAME3.PNG")
    (folder / "more.png").mkdir()
    for name in ("._frame1.png", ".DS_Store", "Thumbs.db", "desktop.ini", "Folder.jpg", "notes.txt"):
        (folder / name).write_bytes(b"\0\5\26\7")
    np.testing.assert_array_equal(read_video(folder), CLIP)
    np.testing.assert_array_equal(read_video(folder, start=1, stride=5), CLIP[1::5])


def test_a_list_of_paths_keeps_its_order(tmp_path):
    write_frames(tmp_path)
    np.testing.assert_array_equal(read_video([tmp_path / "frame5.png", str(tmp_path / "frame2.png")]), CLIP[[5, 2]])


@pytest.mark.parametrize(
    ("suffix", "stored", "clean"),
    [
        (".png", CLIP[..., ::-1] * np.uint16(257), CLIP),
        (".tif", CLIP[..., ::-1] * np.uint16(257), CLIP),
        (".png", np.concatenate([CLIP[..., ::-1], CLIP[..., :1]], axis=3), CLIP),
        (".png", GREY[..., 0], GREY),
        (".png", GREY[..., 0] * np.uint16(257), GREY),
        (".pgm", GREY[..., 0] * np.uint16(257), GREY),
        (".tif", GREY[..., 0] / np.float32(255), GREY),
    ],
)
def test_depths_and_channels(tmp_path, suffix, stored, clean):
    for index, frame in enumerate(stored):
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), frame)
    np.testing.assert_array_equal(read_video(tmp_path), clean)


@pytest.mark.parametrize(("mode", "name"), [("P", "a.png"), ("LA", "a.png"), ("CMYK", "a.tif")])
def test_other_modes(tmp_path, mode, name):
    Image.fromarray(GREY[0, ..., 0]).convert(mode).save(tmp_path / name)
    np.testing.assert_array_equal(read_video(tmp_path), GREY[:1])


def test_a_phones_photo_is_one_upright_frame(tmp_path):
    exif, photo = Image.Exif(), Image.fromarray(np.rot90(CLIP[0]))
    exif[ExifTags.Base.Orientation] = 6
    photo.save(tmp_path / "a.jpg", "MPO", exif=exif, quality=98, save_all=True, append_images=[photo.reduce(4)])
    assert_like(read_video(tmp_path), CLIP[:1])
    assert_like(read_video(tmp_path / "a.jpg"), CLIP[:1])


@pytest.mark.parametrize("name", STACKS)
def test_animations_and_stacks(tmp_path, name):
    path = write_stack(tmp_path / name)
    assert_like(read_video(path), CLIP, tolerance=5 if name == "a.gif" else 0)
    np.testing.assert_array_equal(read_video(path, start=2, stride=3), read_video(path)[2::3])
    assert open_video(path).estimated_length == len(CLIP)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("name", STACKS)
def test_a_stack_cut_anywhere_is_an_error(tmp_path, name):
    path = write_stack(tmp_path / name)
    content = path.read_bytes()
    for length in range(1, len(content) - 100, len(content) // 97):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=rf"{name} cannot be read at frame \d+"):
            read_video(path)


def test_a_broken_frame_is_named(tmp_path):
    broken = write_frames(tmp_path, pattern="{}.jpg") / "7.jpg"
    broken.write_bytes(broken.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"frame 7: 7\.jpg is cut short"):
        read_video(tmp_path)
    with pytest.warns(PartialVideoWarning):
        assert len(read_video(tmp_path, allow_partial=True)) == 7


def test_folders_that_are_not_one_clip(tmp_path):
    with pytest.raises(ValueError, match="holds no frames"):
        read_video(tmp_path)
    Image.new("RGB", (5, 4)).save(write_frames(tmp_path) / "logo.png")
    with pytest.raises(ValueError, match=r"Frame 12 .* is 5×4, but those before it are 48×32"):
        read_video(tmp_path)
    with pytest.raises(ValueError, match=r"both frame0\.jpg and frame0\.png"):
        read_video(write_frames(tmp_path, pattern="frame{}.jpg"))


def test_list_videos(tmp_path):
    frames = write_frames(tmp_path / "frames", CLIP[:1])
    for name in ("10.mp4", "2.MOV", "._2.MOV", "poster.png", "notes.txt"):
        (tmp_path / name).touch()
    assert list_videos(tmp_path) == [tmp_path / "2.MOV", tmp_path / "10.mp4", frames]
    assert list_videos(frames) == [frames]
    assert list_videos(tmp_path / "10.mp4") == [tmp_path / "10.mp4"]
