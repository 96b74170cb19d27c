import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skstp import load_pipeline, save_pipeline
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


@pytest.mark.parametrize("score", ["hota", "hierarchy"])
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


def test_the_first_trial_is_the_preset_as_evaluate_scores_it(cli):
    options = "videos --labels labels --preset fast -n 2 -j 1 --cv 2 --json"
    best = cli(f"tune {options} --score idf1 --trials 1").json["best"]
    assert 0 < best["score"] == pytest.approx(cli(f"evaluate {options}").json["tracking"]["idf1"])


@pytest.mark.parametrize(("options", "count"), [("", 100), ("--score hota", "auto"), ("--score hota -n 7", 7)])
def test_the_number_of_tubes_suits_the_measure(cli, monkeypatch, options, count):
    def stop(pipe, *_, **__):
        raise ValueError(f"n_proposals={pipe['propose'].n_proposals!r}.")

    monkeypatch.setattr(Pipeline, "fit", stop)
    assert f"n_proposals={count!r}." in cli(f"tune videos --labels labels --trials 0 {options}").err


def test_j_and_f_is_refused_at_once_without_masks(cli):
    assert "labels of a.mp4 have boxes only" in cli(f"{TUNE} --score j-and-f").err


def test_it_renews_its_own_pipeline_but_not_one_that_was_changed(cli):
    assert cli(f"{TUNE} --trials 0 --preset paper").code == 0
    renew = f"{TUNE} --trials 0 --preset out/pipeline.skstp --overwrite"
    assert cli(f"{renew} -n 11").code == 0
    pipe = load_pipeline("out/pipeline.skstp")
    assert pipe["propose"].n_proposals == 11
    save_pipeline(pipe.set_params(propose__n_proposals=12), "out/pipeline.skstp", overwrite=True)
    assert "has been changed" in cli(renew).err
    assert load_pipeline("out/pipeline.skstp")["propose"].n_proposals == 12
