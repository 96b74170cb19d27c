"""Videos side by side. The tasks are built-in or defined in a program's own text, so that they can be pickled."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from skstp.cli import workers
from skstp.cli.workers import VideoError, side_by_side
from skstp.runtime.threads import count_threads
from tests.folders import contents

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")
QUICK = "--preset fast -n 5"


def run(tasks, n_jobs):
    return list(side_by_side(tasks, [f"video {index}" for index in range(len(tasks))], n_jobs))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("method", sorted({workers.START_METHOD, "spawn"}))
def test_results_come_in_order_and_a_failure_or_a_death_costs_one_video(monkeypatch, method):
    monkeypatch.setattr(workers, "START_METHOD", method)
    tasks = [partial(time.sleep, 0.2), partial(os._exit, 7), partial(int, "x"), partial(int, "3"), os.getpid]
    slow, died, failed, number, pid = run(tasks, 2)
    assert (slow, number, type(died), type(failed)) == (None, 3, VideoError, VideoError)
    assert "video 1 ended with the code 7" in str(died)
    assert "invalid literal" in str(failed)
    assert pid != os.getpid()


@pytest.mark.parametrize(("n_videos", "n_jobs"), [(1, 4), (3, 1)])
def test_one_video_or_one_job_starts_no_process(n_videos, n_jobs):
    assert run([os.getpid] * n_videos, n_jobs) == [os.getpid()] * n_videos


def test_the_workers_are_limited(monkeypatch):
    monkeypatch.setattr(workers, "MAX_WORKERS", 2)
    assert len(set(run([os.getpid] * 8, 5))) == 2


def test_the_last_video_gets_the_cores_that_the_others_leave():
    program = """
import pathlib, time
from skstp.runtime.threads import count_threads
while not pathlib.Path("second").exists(): time.sleep(0.01)
shared = count_threads(5)
pathlib.Path("first").touch()
for _ in range(6000):
    if count_threads(5) != shared: break
    time.sleep(0.01)
assert (shared, count_threads(5)) == (3, 5)
"""
    other = """
import pathlib, time
from skstp.runtime.threads import count_threads
pathlib.Path("second").touch()
while not pathlib.Path("first").exists(): time.sleep(0.01)
assert count_threads(5) == 2
"""
    assert run([partial(exec, program, {}), partial(exec, other, {})], 5) == [None, None]
    assert count_threads(5) == 5


def test_the_jobs_change_neither_the_files_nor_what_is_printed(cli):
    Path("videos/b.mp4").write_text("not a video")
    one, two = (cli(f"propose videos -o {jobs} {QUICK} -j {jobs} --json") for jobs in "12")
    assert (one.code, one.err, len(json.loads(one.out)["videos"])) == (1, two.err, 2)
    assert (two.code, two.out) == (1, one.out.replace('"1', '"2'))
    first, second = contents("1"), contents("2")
    assert first.keys() == second.keys()
    for name in (name for name in first if not name.endswith((".tubes", ".json"))):  # An archive holds its date.
        assert first[name] == second[name], name


def test_evaluate_and_export_do_not_depend_on_the_jobs(cli):
    one, two = (cli(f"evaluate videos --labels labels -o {jobs} {QUICK} -j {jobs} --json").json for jobs in "12")
    assert one | {"files": 0} == two | {"files": 0}
    for kind in ("csv", "coco"):
        line = f"export labels --video videos -f {kind} --json"
        one, two = (cli(f"{line} -o {kind}{jobs} -j {jobs}").json["videos"] for jobs in "12")
        assert [entry["name"] for entry in two] == ["a", "b", "c"]
        assert (one, contents(f"{kind}1")) == (two, contents(f"{kind}2"))


@pytest.mark.skipif(workers.START_METHOD != "fork", reason="the workers must inherit the pause")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_worker_and_resumes(cli, stop):
    line = f"propose videos -o out {QUICK} -j 2"
    program = f"""
import os, pathlib, sys, time, skstp.cli, skstp.plot
def pause(*_, **__):
    pathlib.Path(f"{{os.getpid()}}.paused").touch()
    time.sleep(600)
skstp.plot.write_page_and_video = pause
sys.exit(skstp.cli.main({line.split()}))
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: len(list(Path().glob("*.paused"))) == 2 or process.poll() is not None)
        process.send_signal(getattr(signal, stop))
        _, err = process.communicate(timeout=60)  # The stream stays open as long as any worker lives.
    if stop == "SIGINT":
        assert (process.returncode, err.splitlines()[-1], "Traceback" in err) == (130, "skstp: interrupted", False)
        assert not list(Path("out").glob("*/.skstp-*"))
    code, _, err = cli(line)
    assert (code, sorted(err.splitlines())) == (0, [f"skstp: resuming videos/{name}.mp4 at frame 12" for name in "ab"])
    assert len(list(Path("out").glob("*/index.html"))) == 3


@posix_only
def test_a_terminal_shows_the_progress_of_the_folder():
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "skstp", *f"propose videos {QUICK} -j 2 --json".split()]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends the stream with an error
            while chunk := stream.read(4096):
                shown += chunk
        assert len(json.loads(process.stdout.read())["videos"]) == 3
    assert b"3/3" in shown
    assert b".mp4: frames read" in shown


@pytest.mark.skipif(workers.START_METHOD != "fork", reason="the workers must inherit the pause")
def test_workers_that_cannot_stop_leave_the_command_time_to_clear_up():
    program = """
import os, pathlib, signal, sys, time, skstp.cli
def compiled_code(*_, **__):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pathlib.Path(f"{os.getpid()}.paused").touch()
    time.sleep(600)
skstp.io.write_tubes = compiled_code
sys.exit(skstp.cli.main("export labels --video videos -f coco -o out -j 2".split()))
"""
    (scratch := Path("scratch")).mkdir()
    with subprocess.Popen([sys.executable, "-c", program], env=os.environ | {"TMPDIR": "scratch"}) as process:
        wait_for(lambda: len(list(Path().glob("*.paused"))) == 2 or process.poll() is not None)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, list(scratch.iterdir()), list(Path("out").iterdir())) == (130, [], [])
