import numpy as np

from skstp.shots.linking import Linker
from skstp.tubes import Tubes


def objects(n_frames):
    """Three squares that move right, each in a lane of its own."""
    masks = np.zeros((3, n_frames, 30, n_frames + 8), bool)
    for lane, t in np.ndindex(3, n_frames):
        masks[lane, t, 10 * lane : 10 * lane + 8, t : t + 8] = True
    return masks


def test_tubes_are_linked_by_overlap_whatever_their_order():
    masks, linker = objects(22), Linker(overlap=4)
    for first, order in ((0, [0, 1, 2]), (6, [0, 2, 1]), (12, [1, 0, 2])):
        linker.add(Tubes.from_masks(masks[order, first : first + 10], scores=np.array([0.9, 0.5, 0.1])[order]))
    tubes = linker.best(3)
    np.testing.assert_array_equal(tubes.boxes, Tubes.from_masks(masks).boxes)
    np.testing.assert_array_equal([tubes.mask(index) for index in range(3)], masks)
    np.testing.assert_allclose(tubes.scores, [0.9, 0.5, 0.1])
    np.testing.assert_array_equal(linker.best(2).boxes, tubes.boxes[:2])


def test_an_object_that_leaves_is_not_linked_to_one_that_comes():
    masks, linker = objects(16), Linker(overlap=4)
    linker.add(Tubes.from_masks(masks[[0, 1], :10]))
    linker.add(Tubes.from_masks(masks[[0, 2], 6:]))
    tubes = linker.best(5)
    assert tubes.present.tolist() == [[True] * 16, [True] * 8 + [False] * 8, [False] * 8 + [True] * 8]
    assert not tubes.masks[2][0].any()
