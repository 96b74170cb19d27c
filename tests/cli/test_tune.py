import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from skstp import load_pipeline
from skstp.io import read_tubes

TUNE = "tune videos --labels labels -o out --preset fast -n 10 -j 1"


def test_no_trials_only_fits_and_needs_no_optuna(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "[tune]" in cli(TUNE).err
    assert cli(f"{TUNE} --trials 0 --json").json["files"] == [str(Path("out/pipeline.skstp"))]
    saved = load_pipeline("out/pipeline.skstp")
    videos = [f"videos/{name}.mp4" for name in "abc"]
    refitted = clone(saved).fit(videos, [read_tubes(f"labels/{Path(v).stem}.csv", video=v) for v in videos])
    np.testing.assert_array_equal(*(pipe.predict(["clip.mp4"])[0].boxes for pipe in (saved, refitted)))
    assert saved["supervoxels"].memory is None


@pytest.mark.parametrize("score", ["bao", "hierarchy"])
def test_a_search_resumes_and_saves_its_best(cli, score):
    command = f"{TUNE} --score {score} --cv 2 --set supervoxels__alpha_mu=2.5"
    first = cli(f"{command} --trials 1 --json").json
    assert "--overwrite" in cli(f"{command} --trials 2").err
    second = cli(f"{command} --trials 2 --overwrite --json").json
    assert (len(second["trials"]), second["trials"][0]) == (2, first["best"])
    assert second["best"]["score"] == max(trial["score"] for trial in second["trials"])
    saved = load_pipeline("out/pipeline.skstp").get_params()
    assert {name: saved[name] for name in second["best"]["parameters"]} == second["best"]["parameters"]
    assert saved["supervoxels__alpha_mu"] == 2.5
    assert f"{second['best']['score']:.3f}" in cli(f"{command} --trials 2 --overwrite").out
    Path("videos/c.mp4").write_bytes(Path("clip.mp4").read_bytes())
    assert "another --output" in cli(f"{command} --trials 3 --overwrite").err
