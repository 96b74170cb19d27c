import json
import pickle
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from skstp.io import open_video, read_shots, read_tubes, read_video, write_dataset, write_tubes
from skstp.io.tubes import FORMATS
from skstp.masks import SuperpixelMask
from skstp.tubes import Tubes
from tests.io.samples import SHAPE, assert_same, two_objects, unions

pytestmark = pytest.mark.filterwarnings("ignore:The video is taken to end")
VIDEO = np.zeros((12, *SHAPE, 3), np.uint8)


@pytest.fixture(params=FORMATS)
def path(request, tmp_path):
    return tmp_path / f"été{FORMATS[request.param].suffix}"


def test_round_trip(path):
    tubes = two_objects(names=None) if path.suffix == ".txt" else two_objects()
    write_tubes(tubes, path)
    assert_same(read_tubes(path), tubes, masks=path.suffix in (".tubes", ".json"))


def test_no_tubes(path):
    write_tubes(two_objects()[:0], path)
    assert read_tubes(path, n_frames=5).boxes.shape == (0, 5, 4)


def test_shots_share_a_file_and_keep_their_frames(path):
    write_tubes((two_objects(start=start) for start in (1, 6)), path)
    expected = np.full((4, 12, 4), np.nan)
    expected[:2, 1:6] = expected[2:, 6:11] = two_objects().boxes
    tubes = read_tubes(path, video=VIDEO)
    np.testing.assert_array_equal(tubes.boxes, expected)
    if tubes.masks:
        np.testing.assert_array_equal(tubes.mask(3)[6:11], two_objects().mask(1))


def test_a_range_of_the_video_takes_those_frames(path):
    write_tubes(two_objects(start=1, stride=2), path)
    tubes = read_tubes(path, video=open_video(VIDEO, start=3, stop=8, stride=2))
    np.testing.assert_array_equal(tubes.boxes, two_objects().boxes[:, 1:4])
    assert tubes.frames.tolist() == [3, 5, 7]


def test_labels_of_another_video(path):
    write_tubes(two_objects(), path)
    with pytest.raises(ValueError, match=r"été.*frame 4.*only 3 frames"):
        read_tubes(path, video=VIDEO[:3])
    if path.suffix in (".tubes", ".json", ".xml"):
        with pytest.raises(ValueError, match=r"\(24, 40\), but the video's are \(24, 20\)"):
            read_tubes(path, video=VIDEO[:, :, :20])


def test_nothing_is_overwritten_unasked_or_by_a_failed_write(path):
    def failing():
        yield unions()
        raise OSError("the disk is full")

    write_tubes(two_objects(), path)
    with pytest.raises(FileExistsError):
        write_tubes(unions(), path)
    with pytest.raises(OSError, match="full"):
        write_tubes(failing(), path, overwrite=True)
    assert read_tubes(path).boxes.shape == (2, 5, 4)
    write_tubes(unions(), path, overwrite=True)
    assert read_tubes(path).boxes.shape == (3, 4, 4)
    assert list(path.parent.iterdir()) == [path]


def test_a_folder_of_other_things_is_never_replaced(tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    with pytest.raises(FileExistsError, match=r"notes\.md"):
        write_tubes(two_objects(), tmp_path, overwrite=True)


@pytest.mark.parametrize("name", ["a.tubes", "a.json", "a.xml"])
def test_files_cut_short(tmp_path, name):
    write_tubes(two_objects(), path := tmp_path / name)
    content = path.read_bytes()
    for length in range(0, len(content) - 2, 97):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=name):
            read_tubes(path)


def test_misuse(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"a\.csv"):
        read_tubes(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="format="):
        write_tubes(two_objects(), tmp_path / "a.xlsx")
    with pytest.raises(TypeError, match="then a path"):
        write_tubes(tmp_path / "a.csv", two_objects())
    with pytest.raises(ValueError, match="a file of its own"):
        write_tubes([two_objects(), two_objects()], tmp_path / "a.csv")
    with pytest.raises(ValueError, match="size of the frames"):
        write_tubes(Tubes(two_objects().boxes), tmp_path / "yolo")
    with pytest.raises(ValueError, match="control character"):
        write_tubes(two_objects(names=["a\0", "b"]), tmp_path / "a.xml")
    assert not list(tmp_path.iterdir())


