"""The paper's proposals: distinct draws of randomized Prim, in the order of sampling."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.pixels.overlap import areas_inside
from skstp.prim.merge import MergeGraph
from skstp.prim.sampler import Growth, PrimSampler
from skstp.tubes import Tubes

_BATCH = 128
_PATIENCE = 2000  # after this many duplicates in a row, a small graph has given what it can


def size_prior(hierarchies: Sequence[Hierarchy], truths: Mapping[int, Tubes]) -> np.ndarray:
    """Return, sorted, the share of its video that each object fills, judged by the frames where it is annotated."""
    sizes = []
    for index, truth in truths.items():
        superpixels, n_annotated = hierarchies[index].superpixels, truth.present.sum(axis=1)
        volumes = areas_inside(superpixels, truth, hierarchies[index].memory).sum(axis=1)
        sizes.append(volumes[n_annotated > 0] / n_annotated[n_annotated > 0] / superpixels.maps[0].size)
    return np.sort(np.concatenate(sizes))


def check_size_prior(sizes: np.ndarray) -> None:
    """Raise unless this is what `size_prior` returns."""
    if not (sizes.dtype == float and sizes.ndim == 1 and sizes.size and (np.diff([0, *sizes, 1.001]) >= 0).all()):
        raise ValueError("its sizes_ are not sorted shares of a video")


def _distinct_draws(samplers: list[PrimSampler], rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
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


def sample_proposals(
    merges: MergeGraph, growth: Growth, n_proposals: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each proposal's superpixels as packed bits, and the boxes (n, n_frames, 4). The levels take turns."""
    levels = zip(merges.graph.levels, merges.probabilities, strict=True)
    samplers = [PrimSampler(level, probabilities, growth) for level, probabilities in levels]
    members, boxes = zip(*islice(_distinct_draws(samplers, rng), n_proposals), strict=True)
    return np.array(members), np.array(boxes)
