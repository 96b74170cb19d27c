"""The paper's proposals: distinct draws of randomized Prim, in the order of sampling."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from skstp.prim.merge import MergeGraph
from skstp.prim.sampler import Growth, PrimSampler

_BATCH = 128
_PATIENCE = 2000  # after this many duplicates in a row, a small graph has given what it can


def _distinct_draws(samplers: list[PrimSampler], seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(seed)
    seen: set[bytes] = set()
    n_repeats = 0
    while True:
        batches = [sampler.sample(rng, _BATCH) for sampler in samplers]
        for index in range(_BATCH):
            for members, boxes in batches:
                if (key := boxes[index].tobytes()) not in seen:
                    seen.add(key)
                    n_repeats = 0
                    yield members[index], boxes[index]
                elif (n_repeats := n_repeats + 1) == _PATIENCE:
                    return


def sample_proposals(merges: MergeGraph, growth: Growth, n_proposals: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each proposal's superpixels as packed bits, and the boxes (n, n_frames, 4). The levels take turns."""
    levels = zip(merges.graph.levels, merges.probabilities, strict=True)
    samplers = [PrimSampler(level, probabilities, growth) for level, probabilities in levels]
    members, boxes = zip(*islice(_distinct_draws(samplers, seed), n_proposals), strict=True)
    return np.array(members), np.array(boxes)
