"""The recipe that ships, cross-validated: each video is scored by a preset that is fitted without its fold."""

from pathlib import Path

import numpy as np
from common import N_FOLDS, data_dir

import skstp
from skstp.presets.refit import fit_preset, load_training_data


def add_options(parser):
    parser.add_argument("--preset", default="default")
    parser.add_argument(
        "--folder", type=Path, default=Path("build/folds"), help="keeps the folds' pipelines and a cache"
    )


def load_entries():
    """Return all labelled videos, each with its ``fold``. The groups of each dataset take turns."""
    entries = load_training_data(data_dir())
    for dataset in {entry.dataset for entry in entries}:
        own = [entry for entry in entries if entry.dataset == dataset]
        # The moving camera goes last, which puts the three still ones in three folds.
        if dataset == "mot15":
            own.sort(key=lambda entry: entry.name.startswith("ETH"))
        turns = {}
        for entry in own:
            entry.fold = turns.setdefault(entry.group, len(turns)) % N_FOLDS
    return entries


def fold_pipelines(preset, entries, folder):
    """Return the pipeline of each fold. They are fitted once, and kept in ``folder``: delete them after a change."""
    cache, pipes = str(folder / "cache"), []
    for fold in range(N_FOLDS):
        if not (path := folder / f"{preset}-{fold}.skstp").exists():
            skstp.save_pipeline(fit_preset(preset, [each for each in entries if each.fold != fold], -1, cache), path)
        pipes.append(skstp.load_pipeline(path).set_params(supervoxels__memory=cache))
    return pipes


def cell(values, digits=3):
    return " / ".join(f"{value:.{digits}f}".removeprefix("0") for value in np.atleast_1d(values))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def calibration(scores, overlaps):
    """Return the mean true overlap in each fifth of the scores, with the number of tubes there."""
    bands = (np.asarray(scores) * 5).astype(int).clip(max=4)
    return [f"{cell(overlaps[bands == k].mean(), 2)} ({np.sum(bands == k)})" if k in bands else "" for k in range(5)]
