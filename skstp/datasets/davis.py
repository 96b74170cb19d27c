"""DAVIS 2016 (Perazzi et al., CVPR 2016) and 2017 (Pont-Tuset et al., 2017)."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from skstp.datasets.collection import Clip, Missing, Release, Root, add_standard_split, list_files, list_folders
from skstp.datasets.labels import images_named
from skstp.datasets.text import read_names
from skstp.io.label_images import VOID, LabelFiles, save_labels, tubes_of
from skstp.io.video import open_video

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
    resolution : str
        The folder under ``JPEGImages``.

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
        stems = sorted({path.stem for folder in (frame_root, mask_root) for path in list_files(folder / name)})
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


def save_davis(data: Bunch, root: Root) -> Bunch:
    """Write a dataset with masks in the layout of DAVIS 2017, with lossless frames, and return it as loaded from there.

    Where objects overlap, the later one wins. Ids from 1 to 254 are kept; with any other, a video's objects are
    numbered from 1, as 0 is the background. ``root`` must not exist.
    """
    if any(tubes.masks is None or len(tubes) >= VOID for tubes in data.tubes):
        raise ValueError(f"The layout of DAVIS needs masks, of fewer than {VOID} objects a video.")
    if unfit := [name for name in data.names if Path(name).name != name or name.startswith(".")]:
        raise ValueError(f"{unfit[0]!r} cannot be the name of a folder. Rename the video.")
    root = Path(root).expanduser()
    root.mkdir(parents=True)
    for name, video, tubes in zip(data.names, data.videos, data.tubes, strict=True):
        folders = [root / kind / "480p" / name for kind in ("JPEGImages", "Annotations")]
        for folder in folders:
            folder.mkdir(parents=True)
        ids = tubes.ids if ((tubes.ids > 0) & (tubes.ids < VOID)).all() else np.arange(len(tubes)) + 1
        for number, frame in enumerate(open_video(video).frames()):
            labels = np.zeros(frame.shape[:2], np.uint8)
            for index in range(len(tubes)):
                labels[tubes.frame_mask(index, number)] = ids[index]
            Image.fromarray(frame).save(folders[0] / f"{number:05}.png", compress_level=1)
            save_labels(labels, folders[1] / f"{number:05}.png")
    return load_davis(root, names=data.names)
