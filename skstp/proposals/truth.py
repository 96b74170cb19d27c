"""Ground truth, as the stages that learn from it need it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy, truth_of
from skstp.pixels.analysis import Analysis
from skstp.pixels.overlap import areas_inside
from skstp.prim.pairs import Level, PairGraph
from skstp.prim.regions import group_sums
from skstp.proposals.diffusion import distance_to, spread, spread_by_looks
from skstp.proposals.scene import Scene, colour_contrast, motion_contrast
from skstp.tubes import Tubes, box_area

CONTAINED = 0.6


def training_truth(hierarchies: Sequence[Hierarchy], y: Any) -> list[Tubes]:
    """Check ``y``, and return it without the boxes that hold no pixel, which would teach that nothing is an object."""
    truths = []
    for index, (hierarchy, truth) in enumerate(zip(hierarchies, truth_of(hierarchies, y), strict=True)):
        height, width = hierarchy.superpixels.frame_shape
        usable = box_area(truth.boxes.clip(0, [width, height] * 2)) > 1
        if len(lost := np.flatnonzero(truth.present.any(axis=1) & ~usable.any(axis=1))):
            raise ValueError(
                f"Object {lost[0]} of y[{index}] covers at most a pixel of {hierarchy.name} ({width}×{height}). "
                "Give x0, y0, x1, y1 in the video's pixels, not in fractions of the frame."
            )
        truths.append(replace(truth, boxes=np.where(usable[..., None], truth.boxes, np.nan)))
    return truths


def _mask_within_boxes(scene: Scene, analysis: Analysis, shares: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Guess which superpixels are the object in its ``boxes``, given the ``shares`` of them that lie inside."""
    inside = shares > CONTAINED
    x0, y0, x1, y1 = boxes[scene.frames].T
    near = (abs(2 * scene.x - x0 - x1) < 1.8 * (x1 - x0 + 1)) & (abs(2 * scene.y - y0 - y1) < 1.8 * (y1 - y0 + 1))
    depth = distance_to(~inside, analysis.spatial.pairs, colour_contrast(analysis) * motion_contrast(analysis))
    usual = np.bincount(scene.frames, depth * inside) / np.bincount(scene.frames, inside).clip(1)
    enclosed = spread(scene, depth / (depth + usual[scene.frames] + 1e-3), 0.85)
    looks_inside = spread(scene, spread_by_looks(scene, shares, scene.area * near), 0.85)
    return inside & (5 * enclosed + 8 * looks_inside > 6.2)  # a logistic fit to true masks


def object_shares(graph: PairGraph, scene: Scene, truth: Tubes) -> np.ndarray:
    """Return how much of each superpixel lies on any object. Half a box is background, so boxes are cut to a mask."""
    superpixels = graph.hierarchy.superpixels
    shares = areas_inside(superpixels, truth) / scene.area
    if truth.masks is None:
        for row, boxes in zip(shares, superpixels.to_working(truth.boxes), strict=True):
            row[:] = _mask_within_boxes(scene, graph.analysis, row, boxes)
    return shares.sum(axis=0).clip(max=1)


def label_pairs(level: Level, inside: np.ndarray, annotated: np.ndarray) -> np.ndarray:
    """Label each pair by section 4.2: 1 within one object, 0 across its border, and -1 if it teaches nothing.

    ``inside`` and ``annotated`` are (n_superpixels, n_objects): each superpixel's area within the object, and its
    whole area if the object is annotated in its frame.
    """
    labels, count = level.regions.labels, len(level.regions.first)
    within, seen = group_sums(labels, inside, count), group_sums(labels, annotated, count)
    positive = (seen > 0) & (within >= np.float32(CONTAINED - 1e-6) * seen)
    negative = (seen > 0) & ~positive
    n, m = level.pairs.T
    same = (positive[n] & positive[m]).any(axis=1)
    across = ((positive[n] & negative[m]) | (negative[n] & positive[m])).any(axis=1)
    return np.where(same, 1, np.where(across, 0, -1))


def training_pairs(graph: PairGraph, truth: Tubes) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the labels of those pairs of all levels that have one."""
    superpixels = graph.hierarchy.superpixels
    inside = areas_inside(superpixels, truth).T
    annotated = truth.present.T[superpixels.frames] * graph.analysis.statistics.area[:, None]
    labels = np.concatenate([label_pairs(level, inside, annotated) for level in graph.levels])
    features = np.concatenate([level.features for level in graph.levels])
    return features[labels >= 0], labels[labels >= 0]
