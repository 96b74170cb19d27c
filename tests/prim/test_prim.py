from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from skstp.prim.pairs import Level
from skstp.prim.regions import describe_regions
from skstp.prim.sampler import Growth, PrimSampler
from tests.scenes import grid_hierarchy

EDGES = {(0, 1): 0.9, (1, 2): 0.3, (0, 2): 0.6, (2, 3): 0.8}
FRAMES = [0, 0, 1, 1]
SIZES = np.array([20.0, 40, 60, 100])  # each supervoxel has 16 pixels


def sampler(growth, seed_weights=None):
    hierarchy = grid_hierarchy(np.zeros((2, 4, 8, 3), np.uint8))
    regions = describe_regions(
        np.arange(4, dtype=np.int32), hierarchy.superpixels.frames, hierarchy.analysis.statistics
    )
    level = Level(regions, np.array(list(EDGES), np.int32), np.empty((4, 0)))
    return PrimSampler(level, np.array(list(EDGES.values())), growth, seed_weights)


def outcomes(members, growth, threshold):
    """Return the probability of each final set, by following section 4.1 down every branch."""
    leaving = {pair: weight for pair, weight in EDGES.items() if len(members & {*pair}) == 1}
    found = Counter() if leaving else Counter({members: 1})
    for pair, weight in leaving.items():
        stop = (1 - weight + (16 * len(members) > SIZES).mean()) / 2
        if threshold is not None:
            stop = float(threshold < stop)
        if growth.full_duration and len({FRAMES[member] for member in members}) < 2:
            stop = 0
        share = weight / sum(leaving.values())
        found[members] += share * stop
        for final, chance in outcomes(members | {*pair}, growth, threshold).items():
            found[final] += share * (1 - stop) * chance
    return found


@pytest.mark.parametrize("seed_weights", [None, np.array([5.0, 0, 1, 2])])
@pytest.mark.parametrize("draw_once", [False, True])
@pytest.mark.parametrize("full_duration", [False, True])
def test_frequencies_match_the_probabilities(full_duration, draw_once, seed_weights):
    growth, expected = Growth(SIZES, 2, full_duration, draw_once), np.zeros(16)
    thresholds = [(low + high) / 2 for low, high in pairwise(np.linspace(0, 1, 41))] if draw_once else [None]
    for seed, weight in enumerate(np.ones(4) if seed_weights is None else seed_weights):
        for threshold in thresholds:
            for members, chance in outcomes(frozenset([seed]), growth, threshold).items():
                expected[sum(1 << member for member in members)] += weight * chance
    expected /= expected.sum()
    members, _ = sampler(growth, seed_weights).sample(np.random.default_rng(0), 100_000)
    frequencies = np.bincount(members[:, 0], minlength=16) / len(members)
    assert (abs(frequencies - expected) <= 4 * np.sqrt(expected * (1 - expected) / len(members))).all()


def test_boxes_hold_the_members_and_are_nan_without_any():
    members, boxes = sampler(Growth(SIZES, 2, False, False)).sample(np.random.default_rng(0), 200)
    by_bits = [[np.nan] * 4, [0, 0, 4, 4], [4, 0, 8, 4], [0, 0, 8, 4]]
    np.testing.assert_array_equal(boxes, [[by_bits[bits & 3], by_bits[bits >> 2]] for bits in members[:, 0]])
