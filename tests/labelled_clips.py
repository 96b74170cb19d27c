"""Generated videos and labels on disk, as a user would have them."""

from skstp.datasets import make_moving_objects
from skstp.io import write_tubes
from skstp.plot import write_tubes_video


def write_labelled_clips(folder):
    """Write videos/a.mp4 to c.mp4, of 12 frames of 128x96, with labels/a.csv to c.csv, and a.mp4 again as clip.mp4."""
    data = make_moving_objects(3, random_state=0)
    for name, video, truth in zip("abc", data.videos, data.tubes, strict=True):
        write_tubes_video(truth, folder / "videos" / f"{name}.mp4", video, top=0)
        write_tubes(truth, folder / "labels" / f"{name}.csv")
    (folder / "clip.mp4").write_bytes((folder / "videos" / "a.mp4").read_bytes())
