"""From a video and a few boxes or masks of its objects to their tubes, in one call."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skstp.io.cropping import to_crop, to_whole_frame
from skstp.io.video import Video, open_video, shrunk_shape
from skstp.masks.packing import MaskStore
from skstp.pixels.analysis import analyse
from skstp.proposals.base import Proposer
from skstp.proposals.following.follower import ShotFollower, join_followed
from skstp.proposals.following.footage import Footage
from skstp.proposals.following.given import Given, with_given
from skstp.proposals.objectness import ObjectnessEstimator
from skstp.proposals.scene import describe_scene
from skstp.refinement.refiner import MaskRefiner
from skstp.runtime.nested import with_current_parameters
from skstp.runtime.threads import count_threads, single_threaded
from skstp.shots.proposing import WINDOW, Preset, configured_pipeline, window_overlap, window_size
from skstp.shots.stretches import shots_in_stretches
from skstp.shots.windows import windows
from skstp.supervoxels.segmenter import SupervoxelSegmenter
from skstp.tubes import Tubes, box_area, frame_shape_of


def objectness_of(pipe: Pipeline) -> ObjectnessEstimator:
    """Return the fitted model that following takes from a pipeline."""
    step = next(step for step in pipe if isinstance(step, Proposer))
    proposer: Any = getattr(step, "proposer_", step)
    if proposer is None or not getattr(step, "rank", True):
        raise ValueError(
            "The preset 'paper', like any proposer with rank=False, has no model of objectness, which following needs. "
            "Use another preset, such as 'default'."
        )
    return with_current_parameters("objectness", proposer._part("objectness"), proposer.objectness_)


def _describe(segmenter: SupervoxelSegmenter, model: ObjectnessEstimator, video: Video, frames: np.ndarray) -> Footage:
    """Do the pixel work and estimate the objectness. Following has no use for supervoxels."""
    n_jobs = count_threads(segmenter.n_jobs)
    settings = segmenter._pixel_settings()
    settings = settings._replace(resolution=settings.detail_side)
    superpixels, analysis = analyse(video, settings, segmenter.memory, None, n_jobs)
    scene = describe_scene(superpixels, analysis, n_jobs)
    objectness = model._scene_objectness(scene, analysis, n_jobs)
    return Footage(frames, superpixels, scene, analysis.statistics.own_flow, objectness)


def _check_length(given: Tubes, is_array: bool, video: Video, n_frames: int) -> None:
    if is_array and given.n_frames != n_frames:
        raise ValueError(
            f"{video.name} has {n_frames} frames, but the given boxes have {given.n_frames}. "
            "Give a box for every frame, with NaN where there is none."
        )
    if (beyond := given.frames[n_frames:][given.present[:, n_frames:].any(axis=0)]).size:
        raise ValueError(f"A box is given in frame {beyond[0]}, after the end of {video.name}. Check the video.")


def _on_frames_of(given: Tubes, video: Video) -> Tubes:
    """Return the tubes from the first chosen frame of a video on, unless that would lose a box."""
    frames = range(video.start, max(given.frames.max(initial=0), video.start) + 1, video.stride)
    chosen = range(video.start, min(video.stop or frames.stop, frames.stop), video.stride)
    if lost := [frame for frame in given.frames[given.present.any(axis=0)].tolist() if frame not in chosen]:
        raise ValueError(
            f"A box is given in frame {lost[0]}, which is not among those chosen of {video!r}. "
            "Choose other frames, or leave such boxes out with Tubes.reindex."
        )
    return given.reindex(chosen)


def check_given(given: Any, video: Video) -> Tubes:
    """Return the given boxes as tubes in pixels of the whole frame, from the first chosen frame of the video on."""
    is_array, (height, width) = not isinstance(given, Tubes), video.uncropped.frame_shape
    if is_array and np.asarray(given).dtype.kind not in "fiu":
        raise TypeError(f"given must be a Tubes or an array of boxes; got {type(given).__name__}. Use io.read_tubes.")
    given = Tubes(given, start=video.start, stride=video.stride) if is_array else to_whole_frame(given)
    if (shape := frame_shape_of(given)) not in (None, (height, width)):
        raise ValueError(
            f"{video.name} has frames of the shape {(height, width)}, but the given tubes are for {shape}. "
            "Give boxes and masks at the resolution of the video."
        )
    is_usable = box_area(given.boxes.clip(0, (width, height) * 2)) > 1
    if (useless := np.flatnonzero(given.present.any(axis=1) & ~is_usable.any(axis=1))).size:
        raise ValueError(
            f"The object with the id {given.ids[useless[0]]} covers at most a pixel of {video.name} "
            f"({width}×{height}). Give x0, y0, x1, y1 in the video's pixels, not in fractions of the frame."
        )
    given = given if is_array else _on_frames_of(given, video)
    estimate = video.estimated_length
    if estimate is not None and (given.n_frames != estimate if is_array else given.present[:, estimate:].any()):
        _check_length(given, is_array, video, video.count_frames())  # before the work, and not only after it
    return replace(given, frame_shape=(height, width))


def _in_crop(given: Tubes, video: Video) -> Tubes:
    """Return the given tubes in pixels of the video's crop, and warn of those that it leaves nothing of."""
    inside = to_crop(given, video)
    if (outside := given.ids[given.present.any(axis=1) & ~inside.present.any(axis=1)]).size:
        warnings.warn(
            f"The objects with the ids {outside.tolist()} are given only outside the crop {video.crop}, so they are "
            "not followed. Widen the crop, or give them inside it.",
            stacklevel=3,
        )
    return inside


