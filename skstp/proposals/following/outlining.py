"""Choose the superpixels of each object within its blended boxes, so that no pixel has two objects."""

import numpy as np

from skstp.pixels.overlap import areas_inside
from skstp.proposals.following.blending import Blend
from skstp.proposals.following.cutting import filling_level
from skstp.proposals.following.footage import Footage
from skstp.runtime.jit import kernel
from skstp.tubes import Tubes

_LEAST_FILL = 0.25  # of the box of an object that is in sight
_GIVEN = 2.0  # the claim of a given region, where that of a followed one is at most 1
_SMALLER = 0.1  # what the claim of the smaller of two objects gains, since a large one takes in what it carries


def claims_of(footage: Footage, first: int, blend: Blend, beliefs: np.ndarray, touched: np.ndarray) -> np.ndarray:
    """Return an object's claim on each superpixel, which is 0 where it has none.

    ``blend`` begins at the frame ``first`` of the footage. ``beliefs`` (2, n_superpixels) are those of the passes, in
    0..255, and ``touched`` are the object's superpixels in its given frames.
    """
    scene, superpixels, n_frames = footage.scene, footage.superpixels, len(blend.boxes)
    boxes = np.where(blend.confidence[:, None] == 1, np.nan, blend.boxes) / superpixels.to_working(np.ones(4))
    followed = Tubes(boxes, start=first).reindex(range(superpixels.n_frames))
    inside, claims = areas_inside(superpixels, followed)[0], np.float32(_GIVEN) * touched
    if not len(ns := np.flatnonzero(inside)):
        return claims
    frames = scene.frames[ns] - first
    (x0, y0, x1, y1), weights = blend.boxes[frames].T, blend.weights[:, frames]
    # Where neither pass has much weight, all that is known is that objects lie in the middle of their boxes.
    is_central = np.hypot((2 * scene.x[ns] - x0 - x1) / (x1 - x0), (2 * scene.y[ns] - y0 - y1) / (y1 - y0)) < 0.9
    values = ((weights * beliefs[:, ns]).sum(axis=0) / 255 + 0.1 * is_central + 1e-3) / (weights.sum(axis=0) + 0.101)
    values *= (2.5 * inside[ns] / scene.area[ns]).clip(max=1)
    levels, starts = np.full(n_frames, 0.5), np.searchsorted(frames, np.arange(n_frames + 1))
    filled, least = (np.bincount(frames, inside[ns] * share, n_frames) for share in (values >= 0.5, _LEAST_FILL))
    for frame in np.flatnonzero((filled < least) & ~blend.is_hidden):
        part = slice(*starts[frame : frame + 2])
        levels[frame] = filling_level(values[part], inside[ns[part]], least[frame])
    claims[ns] = values * (values >= levels[frames]) * (weights.any(axis=0) | ~blend.is_hidden[frames])
    return claims


@kernel
def settle_claims(claims: np.ndarray, boxes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the superpixels that each object keeps, given its ``claims`` and its ``boxes`` (n_objects, n_frames, 4).

    A mask never leaves its box, so objects whose boxes are apart may share a superpixel.
    """
    members = claims > 0
    for frame in range(boxes.shape[1]):
        for one in range(len(boxes)):
            x0, y0, x1, y1 = boxes[one, frame]
            for other in range(one):
                u0, v0, u1, v1 = boxes[other, frame]
                if not (x0 < u1 and u0 < x1 and y0 < v1 and v0 < y1):
                    continue
                lead = _SMALLER if (x1 - x0) * (y1 - y0) < (u1 - u0) * (v1 - v0) else -_SMALLER
                for n in range(offsets[frame], offsets[frame + 1]):
                    if members[one, n] and members[other, n]:
                        members[other if claims[one, n] + lead > claims[other, n] else one, n] = False
    return members
