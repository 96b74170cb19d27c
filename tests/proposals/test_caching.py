"""With ``memory``, a fit repeats only what its parameters or its data change, and gives what it would without."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.linear_model import Ridge

from skstp import SupervoxelSegmenter
from skstp.datasets import make_moving_objects
from skstp.datasets.davis import save_davis
from skstp.learning.boosting import BoostedTrees
from skstp.pixels import overlap
from skstp.presets.recipes import make_pipeline
from skstp.proposals import objectness, sources, template_training
from tests.io.samples import assert_same
from tests.proposals.test_template_tracker import parade

pytestmark = pytest.mark.filterwarnings("ignore::skstp.learning.crossfit.InSampleWarning")
FEW_TREES = {f"propose__objectness__{part}estimator__n_trees": 5 for part in ("", "region_", "still_region_")}


@pytest.fixture(scope="module")
def data():
    return tuple(zip(*(parade(seed, pan=3 * (seed < 2), n_frames=10) for seed in range(3)), strict=True))


@pytest.fixture(scope="module")
def pipe(data, tmp_path_factory):
    pipe = make_pipeline().set_params(
        supervoxels__n_superpixels=100,
        supervoxels__memory=tmp_path_factory.mktemp("cache"),
        merge__estimator=BoostedTrees(n_trees=7),
        propose__n_proposals=20,
        **FEW_TREES,
    )
    assert pipe.fit(*data)["propose"].objectness_.template_ is not None
    return pipe


@pytest.fixture
def calls(monkeypatch):
    """Count the calls of the costly parts of a fit, but for the trees of the merges."""
    counts = Counter()

    def spy(owner, name):
        def counted(*args, original=getattr(owner, name)):  # noqa: B008
            counts[name] += getattr(args[0], "n_trees", None) != 7
            return original(*args)

        monkeypatch.setattr(owner, name, counted)

    spy(BoostedTrees, "fit")
    spy(objectness, "_measure_regions")
    spy(sources, "track_regions")
    spy(template_training, "_fit_templates")
    return counts


@pytest.mark.parametrize(
    ("change", "repeated"),
    [
        ({"supervoxels__alpha_flow": 0.5, "propose__ranker__min_precision": 0.2}, set()),
        ({"propose__tracker__n_seeds": 5}, {"track_regions"}),
        ({"propose__objectness__region_estimator__depth": 3}, {"fit", "track_regions"}),
        ({"propose__objectness__region_estimator": Ridge()}, {"track_regions"}),
        ({"propose__objectness__smoothing": 0.4}, {"fit", "_measure_regions", "track_regions"}),
        ({"propose__random_state": 1}, {"fit", "_measure_regions", "track_regions", "_fit_templates"}),
    ],
)
def test_a_trial_repeats_only_what_it_changes(pipe, data, calls, change, repeated):
    trial = clone(pipe).set_params(**change).fit(*data)
    assert set(+calls) == repeated
    uncached = clone(trial).set_params(supervoxels__memory=None).fit(*data)
    assert_same(trial.predict(data[0][:1])[0], uncached.predict(data[0][:1])[0])


def test_other_labels_are_not_served_what_was_learned_before(pipe, data, calls):
    clone(pipe).fit(data[0], [boxes + 1 for boxes in data[1]])
    assert set(+calls) == {"fit", "_measure_regions", "track_regions", "_fit_templates"}


def test_masks_on_disk_are_read_again_only_once_they_change(tmp_path, monkeypatch):
    data = save_davis(make_moving_objects(1, n_frames=3, random_state=0), tmp_path / "davis")
    superpixels, truth = SupervoxelSegmenter().transform(data.videos)[0].superpixels, data.tubes[0]
    before = overlap.areas_inside(superpixels, truth, tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(overlap, "_areas_inside")
        np.testing.assert_array_equal(overlap.areas_inside(superpixels, truth, tmp_path), before)
    with Image.open(path := truth.masks[0].labels.paths[1]) as image:
        image.point(lambda _: 0).save(path)
    after = overlap.areas_inside(superpixels, truth, tmp_path)
    np.testing.assert_array_equal(after, before * (superpixels.frames != 1))
    assert after.sum() < before.sum()
