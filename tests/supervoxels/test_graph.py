import cv2
import numpy as np
import pytest

from skstp.pixels.geodesic import STEP_COST
from skstp.supervoxels.graph import Weights, paper_graph
from tests.scenes import grid_hierarchy

ZERO = Weights(*[0.0] * 9)


def stripes(*frames):
    """Return a grey video with one superpixel for each value."""
    return np.array(frames, np.uint8)[:, None, :, None].repeat(4, 1).repeat(4, 2).repeat(3, 3)


def lightness(grey):
    return cv2.cvtColor(np.full((1, 1, 3), grey, np.uint8), cv2.COLOR_RGB2Lab)[0, 0, 0] * 100.0 / 255


def weights_of(video, parameters=None, **alphas):
    analysis = grid_hierarchy(video, alpha_2hop=1.0, geodesic=True, backward_flow=True, **parameters or {}).analysis
    graph = paper_graph(analysis, ZERO._replace(**alphas))
    return dict(zip(map(tuple, graph.pairs.tolist()), graph.weights.tolist(), strict=True))


def test_equation_1_mean_colour_is_capped_at_30():
    weights = weights_of(stripes([100, 120, 255]), alpha_mu=2.0)
    assert weights[0, 1] == pytest.approx(2 * (lightness(120) - lightness(100)) / 30, rel=1e-4)
    assert weights[1, 2] == 2


def test_equation_1_histograms_of_greys_differ_in_one_channel_of_three():
    assert weights_of(stripes([0, 255]), alpha_col=6.0)[0, 1] == pytest.approx(2)


def test_equation_1_flow_histogram_and_motion_boundary():
    def apart(first, second):
        return np.where(np.arange(8)[:, None] < 4, [-0.75, 0], [0.75, 0]) * np.ones((4, 1, 1))

    video = stripes([9, 9], [9, 9])
    assert weights_of(video, {"flow": apart}, alpha_flow=1.0)[0, 1] == pytest.approx(0.75)  # a quarter counts as still
    assert weights_of(video, {"flow": apart}, alpha_mb=1.0)[0, 1] == pytest.approx(1.5 / 2 + 4 * STEP_COST, abs=1e-4)


def test_equation_1_edges_add_up_along_the_path():
    def wall(frame):
        return (np.indices(frame.shape[:2])[1] == 3) * 0.5

    assert weights_of(stripes([9, 9]), {"edges": wall}, alpha_edge=2.0)[0, 1] == pytest.approx(
        1 + 8 * STEP_COST, abs=1e-4
    )


def test_equation_2_jumps_a_lamp_post_but_is_pruned_where_the_way_is_free():
    assert weights_of(stripes([0, 255, 0]), alpha_mu=1.0, alpha_2hop=0.5)[0, 2] == 0.5
    assert (0, 2) not in weights_of(stripes([0, 255, 0]), alpha_mu=1.0, alpha_2hop=2.0)  # equal counts as pruned
    assert (0, 2) not in weights_of(stripes([0, 0, 0]), alpha_mu=1.0, alpha_2hop=0.5)


def test_equation_3_has_its_own_weights():
    weights = weights_of(stripes([0, 100], [255, 100]), alpha_mu=9.0, alpha_mu_t=2.0, alpha_col_t=3.0)
    assert (weights[0, 2], weights[1, 3]) == pytest.approx((2 + 1, 0))


def test_temporal_edges_follow_the_flow_and_must_be_reciprocal():
    def rightwards(first, second):
        return np.full((4, 12, 2), [4 if first[0, 0, 0] == 10 else -4, 0])

    def always_right(first, second):
        return np.full((4, 12, 2), [4, 0])

    video = stripes([10, 90, 200], [250, 10, 90])
    for flow, expected in [(rightwards, {(0, 4), (1, 5)}), (always_right, set())]:
        assert {(n, m) for n, m in weights_of(video, {"flow": flow}) if n < 3 <= m} == expected
