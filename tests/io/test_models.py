import io
import json
import pickle
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from skstp import PrimSource, load_pipeline, save_pipeline
from skstp.datasets import make_moving_objects
from skstp.io.models import VERSION
from skstp.presets.loading import preset_path
from skstp.presets.recipes import make_pipeline
from tests.io.mutations import mutants, read_members
from tests.io.mutations import rewrite as replace_members

FIXTURES = Path(__file__).parent / "fixtures"
VERSIONS = "version-1", "version-1-paper", "version-2", "version-3", "version-4", "version-5"
N_MUTANTS = 150


@pytest.fixture(scope="module")
def data():
    return make_moving_objects(2, n_frames=4, frame_shape=(48, 64), random_state=0)


class Homemade(GaussianNB):
    pass


def test_a_class_from_elsewhere_is_not_loaded_unasked(tmp_path):
    save_pipeline(make_pipeline().set_params(merge__estimator=Homemade()), path := tmp_path / "model.skstp")
    with pytest.raises(ValueError, match=r"trusted=.*Homemade"):
        load_pipeline(path)


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["pipeline.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"pipeline.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("preset", "changes"), [("default", {}), ("paper", {}), ("paper", {"merge__estimator": GaussianNB()})]
)
def test_a_saved_pipeline_predicts_the_same(tmp_path, data, preset, changes):
    pipe = make_pipeline(preset).set_params(supervoxels__n_superpixels=np.int64(60), propose__n_proposals=20, **changes)
    pipe.steps.insert(1, ("flatten", "passthrough"))
    pipe.set_params(supervoxels__memory=tmp_path).fit(data.videos, data.tubes)
    save_pipeline(pipe, tmp_path / "model.skstp")
    loaded = load_pipeline(tmp_path / "model.skstp")
    assert loaded["supervoxels"].memory is None
    for ours, theirs in zip(loaded.predict(data.videos), pipe.predict(data.videos), strict=True):
        np.testing.assert_array_equal(ours.boxes, theirs.boxes)
        np.testing.assert_array_equal(ours.scores, theirs.scores)


def test_a_file_of_format_version_1_gives_the_tubes_that_it_gave(data):
    pipe = load_pipeline(FIXTURES / "version-1.skstp")
    assert pipe["supervoxels"].n_superpixels == 120
    # The figures are those of the release that wrote the file. A thresholded tube's score rests on the models alone.
    assert pipe.score(data.videos, data.tubes) > 0.965 - 0.02
    (tubes,) = pipe.set_params(propose__n_draws=0, propose__n_seeds=0, propose__n_fused=0).predict(data.videos[:1])
    assert tubes.scores[0] == pytest.approx(0.622055, abs=1e-3)


def test_an_earlier_version_keeps_all_its_work_at_its_own_resolution():
    segmenters = [load_pipeline(FIXTURES / f"version-{version}.skstp")["supervoxels"] for version in (3, 4)]
    assert [segmenter._pixel_settings().detail_side for segmenter in segmenters] == [300, 400]


def test_the_regularisation_of_an_earlier_version_is_kept():
    ranker = load_pipeline(FIXTURES / "version-1.skstp")["propose"].proposer_.ranker_.estimator_
    assert ranker.alpha == pytest.approx(1 / 0.03)
    with warnings.catch_warnings(action="error"):
        clone(ranker).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("name", VERSIONS)
def test_each_released_version_opens_and_can_be_saved_again(tmp_path, data, name):
    pipe = load_pipeline(FIXTURES / f"{name}.skstp")
    save_pipeline(pipe, tmp_path / "again.skstp")
    assert load_pipeline(tmp_path / "again.skstp").score(data.videos, data.tubes) == pipe.score(data.videos, data.tubes)
    assert pipe.score(data.videos, data.tubes) > 0.6
    assert list(pipe["merge"].feature_names_in_) == list(pipe["pairs"].get_feature_names_out())


@pytest.mark.parametrize("name", VERSIONS)
@pytest.mark.filterwarnings("ignore:.*no effect")
def test_a_changed_file_is_refused_by_name_or_gives_sound_tubes(tmp_path, data, name):
    original = FIXTURES / f"{name}.skstp"
    hierarchies = load_pipeline(original)[0].set_params(n_superpixels=30).transform(data.videos[:1])
    for change in mutants(original, path := tmp_path / "mutant.skstp", N_MUTANTS):
        try:
            pipe = load_pipeline(path)
        except ValueError as error:
            assert "mutant.skstp" in str(error), change  # noqa: PT017
            continue
        try:
            (tubes,) = pipe[1:].set_params(propose__n_proposals=3).predict(hierarchies)
        except ValueError, TypeError:  # a sound file whose steps or features do not go together
            assert change.startswith("pipeline.json"), change
            continue
        assert len(tubes) == 3, change
        assert "paper" in name or np.isfinite(tubes.scores).all(), change


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_nan_in_any_array_is_refused(tmp_path, preset):
    arrays = {
        name: np.load(io.BytesIO(data)) for name, data in read_members(preset_path(preset)).items() if "npy" in name
    }
    names = [name for name, array in arrays.items() if array.dtype.kind == "f"]
    assert len(names) > 3
    for name in names:
        arrays[name].flat[-1] = np.nan
        replace_members(preset_path(preset), tmp_path / "nan.skstp", {name: lambda _, name=name: arrays[name]})
        with pytest.raises(ValueError, match=r"nan\.skstp.*finite"):
            load_pipeline(tmp_path / "nan.skstp")


def test_a_forest_loads_once_its_types_are_trusted(tmp_path, data):
    pipe = make_pipeline("paper").set_params(merge__estimator=RandomForestClassifier(3), propose__n_proposals=20)
    save_pipeline(pipe.fit(data.videos, data.tubes), path := tmp_path / "forest.skstp")
    loaded = load_pipeline(path, trusted=["sklearn.tree._tree.Tree"])
    assert loaded.score(data.videos, data.tubes) == pipe.score(data.videos, data.tubes)


def test_code_is_not_saved_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "model.skstp").write_text("old")
    with pytest.raises(TypeError, match="flow="):
        save_pipeline(make_pipeline().set_params(supervoxels__flow=print), path, overwrite=True)
    with pytest.raises(FileExistsError):
        save_pipeline(make_pipeline(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, members: manifest.update(version=VERSION + 1), "newer skstp"),
        (lambda manifest, members: manifest["pipeline"].update({"class": "Popen"}), "Popen"),
        (lambda manifest, members: members.update({"0.npy": pickle.dumps([1])}), "pickle"),
        (lambda manifest, members: members.pop("0.npy"), "0.npy"),
    ],
)
def test_a_strange_file_is_refused_by_name(tmp_path, change, message):
    save_pipeline(load_pipeline("paper"), path := tmp_path / "strange.skstp")
    rewrite(path, change)
    with pytest.raises(ValueError, match=f"strange.skstp.*{message}"):
        load_pipeline(path)


def test_other_files_and_unknown_presets(tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(make_pipeline()))
    with pytest.raises(ValueError, match="save_pipeline"):
        load_pipeline(tmp_path / "model.pkl")
    with pytest.raises(FileNotFoundError, match="default, fast, paper"):
        load_pipeline("best")


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match=r"'more'.*Fit again"):
        save_pipeline(load_pipeline().set_params(propose__sources=[("more", PrimSource())]), tmp_path / "a.skstp")
    assert not list(tmp_path.iterdir())
