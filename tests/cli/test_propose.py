import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import skstp
from skstp.io import read_shots, read_tubes, read_video
from skstp.io.run_record import RECORD
from tests.folders import contents

QUICK = "--preset fast -n 5 -j 1"
FILES = ["index.html", "overlay.mp4", "proposals.csv", "proposals.tubes", RECORD]


def test_the_files_hold_what_the_library_proposes(cli):
    (result,) = cli(f"propose clip.mp4 -o out {QUICK} --seed 3 --json").json["videos"]
    assert sorted(contents("out")) == FILES
    assert result["shots"] == [{"start": 0, "frames": 12, "tubes": 5}]
    assert sorted(result["files"]) == [str(Path("out", name)) for name in FILES[:-1]]
    expected, written = skstp.propose("clip.mp4", 5, "fast", 3), read_tubes("out/proposals.tubes")
    np.testing.assert_array_equal(written.boxes, expected.boxes)
    np.testing.assert_array_equal(written.mask(0), expected.mask(0))
    assert read_video("out/overlay.mp4").shape == (12, 96, 128, 3)


def test_more_formats_are_added_without_new_work(cli, monkeypatch):
    cli(f"propose clip.mp4 -o out {QUICK}")
    Path("out/proposals.csv").write_text("edited by the user")
    monkeypatch.setattr(skstp, "propose_shots", None)
    files = cli(f"propose clip.mp4 -o out {QUICK} -f csv -f mot -f COCO -f cvat -f yolo --json").json["videos"][0][
        "files"
    ]
    assert Path("out/proposals.csv").read_text() == "edited by the user"
    for path in files[2:6]:
        np.testing.assert_allclose(read_tubes(path, video="clip.mp4").boxes, read_tubes(files[0]).boxes, atol=0.02)


def test_a_range_keeps_the_frame_numbers_of_the_source(cli):
    cli(f"propose clip.mp4 -o out {QUICK} --start 3 --stop 10 --stride 3 --top 0 --no-page")
    (shot,) = read_shots("out/proposals.tubes")
    assert shot.frames.tolist() == [3, 6, 9]
    differences = np.abs(read_video("out/overlay.mp4")[:, None].astype(int) - read_video("clip.mp4")).mean(
        axis=(2, 3, 4)
    )
    assert differences.argmin(axis=1).tolist() == [3, 6, 9]
    assert not Path("out/index.html").exists()


@pytest.mark.parametrize(
    ("change", "named"), [("--seed 1", "seed"), ("-n 4", "proposals"), ("--stop 5", "frames"), ("", "video")]
)
def test_another_run_is_refused_and_then_replaces_all(cli, change, named):
    cli(f"propose clip.mp4 -o out {QUICK} -f mot")
    Path("out/notes.txt").write_text("mine")
    before = contents("out")
    if not change:
        shutil.copy("videos/b.mp4", "clip.mp4")
    code, _, err = cli(f"propose clip.mp4 -o out {QUICK} {change}")
    assert (code, contents("out")) == (1, before)
    assert f"differs in: {named})" in err
    assert cli(f"propose clip.mp4 -o out {QUICK} {change} --overwrite").code == 0
    assert sorted(contents("out")) == sorted([*FILES, "notes.txt"])


def test_a_saved_pipeline_counts_by_its_content(cli):
    for level, code in [(50, 0), (50, 0), (60, 1)]:
        pipe = skstp.load_pipeline("fast").set_params(pairs__n_supervoxels=level)
        if level == 60 or not Path("mine.skstp").exists():
            skstp.save_pipeline(pipe, "mine.skstp", overwrite=True)
        assert cli("propose clip.mp4 -o out -n 5 --preset mine.skstp").code == code


def test_a_file_of_the_user_is_not_replaced(cli):
    Path("index.html").write_text("mine")
    code, _, err = cli(f"propose clip.mp4 -o . {QUICK}")
    assert (code, Path("index.html").read_text()) == (1, "mine")
    assert "index.html was not written by skstp" in err


def test_a_failed_overwrite_leaves_the_old_results(cli):
    cli(f"propose clip.mp4 -o out {QUICK}")
    before = contents("out")
    assert cli(f"propose clip.mp4 -o out {QUICK} --start 99 --overwrite").code == 1
    assert contents("out") == before


