"""From a video to its tubes in one call."""

import os
import sys
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skstp.io.cropping import to_whole_frame
from skstp.io.video import Video, open_video
from skstp.presets.accurate import load_networks
from skstp.presets.loading import FITTED, load_pipeline
from skstp.prim.merge import MergeClassifier
from skstp.prim.pairs import PairFeatureExtractor
from skstp.proposals.base import Proposer
from skstp.proposals.objectness import ObjectnessEstimator
from skstp.proposals.proposer import TubeProposer
from skstp.refinement.refiner import MaskRefiner
from skstp.runtime.estimator import integer
from skstp.runtime.threads import count_threads, single_threaded
from skstp.shots.linking import POOL, Linker
from skstp.shots.windows import OnFrame, Window, windows
from skstp.supervoxels.segmenter import SupervoxelSegmenter
from skstp.tubes import Tubes
from skstp.tubes.ids import with_distinct_ids
from skstp.tubes.shots import join_shots, keep_small

type Preset = str | os.PathLike[str] | Pipeline
WINDOW = 192
_OVERLAP = 16
_shipped = cache(load_pipeline)  # Loading would be a twentieth of the time for a short clip.


def _proposer_place(pipe: Pipeline) -> int:
    return -2 if len(pipe) > 1 and (isinstance(pipe[-1], MaskRefiner) or pipe[-1] == "passthrough") else -1


def configured_pipeline(preset: Preset, n_proposals: int | str, random_state: Any, n_jobs: int | None) -> Pipeline:
    """Return the preset's pipeline with these settings, checked before any frame is decoded."""
    pipe: Any = _shipped(str(preset)) if preset in FITTED else preset
    pipe = pipe if isinstance(pipe, Pipeline) else load_pipeline(pipe)
    last = _proposer_place(pipe)
    if not isinstance(pipe[0], SupervoxelSegmenter) or not isinstance(pipe[last], Proposer):
        raise TypeError(
            "The Pipeline must start with a SupervoxelSegmenter and end with a TubeProposer or RandomPrimProposer, "
            "which a MaskRefiner may follow."
        )
    check_is_fitted(pipe[last], msg="The preset's Pipeline is not fitted. Call its fit, or name a shipped preset.")
    # Shallow copies leave the caller's steps as they are, and do not duplicate a flow network that one may hold.
    pipe = Pipeline([(name, copy(step)) for name, step in pipe.steps if step != "passthrough"])
    last = _proposer_place(pipe)
    for _, step in pipe.steps:
        if n_jobs is not None and hasattr(step, "n_jobs"):
            step.n_jobs = n_jobs
    pipe[last].set_params(n_proposals=n_proposals, random_state=random_state)._check_parameters()
    pipe[0]._check_parameters()
    if isinstance(pipe[-1], MaskRefiner) and pipe[-1].memory is None:
        pipe[-1].memory = pipe[0].memory
    load_networks(pipe)
    return pipe


def window_size(window: int, pipe: Pipeline) -> int:
    if not (rule := integer(4)).accepts(window):
        raise ValueError(f"window must be {rule.wording}; got {window!r}.")
    return max(2, min(window, pipe[0].max_frames or window))


