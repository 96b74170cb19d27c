"""J-HMDB (Jhuang, Gall, Zuffi, Schmid and Black, ICCV 2013): 21 actions of HMDB51, with a mask of the actor."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from sklearn.utils import Bunch

from skstp.datasets.boxes import fit_to_frames, frame_numbers
from skstp.datasets.collection import Clip, Missing, Release, Root, add_split, list_files, list_folders
from skstp.datasets.text import malformed, read_rows
from skstp.io.video import open_video
from skstp.tubes import Tubes, box_of

JHMDB = Release(
    "J-HMDB",
    "ReCompress_Videos/<class>/<clip>.avi, puppet_mask/<class>/<clip>/puppet_mask.mat and, optionally, splits",
    "http://jhmdb.is.tue.mpg.de",
)
SPLITS = (1, 2, 3)
TRAIN, TEST = "1", "2"


@lru_cache(maxsize=4)  # A file holds all of a clip's masks, which are asked for one frame at a time.
def _decode_masks(path: Path, modified: int) -> np.ndarray:
    try:
        masks = np.atleast_3d(loadmat(path, variable_names=["part_mask"])["part_mask"])
        return np.ascontiguousarray(masks.transpose(2, 0, 1) > 0)
    except (MatReadError, OSError, ValueError, TypeError, LookupError, zlib.error) as error:
        raise ValueError(f"{path} does not hold a part_mask of J-HMDB ({error!r}). Unpack the dataset again.") from None


def _read_masks(path: Path) -> np.ndarray:
    """Return the masks of a clip as a bool array (n_annotated, height, width)."""
    return _decode_masks(path, path.stat().st_mtime_ns)


@dataclass(frozen=True, repr=False)
class PuppetMask:
    """An actor's mask, which stays on disk. Frame ``t`` of the video is frame ``numbers[t]`` of the file."""

    path: Path
    numbers: tuple[int, ...]

    def __getitem__(self, frame: int) -> np.ndarray:
        masks, number = _read_masks(self.path), self.numbers[frame]
        return masks[number].copy() if number < len(masks) else np.zeros(masks.shape[1:], bool)


def _load_clip(video: Path, mask_file: Path, label: str) -> Clip:
    if not video.is_file():
        raise FileNotFoundError(f"{video} does not exist.")
    masks = _read_masks(mask_file)
    numbers, shape = frame_numbers(video, len(masks)), open_video(video).frame_shape
    if masks.shape[1:] != shape:
        raise ValueError(
            f"{mask_file} has masks of the shape {masks.shape[1:]}, but {video} has frames of {shape}. "
            "Use the videos of the release, at their own size."
        )
    # The masks of some clips end early, so only a video that is shorter than its masks is incomplete.
    boxes = np.full((1, max(len(masks), numbers.max(initial=0) + 1), 4), np.nan)
    boxes[0, : len(masks)] = [box_of(mask) for mask in masks]
    tubes = Tubes(
        fit_to_frames(boxes, numbers, video),
        masks=[PuppetMask(mask_file, tuple(numbers.tolist()))],
        names=[label],
        observed=numbers < len(masks),
        frame_shape=shape,
    )
    return Clip(video, tubes, label, group=video.stem.rsplit(f"_{label}_", 1)[0])


def _read_list(path: Path) -> dict[str, bool]:
    """Return whether each clip of a list is for testing, by its name without the suffix."""
    is_test: dict[str, bool] = {}
    for line, fields in read_rows(path).items():
        if not is_test and not any(".avi" in field.lower() for field in fields):  # a title or a header
            continue
        name, side = " ".join(fields[:-1]), fields[-1]
        if side not in (TRAIN, TEST) or not name.lower().endswith(".avi") or name[:-4] in is_test:
            raise malformed(path, line, f"a new clip's name.avi, then {TRAIN} to train on it or {TEST} to test")
        is_test[name[:-4]] = side == TEST
    if not is_test:
        raise ValueError(f"{path} lists no clip. Give each a line of name.avi, then {TRAIN} or {TEST}.")
    return is_test


def _spelling(name: str) -> str:
    """Return what is left of a name whatever its letter case, and whichever marks a list took for separators."""
    return name.casefold().translate(dict.fromkeys(map(ord, ' ,;|"')))


def _read_split(folder: Path, number: int) -> dict[str, bool]:
    ending = f"_test_split{number}"
    return {
        f"{path.stem[: -len(ending)]}/{clip}": is_test
        for path in list_files(folder, [".txt"])
        if path.stem.lower().endswith(ending)
        for clip, is_test in _read_list(path).items()
    }


def _find_lists(root: Root) -> Path | None:
    try:
        return JHMDB.find(root, "splits/[!.]*_test_split[123].*") / "splits"
    except FileNotFoundError:
        return None


def load_jhmdb(root: Root, *, names: Sequence[str] | None = None, missing: Missing = "raise") -> Bunch:
    """Load J-HMDB, with masks. A clip has one labelled actor, whose outline is coarse; other people are not labelled.

    Parameters
    ----------
    root, names, missing
        As in `load_segtrack`. A name is ``"<class>/<clip>"``, without ``.avi``.

    Returns
    -------
    Bunch
        As from `load_segtrack`. ``groups`` has the video that each clip was cut from, and ``splits["groups"]`` is
        three folds that keep those whole. Given the folder ``splits``, the authors' three are ``"split1"`` to
        ``"split3"``, and ``"standard"`` is the first. Frames after a clip's last mask are not ``observed``.
    """
    videos = JHMDB.find(root, "ReCompress_Videos/*/[!.]*.avi") / "ReCompress_Videos"
    masks = JHMDB.find(root, "puppet_mask/*/*/puppet_mask.mat") / "puppet_mask"
    lists = _find_lists(root)
    splits = {number: split for number in SPLITS if lists and (split := _read_split(lists, number))}
    on_disk = [
        f"{label}/{clip}"
        for label in list_folders(videos, masks)
        for clip in (*list_folders(masks / label), *(path.stem for path in list_files(videos / label, [".avi"])))
    ]
    available = {_spelling(name): name for listed in (*splits.values(), on_disk) for name in listed}

    def load(name: str) -> Clip:
        return _load_clip(videos / f"{name}.avi", masks / name / "puppet_mask.mat", name.split("/")[0])

    data = JHMDB.collect(load, sorted(available.values()), names, missing)
    for number, split in splits.items():
        is_test = {_spelling(name): side for name, side in split.items()}
        if unlisted := [name for name in data.names if _spelling(name) not in is_test]:
            label, clip = unlisted[0].split("/")
            raise ValueError(
                f"{lists}/{label}_test_split{number}.txt is missing or does not list {clip}.avi. Add the clip to it, "
                "or leave it out with names=."
            )
        add_split(data, f"split{number}", [is_test[_spelling(name)] for name in data.names])
    if "split1" in data.splits:
        data.splits["standard"] = data.splits["split1"]
    return data
