"""`load_pipeline`."""

import os
from collections.abc import Sequence
from pathlib import Path

from sklearn.pipeline import Pipeline

from skstp.io.models import read_pipeline
from skstp.presets.accurate import add_networks

FITTED = ("default", "fast", "paper")
"""The presets that have weights of their own."""
PRESETS = (*FITTED, "accurate")


def preset_path(preset: str) -> Path:
    return Path(__file__).with_name(f"{'default' if preset == 'accurate' else preset}.skstp")


def load_pipeline(source: str | os.PathLike[str] = "default", *, trusted: Sequence[str] = ()) -> Pipeline:
    """Return a fitted, stock `~sklearn.pipeline.Pipeline` with the steps supervoxels, pairs, merge and propose.

    Parameters
    ----------
    source : {"default", "fast", "paper", "accurate"} or path
        A shipped preset, or a file of `save_pipeline`. Loading runs no code from the file. ``"accurate"`` has a fifth
        step, refine, and loads its networks when it is first used.
    trusted : list of str
        Types to allow in a classifier given as ``MergeClassifier(estimator=)``, such as a forest's trees, beyond
        those that skops knows to be safe. The error without it lists them.

    Examples
    --------
    >>> list(load_pipeline("paper").named_steps)
    ['supervoxels', 'pairs', 'merge', 'propose']
    """
    path = preset_path(str(source)) if source in PRESETS else Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{source} is neither a preset ({', '.join(PRESETS)}) nor a file. Check the spelling.")
    pipeline = read_pipeline(path, list(trusted))
    return add_networks(pipeline) if source == "accurate" else pipeline
