from dataclasses import replace

import numpy as np
import pytest

from skstp import Tubes
from skstp.datasets import make_moving_objects
from skstp.io import open_video, read_shots, read_tubes, write_tubes
from skstp.review import apply_review
from skstp.tubes import box_iou
from tests.review.reviews import kept, review_of


@pytest.fixture
def tubes():
    """Four squares, one below the other, that move right by a pixel a frame."""
    masks = np.zeros((4, 10, 40, 30), bool)
    for row, frame in np.ndindex(4, 10):
        masks[row, frame, 10 * row : 10 * row + 8, frame : frame + 8] = True
    return Tubes.from_masks(masks, scores=[0.9, 0.8, 0.7, 0.6])


@pytest.fixture(scope="module")
def scene():
    data = make_moving_objects(1, n_frames=16, random_state=0)
    return data.videos[0], data.tubes[0][0]


def test_tubes_are_named_trimmed_split_and_joined_with_their_masks(tubes, tmp_path):
    entries = kept(2, (2, 0, 3), (0, 6, 9), name="dog"), kept(1, (1, 2, 4)), kept(4, (1, 5, 9), name="cat")
    found = apply_review(review_of(tmp_path, tubes, *entries), tubes)
    assert (found.ids.tolist(), found.names) == ([2, 1, 4], ("dog", "", "cat"))
    assert np.nan_to_num(found.boxes[..., 1], nan=-1).tolist() == [
        [20, 20, 20, 20, -1, -1, 0, 0, 0, 0],
        [-1, -1, 10, 10, 10, -1, -1, -1, -1, -1],
        [-1, -1, -1, -1, -1, 10, 10, 10, 10, 10],
    ]
    np.testing.assert_allclose(found.scores, [0.7, 0.8, 0.8])
    np.testing.assert_array_equal(found.mask(0), [*tubes.mask(2)[:4], *np.zeros((2, 40, 30)), *tubes.mask(0)[6:]])
    assert found.observed.all()


def test_a_review_that_keeps_nothing_gives_no_tubes(tubes, tmp_path):
    found = apply_review(review_of(tmp_path, tubes), tubes)
    assert (found.boxes.shape, found.observed.all()) == ((0, 10, 4), True)


@pytest.mark.parametrize("form", ["shots", "joined", "csv", "reversed"])
def test_the_results_of_a_film_may_come_in_any_form(tubes, tmp_path, form):
    shots = [replace(tubes, start=start, stride=2) for start in (4, 24, 44)]
    write_tubes(shots, tmp_path / "a.tubes")
    write_tubes(shots, tmp_path / "a.csv")
    joined = read_tubes(tmp_path / "a.tubes")
    forms = {"shots": read_shots(tmp_path / "a.tubes"), "joined": joined, "reversed": joined[::-1]}
    review = review_of(tmp_path, joined, kept(1, (1, 19, 22), (8, 44, 47)), shots=[(4, 22), (44, 62)])
    found = apply_review(review, forms[form] if form in forms else read_tubes(tmp_path / "a.csv"))
    assert found.frames[found.present[0]].tolist() == [20, 22, 44, 46]
    assert found.boxes[found.present][:, :2].tolist() == [[8, 10], [9, 10], [0, 0], [1, 0]]
    assert not found.reindex(range(24, 44)).observed.any()  # Nobody reviewed the second shot.
    assert found.reindex(range(4, 24, 2)).observed.all()


@pytest.mark.parametrize(
    "change",
    [
        lambda tubes: tubes[:3],
        lambda tubes: tubes[:, :9],
        lambda tubes: replace(tubes, start=1),
        lambda tubes: replace(tubes, ids=[1, 0, 2, 3]),
        lambda tubes: replace(tubes, boxes=tubes.boxes + 1),
        lambda tubes: [],
    ],
)
def test_a_review_of_other_results_is_refused(tubes, tmp_path, change):
    with pytest.raises(ValueError, match=r"review\.json is a review of other results"):
        apply_review(review_of(tmp_path, tubes, kept(0, (0, 0, 9))), change(tubes))


