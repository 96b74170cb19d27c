"""Cut a given box or mask to the superpixels of its object."""

from dataclasses import replace

import numpy as np

from skstp.pixels.overlap import areas_inside
from skstp.proposals.diffusion import distance_to
from skstp.proposals.following.footage import Footage
from skstp.proposals.palette import N_CODES
from skstp.proposals.tracking import N_GRADES
from skstp.tubes import Tubes

# Logistic fits to true masks: the weights of the four cues, alone and beside the neighbours' first answer.
_ALONE, _ALONE_BIAS = np.array([2.1, 3.0, 2.3, 3.0]), -6.4
_TOGETHER, _TOGETHER_BIAS, _NEIGHBOURS = np.array([1.8, 1.6, 1.7, 1.5]), -4.2, 4.6
_LEAST_FILL = 0.35  # of a box. Somebody drew it around an object, even if nothing in it stands out.


def _odds(bins: np.ndarray, core: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Return, in -1..1, how much more of the core than of the ring lies in each superpixel's bin."""
    inside, around = (np.bincount(bins, weights, N_CODES + N_GRADES) for weights in (core, ring))
    return ((inside - around) / (inside + around + 0.008))[bins]


def _depth(footage: Footage, within: slice, is_outside: np.ndarray) -> np.ndarray:
    """Return the cheapest path from outside the box to each superpixel, on which edges of colour cost more."""
    rows = footage.scene.beside
    starts = rows.starts[within.start : within.stop + 1].astype(np.intp)
    entries = slice(starts[0], starts[-1])
    owners, others = np.arange(len(is_outside)).repeat(np.diff(starts)), rows.others[entries] - within.start
    length, contrast = footage.scene.borders[entries, :2].T
    pairs = np.column_stack([owners, others]).astype(np.int32)
    return distance_to(is_outside, pairs, (contrast / length) ** 3).clip(max=100)


def filling_level(values: np.ndarray, areas: np.ndarray, least: float) -> float:
    """Return the highest of the values at and above which the areas sum to ``least``, or else the lowest."""
    order = np.argsort(-values, kind="stable")
    return values[order[np.searchsorted(areas[order[:-1]].cumsum(), least)]] if len(order) else np.inf


def cut_box(footage: Footage, frame: int, box: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return which superpixels of a frame are the object in a box, given the ``shares`` of them that lie in it.

    Each cue compares the middle of the box with a ring around it, so an object need not move or look like one.
    """
    scene, within = footage.scene, footage.within(frame)
    area, radii = scene.area[within], (box[2:] - box[:2]) / 2
    offsets = abs(np.column_stack([scene.x[within], scene.y[within]]) - box[:2] - radii)
    core = area * shares**2 * np.exp(-np.square(offsets / (radii + 3)).sum(axis=1)) + 1e-9
    ring = area * (1 - shares) ** 2 * (offsets < 1.4 * radii + 15).all(axis=1) + 1e-9
    core, ring, depth = core / core.sum(), ring / ring.sum(), _depth(footage, within, shares < 0.6)
    by_bins = [_odds(bins[within], core, ring) for bins in (footage.work.grades, scene.codes)]
    cues = np.column_stack([shares, *by_bins, depth / (depth + core @ depth + 1e-3)])
    is_candidate = shares > min(0.2, shares.max() / 2)
    alone = is_candidate / (1 + np.exp(-cues @ _ALONE - _ALONE_BIAS))
    others, weights = (array[within] for array in footage.work.beside)
    odds = cues @ _TOGETHER + _TOGETHER_BIAS + _NEIGHBOURS * (weights * (alone[others - within.start] - 0.5)).sum(1)
    level = filling_level(odds[is_candidate], area[is_candidate], _LEAST_FILL * (shares @ area))
    return is_candidate & (odds >= min(level, 0))


def given_regions(footage: Footage, given: Tubes) -> tuple[np.ndarray, np.ndarray]:
    """Return the superpixels that each object is in its given frames, and those that it touches there.

    Both are bool (n_objects, n_superpixels). A box whose mask is empty is a box without a mask.
    """
    superpixels, area = footage.superpixels, footage.scene.area
    regions, touched = np.zeros((2, len(given), len(area)), bool)
    for row in np.flatnonzero(given.present.any(axis=1)):
        tube = given[row]
        in_boxes, boxes = areas_inside(superpixels, replace(tube, masks=None))[0], superpixels.to_working(tube.boxes[0])
        in_masks = areas_inside(superpixels, tube)[0] if tube.masks else np.zeros(len(area))
        for frame in np.flatnonzero(tube.present[0]).tolist():
            within = footage.within(frame)
            if (shares := in_masks[within] / area[within]).any():
                regions[row, within] = shares >= min(0.5, shares.max())
            else:
                shares = (in_boxes[within] / area[within]).clip(max=1)
                regions[row, within] = cut_box(footage, frame, boxes[frame], shares)
        touched[row] = regions[row] | (in_masks > 0)
    return regions, touched
