"""UCF Sports (Rodriguez, Ahmed and Shah, CVPR 2008), with its own boxes or those of Weinzaepfel et al. (ICCV 2015)."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skstp.datasets.boxes import corners, fit_to_frames, frame_numbers
from skstp.datasets.collection import Clip, Missing, Release, Root, add_standard_split, list_files
from skstp.datasets.text import malformed, read_numbers
from skstp.io.video import open_video
from skstp.model_selection.splits import per_class_split
from skstp.tubes import Tubes

UCF_SPORTS = Release(
    "UCF Sports",
    "<action>/<NNN> (such as Diving-Side/001), each with an avi or JPEG frames, and a folder gt",
    "https://www.crcv.ucf.edu/data/UCF_Sports_Action.php",
)
LEAR = Release(
    "LEAR's annotation of UCF Sports",
    "001.txt to 150.txt",
    "the authors of 'Learning to track for spatio-temporal action localization' (ICCV 2015)",
)
# By folder: the class, the number of videos, and how many of the first are the test set of the standard split.
FOLDERS = {
    "Diving-Side": ("Diving", 14, 4),
    "Golf-Swing-Back": ("Golf", 5, 5),
    "Golf-Swing-Front": ("Golf", 8, 1),
    "Golf-Swing-Side": ("Golf", 5, 0),
    "Kicking-Front": ("Kicking", 10, 6),
    "Kicking-Side": ("Kicking", 10, 0),
    "Lifting": ("Lifting", 6, 2),
    "Riding-Horse": ("Riding", 12, 4),
    "Run-Side": ("Run", 13, 4),
    "SkateBoarding-Front": ("SkateBoarding", 12, 4),
    "Swing-Bench": ("Swing-Bench", 20, 6),
    "Swing-SideAngle": ("Swing-Side", 13, 4),
    "Walk-Front": ("Walk", 22, 7),
}
NAMES = [f"{folder}/{number:03}" for folder, (_, count, _) in FOLDERS.items() for number in range(1, count + 1)]
UNANNOTATED = {*(f"Lifting/{number:03}" for number in range(1, 7)), *(f"Walk-Front/{n:03}" for n in (5, 19, 20, 21))}
MAX_FRAMES = 10_000  # the longest video has 144
N_TRAIN = 5


def _read_native_box(path: Path) -> list[float]:
    form = "one line of x y width height label"
    rows = read_numbers(path, form, count=4)
    for index, (line, box) in enumerate(rows.items()):
        if index or len(box) < 4:
            raise malformed(path, line, form)
    return next(iter(rows.values()), [np.nan] * 4)


def read_native_boxes(folder: Path) -> np.ndarray:
    """Read ``gt`` and ``gt2`` into corners (n_objects, n_frames, 4). The files' order counts, and not their numbers."""
    objects = [files for name in ("gt", "gt2") if (files := list_files(folder / name, [".txt"]))]
    boxes = np.full((len(objects), max(map(len, objects), default=0), 4), np.nan)
    for row, files in zip(boxes, objects, strict=True):
        row[: len(files)] = [_read_native_box(path) for path in files]
    return corners(boxes)


def read_lear_boxes(path: Path) -> np.ndarray:
    """Read one of LEAR's files into corners (n_objects, n_frames, 4)."""
    rows: dict[int, np.ndarray] = {}
    form = "a new frame number from 1, then x y width height for each object"
    for line, (frame, *values) in read_numbers(path, form).items():
        if len(values) not in (4, 8) or frame % 1 or not 1 <= frame <= MAX_FRAMES or frame - 1 in rows:
            raise malformed(path, line, form)
        rows[int(frame) - 1] = np.reshape(values, (-1, 4))
    boxes = np.full((max(map(len, rows.values()), default=0), max(rows, default=-1) + 1, 4), np.nan)
    for index, row in rows.items():
        boxes[: len(row), index] = row
    return corners(boxes)


def _video(folder: Path, n_annotated: int) -> tuple[Any, np.ndarray]:
    """Return the video of a folder, and its `frame_numbers`."""
    if files := list_files(folder, [".avi"]):
        return files[0], frame_numbers(files[0], n_annotated)
    if frames := list_files(folder) or list_files(folder / "jpeg"):
        return open_video(frames), np.arange(len(frames))
    raise FileNotFoundError(f"{folder} has no avi and no JPEG frames.")


def load_ucf_sports(
    root: Root,
    *,
    annotations: Root = "native",
    names: Sequence[str] | None = None,
    missing: Missing = "raise",
    random_state: Any = 0,
) -> Bunch:
    """Load the 150 videos of UCF Sports, in ten classes.

    Parameters
    ----------
    root, names, missing
        As in `load_segtrack`. A name is ``"Diving-Side/001"``.
    annotations : "native", "lear" or path, default "native"
        The ``gt`` folders of the release, which leave ten videos with no tube; or LEAR's files, under ``root`` or in
        the folder given.
    random_state : int or RandomState, default 0
        Draws the training videos of ``splits["paper"]``.

    Returns
    -------
    Bunch
        As from `load_segtrack`. ``splits["standard"]`` trains on 103 videos and tests on 47. ``splits["paper"]`` trains
        on five a class, as Oneata et al. do; their own list is lost.
    """
    videos = UCF_SPORTS.find(root, *FOLDERS)
    lear = None if annotations == "native" else LEAR.find(root if annotations == "lear" else annotations, "001.txt")

    def load(name: str) -> Clip:
        folder, label = videos / name, FOLDERS[name.split("/")[0]][0]
        source = lear / f"{NAMES.index(name) + 1:03}.txt" if lear else folder / "gt"
        boxes = read_lear_boxes(source) if lear else read_native_boxes(folder)
        video, numbers = _video(folder, boxes.shape[1])
        if len(boxes):
            return Clip(video, Tubes(fit_to_frames(boxes, numbers, folder), names=[label] * len(boxes)), label)
        if lear or name not in UNANNOTATED:
            raise FileNotFoundError(f"There are no boxes in {source}.")
        return Clip(video, Tubes(np.empty((0, len(numbers), 4)), observed=np.zeros(len(numbers), bool)), label)

    data = UCF_SPORTS.collect(load, NAMES, names, missing)
    add_standard_split(data, lambda name: int(name[-3:]) <= FOLDERS[name[:-4]][2])
    counts = Counter(data.classes).values()
    if min(counts) >= N_TRAIN < max(counts):
        data.splits["paper"] = per_class_split(data.classes, N_TRAIN, random_state=random_state)
    return data
