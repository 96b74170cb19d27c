import json

import numpy as np
import pytest
from PIL import Image

from skstp.io import read_tubes

NONE = [np.nan] * 4
SQUARE = [10, 10, 30, 10, 30, 30, 10, 30]


@pytest.fixture
def read(tmp_path):
    def read(document, n_frames=None, **options):
        (tmp_path / "a.json").write_text(json.dumps(document))
        return read_tubes(tmp_path / "a.json", n_frames=n_frames, **options)

    return read


def coco(images=({},), annotations=None):
    """A file with these images and annotations, completed. By default, one track has a box in every image."""
    size = {"width": 100, "height": 100}
    annotations = annotations or [{"image_id": number, "track_id": 0} for number in range(len(images))]
    return {
        "images": [{"id": number, "file_name": f"{number}.jpg"} | size | image for number, image in enumerate(images)],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": [10, 10, 20, 20]} | entry for entry in annotations],
    }


def named(*names):
    return [{"file_name": name} for name in names]


def numbered(key, *numbers, **more):
    return [{key: number} | more for number in numbers]


@pytest.mark.parametrize(
    ("images", "options", "frames"),
    [
        (named("frame_000005.PNG", "frame_000010.PNG", "frame_000015.PNG"), {"n_frames": 20}, [5, 10, 15]),
        (named("frame_000006.PNG", "frame_000005.PNG"), {}, [5, 6]),
        (named("v\\00000.jpg", "v\\00005.jpg"), {"n_frames": 9}, [0, 5]),
        (named("v/00000.jpg", "v/00005.jpg"), {"n_frames": 2}, [0, 1]),
        (named("frame_000001.jpg", "frame_000002.jpg"), {"n_frames": 2}, [0, 1]),
        (named("1.jpg", "2.jpg"), {}, [0, 1]),
        (named("3.jpg", "5.jpg"), {"first_frame": 1}, [2, 4]),
        (named("a.jpg", "b.jpg"), {"n_frames": 2}, [0, 1]),
        (numbered("frame_id", 2, 4), {"n_frames": 9}, [2, 4]),
        (numbered("frame_id", 1, 2), {"n_frames": 2}, [0, 1]),
        (numbered("frame_id", 1, 2), {"n_frames": 4, "first_frame": 0}, [1, 2]),
        (numbered("frame_id", 1, 2, prev_image_id=-1), {"n_frames": 4}, [0, 1]),
        (numbered("frame_index", 30, 60, frame_id=0), {}, [30, 60]),
    ],
)
def test_the_frame_of_an_image(read, images, options, frames):
    tubes = read(coco(images), **options)
    assert np.flatnonzero(tubes.present[0]).tolist() == np.flatnonzero(tubes.observed).tolist() == frames


def test_images_are_found_by_name_in_a_folder_of_frames(read, tmp_path):
    for name in ("x", "y", "z"):
        Image.new("RGB", (100, 100)).save(tmp_path / f"{name}.png")
    tubes = read(coco([{"file_name": "val/Z.jpg", "frame_id": 1}]), video=sorted(tmp_path.glob("*.png")))
    assert tubes.present.tolist() == [[False, False, True]]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (coco(numbered("frame_id", 1, 2)), "frame_id could count from 1"),
        (coco(named("1.jpg", "2.jpg")), "from 0 or from 1"),
        (coco(named("a.jpg", "b.jpg")), "do not tell the frames"),
        (coco(named("a/0.jpg", "b/0.jpg")), "twice"),
        (coco(numbered("frame_id", 0, 0)), "same id or frame"),
        (coco([{"video_id": 1}, {"video_id": 2}]), "2 videos"),
        (coco([{}, {"width": 50}]), "several sizes"),
        (coco([{}] * 9, [{"track_id": 1}]), "frame 8.*only 4 frames"),
        (coco([{"width": 200_000, "height": 200_000}], [{"segmentation": [SQUARE]}]), "past the limit"),
        (coco(annotations=[{}, {"bbox": [0, 0, 5, 5]}]), "class 'cat' already has a box.*track_id"),
        (coco(annotations=[{"id": 8, "segmentation": [[1, 2, 3]]}]), "annotation 8.*odd count"),
        ([{"image_id": 1, "bbox": [0, 0, 5, 5]}], "results do not tell their frames"),
    ],
)
def test_what_is_ambiguous_or_of_another_video(read, document, cause):
    with pytest.raises(ValueError, match=rf"a\.json.*{cause}"):
        read(document, n_frames=4)


