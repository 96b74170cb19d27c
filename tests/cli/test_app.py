import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import skstp
from skstp.cli.options import TubeFormat
from skstp.cli.segment import Criterion
from skstp.flatten.criteria import SCORERS
from skstp.io.tubes import FORMATS

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def run_skstp(*arguments, python=(), **options):
    command = [sys.executable, *python, "-m", "skstp", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_help_imports_nothing_heavy():
    result = run_skstp("--help", python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert (result.returncode, "typer" in imported) == (0, True)
    assert not imported & {"numpy", "cv2", "numba", "sklearn", "scipy", "matplotlib", "jinja2", "optuna"}


@pytest.mark.parametrize("line", ["propose clip.mp4 --stop 2", "follow videos/a.mp4 --labels labels/a.csv"])
def test_the_commonest_commands_start_without_pandas_or_matplotlib(line):
    result = run_skstp(*line.split(), python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "sklearn.base" in imported) == (0, True)
    assert not imported & {"pandas.core", "matplotlib.figure"}


@pytest.mark.parametrize("command", ["propose", "segment", "evaluate", "tune", "demo"])
def test_each_command_has_examples_and_the_shared_options(cli, command):
    code, out, _ = cli(f"{command} --help")
    assert code == 0
    assert all(
        word in out for word in ("Examples:", f"  skstp {command}", "--json", "--output", "--overwrite", "--jobs")
    )


def test_version_and_overview(cli):
    assert cli("--version") == (0, f"skstp {skstp.__version__}\n", "")
    assert "Commands:" in cli("").out


def test_the_choices_are_those_of_the_library():
    assert set(TubeFormat) == set(FORMATS)
    assert set(Criterion) == {"motion", *SCORERS}


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("dance", 2, "dance"),
        ("propose", 2, "VIDEO"),
        ("propose clip.mp4 -n 0", 2, "--proposals"),
        ("propose clip.mp4 -j 0", 2, "--jobs"),
        ("propose clip.mp4 --format gif", 2, "cvat"),
        ("propose clip.mp4 --classes object", 2, "--format yolo"),
        ("propose clip.mp4 -f yolo --classes cat,dog", 2, "cat,dog,object"),
        ("propose clip.mp4 -f yolo --classes object,object", 2, "twice"),
        ("propose gone.mp4", 1, "gone.mp4"),
        ("propose 'two\nlines\x1b[2J.mp4'", 1, r"lines\x1b[2J.mp4"),
        ("propose clip.mp4 --preset quick", 1, "fast"),
        ("propose clip.mp4 -o clip.mp4", 1, "is a file"),
        ("propose clip.mp4 -o clip.mp4/below", 1, "clip.mp4"),
        ("propose clip.mp4 --start 50", 1, "earlier start"),
        ("propose labels", 1, "neither videos nor frames"),
        ("segment clip.mp4 --sigma 3", 2, "--slice"),
        ("segment clip.mp4 --set resolution=64", 2, "supervoxels__"),
        ("segment clip.mp4 --set supervoxels__resolution", 2, "NAME=VALUE"),
        ("segment clip.mp4 --set supervoxels__resolution=big", 1, "resolution must be"),
        ("evaluate videos", 2, "--labels"),
        ("evaluate videos --labels labels/a.csv", 1, "folder of label files"),
        ("evaluate videos --labels labels --cv standard", 2, "leave_one_out"),
        ("evaluate videos --dataset davis", 1, "JPEGImages"),
        ("tune clip.mp4 --labels labels/a.csv", 1, "--trials 0"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, code, words):
    outcome = cli(line)
    assert (outcome.code, outcome.out, len(outcome.err.splitlines())) == (code, "", 1)
    assert outcome.err.startswith("skstp: error: ")
    assert words in outcome.err


def test_a_broken_video_gets_one_line_and_none_from_ffmpeg():
    Path("broken.mp4").write_bytes(Path("clip.mp4").read_bytes()[:2000])
    result = run_skstp("propose", "broken.mp4")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "broken.mp4" in result.stderr


def test_a_bug_has_a_traceback_only_on_request(cli, monkeypatch):
    monkeypatch.setattr(skstp, "load_pipeline", lambda _: {}["key"])
    assert cli("demo") == (1, "", "skstp: error: KeyError: 'key' (set SKSTP_DEBUG=1 for the traceback)\n")
    monkeypatch.setenv("SKSTP_DEBUG", "1")
    assert "Traceback" in cli("demo").err


@posix_only
def test_ctrl_c_ends_cleanly():
    command = [sys.executable, "-m", "skstp", "tune", "videos", "--labels", "labels", "--trials", "10000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(Path().glob("skstp-tune/study.db")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, out, err.splitlines()[-1]) == (130, "", "skstp: interrupted")
    assert "Traceback" not in err


@posix_only
def test_a_ctrl_c_that_lands_in_a_finaliser_is_not_lost():
    program = """
import signal, sys, time, skstp.cli
class Unlucky:
    def __del__(self): signal.raise_signal(signal.SIGINT); time.sleep(1)
def work(_):
    Unlucky()
    for _ in range(1000): time.sleep(0.01)
    print("went on")
skstp.load_pipeline = work
sys.exit(skstp.cli.main(["demo"]))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "skstp: interrupted\n")


@posix_only
def test_progress_is_shown_only_at_a_terminal(cli):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "skstp", "propose", "clip.mp4", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends the stream with an error
            while chunk := stream.read(4096):
                shown += chunk
        assert process.stdout.read().startswith(b"{")
    assert b"overlay video" in shown
    assert b"12/12" in shown
    assert cli("propose clip.mp4 -o piped").err == ""
