import numpy as np
import pytest

from skstp.io import read_tubes, write_tubes
from tests.io.samples import two_objects


def read(path, *ends, ids=(1, 2)):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"1,{tube},11,11,20,20{end}\n" for tube, end in zip(ids, ends, strict=True)))
    return read_tubes(path)


@pytest.mark.parametrize(
    ("name", "ends", "scores", "names"),
    [
        ("gt/gt.txt", [",1,-1,-1,-1", ",0,-1,-1,-1"], [np.nan], None),
        ("street.txt", [",1,-4.1,-7.3,0", ",0,-1,-1,-1"], [np.nan], None),
        ("gt.txt", [",1.00,-1,-1,-1", ",0.00,-1,-1,-1"], [np.nan], None),
        ("a.txt", [",1,3,0.5", ",0,7,1"], [np.nan], ("3",)),
        ("a.txt", [",0.9,0,-1", ",0.4,2,-1"], [0.9, 0.4], ("0", "2")),
        ("a.txt", [",0.9,1,0.5", ",0,1,0.5"], [0.9, 0], ("1", "1")),
        ("a.txt", [",0,-1,-1,-1", ",0,-1,-1,-1"], [0, 0], None),
        ("a.txt", [",-1,-1,-1,-1", ",-1,-1,-1,-1"], [np.nan] * 2, None),
        ("a.txt", ["", ""], [np.nan] * 2, None),
    ],
)
def test_the_seventh_column_is_a_flag_or_a_confidence(tmp_path, name, ends, scores, names):
    tubes = read(tmp_path / name, *ends)
    np.testing.assert_allclose(tubes.scores, scores)
    assert (tubes.names, tubes.boxes[0, 0].tolist()) == (names, [10, 10, 30, 30])


def test_a_box_with_no_visibility_is_occluded(tmp_path):
    assert read(tmp_path / "gt.txt", ",1,1,0.2", ",1,1,0").occluded.tolist() == [[False], [True]]


@pytest.mark.parametrize(("stated", "ids"), [((12, 7), [6, 11]), ((0, 3), [0, 3])])
def test_ids_count_from_1_unless_one_is_0(tmp_path, stated, ids):
    assert read(tmp_path / "a.txt", "", "", ids=stated).ids.tolist() == ids


def test_a_score_of_0_is_not_written_as_a_flag(tmp_path):
    write_tubes(two_objects(scores=[1, 0]), tmp_path / "a.txt")
    assert read_tubes(tmp_path / "a.txt").scores.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("name", "frames", "observed"),
    [
        ("gt.txt", [2, 3, 5], range(12)),
        ("gt.txt", [0, 5, 10], [0, 5, 10]),
        ("result.txt", [2, 3, 5], [2, 3, 4, 5]),
        ("result.txt", [1, 3, 7], [1, 3, 5, 7]),
        ("result.txt", [0, 7, 11], [0, 7, 11]),
    ],
)
def test_which_frames_were_labelled(tmp_path, name, frames, observed):
    (tmp_path / name).write_text("".join(f"{frame + 1},1,11,11,20,20,1,-1,-1,-1\n" for frame in frames))
    assert np.flatnonzero(read_tubes(tmp_path / name, n_frames=12).observed).tolist() == list(observed)
