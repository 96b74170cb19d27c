import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from skstp import SupervoxelSegmenter, UESFlattener
from skstp.datasets import make_moving_objects
from skstp.io import read_hierarchy

SOLVERS = pytest.mark.parametrize("solver", ["tree", "exact"])


def flatten(hierarchy, **parameters):
    return UESFlattener(**parameters).fit_transform([hierarchy])[0]


def assert_is_slice_of(flat, hierarchy):
    labels = flat.cut()
    assert flat.counts.tolist() == [len(flat.source_levels)] == [labels.max() + 1]
    for level in np.unique(flat.source_levels):
        source = hierarchy.cut(hierarchy.counts[level])
        for label in np.flatnonzero(flat.source_levels == level):
            np.testing.assert_array_equal(labels == label, source == source[labels == label][0])


@SOLVERS
@pytest.mark.parametrize("pairs", ["touching", "all"])
def test_the_slice_is_fine_where_things_move(hierarchy, solver, pairs):
    flat = flatten(hierarchy, sigma=10, solver=solver, pairs=pairs)
    assert_is_slice_of(flat, hierarchy)
    levels = flat.source_levels[flat.labels()]
    assert levels[:, :32, :32].max() < 2
    assert (levels[:, 32:, 32:] == 2).all()


def test_a_callable_moves_the_attention(hierarchy):
    flat = flatten(hierarchy, criterion=lambda frame: [[36, 36, 52, 52, 1.0]])
    levels = flat.source_levels[flat.labels()]
    assert levels[:, 32:, 32:].mean() < 1 <= levels[:, :32, :32].min()


@SOLVERS
@pytest.mark.parametrize("compensate_camera", [True, False])
def test_a_still_video_gives_the_coarsest_level(clip, grids, solver, compensate_camera):
    still = read_hierarchy(grids, video=clip[[0, 0, 0, 0]])
    flat = flatten(still, sigma=100, solver=solver, compensate_camera=compensate_camera)
    np.testing.assert_array_equal(flat.labels(), grids[-1])


@SOLVERS
def test_one_level_and_a_slice_stay_as_they_are(hierarchy, clip, grids, solver):
    np.testing.assert_array_equal(flatten(read_hierarchy(grids[1], video=clip), solver=solver).labels(), grids[1])
    once = flatten(hierarchy)
    twice = flatten(once, solver=solver)
    np.testing.assert_array_equal(twice.labels(), once.labels())
    np.testing.assert_array_equal(twice.source_levels, once.source_levels)


def test_levels_can_be_named_by_their_counts(hierarchy):
    assert set(flatten(hierarchy, levels=(20, 100), sigma=100).source_levels) == {0, 1}


@pytest.mark.parametrize("linkage", ["average", "balanced"])
def test_it_ends_a_pipeline_and_finds_sigma_for_a_count(clip, linkage):
    pipe = Pipeline(
        [("supervoxels", SupervoxelSegmenter(linkage=linkage)), ("flatten", UESFlattener(n_supervoxels=60))]
    )
    (hierarchy,), (flat,) = pipe[0].transform([clip]), pipe.transform([clip])
    assert_is_slice_of(flat, hierarchy)
    assert abs(flat.counts[0] - 60) <= 15
    solution = pipe[1].solve(hierarchy)
    assert solution.slice.analysis is hierarchy.analysis
    assert solution.slice.video is hierarchy.video


@pytest.fixture(scope="module")
def objects():
    return make_moving_objects(1, n_frames=6, frame_shape=(96, 128), random_state=0)


@pytest.mark.parametrize("criterion", ["motion", "objectness"])
@pytest.mark.parametrize("linkage", ["average", "balanced"])
def test_the_slice_of_our_own_hierarchies_does_not_collapse(objects, linkage, criterion):
    (hierarchy,) = SupervoxelSegmenter(linkage=linkage).transform(objects.videos)
    slices = [flatten(hierarchy, criterion=criterion, sigma=sigma) for sigma in (0.1, 10, 1000)]
    coarse, default, fine = (flat.counts[0] for flat in slices)
    assert coarse < default < fine
    assert default >= 50
    assert_is_slice_of(slices[1], hierarchy)


