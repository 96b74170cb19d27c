"""New tubes by a vote among similar ones, whose errors tend to cancel."""

import numpy as np

from skstp.proposals.selection import mean_overlaps
from skstp.runtime.jit import vector_kernel

_VOTERS = 20
_QUORUM = 0.4  # below a half, since a tube more often misses a part than adds one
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
