from pathlib import Path

import numpy as np

from skstp import SupervoxelSegmenter, UESFlattener
from skstp.io import read_hierarchy, read_video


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


def test_nothing_is_written_if_anything_is_in_the_way(cli):
    Path("supervoxels.mp4").write_text("mine")
    assert cli("segment clip.mp4 -o .").code == 1
    assert (Path("supervoxels.mp4").read_text(), Path("labels.npy").exists()) == ("mine", False)
    assert cli("segment clip.mp4 -o . --overwrite").code == 0
