import cv2
import numpy as np
from skimage import data
from skimage.graph import MCP_Geometric

from skstp.pixels.edges import colour_gradient
from skstp.pixels.geodesic import STEP_COST, geodesic_distances, place_seeds
from skstp.pixels.neighbours import borders
from skstp.pixels.slic import slic


def exact(edges, seeds, pairs):
    fields = [MCP_Geometric(edges.astype(float) + STEP_COST).find_costs([seed[::-1]])[0] for seed in seeds]
    return np.array([fields[n][tuple(seeds[m][::-1])] for n, m in pairs])


def test_a_wall_adds_its_height_and_a_gap_is_found():
    edges, seeds, pairs = np.zeros((9, 9), np.float32), np.array([[0, 4], [8, 4]]), np.array([[0, 1]], np.int32)
    edges[:, 4] = 0.5
    np.testing.assert_allclose(geodesic_distances(edges, seeds, pairs), 0.5 + 8 * STEP_COST, atol=1e-4)
    edges[0, 4] = 0
    np.testing.assert_allclose(geodesic_distances(edges, seeds, pairs), 8 * 2**0.5 * STEP_COST, atol=1e-4)


def test_two_seeds_in_a_maze_have_their_exact_distance():
    for seed in range(10):
        edges = (np.random.default_rng(seed).random((25, 31)) ** 6).astype(np.float32)
        seeds, pairs = np.array([[2, 20], [28, 3]]), np.array([[0, 1]], np.int32)
        np.testing.assert_allclose(geodesic_distances(edges, seeds, pairs), exact(edges, seeds, pairs), atol=2e-4)


def test_neighbours_in_a_photo_agree_with_scikit_image():
    lab = cv2.cvtColor(np.ascontiguousarray(data.astronaut()[::6, ::6]), cv2.COLOR_RGB2Lab)
    labels, edges = slic(lab, 50, 10), colour_gradient(lab)
    centroids = np.array(
        [np.argwhere(labels == k).mean(axis=0)[::-1] + 0.5 for k in range(labels.max() + 1)], np.float32
    )
    seeds, pairs = place_seeds(labels, centroids), borders(labels, len(centroids), edges, edges)[0]
    ratios = geodesic_distances(edges, seeds, pairs) / exact(edges, seeds, pairs)
    assert ratios.min() > 0.999  # each is the cost of a real path
    assert np.median(ratios) < 1.001
    assert ratios.mean() < 1.15


def test_the_seed_of_a_ring_lies_on_the_ring():
    labels = np.ones((5, 5), np.uint16)
    labels[1:4, 1:4] = 0
    seeds = place_seeds(labels, np.full((2, 2), 2.5, np.float32))
    assert labels[seeds[:, 1], seeds[:, 0]].tolist() == [0, 1]
