"""Fit the shipped presets: ``python -m skstp.presets.refit DATA_FOLDER [PRESET ...]``."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

from skstp.datasets import load_davis, load_jhmdb, load_mot, load_segtrack, load_ucf101_24
from skstp.io.models import save_pipeline
from skstp.io.tubes import read_tubes
from skstp.presets.augmentation import clips_of, composed_clips
from skstp.presets.loading import FITTED, preset_path
from skstp.presets.recipes import make_pipeline

N_COMPOSED = 72


def _load_flies(folder: Path, missing: str) -> Bunch:
    video = folder / "three_flies.mp4"
    tubes = read_tubes(video.with_suffix(".csv"), video=video)
    return Bunch(videos=[video], tubes=[tubes], names=[video.stem], groups=[video.stem], classes=["fly"])


_LOADERS: dict[str, Any] = {
    "segtrack_v2": load_segtrack,
    "davis": load_davis,
    "davis2017": load_davis,
    "ucf101_24": load_ucf101_24,
    "jhmdb": load_jhmdb,
    "mot15": load_mot,
    "animals": _load_flies,
}
_PAPERS_DATA = ("segtrack_v2", "davis", "ucf101_24")


def load_training_data(folder: Path) -> list[Bunch]:
    """Return each training video with its ``tubes``, ``name``, ``label``, ``group`` and ``dataset``."""
    entries = []
    for dataset, load in _LOADERS.items():
        data = load(folder / dataset, missing="skip")
        rows = zip(data.videos, data.tubes, data.names, data.classes, data.groups, strict=True)
        entries += [
            Bunch(video=video, tubes=tubes, name=name, label=label, group=f"{dataset} {group}", dataset=dataset)
            for video, tubes, name, label, group in rows
        ]
    return entries


def fit_preset(preset: str, entries: Sequence[Bunch], n_jobs: int | None = None, memory: str | None = None) -> Pipeline:
    """Fit a preset as the shipped ones are, on some of the videos of `load_training_data`."""
    if preset == "paper":  # it is for clips with one or two objects, and a crowd would shrink its size prior
        entries = [entry for entry in entries if entry.dataset in _PAPERS_DATA]
    # The masks of J-HMDB are many and coarse, so they get no second view.
    clips = [clip for each in entries for clip in clips_of(each.video, each.tubes, each.group, each.dataset != "jhmdb")]
    videos, truths = [entry.video for entry in entries], [entry.tubes for entry in entries]
    clips += composed_clips(videos, truths, 0 if preset == "paper" else N_COMPOSED)
    X, y, groups = map(list, zip(*clips, strict=True))
    threads = dict.fromkeys(("supervoxels__n_jobs", "pairs__n_jobs", "propose__n_jobs"), n_jobs)
    pipe = make_pipeline(preset).set_params(supervoxels__memory=memory, **threads)
    return pipe.fit(X, y, merge__groups=groups, propose__groups=groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(_LOADERS)}")
    parser.add_argument("presets", nargs="*", default=FITTED)
    parser.add_argument("--cache", help="a folder that keeps the pixel work for later runs")
    arguments = parser.parse_args()
    if "accurate" in arguments.presets:
        parser.error("accurate has the weights of default, so refit that")
    entries = load_training_data(arguments.data)
    for preset in arguments.presets:
        save_pipeline(fit_preset(preset, entries, -1, arguments.cache), preset_path(preset), overwrite=True)
        print(f"Fitted {preset}: {preset_path(preset)}")


if __name__ == "__main__":
    main()
