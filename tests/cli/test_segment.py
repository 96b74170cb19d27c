from pathlib import Path

import numpy as np
import pytest

from skstp import SupervoxelSegmenter, UESFlattener
from skstp.io import read_hierarchy, read_video
from skstp.io.run_record import RECORD
from tests.folders import contents


def test_a_level_is_written_as_labels_and_as_a_video(cli):
    result = cli("segment clip.mp4 -o out -n 30 -f npy -f libsvx --set supervoxels__resolution=64 --json").json
    expected = SupervoxelSegmenter(linkage="balanced", resolution=64).transform(["clip.mp4"])[0].labels(30)
    np.testing.assert_array_equal(np.load("out/labels.npy"), expected, strict=True)
    assert result["supervoxels"] == read_hierarchy("out/labels-libsvx").counts[0] == 30
    assert read_video("out/supervoxels.mp4").shape == (12, 96, 128, 3)


def test_a_saved_hierarchy_gives_levels_and_slices(cli):
    cli("segment clip.mp4 -o first -f hierarchy --overlay none")
    hierarchy = read_hierarchy("first/hierarchy.npz", "clip.mp4")
    cli("segment clip.mp4 -o level --hierarchy first/hierarchy.npz -n 7")
    np.testing.assert_array_equal(np.load("level/labels.npy"), hierarchy.labels(7))
    cli("segment clip.mp4 -o slice --hierarchy first/hierarchy.npz --slice motion --sigma 3")
    np.testing.assert_array_equal(np.load("slice/labels.npy"), UESFlattener(sigma=3).transform([hierarchy])[0].labels())


@pytest.mark.parametrize(("is_recorded", "option", "cause"), [(False, "", "exists"), (True, "--overwrite", "has been")])
def test_nothing_is_written_if_anything_is_in_the_way(cli, is_recorded, option, cause):
    if is_recorded:
        cli("segment clip.mp4 -o .")
    Path("supervoxels.mp4").write_text("mine")
    before = contents(".")
    code, _, err = cli(f"segment clip.mp4 -o . {option}")
    assert (code, f"supervoxels.mp4 {cause}" in err, contents(".")) == (1, True, before)


@pytest.mark.parametrize("source", ["out/supervoxels.mp4", "clip.mp4 --hierarchy out/hierarchy.npz --slice motion"])
def test_an_input_is_never_replaced(cli, source):
    cli("segment clip.mp4 -o out -f hierarchy")
    before = contents("out")
    code, _, err = cli(f"segment {source} -o out -f hierarchy --overwrite")
    assert (code, "is read as input" in err, contents("out")) == (1, True, before)


def test_a_level_of_the_input_hierarchy_is_never_replaced(cli):
    cli("segment clip.mp4 -o out -f libsvx --overlay none")
    code, _, err = cli("segment clip.mp4 -o out -f libsvx --hierarchy out/labels-libsvx/00 --overwrite")
    assert (code, "is read as input" in err) == (1, True)


def test_overwriting_replaces_only_the_files_that_are_asked_for(cli):
    cli("segment clip.mp4 -o out -f hierarchy -f npy -f libsvx")
    saved = Path("out/hierarchy.npz").read_bytes()
    again = "segment clip.mp4 -o out --hierarchy out/hierarchy.npz -n 7 -f npy -f libsvx"
    assert "--overwrite" in cli(again).err
    assert cli(f"{again} --overwrite").code == 0
    assert (np.load("out/labels.npy").max(), Path("out/hierarchy.npz").read_bytes()) == (6, saved)


def test_the_files_of_a_release_without_records_are_moved_aside(cli):
    command = "segment clip.mp4 -o out -f hierarchy -f npy -f libsvx"
    cli(command)
    for record in list(Path("out").rglob(RECORD)):
        record.unlink()
    before = contents("out")
    code, _, err = cli(f"{command} -n 7 --overwrite")
    assert (code, "skstp-replaced-1" in err, contents("out/skstp-replaced-1")) == (0, True, before)
    assert np.load("out/labels.npy").max() == 6