def window_overlap(size: int) -> int:
    return min(_OVERLAP, max(size // 8, min(4, size // 2)))


def _can_link_later(first_steps: Pipeline, proposer: Proposer) -> bool:
    """Return whether the objectness may come before the supervoxels, which a subclass or another step may need."""
    kinds = [*map(type, first_steps), type(proposer), type(getattr(proposer, "objectness_", None))]
    stock = [SupervoxelSegmenter, PairFeatureExtractor, MergeClassifier, TubeProposer, ObjectnessEstimator]
    return kinds == stock and not first_steps[0]._uses_cells()


def _shots(
    video: Video, pipe: Pipeline, split_shots: bool | None, size: int, on_frame: OnFrame | None = None
) -> Iterator[Tubes]:
    last = _proposer_place(pipe)
    proposer, overlap = pipe[last], window_overlap(size)
    count = proposer.n_proposals
    pooling = copy(proposer).set_params(n_proposals=count if count == "auto" else max(count, POOL))
    split_shots = bool(getattr(proposer, "rank", True)) if split_shots is None else split_shots
    side = pipe[0]._pixel_settings().detail_side
    stream = windows(video, resolution=side, size=size, overlap=overlap, split_shots=split_shots, on_frame=on_frame)

    def tubes_of(window: Window, frames: Video, is_first: bool) -> Tubes:
        segmenter, middle, n_jobs = pipe[0], pipe[1:last], count_threads(pipe[0].n_jobs)
        in_two_steps = _can_link_later(pipe[:last], proposer)
        hierarchy = segmenter._leaves(frames, n_jobs) if in_two_steps else segmenter.transform([frames])[0]
        # A later step that needs pixels, such as a slice, must see them as in the Pipeline: not shrunk.
        original = open_video(video, start=window.first, stop=window.first + hierarchy.n_frames)
        hierarchy = replace(hierarchy, video=original, shrunk_video=frames)
        is_whole_shot = window.finish() and is_first
        step = proposer if is_whole_shot else pooling
        if in_two_steps:
            return step._predict_from_leaves(
                hierarchy, lambda each: middle.transform([segmenter._link(each, n_jobs)])[0]
            )
        return step.predict(middle.transform([hierarchy]))[0]

    def next_shot() -> Tubes | None:
        linker, first = None, 0
        for window, frames in stream:
            tubes = tubes_of(window, frames, linker is None)
            if linker is None:
                first = window.first
                if window.finish():
                    return locate(tubes, first)
                linker = Linker(overlap, count, proposer.full_duration)
            linker.add(tubes, window.first - first)
            del tubes  # which would stay in memory beside the next window
            if window.finish():
                return locate(linker.finish(), first)
        return None

    def locate(tubes: Tubes, first: int) -> Tubes:
        shot = open_video(video, start=first, stop=first + tubes.n_frames)
        tubes = replace(tubes, start=shot.start, stride=shot.stride, video=shot)
        return to_whole_frame(tubes if proposer is pipe[-1] else pipe[-1].predict([tubes])[0])

    # The hold on OpenCV's threads ends before each yield, as the caller's own code runs then.
    return with_distinct_ids(iter(single_threaded()(next_shot), None))


def propose_shots(
    video: Any,
    n_proposals: int | str = 100,
    preset: Preset = "default",
    random_state: Any = 0,
    n_jobs: int | None = None,
    *,
    split_shots: bool | None = None,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    crop: Sequence[int] | None = None,
    window: int = WINDOW,
    allow_partial: bool = False,
    on_frame: OnFrame | None = None,
) -> Iterator[Tubes]:
    """Stream a video of any length, and yield the tubes of each shot.

    Parameters
    ----------
    video, preset, random_state, n_jobs, split_shots, start, stop, stride, crop, allow_partial
        As in `propose`.
    n_proposals : int or "auto", default 100
        The most tubes for each shot, or one tube for each of its objects.
    window : int, default 192
        The most frames held at once, which sets the peak memory. A longer shot is done in overlapping windows,
        whose tubes are linked.
    on_frame : callable, optional
        Called with each chosen frame in turn, uint8 RGB at the input's size, so that other work on the frames need
        not decode them again. It must not change them.

    Yields
    ------
    Tubes
        Those of one shot, best first; ``start`` is the frame of the source at which it begins. To resume after
        a shot, call again with ``start=shot.start + shot.n_frames * shot.stride``: the remaining shots are the same.
        The ids count on from shot to shot, from 0 in each call.
    """
    handle = open_video(video, start=start, stop=stop, stride=stride, crop=crop, allow_partial=allow_partial)
    pipe = configured_pipeline(preset, n_proposals, random_state, n_jobs)
    return _shots(handle, pipe, split_shots, window_size(window, pipe), on_frame)


def _share_out(shots: list[Tubes], n_proposals: int | str) -> Tubes:
    """Join shots in one list: the heads of their lists, then the rest, each in proportion to the shots' lengths."""
    if len(shots) == 1:
        return shots[0]
    owners = np.repeat(np.arange(len(shots)), [len(shot) for shot in shots])
    ranks = np.concatenate([np.arange(len(shot)) for shot in shots])
    lengths = np.array([shot.n_frames for shot in shots])[owners]
    primary = np.concatenate([shot.primary for shot in shots])
    chosen = np.lexsort((-lengths, ranks / lengths, ~primary))[: None if isinstance(n_proposals, str) else n_proposals]
    counts = np.bincount(owners[chosen], minlength=len(shots))
    joined = join_shots([shot[:count] for shot, count in zip(shots, counts, strict=True)])
    return replace(joined[np.argsort(np.argsort(chosen))], ids=np.arange(len(chosen)))


def propose(
    video: Any,
    n_proposals: int | str = 100,
    preset: Preset = "default",
    random_state: Any = 0,
    n_jobs: int | None = None,
    *,
    split_shots: bool | None = None,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    crop: Sequence[int] | None = None,
    window: int | None = WINDOW,
    allow_partial: bool = False,
) -> Tubes:
    """Find the objects in a video, as tubes.

    On a single shot, the tubes are those of `propose_shots` and of ``skstp propose``. If the shot fits in one
    ``window``, they are also those of the preset's Pipeline.

    Parameters
    ----------
    video : path, list of paths, array or Video
        A file, a folder of frames, or an array; see `skstp.io.open_video`.
    n_proposals : int or "auto", default 100
        ``"auto"`` gives one tube for each object, and may give none. A number is the most tubes to return, for all
        shots together: that same head, then alternatives. Asking for fewer gives the start of the longer list.
    preset : {"default", "fast", "paper", "accurate"}, path or Pipeline
        A shipped pipeline, a saved one, or a fitted one, which is left unchanged.
    random_state : int, default 0
        The seed of the sampling.
    n_jobs : int or None
        Threads; -1 is all cores. None keeps a given Pipeline's setting, and is otherwise 1.
        The result does not depend on it.
    split_shots : bool or None
        Whether tubes end at cuts, and are NaN outside their shot. None means yes, except for a preset
        that does not rank its tubes, such as ``"paper"``.
    start, stop, stride : int, optional
        The frames to use, as in a slice.
    crop : (int, int, int, int), optional
        ``x0, y0, x1, y1`` of the part of the frame to look at, which then gets all of the working resolution.
        The tubes are still in pixels of the whole frame.
    window : int or None, default 192
        The most frames held at once; see `propose_shots`. None holds each shot whole, as a Pipeline does, up to
        the segmenter's ``max_frames``.
    allow_partial : bool, default False
        Take what can be read of a file that is cut short or damaged, with a warning instead of an error.

    Returns
    -------
    Tubes
        Best first, with boxes and masks in the pixels of the input.

    Examples
    --------
    >>> from skstp.datasets import make_moving_objects
    >>> video = make_moving_objects(random_state=0).videos[0]
    >>> propose(video, n_proposals=5, stop=8).boxes.shape
    (5, 8, 4)
    """
    handle = open_video(video, start=start, stop=stop, stride=stride, crop=crop, allow_partial=allow_partial)
    pipe = configured_pipeline(preset, n_proposals, random_state, n_jobs)
    window = sys.maxsize if window is None else window
    shots = keep_small(_shots(handle, pipe, split_shots, window_size(window, pipe)))
    return replace(_share_out(shots, n_proposals), video=handle.uncropped)
