import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterSampler

from skstp import RandomPrimProposer, SupervoxelSegmenter, UESFlattener, load_pipeline
from skstp.model_selection import WEIGHTS, pipeline_space
from skstp.presets.loading import FITTED

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def names(pipe, step):
    return {name.removeprefix(f"{step}__") for name in pipeline_space(pipe) if name.startswith(step)}


def with_slice(pipe, **parameters):
    pipe.steps.insert(1, ("flatten", UESFlattener(**parameters)))
    return pipe.set_params(pairs=type(pipe["pairs"])(features="paper"))


@pytest.mark.parametrize("preset", FITTED)
@pytest.mark.parametrize("is_own", [True, False], ids=["own space", "common space"])
def test_a_draw_fits_with_no_warning_and_no_new_pixel_work(preset, is_own, clips):
    pipe = load_pipeline(preset).set_params(supervoxels__n_superpixels=60, propose__n_proposals=10)
    (parameters,) = ParameterSampler(pipeline_space(pipe if is_own else None), 1, random_state=0)
    tuned = clone(pipe).set_params(**parameters)
    assert tuned["supervoxels"]._pixel_settings() == pipe["supervoxels"]._pixel_settings()
    assert tuned.fit(clips.videos[:3], clips.tubes[:3]).score(clips.videos[3:], clips.tubes[3:]) > 0


def test_a_pool_is_searched_by_its_parts_and_prim_by_the_steps_before_it():
    paper, default = load_pipeline("paper"), load_pipeline("default")
    assert (names(paper, "supervoxels"), names(paper, "propose")) == (set(WEIGHTS), {"full_duration", "stop_draw"})
    assert names(default, "propose") > {"tracker__n_seeds", "ranker__estimator__alpha", "foreground__min_overlap"}
    assert not any(name.startswith("objectness") for name in names(default, "propose"))
    assert len(names(default, "propose")) == len(pipeline_space(default))
    assert "tracker__n_seeds" not in names(default.set_params(propose__tracker="drop"), "propose")
    ranked = pipeline_space(paper.set_params(propose=RandomPrimProposer()))
    assert set(ranked) == {f"propose__{name}" for name in ("n_keyframes", "n_seeds", "n_fused", "full_duration")}


@pytest.mark.parametrize(
    ("parameters", "left_out"),
    [
        ({}, {"alpha_2hop"}),
        ({"linkage": "balanced", "n_superpixels": 60}, {"alpha_2hop", "alpha_col_t", "alpha_flow_t"}),
        ({"linkage": "balanced"}, set(WEIGHTS)),
    ],
)
def test_weights_that_are_idle_or_pixel_work_are_left_out(parameters, left_out):
    assert set(pipeline_space(SupervoxelSegmenter(**parameters))) == set(WEIGHTS) - left_out


@pytest.mark.parametrize(
    ("parameters", "searched"), [({}, {"sigma"}), ({"n_supervoxels": 99}, {"n_supervoxels"}), ({"levels": 1}, set())]
)
def test_a_slice_takes_the_place_of_the_granularity(parameters, searched):
    pipe = with_slice(load_pipeline("paper"), **parameters)
    assert (names(pipe, "flatten"), names(pipe, "pairs")) == (searched, set())
