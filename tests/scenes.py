"""Tiny videos whose superpixels and flow are known exactly."""

import numpy as np

from skstp import SupervoxelSegmenter
from skstp.proposals.scene import describe_scene

CELL = 4


def grid(frame):
    """Superpixels that are the cells of a grid."""
    ys, xs = np.indices(frame.shape[:2]) // CELL
    return ys * (xs.max() + 1) + xs


def no_flow(first, second):
    return np.zeros((*first.shape[:2], 2))


def grid_hierarchy(video, **parameters):
    settings = {"superpixels": grid, "flow": no_flow, "linkage": "average"} | parameters
    return SupervoxelSegmenter(**settings).transform([video])[0]


def sliding_square(n_frames=8, hidden=(), size=(48, 96)):
    """Return the scene of `sliding_square_hierarchy`, and its boxes."""
    hierarchy, boxes = sliding_square_hierarchy(n_frames, hidden, size)
    return describe_scene(hierarchy.superpixels, hierarchy.analysis), boxes


def sliding_square_hierarchy(n_frames=8, hidden=(), size=(48, 96)):
    """Return the hierarchy of a red square of 3×3 cells that moves a cell a frame over green, and its boxes."""
    video = np.empty((n_frames, *size, 3), np.uint8)
    video[:] = 30, 120, 40
    boxes = np.array([[CELL * (2 + t), 16, CELL * (5 + t), 28] for t in range(n_frames)], np.float32)
    for t, (x0, y0, x1, y1) in enumerate(boxes.astype(int)):
        if t not in hidden:
            video[t, y0:y1, x0:x1] = 220, 30, 30

    def flow(first, second):
        return np.where(first[..., :1] > 200, [CELL, 0], 0)

    return grid_hierarchy(video, flow=flow), boxes


def within(scene, boxes):
    """Return which superpixels have their centre in their frame's box."""
    x0, y0, x1, y1 = boxes[scene.frames].T
    return (scene.x > x0) & (scene.x < x1) & (scene.y > y0) & (scene.y < y1)


def pack(members):
    return np.packbits(members, axis=-1, bitorder="little")


def random_video(seed, shape=(4, 16, 24)):
    """Return blocks of random colours with a little noise."""
    rng = np.random.default_rng(seed)
    blocks = rng.integers(20, 236, (shape[0], shape[1] // 8 + 1, shape[2] // 8 + 1, 3)).repeat(8, 1).repeat(8, 2)
    return (blocks[:, : shape[1], : shape[2]] + rng.integers(-20, 20, (*shape, 3))).astype(np.uint8)
