import json

import numpy as np
import pytest
from PIL import Image

from skstp.io import list_videos, open_video, read_video
from skstp.io.outputs import OutputFolder
from tests.io.test_video_images import CLIP, write_frames

pytestmark = pytest.mark.filterwarnings("error")


def make(folder, names):
    """Make a still for each image's name, a stack if it starts with ``+``, and otherwise an empty file."""
    first, second = map(Image.fromarray, CLIP[:2])
    for name in names.split():
        (path := folder / name.replace("+", "")).parent.mkdir(parents=True, exist_ok=True)
        if "+" in name:
            first.save(path, save_all=True, append_images=[second])
        elif path.suffix in (".jpg", ".png", ".gif", ".tif"):
            first.save(path)
        else:
            path.touch()
    return folder


def listed(folder):
    return " ".join(path.relative_to(folder).as_posix() for path in list_videos(folder))


@pytest.mark.parametrize(
    ("names", "videos"),
    [
        ("10.mp4 2.MOV ._2.MOV notes.txt frames/0.png", "2.MOV 10.mp4 frames"),
        ("a.mp4 day10/c.mp4 day2/b.mp4 day2/x/y/0.png day2/x/y/1.png", "a.mp4 day2/b.mp4 day2/x/y day10/c.mp4"),
        ("a.mp4 .trash/b.mp4 __MACOSX/c.mp4 @eaDir/a.mp4/thumb.jpg", "a.mp4"),
        ("+1.tif +2.tif +a.gif +b.webp", "1.tif 2.tif a.gif b.webp"),
        ("0.gif 1.gif 2.gif", "."),
        ("0.tif 1.tif labels/0.txt", "."),
        ("notes.txt", ""),
    ],
)
def test_all_videos_are_listed_in_order(tmp_path, names, videos):
    assert listed(make(tmp_path, names)) == videos


def test_footage_of_other_formats_is_named(tmp_path):
    with pytest.warns(UserWarning, match="leave out b.ND2"):
        assert listed(make(tmp_path, "a.264 b.ND2 notes.txt")) == "a.264"


def test_a_file_is_one_video(tmp_path):
    assert list_videos(make(tmp_path, "a.mp4") / "a.mp4") == [tmp_path / "a.mp4"]


@pytest.mark.parametrize(
    ("images", "names", "videos"),
    [
        ("cover.jpg", "a/0.png a/1.png b/0.png b/1.png", "a b"),
        ("cover.jpg", "day1/b.mp4", "day1/b.mp4"),
        ("1.jpg 2.jpg", "1.mp4 2.mp4", "1.mp4 2.mp4"),
        ("IMG_0001.jpg IMG_0003.jpg", "IMG_0002.MOV", "IMG_0002.MOV"),
    ],
)
def test_covers_thumbnails_and_photos_are_passed_over_aloud(tmp_path, images, names, videos):
    with pytest.warns(UserWarning, match=f"leave out {images.replace(' ', ', ')}"):
        assert listed(make(tmp_path, f"{images} {names}")) == videos


@pytest.mark.parametrize("other", ["+preview.gif", "+all.tif", "preview.mp4", "masks/0.png", "day1/b.mp4"])
def test_frames_beside_other_videos_could_mean_either(tmp_path, other):
    with pytest.raises(ValueError, match=r"could be one video, with the frames frame0\.png.*or a folder of videos"):
        list_videos(make(write_frames(tmp_path), other))


@pytest.mark.parametrize("other", ["preview.mp4", "masks/0.png"])
def test_a_folder_that_is_given_as_one_video_is_its_frames(tmp_path, other):
    np.testing.assert_array_equal(read_video(make(write_frames(tmp_path), other)), CLIP)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("cover.jpg a/0.png a/1.png", "folder of videos, with a,"),
        ("cover.jpg a.mp4", r"folder of videos, with a\.mp4"),
        ("+1.tif +2.tif", r"folder of videos, with 1\.tif, 2\.tif"),
        ("1.tif +2.tif", r"2\.tif holds several frames"),
        ("0.png 1.png +preview.gif", r"animation or stack preview\.gif"),
        ("0.png 1.png cover.jpg", r"cover\.jpg among numbered frames"),
        ("0.png 1.png 0_mask.png 1_mask.png", "two series"),
    ],
)
def test_a_folder_that_is_not_one_video_is_refused(tmp_path, names, cause):
    with pytest.raises(ValueError, match=cause):
        read_video(make(tmp_path, names))


def test_links_are_followed_but_never_in_a_circle(tmp_path):
    root = make(tmp_path, "root/b/1.mp4 elsewhere/2.mp4 outside.mp4") / "root"
    links = {"a": "root/b", "b/up": "root", "c": "elsewhere", "c/back": "root", "d": "root/d", "e": "gone", "f": "."}
    for link, target in links.items():
        (root / link).symlink_to(tmp_path / target)
    assert listed(root) == "b/1.mp4 c/2.mp4"


@pytest.mark.parametrize("output", [".", "results/a"])
def test_results_are_never_input(tmp_path, output):
    with OutputFolder(make(tmp_path, "a.mp4") / output, "propose", ["overlay.mp4", "yolo"], False).writing() as new:
        make(new, "overlay.mp4 yolo/images/0.png")
    assert listed(tmp_path) == "a.mp4"


def test_results_of_the_first_release_are_never_input(tmp_path):
    make(tmp_path, "a.mp4 out/overlay.mp4")
    (tmp_path / "out/skstp-run.json").write_text(json.dumps({"version": 1, "settings": {}, "files": ["overlay.mp4"]}))
    assert listed(tmp_path) == "a.mp4"


def test_results_among_frames_are_not_frames(tmp_path):
    with OutputFolder(write_frames(tmp_path), "segment", ["a.mp4", "sheet.png"], False).writing() as new:
        make(new, "a.mp4 sheet.png")
    assert listed(tmp_path) == "."
    assert open_video(tmp_path).count_frames() == len(CLIP)
