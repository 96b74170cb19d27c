"""SegTrack, versions 1 (Tsai, Flagg and Rehg, BMVC 2010) and 2 (Li, Kim, Humayun, Tsai and Rehg, ICCV 2013)."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sklearn.utils import Bunch

from skstp.datasets.collection import Clip, Missing, Release, Root, list_folders
from skstp.datasets.labels import images_in_order, images_named
from skstp.datasets.text import read_names
from skstp.io.label_images import LabelFiles, tubes_of
from skstp.io.video import open_video

SEGTRACK = Release(
    "SegTrack",
    "JPEGImages/<video>, GroundTruth/<video> and ImageSets (version 2), or <video>/ground_truth (version 1)",
    "https://web.engr.oregonstate.edu/~lif/SegTrack2/dataset.html",
)
VERSION_1 = ("birdfall", "cheetah", "girl", "monkeydog", "parachute", "penguin")


def _clip(frames: Sequence[Path], objects: Sequence[tuple[Path, ...]]) -> Clip:
    video = open_video(frames)
    return Clip(video, tubes_of([LabelFiles(masks, video.frame_shape, binary=True) for masks in objects]))


def _from_second_release(root: Path, n_objects: int | None, name: str) -> Clip:
    stems = [stem for stem in read_names(root / "ImageSets" / f"{name}.txt") if not stem.endswith("/")]
    truth = root / "GroundTruth" / name
    folders = [truth / number for number in list_folders(truth)] or [truth]
    frames = images_named(root / "JPEGImages" / name, stems)
    return _clip(frames, [images_named(folder, stems) for folder in folders[:n_objects]])


def _from_first_release(root: Path, name: str) -> Clip:
    folder = next(root.glob(f"{name}2"), root / name)  # birdfall is birdfall2 there
    frames, masks = images_in_order(folder, next(folder.glob("ground[-_]truth"), folder / "ground_truth"))
    return _clip(frames, [masks])


def load_segtrack(
    root: Root, *, version: int = 2, names: Sequence[str] | None = None, missing: Missing = "raise"
) -> Bunch:
    """Load SegTrack, with masks.

    Parameters
    ----------
    root : path
        The unpacked dataset.
    version : {2, 1}, default 2
        Version 1 is read from its own release, or from version 2, of which it is the first object of six videos.
    names : sequence of str, optional
        Load only these videos. By default, all.
    missing : {"raise", "skip"}, default "raise"
        Whether a video with missing files is an error, or is left out.

    Returns
    -------
    Bunch
        ``videos``, ``tubes``, ``names``, ``classes`` and ``groups`` have an entry per video. ``splits`` maps names to
        values for ``cv=``. ``missing`` names the videos that were skipped.
    """
    if version not in (1, 2):
        raise ValueError(f"SegTrack has the versions 1 and 2; got {version!r}.")
    root = SEGTRACK.find(root, "GroundTruth", *(("birdfall2", *VERSION_1) if version == 1 else ()))
    if not (root / "GroundTruth").is_dir():
        return SEGTRACK.collect(partial(_from_first_release, root), VERSION_1, names, missing)
    if version == 1:
        return SEGTRACK.collect(partial(_from_second_release, root, 1), VERSION_1, names, missing)
    listed = {path.stem for path in root.glob("ImageSets/[!.]*.txt")} - {"all", "segtrack1"}
    available = sorted({*listed, *list_folders(root / "GroundTruth", root / "JPEGImages")})
    return SEGTRACK.collect(partial(_from_second_release, root, None), available, names, missing)
