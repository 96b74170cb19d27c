"""Fit the shipped presets: ``python -m skstp.presets.refit DATA_FOLDER [PRESET ...]``."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skstp.datasets import load_davis, load_segtrack, load_ucf101_24
from skstp.io.models import save_pipeline
from skstp.io.video import open_video
from skstp.presets.augment import excerpt, other_view
from skstp.presets.loading import PRESETS, preset_path
from skstp.presets.recipes import make_pipeline
from skstp.tubes import Tubes

_LOOSE_FRAMES = 32  # of a video that has only boxes


def fit_preset(preset: str, videos: list[Any], truths: list[Tubes], n_jobs: int | None = None) -> Pipeline:
    """Fit a preset as the shipped ones are: on an excerpt of each video, and another view of each that has masks."""
    rng, clips, groups = np.random.default_rng(0), [], []
    for group, (video, truth) in enumerate(zip(map(open_video, videos), truths, strict=True)):
        if truth.masks is None:
            made: list[tuple[Any, Tubes]] = [excerpt(video, truth, _LOOSE_FRAMES)]
        else:
            made = [excerpt(video, truth), other_view(video, truth, rng)]
        clips += made
        groups += [group] * len(made)
    pipe = make_pipeline(preset).set_params(supervoxels__n_jobs=n_jobs, pairs__n_jobs=n_jobs, propose__n_jobs=n_jobs)
    X, y = map(list, zip(*clips, strict=True))
    return pipe.fit(X, y, merge__groups=groups, propose__groups=groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds segtrack_v2, davis and ucf101_24")
    parser.add_argument("presets", nargs="*", default=PRESETS)
    arguments = parser.parse_args()
    loaders: dict[str, Any] = {"segtrack_v2": load_segtrack, "davis": load_davis, "ucf101_24": load_ucf101_24}
    datasets = [load(arguments.data / name, missing="skip") for name, load in loaders.items()]
    videos, truths = ([entry for data in datasets for entry in data[key]] for key in ("videos", "tubes"))
    for preset in arguments.presets:
        save_pipeline(fit_preset(preset, videos, truths, n_jobs=-1), preset_path(preset), overwrite=True)
        print(f"Fitted {preset} on {len(videos)} videos: {preset_path(preset)}")


if __name__ == "__main__":
    main()
