import numpy as np
import pytest
import yaml

from skstp.datasets import load_davis
from skstp.io import open_video, read_tubes, write_dataset, write_tubes
from skstp.io.formats.members import digest_of, read_members
from tests.datasets.trees import write_avi
from tests.folders import contents
from tests.io.samples import SHAPE, assert_same, two_objects

VIDEOS = [np.full((5, *SHAPE, 3), 20 * index, np.uint8) for index in range(10)]


def splits(path):
    return {member.name: member.split for member in read_members(path)}


@pytest.mark.parametrize(("format", "shapes"), [("yolo", None), ("yolo", "polygons"), ("davis", None)])
def test_each_video_reads_back_whatever_it_is_called(tmp_path, format, shapes):
    names = ["day 1/a", "DAY 1/A", "day-1-a-2", "../*", "day-1-a_frame_000001"]
    tubes = [two_objects(names=[name, "cat"], ids=[index, 9]) for index, name in enumerate("edcba")]
    write_dataset(VIDEOS[:5], tubes, tmp_path, format, names=names, shapes=shapes)
    assert list(splits(tmp_path)) == ["day-1-a", "DAY-1-A-3", "day-1-a-2", "video", "day-1-a_frame_000001"]
    assert len(list(tmp_path.rglob("*.jpg"))) == 25
    for video, expected in zip(VIDEOS, tubes, strict=False):
        assert_same(found := read_tubes(tmp_path, video=video), expected, masks=format == "davis" or bool(shapes))
        assert found.ids.tolist() == expected.ids.tolist()
    assert read_tubes(tmp_path, video_id="video").names == ("b", "cat")
    with pytest.raises(ValueError, match="none of its videos has the content"):
        read_tubes(tmp_path, video=VIDEOS[9])
    with pytest.raises(ValueError, match="holds 5 videos"):
        read_tubes(tmp_path)


def test_videos_share_their_classes_and_each_image_has_its_labels(tmp_path):
    tubes = [two_objects(names=["dog", "fox"]), [two_objects(names=["cat", "dog"])[:, :2], two_objects()[:0, 2:]]]
    write_dataset(VIDEOS[:2], tubes, tmp_path, names="ab", val=["b"])
    settings = yaml.safe_load((tmp_path / "data.yaml").read_text())
    assert settings == {"train": "images/train", "val": "images/val", "nc": 3, "names": ["cat", "dog", "fox"]}
    for split, name, first in (("train", "a", "1 "), ("val", "b", "0 ")):
        for kind in ("images", "labels"):
            stems = sorted(path.stem for path in (tmp_path / kind / split).iterdir())
            assert stems == [f"{name}_frame_{frame:06d}" for frame in range(5)]
        assert (tmp_path / "labels" / split / f"{name}_frame_000000.txt").read_text().startswith(first)


@pytest.mark.parametrize(("n_videos", "val", "n_held_out"), [(10, 0.2, 2), (2, 0.2, 1), (2, 0.9, 1), (3, 0, 0)])
def test_the_split_depends_on_content_and_keeps_copies_together(tmp_path, n_videos, val, n_held_out):
    videos, names = VIDEOS[:n_videos] * 2, list(map(str, range(2 * n_videos)))
    for folder, order in (("a", 1), ("b", -1)):
        write_dataset(
            videos[::order], [two_objects()[:, :1]] * len(videos), tmp_path / folder, names=names[::order], val=val
        )
    found = list(splits(tmp_path / "a").values())
    assert (found[:n_videos], found.count("val")) == (found[n_videos:], 2 * n_held_out)
    assert splits(tmp_path / "a") == splits(tmp_path / "b")


def test_one_video_cannot_be_split(tmp_path):
    with pytest.warns(UserWarning, match="cannot be split"):
        write_dataset(VIDEOS[:1], [two_objects()], tmp_path)
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["val"] == "images/train"


@pytest.mark.parametrize(("val", "cause"), [(20, "share"), (["c"], "not among"), (["a", "b"], "none to train")])
def test_wrong_splits(tmp_path, val, cause):
    with pytest.raises(ValueError, match=cause):
        write_dataset(VIDEOS[:2], [two_objects()] * 2, tmp_path, names="ab", val=val)


def test_a_dataset_in_the_layout_of_davis_loads_as_one(tmp_path):
    write_dataset(VIDEOS[:2], [two_objects(ids=[1, 2])] * 2, tmp_path, "davis", names="ab", val=["a"])
    data = load_davis(tmp_path)
    assert [side.tolist() for side in data.splits["standard"][0]] == [[1], [0]]
    np.testing.assert_array_equal(data.tubes[1].mask(0), two_objects().mask(0))


@pytest.mark.parametrize("old", ["yolo", "davis"])
@pytest.mark.parametrize("new", ["yolo", "davis"])
def test_the_images_of_a_dataset_are_not_lost_to_an_export_with_none(tmp_path, old, new):
    write_dataset(VIDEOS[:2], [two_objects()] * 2, tmp_path, old)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="would be lost"):
        write_tubes(two_objects(), tmp_path, new, overwrite=True)
    assert contents(tmp_path) == before


def test_stored_datasets_keep_finding_their_videos():
    part = open_video(VIDEOS[0], start=2, crop=(0, 0, 9, 9), allow_partial=True)
    assert digest_of(part) == "54bccc43acfb28f23d070a65f7c40d5b6e8cabcbf9abdcd24782b714f8d6ed71"


def test_tubes_in_another_order_than_their_videos_are_refused(tmp_path):
    videos = [tmp_path / "a.avi", tmp_path / "b.avi"]
    for path, frames in zip(videos, VIDEOS, strict=False):
        write_avi(path, frames)
    with pytest.raises(ValueError, match=r"a\.avi are those of .*b\.avi"):
        write_dataset(videos, [two_objects(video=open_video(path)) for path in videos[::-1]], tmp_path / "dataset")
    assert sorted(tmp_path.iterdir()) == videos