def test_the_stated_size_is_checked_before_a_mask_is_drawn(read):
    with pytest.raises(ValueError, match=r"\(200000, 200000\), but the video's are \(90, 160\)"):
        read(coco([{"width": 200_000, "height": 200_000}], [{"segmentation": [SQUARE]}]), frame_shape=(90, 160))


@pytest.mark.parametrize(
    ("entry", "box"),
    [
        ({"bbox": [10, 25, 40, 10], "attributes": {"rotation": 90.0}}, [25, 10, 35, 50]),
        ({"segmentation": [SQUARE], "attributes": {"rotation": 45}}, [10, 10, 30, 30]),
        ({"bbox": None, "segmentation": SQUARE}, [10, 10, 30, 30]),
        ({"bbox": [], "segmentation": [SQUARE, []], "attributes": ["red"]}, [10, 10, 30, 30]),
    ],
)
def test_shapes(read, entry, box):
    assert read(coco(annotations=[entry])).boxes.tolist() == [[box]]


def test_regions_to_ignore_are_no_objects_but_crowds_are(read):
    marks = [{}, {"iscrowd": 1}, {"ignore": 1}, {"attributes": {"ignored": True}}, {"ignore": 0}]
    assert read(coco(annotations=[{"track_id": n} | mark for n, mark in enumerate(marks)])).ids.tolist() == [0, 1, 4]


def test_masks_with_no_track_are_joined_by_class_or_by_an_attribute(read):
    entries = [{"category_id": 2}, {"attributes": {"object_id": "5"}}, {"attributes": {"object_id": 3.0}}]
    masks = [entry | {"image_id": frame, "segmentation": [SQUARE]} for frame in (0, 1) for entry in entries]
    tubes = read(coco([{}, {}], masks))
    assert (tubes.ids.tolist(), tubes.names) == ([3, 5, 6], ("cat", "cat", "dog"))
    assert tubes.mask(2).sum(axis=(1, 2)).tolist() == [400, 400]


def test_boxes_outside_the_tracks_join_none(read):
    tubes = read(coco([{}, {}], [{"track_id": 4}, {"track_id": -1}, {"track_id": -1, "image_id": 1}]))
    assert tubes.present.tolist() == [[True, False], [True, False], [False, True]]


def test_youtube_vis(read):
    masks = [{"size": [3, 4], "counts": [4, 2, 6]}, None, [[2, 0, 4, 0, 4, 2, 2, 2]]]
    document = {
        "videos": [{"id": number, "height": 3, "width": 4, "length": 3} for number in (5, 6)],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 41, "video_id": 6, "category_id": 1, "segmentations": masks}],
    }
    with pytest.raises(ValueError, match=r"2 videos.*video_id="):
        read(document)
    assert len(read(document, video_id=5)) == 0
    tubes = read(document, video_id=6)
    np.testing.assert_array_equal(tubes.boxes, [[[1, 1, 2, 3], NONE, [2, 0, 4, 2]]])
    assert (tubes.ids.tolist(), tubes.mask(0).sum(axis=(1, 2)).tolist()) == ([41], [2, 0, 4])


def test_a_category_whose_name_is_null_gives_no_name(tmp_path):
    document = {
        "images": [{"id": 0, "file_name": "0.png", "width": 64, "height": 48}],
        "categories": [{"id": 1, "name": None}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": [10, 10, 20, 20], "track_id": 0}],
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert not any(read_tubes(tmp_path / "a.json").names or ())
