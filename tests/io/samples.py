"""Small tubes with every feature that a format could lose."""

import numpy as np

from skstp.masks import SuperpixelMask
from skstp.superpixels import Superpixels
from skstp.tubes import Tubes

SHAPE = (24, 40)
NAMES = ['=SUM(A1) <b> & "c"', "vélo; 自転車, 🚲"]


def two_objects(**attributes):
    """One that moves and is hidden in frame 2, and one that comes late and touches the frame's last corner."""
    masks = np.zeros((2, 5, *SHAPE), bool)
    for t in (0, 1, 3):
        masks[0, t, 0:7, 2 * t : 2 * t + 9] = True
        masks[0, t, 2:4, 2 * t + 3] = False
    masks[1, 2:, 13:, 31:] = True
    return Tubes.from_masks(masks, **{"scores": [0.75, 0.3], "names": NAMES} | attributes)


def unions(n_tubes=3, n_frames=4, seed=0, **attributes):
    """Random unions of a grid of superpixels at half the frame's size."""
    grid = np.arange(15, dtype=np.uint16).reshape(3, 5).repeat(4, 0).repeat(4, 1)
    shared = Superpixels(np.stack([grid] * n_frames), 15 * np.arange(n_frames + 1), SHAPE)
    members = np.random.RandomState(seed).rand(n_tubes, 15 * n_frames) < 0.3
    masks = [SuperpixelMask(shared, np.packbits(row, bitorder="little")) for row in members]
    drawn = Tubes.from_masks([[mask[t] for t in range(n_frames)] for mask in masks])
    return Tubes(drawn.boxes, np.linspace(0.9, 0.1, n_tubes), masks=masks, frame_shape=SHAPE, **attributes)


def assert_same(tubes, expected, masks=True):
    np.testing.assert_array_equal(tubes.boxes, expected.boxes)
    np.testing.assert_array_equal(tubes.scores, expected.scores)
    assert (tubes.start, tubes.stride, tubes.names) == (expected.start, expected.stride, expected.names)
    for index in range(len(expected) if masks else 0):
        np.testing.assert_array_equal(tubes.mask(index), expected.mask(index))


def assert_identical(tubes, expected):
    """Compare every field that a file of our own format keeps."""
    assert (tubes.masks is None, tubes.frame_shape) == (expected.masks is None, expected.frame_shape)
    assert_same(tubes, expected, masks=expected.masks is not None)
    for field in ("ids", "observed", "occluded", "confidence"):
        np.testing.assert_array_equal(getattr(tubes, field), getattr(expected, field))
