from pathlib import Path

import numpy as np
import pytest

from skstp.io import read_tubes
from skstp.pixels import analysis
from skstp.tubes import box_iou

QUIET = "--overlay none --no-page"


@pytest.fixture
def truth():
    return read_tubes("labels/a.csv", video="clip.mp4")


def write_boxes(truth, *frames):
    rows = [f"7,{frame},{','.join(map(str, truth.boxes[0, frame]))},cat" for frame in frames]
    Path("boxes.csv").write_text("\n".join(["tube,frame,x0,y0,x1,y1,name", *rows]))


def test_boxes_are_followed_and_the_results_export(cli, truth):
    write_boxes(truth, 3)
    result = cli("follow clip.mp4 --labels boxes.csv -o out -f cvat --json").json
    assert [Path(file).name for file in result["files"]] == [
        "followed.tubes",
        "followed-cvat.xml",
        "overlay.mp4",
        "index.html",
    ]
    (summary,) = result["objects"]
    assert [summary[key] for key in ("id", "name", "first", "last", "given", "check_frame")] == [7, "cat", 0, 11, 1, 11]
    assert cli("export out -f coco --shapes masks -o coco").code == 0
    assert box_iou(read_tubes("coco/clip.json").boxes, truth.boxes).min() > 0.7


def test_a_correction_needs_overwrite_and_with_the_cache_no_pixel_work(cli, truth, monkeypatch):
    write_boxes(truth, 3)
    assert "check frame" in cli(line := f"follow clip.mp4 --labels boxes.csv -o out --cache c {QUIET}").out
    monkeypatch.setattr(analysis, "analyse_frame", None)
    assert Path(cli(f"{line} -f mot --json").json["files"][-1]).exists()
    write_boxes(truth, 3, 9)
    assert "it differs in: labels" in cli(line).err
    assert cli(f"{line} --overwrite --no-extend --json").json["objects"][0]["last"] == 9


def test_followed_tubes_as_labels_give_only_their_drawn_boxes(cli, truth):
    write_boxes(truth, 3, 9)
    cli(f"follow clip.mp4 --labels boxes.csv -o out {QUIET}")
    line = f"follow clip.mp4 --labels out/followed.tubes {QUIET} --json -o"
    assert cli(f"{line} drawn").json["objects"][0]["given"] == 2
    assert cli(f"{line} all --no-keyframes").json["objects"][0]["given"] == 12
    assert "input" in cli(f"{line} out --overwrite").err


def test_chosen_frames_a_crop_and_settings(cli, truth):
    write_boxes(truth, 0, 4)
    choices = "--start 2 --stride 2 --crop 2,2,128,96 --set supervoxels__n_superpixels=300"
    assert "1 of the 2 boxes" in cli(f"follow clip.mp4 --labels boxes.csv -o out {choices} {QUIET}").err
    tubes = read_tubes("out/followed.tubes")
    assert tubes.frames.tolist() == [2, 4, 6, 8, 10]
    np.testing.assert_array_equal(tubes.boxes[0, 1], truth.boxes[0, 4])
    assert box_iou(tubes.boxes, truth.boxes[:, 2::2]).min() > 0.7


def test_propose_and_follow_do_not_share_a_folder(cli):
    assert cli(f"follow clip.mp4 --labels labels/a.csv -o out {QUIET}").code == 0
    assert "tubes of another command" in cli("propose videos/b.mp4 -o out --overwrite").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clip.mp4 --labels boxes.csv --preset paper", "'paper'"),
        ("clip.mp4 --labels none.csv", "no file of tubes none.csv"),
        ("clip.mp4 --labels boxes.csv --start 5", "no box in the chosen frames"),
        ("clip.mp4 --labels boxes.csv -f coco --classes dog", "has the class 'cat'"),
        ("videos --labels boxes.csv", "folder of videos"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(cli, truth, arguments, message):
    write_boxes(truth, 3)
    outcome = cli(f"follow {arguments} -o out")
    assert (outcome.code > 0, outcome.err.count("\n"), Path("out").exists()) == (True, 1, False)
    assert message in outcome.err