def test_a_level_that_is_nearly_the_root_is_not_the_slice(clip, grids):
    corner = (grids[0] == 63).astype(int)
    flat = flatten(read_hierarchy([*grids[:2], corner], video=clip))
    np.testing.assert_array_equal(flat.labels(), flatten(read_hierarchy(grids[:2], video=clip)).labels())
    assert flat.counts[0] > 16


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sigma": 3, "n_supervoxels": 20}, "sigma=3 has no effect with n_supervoxels=20"),
        ({"time_limit": 5}, "time_limit=5 has no effect with solver='tree'"),
        ({"criterion": "objectness", "flow": "dis-fast"}, "flow='dis-fast' has no effect with criterion='objectness'"),
        ({"criterion": lambda frame: frame[..., 0], "compensate_camera": False}, "compensate_camera=False .*criterion"),
        ({"sigma": 0, "pairs": "all"}, "pairs='all' has no effect with sigma=0"),
        ({"levels": 1, "sigma": 300}, "sigma=300 has no effect with levels=1"),
        ({"levels": (20,), "criterion": "objectness"}, "criterion='objectness' has no effect with levels="),
    ],
)
def test_a_parameter_that_does_nothing_warns_once(hierarchy, parameters, message):
    with pytest.warns(UserWarning, match=message) as caught:
        flat, _ = UESFlattener(**parameters).transform([hierarchy, hierarchy])
    assert len(caught) == 1
    others = {name: value for name, value in parameters.items() if not message.startswith(name)}
    np.testing.assert_array_equal(flat.labels(), flatten(hierarchy, **others).labels())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"n_supervoxels": 20, "flow": "dis-fast"},
        {"sigma": 3, "solver": "exact", "time_limit": 5, "levels": (20, 5)},
    ],
)
def test_parameters_that_act_do_not_warn(hierarchy, parameters):
    UESFlattener(**parameters).fit([hierarchy])


def test_the_sigma_found_gives_the_same_slice(hierarchy):
    wanted = flatten(hierarchy, sigma=10).counts[0]
    solution = UESFlattener(n_supervoxels=wanted).solve(hierarchy)
    assert solution.slice.counts[0] == wanted > 4
    np.testing.assert_array_equal(flatten(hierarchy, sigma=solution.sigma).labels(), solution.slice.labels())


@pytest.mark.parametrize(("wanted", "nearest"), [(1, 4), (17, 16), (1000, 64)])
def test_a_count_that_no_sigma_gives_is_approached_by_a_level(clip, grids, wanted, nearest):
    assert flatten(read_hierarchy(grids, video=clip[[0, 0, 0, 0]]), n_supervoxels=wanted).counts[0] == nearest


def test_the_exact_solver_reports_its_gap(hierarchy):
    proven, fast = (UESFlattener(solver=solver).solve(hierarchy) for solver in ("exact", "tree"))
    assert proven.gap == 0
    assert np.isnan(fast.gap)
    assert fast.energy == pytest.approx(proven.energy, rel=1e-3)
    with pytest.warns(ConvergenceWarning, match=r"not proven optimal in 0 s: the gap is \d"):
        assert_is_slice_of(flatten(hierarchy, solver="exact", time_limit=0, sigma=100), hierarchy)


def test_threads_and_order_change_nothing(hierarchy, clip, grids):
    other = read_hierarchy(grids, video=clip[:, ::-1])
    together = UESFlattener(n_jobs=2).transform([other, hierarchy])
    for flat, source in zip(together, [other, hierarchy], strict=True):
        np.testing.assert_array_equal(flat.labels(), flatten(source).labels())


@pytest.mark.parametrize(
    "wrong", [{"criterion": "colour"}, {"sigma": -1}, {"n_supervoxels": 0}, {"levels": ()}, {"solver": "cplex"}]
)
def test_bad_parameters_are_named(hierarchy, wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        UESFlattener(**wrong).fit([hierarchy])


def test_bad_input_is_explained(hierarchy, clip, grids):
    with pytest.raises(TypeError, match="Wrap it in a list"):
        UESFlattener().transform(hierarchy)
    with pytest.raises(TypeError, match="SupervoxelSegmenter or read_hierarchy"):
        UESFlattener().transform([clip])
    with pytest.raises(ValueError, match="video="):
        flatten(read_hierarchy(grids))
