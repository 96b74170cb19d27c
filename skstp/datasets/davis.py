"""DAVIS 2016 (Perazzi et al., CVPR 2016) and 2017 (Pont-Tuset et al., 2017)."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np
from natsort import natsorted
from PIL import Image
from sklearn.utils import Bunch

from skstp.datasets.collection import Clip, Missing, Release, Root, add_standard_split, list_files, list_folders
from skstp.datasets.labels import images_named
from skstp.datasets.text import read_names
from skstp.io.label_images import VOID, LabelFiles, save_labels, tubes_of
from skstp.io.video import Video, check_videos, open_video
from skstp.tubes import Tubes, check_truth

DAVIS = Release(
    "DAVIS",
    "JPEGImages/480p/<video>, Annotations/480p/<video> and, optionally, ImageSets",
    "https://davischallenge.org",
)


def _listed(root: Path, year: int | None, side: str) -> set[str]:
    """Return the videos of ``train`` or ``val``. The lists of 2017 name videos, and those of 2016 every frame."""
    for folder in (str(year or 2017), "480p"):
        if (path := root / "ImageSets" / folder / f"{side}.txt").is_file():
            return {PurePosixPath(entry).parent.name or entry for entry in read_names(path)}
    return set()


def load_davis(
    root: Root,
    *,
    year: int | None = None,
    resolution: str = "480p",
    names: Sequence[str] | None = None,
    missing: Missing = "raise",
) -> Bunch:
    """Load DAVIS, or any dataset in its layout, with masks.

    Parameters
    ----------
    root, names, missing
        As in `load_segtrack`.
    year : {2016, 2017}, optional
        By default, whichever release ``root`` holds. From that of 2017, ``year=2016`` loads the videos of 2016,
        with each one's objects merged.
    resolution : str, default "480p"
        The folder under ``JPEGImages``, such as ``"Full-Resolution"``.

    Returns
    -------
    Bunch
        As from `load_segtrack`. ``splits["standard"]`` is train against val, if ``ImageSets`` lists them.
        Each index, grey or colour of the masks is an object, and an index is its id. 255 beside small ids is void.
    """
    if year not in (None, 2016, 2017):
        raise ValueError(f"DAVIS has the years 2016 and 2017; got {year!r}.")
    root = DAVIS.find(root, "JPEGImages")
    frame_root, mask_root = root / "JPEGImages" / resolution, root / "Annotations" / resolution

    def load(name: str) -> Clip:
        stems = natsorted({path.stem for folder in (frame_root, mask_root) for path in list_files(folder / name)})
        video = open_video(images_named(frame_root / name, stems))
        labels = LabelFiles(images_named(mask_root / name, stems), video.frame_shape)
        return Clip(video, tubes_of([labels], merge=year == 2016))

    test = _listed(root, year, "val")
    available = sorted(test | _listed(root, year, "train")) or list_folders(frame_root, mask_root)
    if not available:
        raise DAVIS.absent(f"There are no videos in {frame_root}.")
    data = DAVIS.collect(load, available, names, missing)
    add_standard_split(data, test.__contains__)
    return data


def _save_clip(video: Video, tubes: Tubes, root: Path, name: str) -> None:
    frame_folder, mask_folder = (root / kind / "480p" / name for kind in ("JPEGImages", "Annotations"))
    frame_folder.mkdir(parents=True)
    mask_folder.mkdir(parents=True)
    ids = tubes.ids if ((tubes.ids > 0) & (tubes.ids < VOID)).all() else np.arange(len(tubes)) + 1
    for number, frame in compress(enumerate(video.frames()), tubes.observed):
        labels = np.zeros(frame.shape[:2], np.uint8)
        for index in range(len(tubes)):
            labels[tubes.frame_mask(index, number)] = ids[index]
        Image.fromarray(frame).save(frame_folder / f"{number:05}.png", compress_level=1)
        save_labels(labels, mask_folder / f"{number:05}.png")


def save_davis(data: Bunch, root: Root) -> Bunch:
    """Write a dataset with masks in the layout of DAVIS 2017, with lossless frames, and return it as loaded from there.

    Where objects overlap, the later one wins. Ids from 1 to 254 are kept; with any other, a video's objects are
    numbered from 1, as 0 is the background. Frames that are not ``observed`` are left out.
    ``root`` must not exist, and appears only once it is complete.
    """
    if any(tubes.masks is None or len(tubes) >= VOID for tubes in data.tubes):
        raise ValueError(f"The layout of DAVIS needs masks, of fewer than {VOID} objects a video.")
    if unfit := [name for name in data.names if Path(name).name != name or name.startswith(".")]:
        raise ValueError(f"{unfit[0]!r} cannot be the name of a folder. Rename the video.")
    if (root := Path(root).expanduser()).exists():
        raise FileExistsError(f"{root} exists. Choose a new folder for the dataset.")
    videos = check_videos(data.videos)
    lengths, shapes = [video.count_frames() for video in videos], [video.frame_shape for video in videos]
    truths = check_truth(data.tubes, data.names, lengths, shapes)
    root.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=root.parent) as scratch:
        for name, video, tubes in zip(data.names, videos, truths, strict=True):
            _save_clip(video, tubes, Path(scratch, root.name), name)
        Path(scratch, root.name).rename(root)
    return load_davis(root, names=data.names)
