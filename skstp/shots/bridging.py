"""Join the tubes of an object that is hidden just where one window hands over to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skstp.foreground.association import INTERIOR_ALLOWANCE, chain_links, interior_links, link_costs
from skstp.foreground.detection import Detections
from skstp.masks.piecewise import PiecewiseMask, pieces_of
from skstp.proposals.selection import one_for_each_object
from skstp.tubes import Tubes, interpolate_boxes
from skstp.tubes.names import commonest_name

_MAX_GAP = 48  # frames
_MAX_COST = 2.2  # less than within a window, since colours are not compared


def _join(parts: Tubes) -> tuple[np.ndarray, PiecewiseMask]:
    """Return the boxes and the mask of tubes that follow one another. Gaps are interpolated."""
    (boxes,) = interpolate_boxes(np.fmax.reduce(parts.boxes, keepdims=True))
    edges, pieces = [0, *parts.present[1:].argmax(axis=1).tolist(), parts.n_frames], []
    for mask, first, stop in zip(parts.masks or (), edges, edges[1:], strict=False):
        cut = (each._replace(first=max(each.first, first), stop=min(each.stop, stop)) for each in pieces_of(mask, stop))
        pieces += [piece for piece in cut if piece.first < piece.stop]
    return boxes, PiecewiseMask(pieces, parts.frame_shape or (0, 0))


def _without_merged_blobs(tubes: Tubes, handovers: Sequence[int]) -> Tubes:
    """Drop the brief tubes at a handover that lie on others. A window that ends in a merge cannot know it for one."""
    kept, present = np.ones(len(tubes), bool), tubes.present
    lengths = present.sum(axis=1)
    for handover in handovers:
        near = slice(max(handover - _MAX_GAP, 0), handover + _MAX_GAP)
        rows = np.flatnonzero(kept & present[:, near].any(axis=1))
        visible = present[rows, near] & ~tubes.occluded[rows, near]
        distinct = one_for_each_object(tubes.boxes[rows, near], visible, lengths[rows], np.ones(len(rows), bool))
        others = np.delete(rows, distinct)
        kept[others] = present[others, near].sum(axis=1) < lengths[others]
    return tubes[kept]


def bridge_handovers(tubes: Tubes, handovers: Sequence[int], reach: int) -> Tubes:
    """Return the tubes, with one that ends joined to one that begins where its motion leads.

    Only gaps that come within ``reach`` frames of a handover are bridged: the windows have judged the others.
    """
    if not len(tubes):
        return tubes
    rows, frames = np.nonzero(tubes.present)
    detections = Detections(frames, tubes.boxes[rows, frames], np.ones(len(rows)), np.zeros((len(rows), 3)))
    tracks = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows)) + 1)
    earlier, later, costs = link_costs(detections, tracks, _MAX_GAP)
    firsts, lasts = frames[np.array([(track[0], track[-1]) for track in tracks]).T]
    is_near = np.searchsorted(handovers, lasts[earlier] - reach) < np.searchsorted(handovers, firsts[later] + reach)
    is_interior = interior_links(detections, tracks, earlier, later, tubes.frame_shape or (0, 0))
    gains = _MAX_COST * np.where(is_interior, INTERIOR_ALLOWANCE, 1) - costs
    chains = sorted(chain_links(earlier, later, gains * is_near, len(tubes)), key=min)
    boxes, masks = zip(*(_join(tubes[chain]) for chain in chains), strict=True)
    names, lengths, visible = tubes.names, tubes.present.sum(axis=1), tubes.present & ~tubes.occluded
    joined = replace(
        tubes[list(map(min, chains))],
        boxes=np.array(boxes),
        masks=masks,
        names=names and tuple(commonest_name((names[row], lengths[row]) for row in chain) for chain in chains),
        scores=np.array([np.average(tubes.scores[chain], weights=lengths[chain]) for chain in chains]),
        occluded=~np.array([visible[chain].any(axis=0) for chain in chains]),
    )
    return _without_merged_blobs(joined, handovers)
