"""UCF101-24 (Soomro, Zamir and Shah, 2012), with the corrected annotations of Singh et al. (ICCV 2017)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from sklearn.utils import Bunch

from skstp.datasets.boxes import corners, fit_to_frames, frame_numbers
from skstp.datasets.collection import Clip, Missing, Release, Root, add_standard_split
from skstp.tubes import Tubes

UCF101 = Release(
    "UCF101-24",
    "finalAnnots.mat, and beside or below it <class>/v_<class>_gXX_cYY.avi",
    "https://www.crcv.ucf.edu/data/UCF101.php (videos) and https://github.com/gurkirt/corrected-UCF101-Annots",
)
LAST_TEST_GROUP = 7  # of the authors' first split


def _as_list(structs: Any) -> list[dict[str, Any]]:
    return [structs] if isinstance(structs, dict) else list(structs)


def _read_annotations(path: Path) -> dict[str, dict[str, Any]]:
    try:
        return {entry["name"]: entry for entry in _as_list(loadmat(path, simplify_cells=True)["annot"])}
    except (MatReadError, OSError, ValueError, TypeError, LookupError) as error:
        raise ValueError(f"{path} does not hold the annotations of UCF101-24 ({error!r}). Get it again.") from None


def _boxes(entry: dict[str, Any]) -> np.ndarray:
    tubes = _as_list(entry["tubes"])
    boxes = np.full((len(tubes), int(entry["num_imgs"]), 4), np.nan)
    for row, tube in zip(boxes, tubes, strict=True):
        row[int(tube["sf"]) - 1 : int(tube["ef"])] = tube["boxes"]
    return corners(boxes) - 1  # MATLAB counts pixels from 1 too


def load_ucf101_24(root: Root, *, names: Sequence[str] | None = None, missing: Missing = "raise") -> Bunch:
    """Load UCF101-24. The boxes are loose, and a tube lasts only as long as its action.

    Parameters
    ----------
    root, names, missing
        As in `load_segtrack`. A name is ``"<class>/v_<class>_gXX_cYY"``.

    Returns
    -------
    Bunch
        As from `load_segtrack`. ``groups`` has the recording that each clip was cut from. ``splits["groups"]`` is
        three folds that keep recordings whole, and ``splits["standard"]`` is the authors' first split.
    """
    annotations = _read_annotations(UCF101.find(root, "finalAnnots.mat") / "finalAnnots.mat")
    folder = UCF101.find(root, *sorted({name.split("/")[0] + "/*.avi" for name in annotations}))

    def load(name: str) -> Clip:
        path, label = folder / f"{name}.avi", name.split("/")[0]
        if not path.is_file():
            raise FileNotFoundError(f"{path} does not exist.")
        boxes = _boxes(annotations[name])
        boxes = fit_to_frames(boxes, frame_numbers(path, boxes.shape[1]), path)
        return Clip(path, Tubes(boxes, names=[label] * len(boxes)), label, group=name.rpartition("_c")[0])

    data = UCF101.collect(load, sorted(annotations), names, missing)
    add_standard_split(data, lambda name: int(name.split("_")[-2][1:]) <= LAST_TEST_GROUP)
    return data
