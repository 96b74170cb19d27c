import shutil

import numpy as np
import pytest

from skstp.datasets import load_mot
from tests.datasets.trees import grey_frame, write_avi, write_image, write_text

NONE = [np.nan] * 4
INFO = "[Sequence]\nname=a\nimDir=img1\nframeRate=25\nseqLength=4\nimWidth=24\nimHeight=16\nimExt=.jpg\n"
# Person 7 walks out of the frame, and 9 is flagged to be ignored.
TRUTH = "1,7,3,5,4,6,1,1,1\n2,7,23,-1,4,6,1,1,1\n3,7,25,1,4,6,1,1,1\n1,9,1,1,4,4,0,7,1\n"


def write_sequence(folder):
    write_text(folder / "gt/gt.txt", TRUTH)
    write_text(folder / "seqinfo.ini", INFO)
    for number in range(1, 5):
        write_image(folder / f"img1/{number:06}.jpg", grey_frame())
    return folder


@pytest.fixture
def sequence(tmp_path):
    return write_sequence(tmp_path / "MOT17/train/MOT17-02-DPM")


def test_boxes_count_from_zero_and_end_at_the_frames_edge(sequence):
    (tubes,) = load_mot(sequence).tubes
    np.testing.assert_array_equal(tubes.boxes, [[[2, 4, 6, 10], [22, 0, 24, 4], NONE, NONE]])
    assert tubes.observed.all()
    assert load_mot(sequence, clip_boxes=False).tubes[0].boxes[0, 1].tolist() == [22, -2, 26, 4]


def test_a_release_gives_its_labelled_sequences_and_groups_the_copies(sequence, tmp_path):
    for name in ("train/MOT17-02-SDP", "train/MOT17-04-DPM", "test/MOT17-01-DPM"):
        write_sequence(tmp_path / "MOT17" / name)
    shutil.rmtree(tmp_path / "MOT17/test/MOT17-01-DPM/gt")
    assert load_mot(tmp_path).groups == ["MOT17-02", "MOT17-02", "MOT17-04"]
    (sequence / "gt/gt.txt").unlink()
    assert load_mot(tmp_path, missing="skip").missing == [sequence.name]


def test_one_video_file_may_stand_for_the_frames(sequence):
    expected = load_mot(sequence).tubes[0].boxes
    shutil.rmtree(sequence / "img1")
    write_avi(sequence / "street.avi", [grey_frame()] * 4)
    np.testing.assert_array_equal(load_mot(sequence).tubes[0].boxes, expected)
    shutil.copy(sequence / "street.avi", sequence / "result.avi")
    with pytest.raises(ValueError, match="Keep one"):
        load_mot(sequence)


@pytest.mark.parametrize(("lost", "message"), [(1, "lacks the frame 1"), (3, "lacks the frame 3"), (4, "says 4")])
def test_a_lost_frame_does_not_shift_the_labels(sequence, lost, message):
    (sequence / f"img1/{lost:06}.jpg").unlink()
    with pytest.raises(FileNotFoundError, match=message):
        load_mot(sequence)


def test_seqinfo_is_optional_and_may_be_typed_loosely(sequence):
    (sequence / "seqinfo.ini").unlink()
    assert load_mot(sequence).tubes[0].n_frames == 4
    (sequence / "img1").rename(sequence / "frames")
    write_text(sequence / "seqinfo.ini", '\ufeff[sequence]\r\n\r\nIMDIR = "frames"\r\n  seqLength: 4 ; all\r\n')
    assert load_mot(sequence).tubes[0].n_frames == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("=24", "=48", "says 48"), ("Length=4", "Length=3", "says 3"), ("=16", "=tall", "tall"), ("[Sequence]", "", "")],
)
def test_seqinfo_that_is_malformed_or_of_other_footage_is_refused(sequence, old, new, message):
    write_text(sequence / "seqinfo.ini", INFO.replace(old, new))
    with pytest.raises(ValueError, match=rf"seqinfo\.ini.*{message}"):
        load_mot(sequence)


def test_the_real_dataset(data_dir):
    (tubes,) = load_mot(data_dir / "mot15", names=["TUD-Stadtmitte"]).tubes
    assert (len(tubes), tubes.n_frames, tubes.present.sum()) == (10, 179, 1156)
