import random
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from skstp.io import open_video, read_video
from skstp.io.sources.ordering import in_order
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
    Image.new("RGB", (5, 4)).save(write_frames(tmp_path) / "frame12.png")
    with pytest.raises(ValueError, match=r"Frame 12 .* is 5×4, but those before it are 48×32"):
        read_video(tmp_path)
    with pytest.raises(ValueError, match=r"both frame0\.jpg and frame0\.png"):
        read_video(write_frames(tmp_path, pattern="frame{}.jpg"))


@pytest.mark.parametrize(
    "names",
    [
        "1.05 1.25 1.5",
        "t0.0s t0.25s t0.5s t0.75s t1.0s",
        "0,5 1 1,05 1,5 10",
        "1700000000.96 1700000001.004 1700000001.1",
        "1.000 1.040 1.500 2.000",
        "img.9.95 img.10.05 img.10.1",
        "take1.1 take1.2 take1.10 take2.1",
        "take1.3 take1.6 take1.9 take1.12",
        "v1.2.9 v1.2.10 v1.10.1",
        "12.30.59.75 12.31.00.05 12.31.00.5",
        "t-10 t-2 t0 t1",
        "-1.5 -1.05 -0.5 0 0.5",
        "frame-1 frame-2 frame-10",
        "2024-01-31 2024-02-01 2024-10-01",
        "1_0.5 2_0.25 3_0.125",
        "a b c",
    ],
)
def test_names_with_decimals_signs_and_dots(tmp_path, names):
    for name, frame in zip(names.split(), CLIP, strict=False):
        Image.fromarray(frame).save(tmp_path / f"{name}.png")
    np.testing.assert_array_equal(read_video(tmp_path), CLIP[: len(names.split())])


@pytest.mark.parametrize("names", ["1.5 1.25", "1.5 1.10 1.25", "v1.2.9 v1.2.11", "-1 -2", "t_-1 t_-2"])
def test_names_that_allow_two_orders_are_refused(tmp_path, names):
    for name in names.split():
        Image.fromarray(CLIP[0]).save(tmp_path / f"{name}.png")
    with pytest.raises(ValueError, match=r"either could come first.*list of their paths"):
        open_video(tmp_path)


@settings(derandomize=True)
@given(st.sets(st.integers(-3000, 3000), min_size=2, max_size=20).filter(lambda times: max(times) >= 0), st.randoms())
@example({101, 161, 370}, random.Random(0))  # as counters, 37, 101 and 161 are nearly evenly spaced
def test_times_are_put_in_order_or_refused(milliseconds, shuffler):
    paths = [Path(f"t{time / 1000}.png") for time in sorted(milliseconds)]
    try:
        ordered = in_order(shuffler.sample(paths, len(paths)))
    except ValueError:
        assert not any(0 < abs(time) % 1000 < 100 for time in milliseconds)  # 1.05 can only be a decimal
    else:
        assert ordered == paths


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize(
    ("suffix", "clean"),
    [(".png", GREY), (".png", CLIP), (".tif", GREY), (".tif", CLIP), (".pgm", GREY), (".ppm", CLIP)],
)
def test_16_bit_images_that_hold_fewer(tmp_path, suffix, clean, bits):
    stored = np.rint(clean[:3] / 255 * (2**bits - 1)).astype(np.uint16)
    for index, frame in enumerate(stored):
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), frame[..., 0] if clean is GREY else frame[..., ::-1])
    np.testing.assert_array_equal(read_video(tmp_path), clean[:3])


@pytest.mark.parametrize("kind", ["folder", "stack", "array"])
def test_a_dark_frame_has_the_scale_of_the_whole_clip(tmp_path, kind):
    def store(last):
        stored = np.uint16([160, 800, last])[:, None, None] * np.ones((8, 8), np.uint16)
        if kind == "stack":
            tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack")
        return (
            {"array": stored, "stack": tmp_path / "a.tif"}.get(kind)
            if kind != "folder"
            else write_frames(tmp_path, stored)
        )

    video = open_video(store(4000), stop=1)
    assert read_video(video)[0, 0, 0, 0] == 10
    before = video.fingerprint()
    video = open_video(store(1000), stop=1)
    assert read_video(video)[0, 0, 0, 0] == 40
    assert video.fingerprint() != before


WIDE = GREY[..., 0].astype(np.int64)
WIDE[0, 0, :2] = 0, 255


