"""
Label a folder on a Dask cluster
================================

joblib sends each video to a worker, which writes its tubes. If a worker dies, Dask gives its videos to the others.
A file appears only when it is whole, so the same call resumes a run that was stopped. On several machines, the videos
and the results must be on storage that all of them see under one path.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import matplotlib.pyplot as plt
from distributed import Client, LocalCluster

import skstp


def label_video(video, path):
    """Write one tube for each object of a video, and return why not if it cannot be read."""
    try:
        # Dask runs a task again if its worker died before reporting it, so the file may already be there.
        skstp.io.write_tubes(skstp.propose_shots(video, "auto", preset="fast"), path, overwrite=True)
    except (OSError, ValueError) as error:
        return str(error)
    return None


def label_folder(videos, results):
    """Label the videos that have no file in ``results`` yet, and return the errors of those that failed."""
    paths = {video: results / f"{video.relative_to(videos.absolute())}.tubes" for video in skstp.io.list_videos(videos)}
    tasks = [joblib.delayed(label_video)(video, path.absolute()) for video, path in paths.items() if not path.exists()]
    with joblib.parallel_config(backend="dask"):
        return [error for error in joblib.Parallel(n_jobs=-1, batch_size=1)(tasks) if error]


if __name__ == "__main__":
    with (
        TemporaryDirectory() as shared,
        # Workers in this process let the example run anywhere. For a real cluster: Client("tcp://scheduler:8786").
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=False, host="tcp://127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        videos, results = Path(shared, "videos"), Path(shared, "results")
        data = skstp.datasets.make_moving_objects(4, n_objects=2, random_state=0)
        for number, (frames, truth) in enumerate(zip(data.videos, data.tubes, strict=True)):
            skstp.plot.write_tubes_video(truth, videos / f"{number}.mp4", frames, top=0)

        print("failed:", label_folder(videos, results))
        skstp.plot.plot_tubes(skstp.io.read_tubes(results / "0.mp4.tubes", video=videos / "0.mp4"))
    plt.show()
