"""No command loses a user's file or a shot, whatever it finds in its folder."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import skstp
from skstp.cli.propose import result_folders
from skstp.cli.results import Workspace
from skstp.io import list_videos, read_shots, read_tubes, read_video, write_tubes
from skstp.io.run_record import RECORD
from skstp.plot import drawing
from tests.folders import contents, downgrade

QUICK = "--preset fast -n 5 -j 1"
BARE = f"{QUICK} --overlay none --no-page"


def refused(cli, line):
    """Run a command that must fail and change nothing, and return its message."""
    before = contents(".")
    code, _, err = cli(line)
    assert (code, contents(".")) == (1, before)
    return err


@pytest.fixture
def interrupted(cli, film, monkeypatch):
    """The workspace of a run on the film that failed after its last shot."""
    with monkeypatch.context() as patch:
        patch.setattr(skstp.plot, "write_page_and_video", None)
        assert cli(f"propose film.avi -o out {QUICK}").code == 1
    (workspace,) = Path("out").iterdir()
    return workspace


@pytest.mark.parametrize("name", ["proposals-yolo/images/mine.jpg", "proposals-cvat.xml"])
def test_the_work_of_the_user_is_refused_at_once_or_spared(cli, monkeypatch, name):
    cli(f"propose clip.mp4 -o out {BARE} -f yolo -f cvat")
    Path("out", name).write_text("mine")
    with monkeypatch.context() as patch:
        patch.setattr(skstp, "propose_shots", None)
        assert str(Path("out", name)) in refused(cli, f"propose clip.mp4 -o out {BARE} -f yolo -f cvat --overwrite")
    assert cli(f"propose clip.mp4 -o out {BARE} --overwrite").code == 0
    assert Path("out", name).read_text() == "mine"
    assert len(list(Path("out").glob("proposals-*"))) == 1


@pytest.mark.parametrize("source", ["out/overlay.mp4", "out/proposals-yolo/images"])
def test_an_input_is_never_replaced(cli, source):
    cli(f"propose clip.mp4 -o out {QUICK} -f yolo")
    assert "is read as input" in refused(cli, f"propose {source} -o out {QUICK} -f yolo --overwrite")
    frames = read_video(source)
    assert cli(f"propose {source} -o out {BARE} --overwrite").code == 0
    np.testing.assert_array_equal(read_video(source), frames)


def test_a_preset_in_the_output_folder_stays(cli):
    skstp.save_pipeline(skstp.load_pipeline("fast"), "out/mine.skstp")
    for _ in range(2):
        assert cli(f"propose clip.mp4 -o out {BARE} --preset out/mine.skstp --overwrite").code == 0


def test_a_folder_where_a_file_belongs_is_refused(cli):
    shutil.copytree("labels", "out/proposals.csv")
    assert "a.csv was not written by skstp" in refused(cli, f"propose clip.mp4 -o out {BARE} --overwrite")


@pytest.mark.parametrize("name", ["clip.mp4", "truth.csv"])
@pytest.mark.parametrize("option", ["", "--overwrite"])
def test_the_demo_does_not_replace_a_file_of_the_user(cli, name, option):
    Path("out").mkdir()
    shutil.copy({"clip.mp4": "clip.mp4", "truth.csv": "labels/a.csv"}[name], f"out/{name}")
    assert f"{name} was not written by skstp" in refused(cli, f"demo -o out --preset fast {option}")


def test_the_same_run_started_twice_is_refused_and_loses_no_shot(cli, film, monkeypatch):
    command, usual, errors = f"propose film.avi -o out {BARE}", Workspace.add, []

    def add(workspace, shot):
        usual(workspace, shot)
        errors.append(refused(cli, command))

    monkeypatch.setattr(Workspace, "add", add)
    assert cli(command).code == 0
    assert ["in use by another run" in error for error in errors] == [True] * 3
    assert [shot.start for shot in read_shots("out/proposals.tubes")] == [0, 12, 24]


def test_a_file_of_the_user_in_the_workspace_is_spared(cli, interrupted):
    mine = dict.fromkeys(["notes.txt", "proposals.csv", "shot-best.tubes"], b"mine")
    for name, content in mine.items():
        (interrupted / name).write_bytes(content)
    assert cli(f"propose film.avi -o out {QUICK} --overwrite").code == 0
    assert contents(interrupted) == mine


def test_a_shot_that_is_missing_from_the_workspace_is_done_again(cli, interrupted):
    (interrupted / "shot-0000000012.tubes").unlink()
    assert "at frame 12" in cli(f"propose film.avi -o out {QUICK}").err
    assert [shot.start for shot in read_shots("out/proposals.tubes")] == [0, 12, 24]
    assert not interrupted.exists()


def test_a_shot_under_the_wrong_name_is_refused(cli, interrupted):
    shutil.copy(interrupted / "shot-0000000000.tubes", interrupted / "shot-0000000012.tubes")
    assert "shot-0000000012.tubes does not hold" in refused(cli, f"propose film.avi -o out {QUICK}")


def test_results_of_another_release_are_not_mixed_with_ours(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(skstp, "__version__", "0.1.0")
        cli(f"propose clip.mp4 -o out {BARE}")
    before = contents("out")
    code, _, err = cli(f"propose clip.mp4 -o out {BARE} -f mot")
    assert (code, "skstp 0.1.0, another release" in err, contents("out")) == (1, True, before)


def test_a_folder_of_the_first_release_is_added_to_and_then_moved_aside(cli):
    cli(f"propose clip.mp4 -o out {BARE} -f yolo")
    downgrade("out")
    before = {name: content for name, content in contents("out").items() if name.startswith("proposals")}
    assert cli(f"propose clip.mp4 -o out {BARE} -f mot").err == ""
    code, _, err = cli(f"propose clip.mp4 -o out {BARE} -n 3 --overwrite")
    assert (code, "skstp-replaced-1" in err, contents("out/skstp-replaced-1")) == (0, True, before)
    assert len(read_tubes("out/proposals.tubes")) == 3


names = st.sampled_from(["a", "A", "a-tubes", "a.mp4-tubes", "a-tubes-2", "b"])
places = st.tuples(st.lists(names, max_size=2), names, st.sampled_from(["", ".mp4", ".MP4", ".avi"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(places.map(lambda place: Path("in", *place[0], place[1] + place[2])), min_size=1, unique=True))
def test_no_two_videos_share_a_folder(videos):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "is_file", lambda path: path.suffix in {".mp4", ".MP4", ".avi"})
        folders = [Path(str(folder).lower()) for folder in result_folders(videos, Path("in"), Path("out")).values()]
    assert len(set(folders)) == len(videos)
    assert not any(folder in other.parents for folder in folders for other in folders)


@pytest.mark.parametrize("history", ["none", "resumed", "resumed from shots that each count from 0"])
def test_a_tube_has_one_id_in_the_page_the_overlay_and_every_file(cli, interrupted, history, monkeypatch):
    paths = sorted(interrupted.iterdir())
    for path in paths if history == "none" else paths[1:] if history == "resumed" else paths[2:]:
        path.unlink()
    if history.endswith("from 0"):
        write_tubes(replace(read_tubes(paths[1]), ids=np.arange(5)), paths[1], overwrite=True)
    tags, draw_tag = [], drawing.draw_tag
    monkeypatch.setattr(
        drawing, "draw_tag", lambda image, text, *rest: tags.append(text) or draw_tag(image, text, *rest)
    )
    assert cli(f"propose film.avi -o out {QUICK} --top 1 -f csv -f mot -f coco -f cvat -f yolo").code == 0
    assert list(dict.fromkeys(tag.split()[0] for tag in tags)) == ["0", "5", "10"]

    page = json.loads(re.search('<script id="clip".*?>(.*?)</script>', Path("out/index.html").read_text("utf-8"))[1])
    assert [tube["id"] for shot in page["shots"] for tube in shot["tubes"]] == list(range(15))
    picked = page["shots"][2]["tubes"][1]["id"]
    frames = [frame for first, last in page["shots"][2]["tubes"][1]["spans"] for frame in range(first, last + 1)]
    shown = dict(zip(frames, read_tubes("out/proposals.tubes").select(picked).boxes[0, frames], strict=True))
    for name in (".tubes", ".csv", "-coco.json", "-cvat.xml", "-yolo"):
        tube = read_tubes(f"out/proposals{name}", video="film.avi").select(picked)
        assert np.flatnonzero(tube.present[0]).tolist() == list(shown), name
        np.testing.assert_allclose(tube.boxes[tube.present], list(shown.values()), atol=0.1, err_msg=name)
    rows = np.loadtxt("out/proposals-mot.txt", delimiter=",")
    assert (rows[rows[:, 1] == picked + 1, 0] - 1).tolist() == list(shown)


@pytest.mark.parametrize("output", ["videos", "videos/out", "videos/day1"])
def test_results_inside_the_input_are_not_taken_for_videos(cli, output):
    Path("videos/day1").mkdir()
    Path("videos/b.mp4").rename("videos/day1/a.mp4")
    Path("videos/c.mp4").unlink()
    cli(f"segment clip.mp4 -o {output} -f libsvx")
    for option in ("", "", "--overwrite"):
        done = cli(f"propose videos -o {output} {QUICK} --stop 3 -f yolo --json {option}").json["videos"]
        assert {Path(result["video"]): Path(result["files"][0]).parent for result in done} == {
            Path("videos/a.mp4"): Path(output, "a"),
            Path("videos/day1/a.mp4"): Path(output, "day1/a"),
        }


def test_results_of_the_first_release_are_not_taken_for_videos(cli):
    cli("segment clip.mp4 -o videos/level -f libsvx")
    for record in list(Path("videos").rglob(RECORD)):
        record.unlink()
    cli(f"propose clip.mp4 -o videos/out {QUICK} -f yolo")
    downgrade("videos/out")
    assert [path.name for path in list_videos("videos")] == ["a.mp4", "b.mp4", "c.mp4"]


def test_a_folder_of_frames_can_be_its_own_output(cli):
    Path("frames").mkdir()
    for number, frame in enumerate(read_video("clip.mp4")[:4]):
        Image.fromarray(frame).save(f"frames/{number}.png")
    before = contents("frames")
    for option in ("", "", "--overwrite"):
        code, out, err = cli(f"propose frames -o frames {QUICK} -f yolo {option}")
        assert (code, "frames: 5 tubes, 1 shot, 4 frames" in out, err) == (0, True, "")
    assert cli("segment frames -o frames -f libsvx --json").json["frames"] == 4
    assert before.items() <= contents("frames").items()


def test_the_report_does_not_replace_a_page_of_the_user(cli):
    shutil.copytree("labels", "out")
    Path("out/index.html").write_text("mine")
    command = "evaluate videos --labels out -o out --preset fast -n 5 --overwrite"
    assert "index.html was not written by skstp" in refused(cli, command)
    Path("out/index.html").unlink()
    assert [cli(command).code for _ in range(2)] == [0, 0]
    assert contents("labels").items() <= contents("out").items()
