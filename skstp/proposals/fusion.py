"""New tubes by a vote among similar ones, whose errors tend to cancel."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.pool import PoolBuilder, TubePool
from skstp.proposals.selection import mean_overlaps
from skstp.runtime.jit import vector_kernel
from skstp.tubes import Tubes

FUSED = "fused"
"""The source of the tubes that are made by a vote."""

_VOTERS = 30
_QUORUM = 0.45  # below a half, since a tube more often misses a part than adds one
_LEAST_IOU = 0.6  # of a tube with the vote that replaces it; with less, the vote is for another thing
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SPREAD = np.ascontiguousarray(_BITS).view(np.uint64)[:, 0]  # each bit of a byte in a byte of its own


@vector_kernel
def _count_votes(members: np.ndarray, voters: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the summed weight of the voters that hold each superpixel, eight to a word. It must stay below 256."""
    votes = np.zeros(members.shape[1], np.uint64)
    for index in range(len(voters)):
        bits, weight = members[voters[index]], weights[index]
        for byte in range(len(bits)):
            votes[byte] += _SPREAD[bits[byte]] * weight
    return votes


def fuse(members: np.ndarray, boxes: np.ndarray, scores: np.ndarray, leaders: np.ndarray) -> np.ndarray:
    """Return as packed bits, for each leader, the superpixels that good tubes like it agree on."""
    fused = np.empty((len(leaders), members.shape[1]), np.uint8)
    for row, say in zip(fused, np.square(mean_overlaps(boxes, leaders) * scores), strict=True):
        voters = np.argsort(-say, kind="stable")[:_VOTERS]
        weights = (255 * say[voters] / (say[voters].sum() + 1e-30)).astype(np.uint64)
        votes = _count_votes(members, voters, weights).view(np.uint8)
        row[:] = np.packbits(votes > int(_QUORUM * weights.sum()), bitorder="little")
    return fused


def fuse_first(
    tubes: Tubes, pool: TubePool, sources: Collection[str], objectness: ObjectnessMap, builder: PoolBuilder
) -> Tubes:
    """Return a pool's ranked ``tubes`` with the first, if it is of one of ``sources``, replaced by the vote on it.

    The ranker finds the right object, but among the many tubes on it prefers the one whose errors flatter it most.
    Later tubes stay as they are, since votes would draw them to the first.
    """
    row = next((row for row, mask in enumerate(pool.masks) if tubes.masks and mask is tubes.masks[0]), None)
    if row is None or pool.sources[row] not in sources:
        return tubes
    own, vote = pool.members[row], fuse(pool.members, pool.sample_boxes, pool.mean_region_score, np.array([row]))
    if np.bitwise_count(own & vote).sum() <= _LEAST_IOU * np.bitwise_count(own | vote).sum():
        return tubes
    if not len(new := builder.add(objectness._packed_tubes(vote), FUSED)):  # The pool has these boxes already.
        return tubes
    return replace(
        tubes,
        boxes=np.concatenate([new.boxes, tubes.boxes[1:]]),
        masks=(new.masks[0], *(tubes.masks or ())[1:]),
        occluded=np.concatenate([~new.visible, tubes.occluded[1:]]),
    )
