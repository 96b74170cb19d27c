"""The Xiph.org videos that Chen and Corso labelled (WNYIPW 2010), as LIBSVX distributes them."""

from collections.abc import Sequence

from sklearn.utils import Bunch

from skstp.datasets.collection import Clip, Missing, Release, Root, list_folders
from skstp.datasets.labels import images_in_order
from skstp.io.label_images import LabelFiles, tubes_of
from skstp.io.video import open_video

XIPH = Release(
    "Chen's Xiph.org benchmark",
    "Chen_png/<video> and Chen_gt/<video>",
    "http://www.cse.buffalo.edu/~jcorso/r/supervoxels",
)


def load_xiph(root: Root, *, names: Sequence[str] | None = None, missing: Missing = "raise") -> Bunch:
    """Load the supervoxel benchmark, in which every pixel is labelled by class.

    Parameters
    ----------
    root, names, missing
        As in `load_segtrack`.

    Returns
    -------
    Bunch
        As from `load_segtrack`, with a tube for each class of a video. ``numpy.asarray(labels[i])`` is the label
        volume of video ``i``, at its size. Label 0 is void.
    """
    root = XIPH.find(root, "Chen_png")
    labels = {}

    def load(name: str) -> Clip:
        frames, masks = images_in_order(root / "Chen_png" / name, root / "Chen_gt" / name)
        video = open_video(frames)
        labels[name] = LabelFiles(masks, video.frame_shape)
        return Clip(video, tubes_of([labels[name]]))

    data = XIPH.collect(load, list_folders(root / "Chen_png", root / "Chen_gt"), names, missing)
    data.labels = [labels[name] for name in data.names]
    return data
