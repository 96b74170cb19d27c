"""What the benchmarks share: where the data is, the labelled videos, and their folds."""

import os
import subprocess
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from sklearn.utils import Bunch

from skstp import Tubes
from skstp.datasets import load_davis, load_segtrack, load_ucf101_24
from skstp.io import open_video

N_FOLDS = 3
LOADERS = {"segtrack_v2": load_segtrack, "davis": load_davis, "ucf101_24": load_ucf101_24}


def data_dir():
    """Return the folder that holds one folder per dataset."""
    if "SKSTP_DATA" not in os.environ:
        raise SystemExit("Set SKSTP_DATA to the folder that holds the datasets (see docs/datasets.md).")
    return Path(os.environ["SKSTP_DATA"]).expanduser()


def load_labelled(datasets=("segtrack_v2", "davis")):
    """Join datasets, each in name order, into a Bunch of videos, tubes, names and (each video's) datasets."""
    joined = Bunch(videos=[], tubes=[], names=[], datasets=[])
    for dataset in datasets:
        data = LOADERS[dataset](data_dir() / dataset, missing="skip")
        for key in ("videos", "tubes", "names"):
            joined[key] += data[key]
        joined.datasets += [dataset] * len(data.names)
    return joined


def folds(n_videos):
    """Return (train, test) indices for ``cv=``. Video i is tested in fold i % 3."""
    fold_of = np.arange(n_videos) % N_FOLDS
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(N_FOLDS)]


def take(items, indices):
    return [items[index] for index in indices]


def middle_frames(data, n_frames):
    """Return the videos and the tubes of a dataset with masks, cut to the ``n_frames`` in the middle of each video."""
    videos, tubes = [], []
    for video, truth in zip(data.videos, data.tubes, strict=True):
        frames = range(truth.n_frames)[max(0, truth.n_frames - n_frames) // 2 :][:n_frames]
        videos.append(open_video(video, start=frames.start, stop=frames.stop))
        tubes.append(Tubes.from_masks([[mask[frame] for frame in frames] for mask in truth.masks], start=frames.start))
    return videos, tubes


def run_contrib(job, frames, **arrays):
    """Return the arrays that a job of contrib_worker.py makes of frames, and of any further arguments."""
    if "SKSTP_CONTRIB_PYTHON" not in os.environ:
        raise SystemExit("Set SKSTP_CONTRIB_PYTHON to a Python that has opencv-contrib-python-headless.")
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "input.npz"), Path(folder, "result.npz")
        np.savez(source, frames=frames, **arrays)
        worker = Path(__file__).with_name("contrib_worker.py")
        subprocess.run([os.environ["SKSTP_CONTRIB_PYTHON"], worker, job, source, target], check=True)
        with np.load(target) as result:
            return dict(result)


def write_back_and_forth(path, clip, n_frames):
    """Write a list of frames as MPEG-4, forward and backward in turn, so that a video of any length has no cut."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 25, options={"qmin": "3", "qmax": "3"})
        stream.codec_context.height, stream.codec_context.width = clip[0].shape[:2]
        for frame in islice(cycle(clip + clip[-2:0:-1]), n_frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
