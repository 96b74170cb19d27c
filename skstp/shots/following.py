"""From a video and a few boxes or masks of its objects to their tubes, in one call."""

from typing import Any

from skstp.io.video import open_video
from skstp.proposals.following import follow_given
from skstp.shots.proposing import Preset, _configure
from skstp.tubes import Tubes


def follow(video: Any, given: Any, preset: Preset = "default", *, n_jobs: int | None = None) -> Tubes:
    """Follow objects through a video, from their boxes or masks on a few frames.

    Parameters
    ----------
    video : path, list of paths, array or Video
        As in `propose`.
    given : Tubes, or array of shape (n_objects, n_frames, 4)
        NaN where no box is given.
    preset, n_jobs
        As in `propose`.

    Returns
    -------
    Tubes
        One for each of ``given``, in that order, with masks and a ``confidence``.
    """
    handle, pipe = open_video(video), _configure(preset, 1, 0, n_jobs)
    if (objectness := getattr(getattr(pipe[-1], "proposer_", pipe[-1]), "objectness_", None)) is None:
        raise ValueError("The paper's method (rank=False) has no objectness, so it cannot follow. Use another preset.")
    (found,) = objectness.transform(pipe[:-1].transform([handle]))
    frames = range(handle.start, handle.start + found.hierarchy.n_frames * handle.stride, handle.stride)
    given = given if isinstance(given, Tubes) else Tubes(given, start=handle.start, stride=handle.stride)
    return follow_given(found, given.reindex(frames))