@pytest.mark.parametrize(
    ("stored", "dtype"),
    [
        (WIDE - 128, "i1"),
        (WIDE * 257 - 2**15, "i2"),
        (WIDE * 16 - 2048, "i2"),
        (WIDE - 100, "i2"),
        (WIDE * 128, "i2"),
        (WIDE * 16, ">u2"),
        (WIDE, "i4"),
        (WIDE * 257, "i4"),
        (WIDE << 23, "i4"),
        (WIDE * 0x01010101, "u4"),
        (WIDE * 1024, "u4"),
        (WIDE, "f4"),
        (WIDE * 16, "f4"),
        (WIDE / 255, "f8"),
    ],
)
def test_signed_wide_and_float_tiffs(tmp_path, stored, dtype):
    tifffile.imwrite(tmp_path / "a.tif", stored.astype(dtype))
    np.testing.assert_array_equal(read_video(tmp_path / "a.tif")[..., 0], WIDE)
    (tmp_path / "lzw").mkdir()
    if dtype in ("i2", "i4", "f4"):
        for index, frame in enumerate(stored.astype(dtype)):
            cv2.imwrite(str(tmp_path / "lzw" / f"{index}.tif"), frame, [cv2.IMWRITE_TIFF_COMPRESSION, 5])
        np.testing.assert_array_equal(read_video(tmp_path / "lzw")[..., 0], WIDE)


@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(16)])
def test_a_colour_stack_compressed_with_lzw(tmp_path, depth):
    cv2.imwritemulti(str(tmp_path / "a.tif"), list(CLIP[..., ::-1] * depth), [cv2.IMWRITE_TIFF_COMPRESSION, 5])
    np.testing.assert_array_equal(read_video(tmp_path / "a.tif", start=1, stride=2), CLIP[1::2])


def test_floats_of_an_unknown_range_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", WIDE / 7)
    with pytest.raises(ValueError, match=r"a\.tif has float64 pixels from 0 to 36.*value of white"):
        read_video(tmp_path / "a.tif")


PLANAR = CLIP.transpose(0, 3, 1, 2)


@pytest.mark.parametrize(
    ("stored", "how", "clean"),
    [
        (GREY[..., 0], {"imagej": True}, GREY),
        (GREY[..., 0], {"imagej": True, "metadata": {"axes": "ZYX"}}, GREY),
        (GREY[..., 0], {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}, GREY),
        (GREY[..., 0], {"ome": True, "metadata": {"axes": "TYX"}}, GREY),
        (GREY[..., 0], {"bigtiff": True, "compression": "zlib", "metadata": None}, GREY),
        (255 - GREY[..., 0], {"photometric": "miniswhite"}, GREY),
        (PLANAR, {"imagej": True, "metadata": {"axes": "TCYX"}}, CLIP),
        (PLANAR.swapaxes(0, 1), {"ome": True, "metadata": {"axes": "CTYX"}}, CLIP),
        (PLANAR * np.uint16(16), {"photometric": "rgb", "planarconfig": "separate"}, CLIP),
        (CLIP, {"imagej": True}, CLIP),
    ],
)
def test_the_stacks_of_microscopes(tmp_path, stored, how, clean):
    tifffile.imwrite(path := tmp_path / "a.tif", stored, **how)
    assert open_video(path).estimated_length == len(clean)
    np.testing.assert_array_equal(read_video(path), clean)
    content = path.read_bytes()
    for length in range(10, len(content) // 2, len(content) // 7):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut short"):
            read_video(path)


@pytest.mark.parametrize("metadata", [{}, None])
def test_a_stack_written_a_page_at_a_time_with_a_thumbnail(tmp_path, metadata):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for frame in CLIP:
            writer.write(frame, metadata=metadata)
        writer.write(CLIP[0, :10, :7], subfiletype=1, metadata=metadata)
    np.testing.assert_array_equal(read_video(tmp_path / "a.tif"), CLIP)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"imagej": True, "metadata": {"axes": "TCYX"}}, "12 times × 2 channels"),
        ({"imagej": True, "metadata": {"axes": "TZYX"}}, "12 times × 2 slices"),
        ({"ome": True, "metadata": {"axes": "TCYX"}}, "12 times × 2 channels"),
        ({}, "12 planes × 2 planes"),
    ],
)
def test_channels_and_slices_are_not_taken_for_frames(tmp_path, how, cause):
    tifffile.imwrite(tmp_path / "a.tif", PLANAR[:, :2], **how)
    with pytest.raises(ValueError, match=rf"a\.tif holds {cause}.*array\[:, 0\]"):
        read_video(tmp_path / "a.tif")


def test_the_positions_of_an_ome_file_are_not_joined(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for _ in range(2):
            writer.write(GREY[..., 0], metadata={"axes": "TYX"})
    with pytest.raises(ValueError, match="2 series"):
        read_video(tmp_path / "a.ome.tif")
