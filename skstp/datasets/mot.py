"""MOTChallenge (Leal-Taixé, Milan, Reid, Roth and Schindler, 2015), and the datasets that take its layout."""

import configparser
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.utils import Bunch

from skstp.datasets.collection import Clip, Missing, Release, Root, list_files
from skstp.io.sources.base import VIDEO_SUFFIXES
from skstp.io.tubes import read_tubes
from skstp.io.video import Video, open_video
from skstp.tubes import clip_boxes

MOT = Release(
    "MOTChallenge",
    "<sequence>/gt/gt.txt, and beside gt the frames in img1 or one video file and, optionally, seqinfo.ini",
    "https://motchallenge.net",
)
TRUTH, INFO = "gt/gt.txt", "seqinfo.ini"


class SequenceInfo(NamedTuple):
    """What ``seqinfo.ini`` says. A number that it does not give is None."""

    frame_folder: str = "img1"
    n_frames: int | None = None
    height: int | None = None
    width: int | None = None


def _read_info(path: Path) -> SequenceInfo:
    if not path.is_file():
        return SequenceInfo()
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string("\n".join(map(str.strip, path.read_text("utf-8-sig").splitlines())), path.name)
        entries = {key: text.strip("\"'") for section in parser.values() for key, text in section.items()}
        numbers = (int(entries[key]) if key in entries else None for key in ("seqlength", "imheight", "imwidth"))
        return SequenceInfo(entries.get("imdir", "img1"), *numbers)
    except (configparser.Error, ValueError) as error:
        raise ValueError(
            f"{path} cannot be read ({error}). Write [Sequence], then lines such as seqLength=179, or remove the file."
        ) from None


def _open_frames(frames: list[Path]) -> Video:
    """Open a sequence's images. Labels count frames by these numbers, so a gap would shift all that follow it."""
    if all(path.stem.isdecimal() for path in frames):
        first = min(int(frames[0].stem), 1)
        gap = next((number for number, path in enumerate(frames, first) if int(path.stem) != number), None)
        if gap is not None:
            raise FileNotFoundError(f"{frames[0].parent} lacks the frame {gap}, or has the one before it twice.")
    return open_video(frames)


def _open_footage(folder: Path, info: SequenceInfo) -> Video:
    if frames := list_files(folder / info.frame_folder):
        return _open_frames(frames)
    files = list_files(folder, list(VIDEO_SUFFIXES))
    if len(files) > 1:
        raise ValueError(f"Both {files[0]} and {files[1]} could be the sequence's video. Keep one of them there.")
    if not files:
        raise FileNotFoundError(f"{folder} has no frames in {info.frame_folder}, and no video file.")
    return open_video(files[0])


def _load_sequence(folder: Path, is_clipped: bool) -> Clip:
    info = _read_info(folder / INFO)
    video = _open_footage(folder, info)
    n_frames, shape = video.count_frames(), video.frame_shape
    if info.n_frames is not None and n_frames < info.n_frames:
        raise FileNotFoundError(f"{video.name} has {n_frames} frames, but {folder / INFO} says {info.n_frames}.")
    for stated, found, unit in zip(info[1:], (n_frames, *shape), ("frames", "rows", "columns"), strict=True):
        if stated not in (None, found):
            raise ValueError(
                f"{video.name} has {found} {unit}, but {folder / INFO} says {stated}. "
                "Use the footage that was labelled, or correct that file."
            )
    tubes = read_tubes(folder / TRUTH, "mot", n_frames=n_frames, frame_shape=shape)
    boxes = clip_boxes(tubes.boxes, shape) if is_clipped else tubes.boxes
    # The whole sequence is labelled, and the seventh column is a flag, not a score.
    tubes = replace(tubes, boxes=boxes, scores=np.full(len(tubes), np.nan), observed=np.ones(n_frames, bool))
    # MOT17 holds each video three times, once for each detector.
    group = re.sub(r"-(DPM|FRCNN|SDP)$", "", folder.name)
    return Clip(video, tubes, group=group)


def load_mot(
    root: Root, *, clip_boxes: bool = True, names: Sequence[str] | None = None, missing: Missing = "raise"
) -> Bunch:
    """Load the labelled sequences of MOT15, MOT16, MOT17 or MOT20, or any in their layout: boxes with identities.

    Parameters
    ----------
    root, names, missing
        As in `load_segtrack`. ``root`` may also be the folder of one sequence.
    clip_boxes : bool, default True
        Whether to cut boxes at the edge of the frame, which no proposal passes. False keeps them as published, as
        the challenge scores them.

    Returns
    -------
    Bunch
        As from `load_segtrack`. Rows that are flagged 0 are left out. The three copies of a video in MOT17 share an
        entry of ``groups``.
    """
    root = Path(root).expanduser().absolute()
    if (root / TRUTH).is_file():
        parent, available = root.parent, [root.name]
    else:
        parent = MOT.find(root, f"*/{TRUTH}")
        markers = (path for marker in ("gt", "img1", INFO) for path in parent.glob(f"[!.]*/{marker}"))
        available = sorted({path.parent.name for path in markers})
    return MOT.collect(lambda name: _load_sequence(parent / name, clip_boxes), available, names, missing)
