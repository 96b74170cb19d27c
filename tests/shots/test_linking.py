from dataclasses import replace

import numpy as np
import pytest

from skstp.proposals.boxes import hold_ends
from skstp.shots.linking import Linker
from skstp.tubes import Tubes


def objects(n_frames):
    """Three squares that move right, each in a lane of its own."""
    masks = np.zeros((3, n_frames, 30, n_frames + 8), bool)
    for lane, t in np.ndindex(3, n_frames):
        masks[lane, t, 10 * lane : 10 * lane + 8, t : t + 8] = True
    return masks


def test_tubes_are_linked_by_overlap_whatever_their_order():
    masks, linker = objects(22), Linker(4, 3, False)
    for first, order in ((0, [0, 1, 2]), (6, [0, 2, 1]), (12, [1, 0, 2])):
        linker.add(Tubes.from_masks(masks[order, first : first + 10], scores=np.array([0.9, 0.5, 0.1])[order]), first)
    tubes = linker.finish()
    np.testing.assert_array_equal(tubes.boxes, Tubes.from_masks(masks).boxes)
    np.testing.assert_array_equal([tubes.mask(index) for index in range(3)], masks)
    np.testing.assert_allclose(tubes.scores, [0.9, 0.5, 0.1])


def test_an_object_that_leaves_is_not_linked_to_one_that_comes():
    masks, linker = objects(16), Linker(4, 5, False)
    linker.add(Tubes.from_masks(masks[[0, 1], :10]), 0)
    linker.add(Tubes.from_masks(masks[[0, 2], 6:]), 6)
    tubes = linker.finish()
    assert tubes.present.tolist() == [[True] * 16, [True] * 8 + [False] * 8, [False] * 8 + [True] * 8]
    assert not tubes.masks[2][0].any()


def test_heads_are_linked_with_heads_and_come_first_and_once():
    masks, lists = objects(16), {}
    for count in ("auto", 9):
        linker = Linker(4, count, False)
        linker.add(Tubes.from_masks(masks[:, :10], scores=[0.9, 0.8, 0.7], primary=[False, True, True]), 0)
        linker.add(Tubes.from_masks(masks[:, 2:], scores=[0.9, 0.8, 0.7], primary=[False, True, False]), 2)
        lists[count] = linker.finish()
    head, whole = lists.values()
    assert head.present.sum(axis=1).tolist() == [16, 8]
    assert whole.primary.tolist() == [True, True, False, False]
    np.testing.assert_array_equal(whole.boxes[:2], head.boxes)
    np.testing.assert_array_equal(whole.boxes[[2, 0, 3]], Tubes.from_masks(masks).boxes)


@pytest.mark.parametrize("full_duration", [False, True])
def test_an_object_that_is_hidden_at_the_handover_keeps_its_tube(full_duration):
    masks, linker = objects(40)[:2], Linker(4, "auto", full_duration)
    masks[0, 16:24] = masks[1, :30] = False
    for first, rows in ((0, [0]), (18, [0, 1])):
        tubes = Tubes.from_masks(masks[rows, first : first + 22], scores=[0.8] * len(rows), primary=[True] * len(rows))
        linker.add(
            replace(tubes, boxes=hold_ends(tubes.boxes), occluded=~tubes.present) if full_duration else tubes, first
        )
    tubes = linker.finish()
    np.testing.assert_array_equal(tubes.boxes[0], Tubes.from_masks(objects(40)).boxes[0])
    np.testing.assert_array_equal([tubes.mask(0), tubes.mask(1)], masks)
    assert np.flatnonzero(tubes.occluded[0]).tolist() == list(range(16, 24))
    assert tubes.present[1].sum() == (40 if full_duration else 10)


@pytest.mark.parametrize("hidden", [slice(0), slice(8, 12)], ids=["linked", "bridged"])
def test_a_tube_has_the_name_that_it_has_in_most_frames(hidden):
    masks, linker = objects(40)[:1], Linker(4, "auto", False)
    masks[0, hidden] = False
    for first, stop, name in ((0, 12, "cat"), (8, 40, "dog")):
        linker.add(Tubes.from_masks(masks[:, first:stop], scores=[0.8], names=name, primary=[True]), first)
    assert linker.finish().names == ("dog",)
