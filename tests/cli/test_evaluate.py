import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import Pipeline

import skstp
from skstp.cli import labelled
from skstp.io import read_tubes, write_tubes
from skstp.metrics import bao_scorer, mask_scores, mbao, tracking_scores
from skstp.shots.proposing import WINDOW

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
    assert (result["tracking"], result["masks"]) == (
        {"proposals": 20, **tracking_scores(truth, y_pred)._asdict()},
        None,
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
    expected = mask_scores(data.tubes, pipe.predict(data.videos))
    assert result["masks"] == pytest.approx({"proposals": 20, "videos": 2, **expected._asdict()})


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


def test_auto_reaches_the_pipeline_which_may_find_nothing(cli, monkeypatch, truth):
    asked = []

    def find_nothing(pipe, X):
        asked.append(pipe["propose"].n_proposals)
        return [truth[0][:0]]

    monkeypatch.setattr(Pipeline, "predict", find_nothing)
    result = cli("evaluate clip.mp4 --labels labels/a.csv -n AUTO --json").json
    assert (asked, result["tracking"]["hota"], result["scores"][-1]["mbao"]) == (["auto"], 0, 0)
    assert "or auto" in cli("evaluate clip.mp4 --labels labels/a.csv -n 0").err


def test_copies_of_a_sequence_are_held_out_and_cross_fitted_together(cli, monkeypatch, truth):
    for name, video, tubes in zip(["1-DPM", "1-SDP", "2-DPM"], VIDEOS, truth, strict=True):
        write_tubes(tubes, f"mot/{name}/gt/gt.txt")
        shutil.copy(video, f"mot/{name}")
    seen, fit = [], Pipeline.fit

    def recording_fit(pipe, X, y=None, **arguments):
        seen.extend([arguments] * bool(arguments))
        return fit(pipe, X, y, **arguments)

    monkeypatch.setattr(Pipeline, "fit", recording_fit)
    assert len(cli(f"evaluate mot --dataset mot {QUICK} --preset paper --cv 3 --json").json["bao"]) == 3
    assert seen == [{"merge__groups": groups, "propose__groups": groups} for groups in (["2"], ["1", "1"])]


def test_objects_keep_the_ids_of_their_labels(cli, truth):
    write_tubes(replace(truth[0], ids=[712]), "ids.csv")
    assert cli(f"evaluate clip.mp4 --labels ids.csv {QUICK} --json").json["ids"] == {"clip.mp4": [712]}


def test_videos_of_one_name_in_two_sub_folders_keep_their_own_labels(truth):
    for day, name in [("monday", "a"), ("tuesday", "b")]:
        Path("days", day).mkdir(parents=True)
        shutil.copy(f"videos/{name}.mp4", f"days/{day}/take.mp4")
        shutil.copy(f"labels/{name}.csv", f"days/{day}/take.csv")
    data = labelled.load("days", None, Path("days"), False, video_id=None)
    assert data.names == ["monday/take.mp4", "tuesday/take.mp4"]
    assert [tubes.boxes.tolist() for tubes in data.tubes] == [tubes.boxes.tolist() for tubes in truth[:2]]


def test_overwrite_spares_the_users_page_and_sets_an_unrecorded_report_aside(cli):
    command = f"evaluate clip.mp4 --labels labels/a.csv {QUICK} -o site --overwrite"
    assert cli(command).code == 0
    report = (page := Path("site/index.html")).read_bytes()
    Path("site/skstp-run.json").unlink()
    assert cli(command).code == 0
    assert Path("site/skstp-replaced-1/index.html").read_bytes() == report
    page.write_text("my home page")
    assert "index.html has been changed" in cli(command).err
    Path("site/skstp-run.json").unlink()
    assert "index.html was not written by skstp" in cli(command).err
    assert page.read_text() == "my home page"


@pytest.mark.parametrize("name", ["merge__cv=2", "propose__objectness__random_state=1"])
def test_a_setting_of_the_fit_needs_one(cli, name):
    code, _, err = cli(f"evaluate clip.mp4 --labels labels/a.csv {QUICK} --set {name}")
    assert (code, "only acts in a fit" in err, "--cv" in err) == (2, True, True)


def test_a_long_video_is_scored_on_the_tubes_that_propose_gives(cli, pipe, truth):
    there_and_back = np.resize([*range(12), *range(10, 0, -1)], WINDOW + 8)
    long = skstp.Tubes(truth[0].boxes[:, there_and_back])
    skstp.plot.write_tubes_video(long, "long.mp4", skstp.io.read_video("clip.mp4")[there_and_back], top=0)
    write_tubes(long, "long.csv")
    small = {"supervoxels__resolution": 48, "supervoxels__n_superpixels": 30, "supervoxels__max_frames": WINDOW}
    settings = " ".join(f"--set {name}={value}" for name, value in small.items())
    result = cli(f"evaluate long.mp4 --labels long.csv {QUICK} {settings} --json").json
    expected = skstp.propose("long.mp4", 20, pipe.set_params(**small), split_shots=False)
    assert result["scores"][-1]["mbao"] == pytest.approx(mbao([long], [expected]))