@pytest.mark.parametrize(("record", "words"), [('{"version": 3}', "Upgrade skstp"), ("[", "damaged")])
def test_an_unreadable_record_is_named(cli, record, words):
    Path(RECORD).write_text(record)
    assert words in cli(f"propose clip.mp4 -o . {QUICK}").err


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("method", "calls", "resumed_at"), [("Workspace.add", 1, 12), ("OutputFolder._publish", 0, 36)]
)
def test_a_killed_run_resumes_with_nothing_lost(cli, film, method, calls, resumed_at):
    command = f"propose film.avi {QUICK} --stride 2 -o"
    program = f"""
import itertools, os, skstp.cli
from skstp.cli.propose import OutputFolder, Workspace
usual, counter = {method}, itertools.count()
{method} = lambda *arguments: usual(*arguments) if next(counter) < {calls} else os.kill(os.getpid(), 9)
skstp.cli.main({command.split()} + ["out"])
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGKILL
    assert cli(f"{command} out").err == f"skstp: resuming film.avi at frame {resumed_at}\n"
    assert [shot["start"] for shot in cli(f"{command} whole --json").json["videos"][0]["shots"]] == [0, 12, 24]
    resumed, whole = contents("out"), contents("whole")
    assert sorted(resumed) == FILES
    assert all(resumed[name] == whole[name] for name in FILES[:3])


def test_an_unfinished_run_is_not_taken_up_by_another(cli, film, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(skstp.plot, "write_page_and_video", None)
        assert cli(f"propose film.avi -o out {QUICK}").code == 1
    (unfinished,) = Path("out").glob("unfinished-*")
    assert f"not resuming {unfinished}" in cli(f"propose clip.mp4 -o out {QUICK}").err
    assert any(unfinished.iterdir())
    assert [shot.n_frames for shot in read_shots("out/proposals.tubes")] == [12]


def test_one_bad_video_does_not_stop_the_folder(cli):
    Path("videos/b.mp4").write_text("not a video")
    shutil.copy("clip.mp4", "videos/c.MOV")
    shutil.copy("clip.mp4", "videos/é 猫.mp4")
    code, out, err = cli(f"propose videos -o out {QUICK} --overlay none --no-page --json")
    assert (code, len(err.splitlines())) == (1, 1)
    assert [failure["video"] for failure in json.loads(out)["failed"]] == [str(Path("videos/b.mp4"))]
    finished = {path.parent.name for path in Path("out").glob("*/proposals.csv")}
    assert finished == {"a", "c.MOV-tubes", "c.mp4-tubes", "é 猫"}


def test_a_folder_of_frames_is_one_video(cli):
    Path("frames").mkdir()
    for number, frame in enumerate(read_video("clip.mp4")):
        Image.fromarray(frame).save(f"frames/{number}.png")
    for source, output in [("frames/", "a"), ("clip.mp4", "b")]:
        assert cli(f"propose {source} -o {output} {QUICK}").code == 0
    assert Path("a/proposals.csv").read_text() == Path("b/proposals.csv").read_text()


def test_classes_fix_the_list_of_an_export(cli):
    command = f"propose clip.mp4 -o out {QUICK} -f csv -f yolo -f coco --overlay none --no-page"
    assert cli(f"{command} --classes 'dog, cat' --classes object").code == 0
    categories = json.loads(Path("out/proposals-coco.json").read_text())["categories"]
    assert [category["name"] for category in categories] == ["dog", "cat", "object"]
    assert {
        line[0] for path in Path("out/proposals-yolo/labels").iterdir() for line in path.read_text().splitlines()
    } == {"2"}
    assert "differs in: classes" in cli(command).err


def test_a_name_that_the_classes_lack_is_exported_as_an_object(cli, monkeypatch):
    named = skstp.Tubes([[[1, 2, 30, 40]] * 12] * 3, names=["dog", "kite", ""], frame_shape=(96, 128))
    monkeypatch.setattr(skstp, "propose_shots", lambda *_, **__: [named])
    code, _, err = cli(f"propose clip.mp4 -o out {QUICK} -f csv -f coco --overlay none --no-page --classes dog,object")
    assert (code, "kite" in err) == (0, True)
    assert read_tubes("out/proposals-coco.json").names == ("dog", "object", "object")
    assert read_tubes("out/proposals.csv").names == named.names


@pytest.mark.parametrize(
    ("options", "frames"), [("--start 2", [2, 3, 4, 5]), ("--start 1 --stop 5 --stride 2", [1, 3])]
)
def test_only_the_frames_that_were_looked_at_are_exported(cli, options, frames):
    Path("fr").mkdir()
    for number, frame in enumerate(read_video("clip.mp4")[:6], 1):
        Image.fromarray(frame).save(f"fr/frame_{number:06d}.jpg")
    assert cli(f"propose fr -o out {QUICK} {options} -f yolo -f coco -f cvat -f csv -f mot").code == 0
    expected = read_tubes("out/proposals.tubes", video="fr")
    assert np.flatnonzero(expected.observed).tolist() == np.flatnonzero(expected.present.any(axis=0)).tolist() == frames
    for name in ("-yolo", "-coco.json", "-cvat.xml", ".csv", "-mot.txt"):
        found = read_tubes(f"out/proposals{name}", video="fr")
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.02, err_msg=name)
    assert len(json.loads(Path("out/proposals-coco.json").read_text())["images"]) == len(frames)
    assert [len(contents(f"out/proposals-yolo/{name}")) for name in ("labels", "images")] == [len(frames)] * 2


def test_a_video_cut_short_needs_the_option(cli, film):
    whole = Path("film.avi").read_bytes()
    Path("cut.avi").write_bytes(whole[: len(whole) // 2])
    code, _, err = cli(f"propose cut.avi -o out {QUICK}")
    assert (code, "--allow-partial" in err, Path("out/proposals.csv").exists()) == (1, True, False)
    code, _, err = cli(f"propose cut.avi -o out {QUICK} --allow-partial")
    assert (code, err.count("skstp: warning: cut.avi")) == (0, 1)
    assert 0 < len(read_video("out/overlay.mp4")) < 36


def test_the_demo_finds_its_objects_and_can_run_twice(cli):
    first = cli("demo --json").json
    assert min(first["bao"]["100"]) > 0.5
    code, out, _ = cli("demo")
    assert (code, "BAO@100" in out, f"{first['bao']['100'][0]:.3f}" in out) == (0, True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_unicode(cli):
    name = os.fsdecode(b"caf\xe9")
    Path("old").mkdir()
    shutil.copy("clip.mp4", f"old/{name}.mp4")
    code, out, _ = cli(f"propose old -o out {QUICK} -f csv -f cvat -f coco -f yolo")
    assert (code, r"caf\udce9.mp4: 5 tubes" in out) == (0, True)
    assert len(read_video(f"out/{name}/overlay.mp4")) == 12


def test_a_crop_and_settings_reach_the_pipeline_and_the_record(cli):
    chosen = "--crop 20,10,120,90 --set supervoxels__n_superpixels=90"
    assert cli(f"propose clip.mp4 -o out {QUICK} {chosen}").code == 0
    pipe = skstp.load_pipeline("fast").set_params(supervoxels__n_superpixels=90)
    expected = skstp.propose("clip.mp4", 5, pipe, crop=(20, 10, 120, 90))
    np.testing.assert_array_equal(read_tubes("out/proposals.tubes").boxes, expected.boxes)
    assert read_video("out/overlay.mp4").shape == (12, 96, 128, 3)
    assert cli(f"propose clip.mp4 -o out {QUICK} {chosen} -f mot").code == 0
    assert "it differs in: set, crop" in cli(f"propose clip.mp4 -o out {QUICK}").err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--crop 10,10,5,5", "give the corners"),
        ("--crop 64:48:0:0", "give the corners"),
        ("--set merge__estimator__depth=2", "only acts in a fit"),
        ("--set propose__n_proposals=2", "is set by --proposals"),
        ("--set supervoxels__resolution=many", "resolution must be"),
    ],
)
def test_a_wrong_crop_or_setting_is_one_error_before_any_work(cli, option, message):
    outcome = cli(f"propose videos -o out {option}")
    assert (outcome.err.count(message), outcome.code > 0, Path("out").exists()) == (1, True, False)


def test_a_full_disk_is_named_with_the_video_that_it_cost(cli, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(skstp, "propose_shots", fail)
    code, _, err = cli(f"propose videos -o out {QUICK} -j 1")
    assert (code, f"{Path('videos/b.mp4')}: No space left on device. Make room" in err) == (1, True)
