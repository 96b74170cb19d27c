"""Training clips made from labelled videos."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.ndimage import binary_closing

from skstp.io.video import Video, open_video, read_video
from skstp.presets.composition import compose_scene, cut_out
from skstp.tubes import Tubes, box_area

_EXCERPT, _LOOSE_EXCERPT = 64, 32  # frames of a video with masks, and of one that has only boxes
_CROWD, _CROWD_FRAMES = 3, 192  # a video with boxes of this many objects is used whole, in clips of at most this length
_BRIEF = 21  # frames; an object that lacks its box for longer has left
_VIEW_FRAMES = 24
_VIEW_SIZE = 0.7
_PANNING_SIDE, _LEAST_AREA = 540, 100  # pixels of a panning view, and of a box in it


class Clip(NamedTuple):
    """A training example. The clips of one group are held out together."""

    video: Any
    truth: Tubes
    group: str


def _cut(video: Video, truth: Tubes, start: int, stop: int) -> tuple[Video, Tubes]:
    part = truth[:, start:stop]
    return open_video(video, start=start, stop=stop), part[part.present.any(axis=1)]


def excerpt(video: Video, truth: Tubes, length: int) -> tuple[Video, Tubes]:
    """Return at most ``length`` frames from the middle of the annotated part, so that no video outweighs the rest."""
    annotated = np.flatnonzero(truth.present.any(axis=0)).tolist()
    start = max(annotated[0], (annotated[0] + annotated[-1] + 1 - length) // 2)
    return _cut(video, truth, start, min(start + length, annotated[-1] + 1))


def other_view(video: Video, truth: Tubes, rng: np.random.Generator) -> tuple[np.ndarray, Tubes]:
    """Return the start of a video with masks mirrored, reversed, twice as fast, and seen through a panning crop.

    Benchmarks keep their object in the middle, and whole. This view does neither.
    """
    frames = range(0, min(truth.n_frames, 2 * _VIEW_FRAMES), 2)
    pixels = read_video(open_video(video, stop=frames.stop, stride=2))
    shape = np.array(pixels.shape[1:3])
    height, width = size = (_VIEW_SIZE * shape).astype(int)
    first, last = rng.uniform(0, shape - size, (2, 2))
    corners = np.linspace(first, last, len(frames)).astype(int)

    def view(images: list[np.ndarray] | np.ndarray) -> np.ndarray:
        crops = [image[y : y + height, x : x + width] for image, (y, x) in zip(images, corners, strict=True)]
        return np.array(crops)[::-1, :, ::-1]

    masks = [view([truth.frame_mask(index, frame) for frame in frames]) for index in range(len(truth))]
    return view(pixels), Tubes.from_masks(masks)


def panning_view(video: Video, truth: Tubes, rng: np.random.Generator) -> tuple[np.ndarray, Tubes]:
    """Return the middle of a crowd's clip mirrored, through a crop that pans across it and zooms.

    Nearly all labelled crowds have a still camera, and the models must know them without its background too.
    """
    video, truth = excerpt(video, truth, _EXCERPT)
    frames, boxes = [], truth.boxes.copy()
    first, last = rng.permutation([[0, 0.5, 0.85], [1, 0.5, 0.65]])  # the crop's place across and down, and its size
    path: np.ndarray = np.linspace(first, last, truth.n_frames)
    for index, (frame, (*place, size)) in enumerate(zip(video.frames(), path, strict=True)):
        shape = np.array(frame.shape[1::-1])
        corner, view = (1 - size) * shape * place, (shape * _PANNING_SIDE / shape.max()).astype(int)
        zoom = view / (size * shape)
        matrix = np.column_stack([np.diag(zoom), -corner * zoom])
        frames.append(cv2.warpAffine(frame, matrix, view.tolist())[:, ::-1])
        x0, y0, x1, y1 = ((boxes[:, index] - np.tile(corner, 2)) * np.tile(zoom, 2)).clip(0, np.tile(view, 2)).T
        boxes[:, index] = np.column_stack([view[0] - x1, y0, view[0] - x0, y1])
    boxes[~(box_area(boxes) > _LEAST_AREA)] = np.nan
    return np.array(frames), (tubes := Tubes(boxes))[tubes.present.any(axis=1)]


def complete_frames(truth: Tubes) -> Tubes:
    """Drop the boxes of frames in which an object briefly lacks its box, since it would be taken for background."""
    padded = np.pad(truth.present, ((0, 0), (_BRIEF, _BRIEF)))
    bridged = binary_closing(padded, np.ones((1, _BRIEF)))[:, _BRIEF:-_BRIEF]
    return replace(truth, boxes=np.where((bridged == truth.present).all(axis=0)[:, None], truth.boxes, np.nan))


def clips_of(video: Any, truth: Tubes, group: str, augment: bool = True) -> list[Clip]:
    """Return the training clips of one video: an excerpt or all of a crowd, and with ``augment`` other views."""
    video, rng = open_video(video), np.random.default_rng(list(group.encode()))
    if truth.masks is not None:
        made: list[tuple[Any, Tubes]] = [excerpt(video, truth, _EXCERPT)]
        made += [other_view(video, truth, rng)] if augment else []
    elif len(truth) < _CROWD:
        made = [excerpt(video, truth, _LOOSE_EXCERPT)]
    else:
        edges = np.linspace(0, truth.n_frames, -(-truth.n_frames // _CROWD_FRAMES) + 1).astype(int).tolist()
        made = [_cut(video, complete_frames(truth), start, stop) for start, stop in pairwise(edges)]
        made += [panning_view(*clip, rng) for clip in made if augment]
    return [Clip(*each, group) for each in made]


def composed_clips(videos: Sequence[Any], truths: Sequence[Tubes], count: int) -> list[Clip]:
    """Return scenes of many objects, which are composed from those videos that have masks."""
    pairs = zip(videos, truths, strict=True)
    materials = [cut_out(open_video(video), truth) for video, truth in pairs if count and truth.masks is not None]
    if not any(material.cutouts for material in materials):
        return []
    return [Clip(*compose_scene(materials, np.random.default_rng(k)), f"composed {k}") for k in range(count)]
