"""The kernels behind the proposals, each on a scene with an exact answer or against an obvious version."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

from skstp.proposals.boxes import hold_ends, tube_boxes
from skstp.proposals.diffusion import (
    _in_space,
    distance_to,
    spread,
    spread_by_appearance,
    spread_in_time,
    spread_several,
)
from skstp.proposals.frame_regions import candidate_regions, cross_sections, lasting_flow
from skstp.proposals.fusion import fuse, fuse_first
from skstp.proposals.objectness_map import ObjectnessMap, RegionModel
from skstp.proposals.pool import PoolBuilder
from skstp.proposals.region_features import REGION_CUES, region_features
from skstp.proposals.scene import describe_scene, flow_contrast
from skstp.proposals.selection import covering_order, mean_overlaps
from skstp.proposals.targets import mask_overlaps
from skstp.proposals.tracking import strongest_links, track_regions
from skstp.table import FeatureTable
from skstp.tubes import box_iou
from tests.scenes import grid_hierarchy, pack, random_video, sliding_square, sliding_square_hierarchy, within


def scene_of(hierarchy):
    return describe_scene(hierarchy.superpixels, hierarchy.analysis)


def dense(rows):
    matrix = np.zeros((len(rows.starts) - 1,) * 2)
    matrix[np.repeat(np.arange(len(matrix)), np.diff(rows.starts)), rows.others] = rows.weights
    return matrix


def carried_boxes(scene, boxes, frame):
    seed = np.flatnonzero(within(scene, boxes) & (scene.frames == frame)).astype(np.uint32)
    return tube_boxes(scene, track_regions(scene, np.zeros(len(scene.area), np.float32), [seed]))[0][0]


@pytest.mark.parametrize("frame", [0, 4, 7])
def test_a_region_is_carried_both_ways(frame):
    scene, boxes = sliding_square()
    np.testing.assert_array_equal(carried_boxes(scene, boxes, frame), boxes)


def test_an_occlusion_is_bridged():
    scene, boxes = sliding_square(14, hidden=(5, 6, 7))
    found = carried_boxes(scene, boxes, 1)
    np.testing.assert_array_equal(found[9:], boxes[9:])
    assert box_iou(found, boxes).min() > 0.5


def test_a_tube_ends_when_its_object_leaves():
    scene, boxes = sliding_square(14, size=(48, 40))
    assert np.isnan(carried_boxes(scene, boxes, 0)[:, 0]).tolist() == [False] * 8 + [True] * 6


@pytest.mark.parametrize("width", [1, 3, 9])
def test_the_strongest_links_are_those_that_sorting_finds(width):
    scene = scene_of(grid_hierarchy(random_video(0)))
    for rows in (scene.beside, scene.before):
        matrix, links = dense(rows), strongest_links(rows, width)
        np.testing.assert_array_equal(np.sort(links.weights), np.sort(matrix)[:, -width:])
        np.testing.assert_array_equal(np.take_along_axis(matrix, links.others, axis=1), links.weights)


def test_flow_contrast_is_the_difference_over_the_speed():
    flow, pairs = np.array([[3, 4], [0, 0], [-3, -4]], np.float32), np.array([[0, 1], [0, 2], [1, 1]], np.int32)
    assert flow_contrast(flow, pairs, 0.5) == pytest.approx([5 / 1.75, 10 / 3, 0])


def test_two_things_that_look_alike_are_parted_by_how_they_moved_before():
    hierarchy = grid_hierarchy(np.full((6, 24, 48, 3), 120, np.uint8))
    scene = scene_of(hierarchy)
    left = scene.x < 20
    flow = np.outer(left & (scene.frames < 3), [2, 0]).astype(np.float32)
    regions = candidate_regions(scene, np.zeros(len(left), np.float32), lasting_flow(scene, flow), 4)
    sets = [{*regions.member_list(index)} for index in range(len(regions.starts) - 1)]
    assert {*np.flatnonzero(left & (scene.frames == 4))} in sets


def test_mask_overlaps_match_those_of_sets():
    scene, boxes = sliding_square()
    inside = within(scene, boxes)
    regions = candidate_regions(scene, inside.astype(np.float32), scene.flow, 3)
    truth = {*np.flatnonzero(inside & (scene.frames == 3))}
    sets = [{*regions.member_list(index)} for index in range(len(regions.starts) - 1)]
    expected = [len(truth & each) / len(truth | each) for each in sets]
    assert mask_overlaps(scene, inside[None].astype(np.float32), regions, 3)[0] == pytest.approx(expected)


def test_outlines_interpolate_gaps_and_hold_the_ends_only_when_asked():
    scene, boxes = sliding_square()
    members = pack(within(scene, boxes) & np.isin(scene.frames, [1, 5]))[None]
    found, areas = tube_boxes(scene, members)
    np.testing.assert_array_equal(found[0, 1:6], boxes[1:6])
    assert np.isnan(found[0, [0, 6, 7]]).all()
    assert areas[0].tolist() == [0, 144, 0, 0, 0, 144, 0, 0]
    np.testing.assert_array_equal(hold_ends(found)[0], boxes[[1, 1, 2, 3, 4, 5, 5, 5]])


def test_a_frames_regions_include_the_object_and_describe_it():
    scene, boxes = sliding_square()
    inside = within(scene, boxes)
    shapes = candidate_regions(scene, inside.astype(np.float32), scene.flow, 3)
    section, is_empty = cross_sections(scene, pack([inside & (scene.frames != 1)]), np.array([1, 3]))
    assert is_empty.tolist() == [[True, False]]
    assert set(section.members) in [set(shapes.member_list(index)) for index in range(len(shapes.starts) - 1)]
    features, found = region_features(scene, np.tile(inside[:, None], len(REGION_CUES)).astype(np.float32), section)
    np.testing.assert_array_equal(found[0], boxes[3])
    size, fill, aspect, perimeter, rim = features.values[0, :5]
    assert (size, fill, aspect, perimeter, rim) == pytest.approx((144 / 48 / 96, 1, 1, 2, 0), abs=1e-3)
    assert features.select(["histogram_contrast", "objectness", "objectness_contrast"]) == pytest.approx(1)


def test_a_vote_mends_what_single_tubes_get_wrong():
    scene, boxes = sliding_square()
    inside = within(scene, boxes)
    voters = np.tile(inside, (5, 1))
    for index, voter in enumerate(voters):
        voter[np.flatnonzero(inside)[index::5]] = False
        voter[np.flatnonzero(inside)[-1] + 1 + index] = True
    fused = fuse(pack(voters), tube_boxes(scene, pack(voters))[0], np.ones(5), np.array([0]))
    np.testing.assert_array_equal(fused[0], pack(inside))


@pytest.mark.parametrize(("n_strays", "sources", "is_mended"), [(1, ["a"], True), (1, ["b"], False), (9, ["a"], False)])
def test_the_first_tube_gives_way_to_a_vote_that_is_like_it(n_strays, sources, is_mended):
    hierarchy, boxes = sliding_square_hierarchy()
    scene = scene_of(hierarchy)
    square = within(scene, boxes)
    voters = np.tile(square, (8, 1))
    for frame, voter in enumerate(voters):  # each has a stray in another frame, and the first more in all
        voter[np.flatnonzero(square & (scene.frames == frame))[-1] + 1] = True
    for stray in range(n_strays):
        voters[0] |= within(scene, boxes[:, [0, 3, 0, 3]] + [0, 0, 4, 4] + 4 * np.tile(divmod(stray, 3), 2))
    cues = FeatureTable.from_columns(dict.fromkeys(REGION_CUES, square))
    model = RegionModel(SimpleNamespace(predict=lambda X: X[:, 0]), np.array(["fill"]))
    objectness = ObjectnessMap(
        SimpleNamespace(hierarchy=hierarchy, graph=hierarchy), cues["objectness"], cues, scene, (model,)
    )
    builder = PoolBuilder(objectness, False, 1)
    pool = builder.add(objectness.make_tubes(voters), "a")
    before = pool.tubes(np.arange(3), np.array([0.9, 0.5, 0.4]))
    after = fuse_first(before, pool, sources, objectness, builder)
    np.testing.assert_array_equal(after.boxes, [boxes if is_mended else before.boxes[0], *before.boxes[1:]])
    np.testing.assert_array_equal(after.masks[0].members, pack(square if is_mended else voters[0]))
    np.testing.assert_array_equal(after.scores, before.scores)


def test_the_order_matches_the_obvious_greedy_one():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 20, (40, 3, 2))
    boxes, scores = np.dstack([corners, corners + rng.uniform(5, 20, (40, 3, 2))]), rng.random(40)
    boxes[::4, 0] = np.nan
    overlaps = np.array([box_iou(boxes, tube)[:, ~np.isnan(tube[:, 0])].mean(axis=1) for tube in boxes])
    np.testing.assert_allclose(mean_overlaps(boxes, np.arange(40)), overlaps, atol=1e-5)
    present = ~np.isnan(boxes[..., 0])
    likeness = np.square(box_iou(boxes[:, None], boxes).sum(axis=2) / (present[:, None] | present).sum(axis=2))
    weights, order = scores**2 / np.square(likeness).sum(axis=1) ** 0.6, [7]
    while len(order) < 40:
        others = [row for row in range(40) if row not in order]
        order.append(max(others, key=lambda row: weights @ likeness[:, [*order, row]].max(axis=1)))
    assert covering_order(boxes, scores, 99, 2, [7]).tolist() == order


def test_the_order_takes_the_middle_of_a_group_and_then_a_faint_object():
    lefts, scores = np.array([0, 1, 2, 3, 4, 50.0]), np.array([0.62, 0.6, 0.6, 0.6, 0.6, 0.4])
    boxes = np.column_stack([lefts, 0 * lefts, lefts + 30, 0 * lefts + 30])[:, None]
    assert covering_order(boxes, scores, 2).tolist() == [2, 5]


def test_spreading_solves_its_linear_system():
    scene = scene_of(grid_hierarchy(random_video(0)))
    data = np.random.default_rng(0).random((len(scene.area), 3))

    def solved(rows):
        matrix = 0.8 * dense(rows)
        return np.linalg.solve(np.eye(len(data)) - matrix, data * (1 - matrix.sum(axis=1, keepdims=True)))

    np.testing.assert_allclose(_in_space(scene, data.astype(np.float32), 0.8, 60), solved(scene.beside), atol=1e-4)
    in_time = (solved(scene.before) + solved(scene.after)) / 2
    np.testing.assert_allclose(spread_in_time(scene, data[:, :2], 0.8), in_time[:, :2], atol=1e-4)


def test_arrays_that_are_spread_together_do_not_mix():
    scene = scene_of(grid_hierarchy(random_video(0)))
    data, keeps = np.random.default_rng(0).random((4, len(scene.area))), [0.1, 0.5, 0.9, 0.7]
    alone = [spread(scene, *each) for each in zip(data, keeps, strict=True)]
    np.testing.assert_array_equal(spread_several(scene, list(data), keeps, 2), alone)


def test_spreading_by_looks_keeps_colours_apart():
    scene, boxes = sliding_square()
    inside = within(scene, boxes)
    np.testing.assert_allclose(spread_by_appearance(scene, inside, scene.area), inside, atol=0.1)


def test_distances_to_the_rim_are_close_to_dijkstras():
    pairs = grid_hierarchy(random_video(0, (1, 48, 64))).analysis.spatial.pairs
    costs, sources = np.random.default_rng(0).uniform(0.2, 1, len(pairs)), np.arange(192) % 16 == 0
    exact = dijkstra(coo_array((costs, pairs.T), (192, 192)), False, np.flatnonzero(sources), min_only=True)
    ratios = distance_to(sources, pairs, costs)[~sources] / exact[~sources]
    assert ratios.min() > 0.9999  # each is the cost of a real path
    assert ratios.mean() < 1.005


def test_minimax_distances_are_close_to_those_along_the_minimum_spanning_tree():
    pairs = grid_hierarchy(random_video(0, (1, 48, 64))).analysis.spatial.pairs
    costs, sources = np.random.default_rng(0).uniform(0.2, 1, len(pairs)), np.arange(192) % 16 == 0
    tree = minimum_spanning_tree(coo_array((costs, pairs.T), (192, 192)))
    # A high power makes the sum along a path its dearest step.
    exact = dijkstra(tree.power(400), False, np.flatnonzero(sources), min_only=True) ** (1 / 400)
    ratios = distance_to(sources, pairs, costs, summed=False)[~sources] / exact[~sources]
    assert ratios.min() > 0.99
    assert np.median(ratios) < 1.01