def _followed_shots(video: Video, given: Given, pipe: Pipeline, split_shots: bool, size: int) -> Iterator[Tubes]:
    side = pipe[0]._pixel_settings().detail_side
    stream = windows(video, resolution=side, size=size, overlap=window_overlap(size), split_shots=split_shots)
    describe = partial(_describe, pipe[0], objectness_of(pipe))
    is_short, store = (video.estimated_length or size + 1) <= size, MaskStore()
    for stretches in shots_in_stretches(stream, window_overlap(size), describe, given.reaches):
        follower = ShotFollower(given, None if is_short else store)
        for stretch in stretches:
            follower.add(stretch)
        yield follower.finish()


def _improved(shot: Tubes, video: Video, given: Given, pipe: Pipeline, extend: bool) -> Tubes:
    """Let a pipeline's refiner follow a shot's objects again. The given frames are put back afterwards."""
    if not (isinstance(pipe[-1], MaskRefiner) and len(shot)):
        return shot
    frames = range(shot.start, shot.start + shot.n_frames)
    own = open_video(video, start=frames.start, stop=frames.stop)
    return pipe[-1]._follow(shot, given.part(shot.ids, frames), own, extend)


def follow(
    video: Any,
    given: Any,
    preset: Preset = "default",
    *,
    n_jobs: int | None = None,
    extend: bool = True,
    split_shots: bool = True,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    crop: Sequence[int] | None = None,
    window: int = WINDOW,
    allow_partial: bool = False,
) -> Tubes:
    """Follow objects through a video, from their boxes or masks on a few frames.

    Each object is tracked forward and backward from each of its given frames, and the two tracks are blended between
    them. A tube ends when its object leaves the frame or is no longer seen, and at a cut.

    Parameters
    ----------
    video : path, list of paths, array or Video
        As in `propose`. It may be of any length.
    given : Tubes, or array of shape (n_objects, n_frames, 4)
        In pixels of the whole frame, and NaN where no box is given. An array has a box for each chosen frame of the
        video, and a `Tubes` lies at its own ``start``. Where a tube's mask is empty, its box alone is given.
    preset : str, path or Pipeline, default "default"
        As in `propose`, but not ``"paper"``. With ``supervoxels__memory`` set, another call on the same video takes
        its superpixels and flow from the cache.
    n_jobs : int or None, default None
        As in `propose`.
    extend : bool, default True
        Whether tubes go on before their first given frame and after their last. Turn it off if those frames are where
        the objects appear and vanish.
    split_shots : bool, default True
        Whether tubes end at cuts. An object is then followed in each shot in which it is given.
    start, stop, stride, crop, allow_partial
        As in `propose`. Every given box must be on a chosen frame.
    window : int, default 192
        The most frames held at once, which sets the peak memory. Try 50 to 500.

    Returns
    -------
    Tubes
        One with masks for each of ``given``, in that order, with its id and name. The given frames are exactly as
        given. ``confidence`` is each box's estimated overlap with the true one, and 1 only in the given frames, so the
        next box helps most where it is lowest. ``scores`` is its mean.

    Examples
    --------
    >>> from skstp.datasets import make_moving_objects
    >>> data = make_moving_objects(random_state=0)
    >>> tubes = follow(data.videos[0], data.tubes[0][:, :1])
    >>> tubes
    Tubes(1 tube, 12 frames)
    >>> bool(tubes.present.all())
    True
    """
    handle = open_video(video, start=start, stop=stop, stride=stride, crop=crop, allow_partial=allow_partial)
    pipe = configured_pipeline(preset, 1, 0, n_jobs)
    size, is_array, given = max(window_size(window, pipe), 4), not isinstance(given, Tubes), check_given(given, handle)
    shape = handle.frame_shape
    working_shape = shrunk_shape(shape, pipe[0]._pixel_settings().detail_side)
    prepared = Given(_in_crop(given, handle), shape, working_shape, extend)
    with single_threaded():
        shots = _followed_shots(handle, prepared, pipe, split_shots, size)
        found = join_followed([_improved(shot, handle, prepared, pipe, extend) for shot in shots], prepared)
    _check_length(given, is_array, handle, found.n_frames)
    found = replace(found, start=handle.start, stride=handle.stride, video=handle)
    frames = range(handle.start, handle.start + found.n_frames * handle.stride, handle.stride)
    return with_given(to_whole_frame(found), given.reindex(frames))
