"""What the models of objectness learn: which superpixels and regions are an object's, by masks or by boxes."""

import numpy as np

from skstp.learning.truth import CONTAINED
from skstp.pixels.analysis import Analysis
from skstp.pixels.overlap import areas_inside
from skstp.prim.pairs import PairGraph
from skstp.proposals.diffusion import distance_to, spread, spread_by_appearance
from skstp.proposals.region_features import FrameRegions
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
    """Return how much of each superpixel lies on each object: (n_objects, n_superpixels).

    Half a box is background, so boxes are cut to a mask.
    """
    superpixels = graph.hierarchy.superpixels
    shares = areas_inside(superpixels, truth, graph.hierarchy.memory) / scene.area
    if truth.masks is None:
        for row, boxes in zip(shares, superpixels.to_working(truth.boxes), strict=True):
            row[:] = _mask_within_boxes(scene, graph.analysis, row, boxes)
    return shares.clip(max=1).astype(np.float32)


def mask_overlaps(scene: Scene, shares: np.ndarray, regions: FrameRegions, frame: int) -> np.ndarray:
    """Return the IoU of each object's mask with each region of one frame: (n_objects, n_regions)."""
    within, areas = slice(*scene.offsets[frame : frame + 2]), scene.area[regions.members]
    shared = np.add.reduceat(shares[:, regions.members] * areas, regions.starts[:-1], axis=1)
    objects = shares[:, within] @ scene.area[within]
    return shared / (objects[:, None] + np.add.reduceat(areas, regions.starts[:-1]) - shared)
