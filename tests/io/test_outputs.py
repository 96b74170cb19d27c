import json
import os
import shutil
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest

from skstp.io.outputs import OutputFolder, whole_folder, without_results
from skstp.io.run_record import RECORD
from tests.folders import contents, downgrade

NAMES = ["a.txt", "set"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, fork or SIGKILL")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fill(folder, names, text):
    for name in names:
        for path in [folder / name] if "." in name else [folder / name / "1.txt", folder / name / "deep" / "2.txt"]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def command(text, overwrite=False, names=NAMES, writer="propose", **options):
    output = OutputFolder(Path("out"), writer, names, overwrite, **{"settings": {"text": text}} | options)
    with output.writing() as new:
        fill(new, output.check(), text)


def export(text, overwrite=False, **options):
    with whole_folder(Path("out"), "yolo", overwrite=overwrite, **options) as new:
        fill(new, NAMES, text)


def texts(folder="out"):
    return {name: content.decode() for name, content in contents(folder).items() if name != RECORD}


def run_of(text):
    return dict.fromkeys(["a.txt", "set/1.txt", "set/deep/2.txt"], text)


either_writer = pytest.mark.parametrize("write", [command, export])


@either_writer
def test_unchanged_files_are_replaced_only_on_request(write):
    write("old")
    with pytest.raises(FileExistsError, match="overwrite"):
        write("new")
    assert texts() == run_of("old")
    Path("out/set/.DS_Store").write_text("the Finder was here")
    Path("out/set/1.txt").unlink()
    write("new", overwrite=True)
    assert (texts(), list(Path().iterdir())) == (run_of("new"), [Path("out")])


def edit_keeping_size_and_time(path):
    before = path.stat()
    path.write_text("OLD")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def turn_into_folder(path):
    path.unlink()
    fill(path, ["mine.txt"], "mine")


def turn_into_file(path):
    shutil.rmtree(path)
    path.write_text("mine")


def move_and_link(path):
    path.symlink_to(path.rename("moved").absolute())


@either_writer
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.txt", edit_keeping_size_and_time),
        ("set/deep/2.txt", edit_keeping_size_and_time),
        ("set/deep/mine.jpg", Path.touch),
        ("set/.hidden", Path.touch),
        ("set/deep/2.TXT", lambda path: path.write_text("mine")),
        ("a.txt", turn_into_folder),
        ("set", turn_into_file),
        pytest.param("a.txt", move_and_link, marks=posix_only),
        pytest.param("set", move_and_link, marks=posix_only),
        pytest.param("set/deep", move_and_link, marks=posix_only),
        pytest.param("set/dangling", lambda path: path.symlink_to("nowhere"), marks=posix_only),
        pytest.param("set/pipe", lambda path: os.mkfifo(path), marks=posix_only),
    ],
)
def test_a_change_is_refused_by_name(write, name, change):
    write("old")
    change(Path("out", name))
    before = contents(".")
    with pytest.raises(FileExistsError, match="never overwritten") as refusal:
        write("new", overwrite=True)
    assert str(Path("out", name)).lower() in str(refusal.value).lower()
    assert contents(".") == before


@either_writer
def test_files_of_the_same_names_are_not_ours_without_a_record(write):
    fill(Path("out"), NAMES, "mine")
    with pytest.raises(FileExistsError, match=r"a\.txt was not written by skstp"):
        write("new", overwrite=True)
    assert texts() == run_of("mine")


@either_writer
def test_a_file_is_not_taken_for_the_folder(write):
    Path("out").write_text("mine")
    with pytest.raises(FileExistsError, match="is a file"):
        write("new", overwrite=True)


def test_what_is_not_in_the_way_is_spared_and_leaves_the_run():
    command("old", names=[*NAMES, "b.txt", "input.txt"])
    fill(Path("out"), ["set/mine.jpg", "notes.txt"], "mine")
    command("new", overwrite=True, names=["a.txt"], inputs=["out/input.txt"])
    spared = {"set/mine.jpg": "mine", "notes.txt": "mine", "input.txt": "old"}
    assert texts() == run_of("old") | spared | {"a.txt": "new"}
    with pytest.raises(FileExistsError, match=r"input\.txt exists"):
        command("new", names=["a.txt", "input.txt"])