@given(
    corners=arrays(np.float32, (2, 3, 2, 2), elements=st.floats(-1e4, 1e4, width=32)),
    name=st.text(st.characters(exclude_categories=["C"]), min_size=1).filter(lambda name: name == name.strip()),
    suffix=st.sampled_from([".tubes", ".csv", ".xml"]),
)
def test_any_boxes_and_names_come_back_exactly(tmp_path_factory, corners, name, suffix):
    tubes = Tubes(np.sort(corners, axis=2).reshape(2, 3, 4), names=[name, "b"], frame_shape=SHAPE)
    write_tubes(tubes, path := tmp_path_factory.mktemp("any") / f"a{suffix}")
    assert_same(read_tubes(path), tubes, masks=False)


def test_our_format_keeps_superpixels_shared(tmp_path):
    write_tubes(tubes := unions(start=7, stride=3), tmp_path / "a.tubes")
    loaded = read_tubes(tmp_path / "a.tubes")
    assert_same(loaded, tubes)
    assert isinstance(loaded.masks[0], SuperpixelMask)
    assert loaded.masks[0].superpixels is loaded.masks[1].superpixels


def test_our_format_keeps_shots_apart_and_joined_tubes_whole(tmp_path):
    shots = [unions(), two_objects(start=4), replace(unions(start=9), masks=None)]
    write_tubes(shots, tmp_path / "a.tubes")
    for loaded, shot in zip(read_shots(tmp_path / "a.tubes"), shots, strict=True):
        assert_same(loaded, shot, masks=shot.masks is not None)
    write_tubes(shots[:2], tmp_path / "b.tubes")
    joined = read_tubes(tmp_path / "b.tubes")[[4, 0, 2]]
    write_tubes(joined, tmp_path / "c.tubes")
    assert_same(pickle.loads(pickle.dumps(read_tubes(tmp_path / "c.tubes"))), joined)


def test_version_1_still_opens():
    first, second = read_shots(Path(__file__).with_name("version-1.tubes"))
    assert_same(first, unions())
    assert_same(second, two_objects(start=4))


def test_a_later_version_is_refused(tmp_path):
    with ZipFile(tmp_path / "a.tubes", "w") as archive:
        archive.writestr("skstp-tubes.json", json.dumps({"version": 4}))
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        read_tubes(tmp_path / "a.tubes")


def test_tubes_made_for_a_part_of_a_video_are_written_on_its_frames(path):
    write_tubes(two_objects(video=open_video(VIDEO, start=3, stride=2)), path)
    np.testing.assert_array_equal(read_tubes(path, video=VIDEO).boxes[:, 3::2], two_objects().boxes)


def test_the_images_of_a_part_of_a_video_are_its_own(tmp_path):
    video = VIDEO + 20 * np.arange(12, dtype=np.uint8)[:, None, None, None]
    write_tubes(two_objects(video=open_video(video, start=5))[:, 2:], tmp_path / "out")
    assert read_video(tmp_path / "out/images")[:, 0, 0, 0].tolist() == [140, 160, 180]


def test_tubes_that_may_count_from_a_part_of_a_video_or_from_its_start_are_refused(tmp_path):
    part = open_video(VIDEO, start=5)
    with pytest.raises(ValueError, match="frame 0, which is not among"):
        write_tubes(two_objects(), tmp_path / "a.csv", video=part)
    with pytest.raises(ValueError, match="frame 0, which is not among"):
        write_dataset([part], [two_objects()], tmp_path / "dataset", val=0)
    with pytest.raises(ValueError, match="give them start=5 and stride=1"):
        write_tubes(replace(two_objects(), video=part), tmp_path / "dataset")
    write_tubes(two_objects(start=5).reindex(range(12)), tmp_path / "a.csv", video=part)


@pytest.mark.parametrize("format", ["coco", "cvat", "yolo", "davis"])
@pytest.mark.parametrize(("video", "cause"), [(VIDEO[:, :20], r"\(24, 40\).*\(20, 40\)"), (VIDEO[:4], "frame 4")])
def test_tubes_are_not_written_for_another_video(tmp_path, format, video, cause):
    for tubes, stated in ((two_objects(), video), (two_objects(video=open_video(video)), None)):
        with pytest.raises(ValueError, match=cause):
            write_tubes(tubes, tmp_path / "out", format, video=stated)
    if format in ("yolo", "davis"):
        with pytest.raises(ValueError, match=cause):
            write_dataset([video], [two_objects()], tmp_path / "out", format, val=0)
    assert not list(tmp_path.iterdir())


def test_boxes_on_another_scale_are_not_cut_to_the_video(tmp_path):
    with pytest.raises(ValueError, match="outside the video's frames"):
        write_tubes(Tubes(two_objects().boxes * 4), tmp_path / "out", video=VIDEO)
