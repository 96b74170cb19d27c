"""Which superpixels lie on an object, by masks or by boxes."""

import numpy as np

from skstp.learning.truth import CONTAINED
from skstp.pixels.analysis import Analysis
from skstp.pixels.overlap import areas_inside
from skstp.prim.pairs import PairGraph
from skstp.proposals.diffusion import distance_to, spread, spread_by_appearance
from skstp.proposals.scene import Scene, colour_contrast, motion_contrast
from skstp.tubes import Tubes


def _mask_within_boxes(scene: Scene, analysis: Analysis, shares: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Guess which superpixels are the object in its ``boxes``, given the ``shares`` of them that lie inside."""
    inside = shares > CONTAINED
    x0, y0, x1, y1 = boxes[scene.frames].T
    near = (abs(2 * scene.x - x0 - x1) < 1.8 * (x1 - x0 + 1)) & (abs(2 * scene.y - y0 - y1) < 1.8 * (y1 - y0 + 1))
    depth = distance_to(~inside, analysis.spatial.pairs, colour_contrast(analysis) * motion_contrast(analysis))
    usual = np.bincount(scene.frames, depth * inside) / np.bincount(scene.frames, inside).clip(1)
    enclosed = spread(scene, depth / (depth + usual[scene.frames] + 1e-3), 0.85)
    alike_inside = spread(scene, spread_by_appearance(scene, shares, scene.area * near), 0.85)
    return inside & (5 * enclosed + 8 * alike_inside > 6.2)  # a logistic fit to true masks


def object_shares(graph: PairGraph, scene: Scene, truth: Tubes) -> np.ndarray:
    """Return how much of each superpixel lies on any object. Half a box is background, so boxes are cut to a mask."""
    superpixels = graph.hierarchy.superpixels
    shares = areas_inside(superpixels, truth) / scene.area
    if truth.masks is None:
        for row, boxes in zip(shares, superpixels.to_working(truth.boxes), strict=True):
            row[:] = _mask_within_boxes(scene, graph.analysis, row, boxes)
    return shares.sum(axis=0).clip(max=1)
