from dataclasses import replace

import numpy as np
import pytest

from skstp import Tubes
from skstp.plot import draw_tubes
from skstp.plot.colours import TUBE_COLOURS, WHITE, tube_colour
from skstp.plot.lettering import lettering
from skstp.superpixels import resize_labels
from skstp.tubes import box_of

BLACK_FRAME = np.zeros((120, 160, 3), np.uint8)


def test_a_box_covers_exactly_its_own_pixels():
    image = draw_tubes(BLACK_FRAME, Tubes(np.empty((0, 1, 4))), 0, truth=Tubes([[40, 30, 100, 90]]))
    assert box_of((image == WHITE).all(axis=2)).tolist() == [40, 30, 100, 90]
    assert not image[31:89, 41:99].any()
    assert not BLACK_FRAME.any()


def test_boxes_shrink_with_the_frame():
    image = draw_tubes(BLACK_FRAME, Tubes([[40, 60, 100, 90]]), 0, max_side=80)
    assert box_of(image.any(axis=2))[[0, 2, 3]].tolist() == [20, 50, 45]


def test_the_best_tube_is_on_top():
    image = draw_tubes(BLACK_FRAME, Tubes([[[40, 30, 100, 90]]] * 2), 0)
    assert tuple(image[89, 70]) == tube_colour(0)


def test_the_best_mask_tints_only_its_pixels():
    mask = np.zeros((1, 120, 160), bool)
    mask[0, 30:90, 40:100] = np.tri(60, dtype=bool)
    tinted, plain = (draw_tubes(BLACK_FRAME, Tubes.from_masks([mask, mask]), 0, masks=masks) for masks in (True, False))
    np.testing.assert_array_equal((tinted != plain).any(axis=2)[31:89, 41:99], mask[0, 31:89, 41:99])
    np.testing.assert_allclose(tinted[80, 50], 0.35 * np.array(tube_colour(0)), atol=1)


@pytest.mark.parametrize("max_side", [80, 57])
def test_a_mask_shrinks_with_the_frame(max_side):
    mask = np.zeros((1, 120, 160), bool)
    mask[0, 31:90, 41:100] = np.random.default_rng(0).random((59, 59)) < 0.5
    tinted, plain = (
        draw_tubes(BLACK_FRAME, Tubes.from_masks(mask), 0, masks=masks, max_side=max_side) for masks in (True, False)
    )
    is_free = ~plain.any(axis=2)
    np.testing.assert_array_equal(tinted.any(axis=2)[is_free], resize_labels(mask[0], is_free.shape)[is_free])


@pytest.mark.parametrize("box", [[np.nan] * 4, [-50, -50, -10, -10], [200, 0, 1e12, 50], [5, 5, 5, 5]])
def test_a_box_with_nothing_in_the_frame_draws_nothing(box):
    assert not draw_tubes(BLACK_FRAME, Tubes([box]), 0).any()


def test_letters_outside_ascii_are_told_apart():
    assert len({lettering(text, 12).tobytes() for text in ("é", "è", "к", "ш", "?", "two\nlines")}) == 6


def test_a_name_in_any_script_is_tagged_within_the_frame():
    images = [draw_tubes(BLACK_FRAME, Tubes([[150, 0, 160, 9]], names=[name]), 0) for name in ("café", "кошка")]
    assert all(image[:12, :150].any() for image in images)
    assert (images[0] != images[1]).any()


def test_a_picked_tube_is_drawn_as_it_was_among_the_others():
    masks = np.zeros((2, 1, 120, 160), bool)
    masks[0, :, 20:40, 10:50] = masks[1, :, 80:110, 90:150] = True
    tubes = Tubes.from_masks(masks, ids=[7, 200], names=["dog", "dog"])
    picked = draw_tubes(BLACK_FRAME, tubes[1], 0)
    np.testing.assert_array_equal(picked[60:], draw_tubes(BLACK_FRAME, tubes, 0)[60:])
    assert tuple(picked[109, 120]) == tube_colour(200)
    same_colour = replace(tubes[1], ids=[200 + len(TUBE_COLOURS)])
    assert (draw_tubes(BLACK_FRAME, same_colour, 0) != picked).any()


@pytest.mark.parametrize("step", [1, 10, 20, 100, 1000])
def test_the_best_tubes_of_shots_differ_in_colour(step):
    assert len({tube_colour(step * shot) for shot in range(10)}) == 10