def test_a_change_made_during_the_run_is_not_lost():
    command("old")
    with pytest.raises(FileExistsError, match="has been changed"):  # noqa: PT012, SIM117
        with OutputFolder(Path("out"), "propose", NAMES, overwrite=True).writing() as new:
            fill(new, NAMES, "new")
            Path("out/a.txt").write_text("mine")
    assert texts() == run_of("old") | {"a.txt": "mine"}


def test_commands_share_a_folder():
    command("old")
    command("report", writer="evaluate", names=["page.txt"], settings=None)
    command("old")
    command("new", overwrite=True)
    assert texts() == run_of("new") | {"page.txt": "report"}


@pytest.mark.parametrize(("first", "second"), [(command, export), (export, command)])
def test_an_export_and_a_command_do_not(first, second):
    first("old")
    with pytest.raises(FileExistsError, match="Choose another"):
        second("new", overwrite=True)
    assert texts() == run_of("old")


@posix_only
@either_writer
@pytest.mark.parametrize("source", ["out/a.txt", "out/set/deep", "out/set/../a.txt", "soft", "hard", "door/1.txt"])
def test_an_input_is_known_under_any_name(write, source):
    write("old")
    Path("soft").symlink_to("out/set/1.txt")
    Path("hard").hardlink_to("out/a.txt")
    Path("door").symlink_to("out/set")
    with pytest.raises(FileExistsError, match="is read as input"):
        write("new", overwrite=True, inputs=[None, "gone", source])
    assert texts() == run_of("old")


