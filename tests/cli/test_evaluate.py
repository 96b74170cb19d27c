import json
import shutil
from pathlib import Path

import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_score

import skstp
from skstp.io import read_tubes, write_tubes
from skstp.metrics import bao_scorer, mbao

QUICK = "--preset fast -n 20 -j 1"
VIDEOS = [f"videos/{name}.mp4" for name in "abc"]


@pytest.fixture
def truth():
    return [read_tubes(f"labels/{Path(video).stem}.csv", video=video) for video in VIDEOS]


@pytest.fixture
def pipe():
    return skstp.load_pipeline("fast").set_params(propose__n_proposals=20, propose__random_state=0)


def test_the_scores_are_those_of_the_library(cli, pipe, truth):
    result = cli(f"evaluate videos --labels labels {QUICK} --json").json
    y_pred = pipe.predict(VIDEOS)
    assert {row["proposals"]: row["mbao"] for row in result["scores"]} == pytest.approx(
        {count: mbao(truth, y_pred, count) for count in (1, 10, 20)}
    )
    assert f"{mbao(truth, y_pred):.3f}" in Path(result["files"][0]).read_text("utf-8")
    assert cli(f"evaluate videos --labels labels {QUICK}").code == 1
    assert f"{mbao(truth, y_pred):.3f}" in cli(f"evaluate videos --labels labels {QUICK} --overwrite").out


def test_cross_validation_is_that_of_scikit_learn(cli, pipe, truth):
    result = cli(f"evaluate videos --labels labels {QUICK} --cv leave-one-out --json").json
    expected = cross_val_score(pipe, VIDEOS, truth, scoring=bao_scorer, cv=LeaveOneOut())
    assert [bao for (bao,) in result["bao"].values()] == pytest.approx(expected)


def test_labels_may_lie_beside_the_videos_in_any_format(cli, truth):
    expected = cli(f"evaluate videos --labels labels {QUICK} -o first --json").json["bao"]
    for tubes, name in zip(truth, ["A.xml", "b.mp4.txt", "c.json"], strict=True):
        write_tubes(tubes, f"videos/{name}")
    assert cli(f"evaluate videos --labels videos {QUICK} --json").json["bao"] == expected


def test_missing_and_ambiguous_labels_are_named(cli):
    Path("labels/b.csv").unlink()
    assert "first b.mp4" in cli(f"evaluate videos --labels labels {QUICK}").err
    outcome = cli(f"evaluate videos --labels labels {QUICK} --skip-missing --json")
    assert (list(outcome.json["bao"]), "b.mp4" in outcome.err) == (["a.mp4", "c.mp4"], True)
    shutil.copy("clip.mp4", "videos/c.mov")
    assert "two videos" in cli("evaluate videos --labels labels --skip-missing").err
    shutil.copy("labels/a.csv", "labels/a.txt")
    assert "Keep one" in cli("evaluate videos --labels labels --skip-missing").err


def test_a_dataset_is_read_by_its_loader(cli, pipe):
    data = skstp.datasets.save_davis(skstp.datasets.make_moving_objects(2, n_frames=4, random_state=0), "davis")
    result = cli(f"evaluate davis --dataset davis {QUICK} --json").json
    assert result["scores"][-1]["mbao"] == pytest.approx(bao_scorer(pipe, data.videos, data.tubes))


def test_labels_that_count_from_one_need_the_option(cli, truth):
    expected = cli(f"evaluate clip.mp4 --labels labels/a.csv {QUICK} -o first --json").json["bao"]
    write_tubes(skstp.Tubes(truth[0].boxes, start=1), "mine.dat", "csv")
    command = f"evaluate clip.mp4 --labels mine.dat {QUICK}"
    assert "--label-format" in cli(command).err
    assert "--first-frame=1" in cli(f"{command} --label-format csv").err
    assert cli(f"{command} --label-format csv --first-frame 1 --json").json["bao"] == expected


def test_one_video_of_a_coco_file_is_chosen_by_its_id(cli, truth):
    write_tubes(truth[0], path := Path("all.json"))
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"videos": [*document["videos"], {"id": 7}]}))
    assert "--video-id" in cli("evaluate clip.mp4 --labels all.json").err
    assert list(cli(f"evaluate clip.mp4 --labels all.json --video-id 1 {QUICK} --json").json["bao"]) == ["clip.mp4"]