@pytest.mark.parametrize(
    ("entry", "video", "cause"),
    [
        (kept(0, (7, 0, 9)), None, "uses tube 7"),
        (kept(0, boxes={10: (0, 0, 5, 5)}), None, "box in frame 10"),
        (kept(0, boxes={3: (0, 0, 5, 5)}), None, "takes the video"),
        (kept(0, boxes={3: (0, 0, 5, 5)}), np.zeros((10, 64, 48, 3), np.uint8), "is 48×64"),
    ],
)
def test_mistakes_are_named(tubes, tmp_path, entry, video, cause):
    with pytest.raises(ValueError, match=cause):
        apply_review(review_of(tmp_path, tubes, entry), tubes, video)


def test_a_missed_object_is_followed_within_its_trim(scene, tmp_path):
    video, truth = scene
    results = replace(truth[:0], video=open_video(video))[:, 1::2]
    entry = kept(5, name="ball", boxes={7: truth.boxes[0, 7].tolist()}, first=3, last=11)
    found = apply_review(review_of(tmp_path, results, entry), results, preset="fast")
    assert (found.ids.tolist(), found.names, found.frames[found.present[0]].tolist()) == (
        [5],
        ("ball",),
        [3, 5, 7, 9, 11],
    )
    assert box_iou(found.boxes[0, 1:6], truth.boxes[0, 3:12:2]).mean() > 0.7
    assert found.frame_mask(0, 1).any()


@pytest.mark.parametrize("has_masks", [True, False])
def test_a_box_mends_the_stretch_that_drifted_and_leaves_the_rest(scene, tmp_path, has_masks):
    video, truth = scene
    boxes = truth.boxes.copy()
    boxes[0, 6:11] = [0, 0, 4, 4]
    drifted = replace(truth, boxes=boxes, ids=[12], scores=[0.5], masks=truth.masks if has_masks else None)
    entry = kept(12, (12, 0, 15), name="ball", boxes={8: truth.boxes[0, 8].tolist()})
    found = apply_review(review_of(tmp_path, drifted, entry), drifted, video, "fast")
    assert (found.ids.tolist(), found.names, found.scores.tolist()) == ([12], ("ball",), [0.5])
    exact = np.r_[:6, 8, 11:16]
    np.testing.assert_array_equal(found.boxes[0, exact], truth.boxes[0, exact])
    assert box_iou(found.boxes[0, 6:11], truth.boxes[0, 6:11]).min() > 0.6
    assert np.isnan(found.confidence[0]).tolist() == [True] * 6 + [False] * 5 + [True] * 5
    assert (found.masks is not None) == has_masks


def test_a_second_round_keeps_the_boxes_that_the_tube_was_followed_from(scene, tmp_path):
    video, truth = scene
    boxes, confidence = np.add(truth.boxes, [0, 0, 25, 25]), np.full((1, 16), 0.5)
    confidence[0, [2, 12]] = 1
    loose = replace(truth, boxes=boxes, confidence=confidence)
    entry = kept(int(truth.ids[0]), (int(truth.ids[0]), 0, 15), boxes={7: truth.boxes[0, 7].tolist()})
    found = apply_review(review_of(tmp_path, loose, entry), loose, video, "fast")
    exact = np.r_[:3, 12:16]
    np.testing.assert_array_equal(found.boxes[0, exact], boxes[0, exact])
    np.testing.assert_array_equal(found.boxes[0, 7], truth.boxes[0, 7])


def test_the_video_may_be_the_handle_that_the_results_were_made_from(scene, tmp_path):
    video, truth = scene
    results = truth[:0, 4::2]
    review = review_of(tmp_path, results, kept(0, boxes={6: truth.boxes[0, 6].tolist()}))
    found = apply_review(review, results, open_video(video, start=4, stride=2), "fast")
    assert box_iou(found.boxes[0], truth.boxes[0, 4::2]).min() > 0.6


def test_a_drawn_object_does_not_label_the_frames_that_sparse_labels_skip(scene, tmp_path):
    video, truth = scene
    labels = Tubes(np.tile([0, 0, 9, 9], (3, 1)), stride=5).reindex(range(16))
    entries = kept(0, (0, 0, 10)), kept(1, boxes={7: truth.boxes[0, 7].tolist()})
    found = apply_review(review_of(tmp_path, labels, *entries), labels, video, "fast")
    assert found.frames[found.observed].tolist() == [0, 5, 7, *range(10, 16)]
    np.testing.assert_array_equal(found.present[1], found.observed)
