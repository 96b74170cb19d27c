import os
import runpy
import shutil
import signal
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from distributed import Client, LocalCluster

import skstp
from tests.labelled_clips import write_labelled_clips

FOLDER = Path(__file__).parents[1] / "examples"
EXAMPLES = sorted(FOLDER.glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_ends_in_a_picture_and_leaves_no_files(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.setattr(plt, "show", lambda: None)
    runpy.run_path(str(script), run_name="__main__")
    assert plt.gcf().axes[0].has_data()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_folder_on_a_dask_cluster_survives_a_killed_worker_and_resumes(tmp_path):
    label_folder = runpy.run_path(str(FOLDER / "plot_9_dask_folder.py"))["label_folder"]
    write_labelled_clips(tmp_path)
    videos, results = tmp_path / "videos", tmp_path / "results"
    (videos / "d.mp4").write_text("not a video")

    def die_within_a_video():
        """Let this worker be killed once it has begun to write its first file."""

        def propose_shots(*_, **__):
            (tmp_path / "killed").touch()
            yield os.kill(os.getpid(), signal.SIGKILL)

        skstp.propose_shots = propose_shots

    def written():
        return {path.name: path.stat().st_mtime_ns for path in results.glob("[!.]*")}

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        client.run(die_within_a_video, workers=[min(client.nthreads())])
        (error,) = label_folder(videos, results)
        assert (tmp_path / "killed").exists()
        assert "d.mp4 holds text" in error
        assert sorted(first := written()) == ["a.mp4.tubes", "b.mp4.tubes", "c.mp4.tubes"]

        (results / "b.mp4.tubes").unlink()
        shutil.copy(videos / "a.mp4", videos / "d.mp4")
        assert label_folder(videos, results) == []
    assert sorted(name for name, time in written().items() if first.get(name) != time) == ["b.mp4.tubes", "d.mp4.tubes"]
    for video in videos.iterdir():
        expected = skstp.propose(video, "auto", "fast").boxes
        np.testing.assert_array_equal(skstp.io.read_tubes(results / f"{video.name}.tubes").boxes, expected)
