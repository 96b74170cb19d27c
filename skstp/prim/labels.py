"""Which pairs of supervoxels belong to one object (Oneata et al., section 4.2)."""

import numpy as np

from skstp.learning.truth import CONTAINED
from skstp.pixels.overlap import areas_inside
from skstp.prim.pairs import Level, PairGraph
from skstp.prim.regions import group_sums
from skstp.tubes import Tubes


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
    inside = areas_inside(superpixels, truth, graph.hierarchy.memory).T
    annotated = truth.present.T[superpixels.frames] * graph.analysis.statistics.area[:, None]
    labels = np.concatenate([label_pairs(level, inside, annotated) for level in graph.levels])
    features = np.concatenate([level.features.values for level in graph.levels])
    return features[labels >= 0], labels[labels >= 0]