@posix_only
@either_writer
def test_a_link_to_the_folder_stays_a_link(write):
    Path("disk").mkdir()
    Path("out").symlink_to("disk")
    write("old")
    write("new", overwrite=True)
    assert (Path("out").is_symlink(), texts("disk")) == (True, run_of("new"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_record_cannot_reach_outside_its_folder(version):
    command("old")
    fill(Path(), ["mine.txt"], "old")
    record = json.loads(Path("out", RECORD).read_text())
    names = ["../mine.txt", str(Path("mine.txt").absolute()), "..", ".", "", RECORD]
    record["files"] |= dict.fromkeys(names, record["files"]["a.txt"])
    record["files"]["set"]["sha256"]["../../mine.txt"] = record["files"]["a.txt"]["sha256"]["."]
    Path("out", RECORD).write_text(
        json.dumps(record | {"version": version, "files": names if version == 1 else record["files"]})
    )
    command("new", overwrite=True, names=["b.txt"])
    assert (Path("mine.txt").read_text(), texts()["b.txt"]) == ("old", "new")


@pytest.mark.parametrize(
    "damage", [{"files": ["a.txt"]}, {"files": {"a.txt": 3}}, {"settings": 3}, {"version": "2"}, {"version": 3}]
)
def test_a_record_that_cannot_be_read_is_named_and_claims_nothing(damage):
    command("old")
    Path("out", RECORD).write_text(json.dumps(json.loads(Path("out", RECORD).read_text()) | damage))
    with pytest.raises(ValueError, match=RECORD):
        command("new", overwrite=True)
    assert (texts(), without_results([Path("out/a.txt")])) == (run_of("old"), [Path("out/a.txt")])


def test_files_of_version_1_are_added_to_and_then_moved_aside():
    command("old")
    downgrade("out")
    command("old", names=[*NAMES, "b.txt"])
    assert texts() == run_of("old") | {"b.txt": "old"}
    fill(Path("out"), ["skstp-replaced-1/a.txt", "set/mine.jpg"], "mine")
    with pytest.warns(UserWarning, match="skstp-replaced-2"):
        command("new", overwrite=True, names=["a.txt"])
    assert texts("out/skstp-replaced-2") == run_of("old") | {"set/mine.jpg": "mine"}
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "a.txt",
        "skstp-replaced-1",
        "skstp-replaced-2",
        RECORD,
    ]


def test_an_export_without_a_record_is_moved_aside_if_it_is_recognised():
    fill(Path("out"), NAMES, "old")
    with pytest.raises(FileExistsError, match="overwrite it"):
        export("new", is_unrecorded=lambda _: True)
    with pytest.warns(UserWarning, match="out.skstp-replaced-1"):
        export("new", overwrite=True, is_unrecorded=lambda _: True)
    assert (texts(), texts("out.skstp-replaced-1")) == (run_of("new"), run_of("old"))
    assert without_results(Path().iterdir()) == []


def test_results_are_told_from_the_files_of_the_user():
    export("old")
    Path("out").rename("dataset")
    command("old", names=[*NAMES, "b.txt"])
    fill(Path("out"), ["b.txt", "mine.txt", "unfinished-0123456789abcdef", "unfinished-takes"], "mine")
    found = {path.as_posix() for path in without_results([*Path().iterdir(), *Path("out").iterdir()])}
    assert found == {"out", "out/b.txt", "out/mine.txt", "out/unfinished-takes", f"out/{RECORD}"}


@pytest.mark.parametrize(
    ("hold", "write"),
    [
        (OutputFolder(Path("out"), "segment", ["other.txt"], overwrite=False).writing, command),
        (lambda: whole_folder(Path("out"), "libsvx", overwrite=True), export),
    ],
)
def test_a_second_run_is_refused_and_does_not_disturb_the_first(hold, write):
    with hold() as new:
        fill(new, ["other.txt"], "first")
        for _ in range(2):
            with pytest.raises(FileExistsError, match="in use by another run"):
                write("second", overwrite=True)
    assert sorted(contents(".")) == ["out/other.txt", f"out/{RECORD}"]


def test_an_export_waits_for_no_command_that_was_killed_and_replaces_none_that_is_at_work():
    with OutputFolder(Path("out"), "segment", NAMES, overwrite=False).writing() as new:
        fill(new, NAMES, "half done")
        shutil.copytree("out", "killed")
        with pytest.raises(FileExistsError, match="in use by another run"):
            export("new", overwrite=True)
    shutil.rmtree("out")
    Path("killed").rename("out")
    export("new")
    assert texts() == run_of("new")


def test_runs_that_wait_take_turns():
    def add_one():
        with OutputFolder(Path("out"), "tune", ["a.txt"], overwrite=True).writing(wait=True) as new:
            fill(new, ["a.txt"], texts()["a.txt"] + "1")

    command("")
    workers = [threading.Thread(target=add_one) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert texts()["a.txt"] == "1111"


def die_at_step(step, writer):
    """In a process of its own, overwrite the folder, and die just before that change to the disk."""
    steps = count()

    def hook(event, _):
        if event in {"os.rename", "os.remove", "os.rmdir", "os.mkdir"} and next(steps) == step:
            os._exit(9)

    sys.addaudithook(hook)
    globals()[writer]("new", overwrite=True)


@posix_only
@either_writer
def test_a_kill_at_any_step_mixes_no_runs_and_leaves_nothing_after_the_next(write):
    program = f"""
import itertools, os, shutil, filelock
from tests.io.test_outputs import die_at_step
for step in itertools.count():
    shutil.copytree("out", f"{{step}}/out")
    if not os.fork():
        os.chdir(str(step))
        die_at_step(step, {write.__name__!r})
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != 9:
        break
"""
    write("old")
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"PYTHONPATH": str(root)})
    trials = list(Path.cwd().glob("[0-9]*"))
    assert len(trials) > 10
    for trial in trials:
        os.chdir(trial)
        visible = {name: text for name, text in texts().items() if not name.startswith(".")}
        assert len(set(visible.values())) <= 1
        assert ("set/1.txt" in visible) == ("set/deep/2.txt" in visible)
        if write is export:
            assert any(texts(folder) in (run_of("old"), run_of("new")) for folder in Path().glob("out*"))
        write("new", overwrite=True)
        assert (texts(), list(Path().rglob(".*"))) == (run_of("new"), [])
