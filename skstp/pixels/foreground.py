"""A pass over the video of a still camera: the foreground of each frame, and boxes that may hold its objects."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from skstp.io.cache import Arrays
from skstp.io.video import Video, shrink
from skstp.pixels.analysis import Analysis
from skstp.pixels.background import FOREGROUND, Background, estimate_background, foreground_strength, gradient
from skstp.pixels.blobs import candidate_boxes
from skstp.pixels.box_features import box_features, measure_boxes
from skstp.pixels.registration import Registration, warp
from skstp.pixels.stream import cached_pass
from skstp.runtime.threads import thread_map
from skstp.superpixels import Superpixels
from skstp.table import FeatureTable

_LEAST_FRAMES, _LEAST_SIDE = 8, 32
_MOST_TRAVEL = 0.06  # of the frame's longer side
_MOST_FOREGROUND = 0.4  # of the usual frame
_LOST_VIEW = 0.55  # a frame with more foreground shows another view, or other light


@dataclass(frozen=True, eq=False, repr=False)
class Foreground:
    """What differs from the background of a video, in working pixels.

    Attributes
    ----------
    masks : uint8 array of shape (n_frames, height, n_bytes)
        The foreground, with each row packed into bits.
    shape : (int, int)
        The height and width of a mask.
    offsets : int array of shape (n_frames + 1,)
        Frame ``t`` has the candidates ``offsets[t]:offsets[t + 1]``.
    boxes : float32 array of shape (n_candidates, 4)
    features : FeatureTable
    colours : float32 array of shape (n_candidates, n_bands, 3)
        The mean Lab of the foreground in horizontal bands of each box.
    """

    masks: np.ndarray
    shape: tuple[int, int]
    offsets: np.ndarray
    boxes: np.ndarray
    features: FeatureTable
    colours: np.ndarray

    @property
    def frames(self) -> np.ndarray:
        """The frame of each candidate."""
        return np.repeat(np.arange(len(self.masks)), np.diff(self.offsets))

    def mask(self, frame: int) -> np.ndarray:
        return np.unpackbits(self.masks[frame], axis=1, count=self.shape[1])

    def __repr__(self) -> str:
        return f"Foreground({len(self.boxes)} candidates in {len(self.masks)} frames)"


def camera_travel(superpixels: Superpixels, analysis: Analysis) -> float:
    """Return how far the camera strays from its usual view, as a share of the frame's longer side.

    An object that fills the view is taken for the camera's motion for a while, so the fastest frames are discounted.
    """
    statistics, firsts = analysis.statistics, superpixels.offsets[:-1]
    # The first and the last superpixel of a frame lie in opposite corners, which shows zooming and turning too.
    corners = np.array([firsts, superpixels.offsets[1:] - 1]).T
    steps = statistics.flow[corners] - statistics.own_flow[corners]
    most = np.quantile(abs(steps), 0.6, axis=0)
    path = steps.clip(-most, most).cumsum(axis=0)
    return float(np.linalg.norm(path - np.median(path, axis=0), axis=2).max() / max(superpixels.maps.shape[1:]))


def _measure(frames: list[np.ndarray], n_jobs: int | None) -> Arrays:
    """Return the arrays of a `Foreground`, or none if no background explains most of the usual frame."""
    greys, last = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames], len(frames) - 1
    motions = list(thread_map(Registration(greys[last // 2]).motion, greys, n_jobs))
    steady = [warp(grey, motion, inverse=True) for grey, motion in zip(greys, motions, strict=True)]
    changes = [
        warp(cv2.max(cv2.absdiff(grey, steady[max(t - 2, 0)]), cv2.absdiff(grey, steady[min(t + 2, last)])), motions[t])
        for t, grey in enumerate(steady)
    ]
    model = estimate_background(frames, changes, motions)

    def background_of(t: int) -> Background:
        return Background(warp(model.image, motions[t]), warp(model.threshold, motions[t]), model.shadow)

    def strength_of(t: int) -> np.ndarray:
        strength = foreground_strength(frames[t], background_of(t))
        if (motion := motions[t]) is not None:  # the model knows nothing of what lies outside the reference frame
            strength *= cv2.warpAffine(np.ones_like(strength), motion, strength.shape[::-1], flags=cv2.INTER_NEAREST)
        return strength

    strengths = np.array(list(thread_map(strength_of, range(len(frames)), n_jobs)))
    masks = strengths > FOREGROUND
    shares = masks.mean(axis=(1, 2))
    is_lost = shares > _LOST_VIEW
    masks[is_lost], strengths[is_lost] = False, 0
    if not masks.any() or np.median(shares) > _MOST_FOREGROUND:
        return {}
    levels = np.quantile(strengths[masks], [0.5, 0.75], method="lower")

    def measure_frame(t: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        boxes, blobs = candidate_boxes(strengths[t], levels)
        return boxes, measure_boxes(boxes, blobs, frames[t], warp(model.image, motions[t]), strengths[t], changes[t])

    by_frame, sums = zip(*thread_map(measure_frame, range(len(frames)), n_jobs), strict=True)
    boxes, joined = np.concatenate(by_frame), {name: np.concatenate([each[name] for each in sums]) for name in sums[0]}
    columns, colours = box_features(boxes, joined, greys[0].shape)
    columns["relative_strength"] = columns["strength"] - levels[0]
    # A box of faint foreground is noise in a street, and all that there is in a tank of small fish.
    columns["clip_contrast"] = np.full(len(boxes), model.shadow)
    columns["background_texture"] = np.full(len(boxes), np.median(gradient(model.image)))
    table = FeatureTable.from_columns(columns)
    return {
        "masks": np.packbits(masks, axis=2),
        "shape": np.array(greys[0].shape),
        "offsets": np.cumsum([0, *map(len, by_frame)]),
        "boxes": boxes.astype(np.float32),
        "names": np.array(table.names),
        "features": table.values,
        "colours": colours,
    }


def find_foreground(
    video: Video, superpixels: Superpixels, analysis: Analysis, memory: str | None, n_jobs: int | None
) -> Foreground | None:
    """Return the foreground at the size of the superpixels, or None if a background model does not apply."""
    n_frames, *sides = superpixels.maps.shape
    if n_frames < _LEAST_FRAMES or min(sides) < _LEAST_SIDE or camera_travel(superpixels, analysis) > _MOST_TRAVEL:
        return None

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        return _measure([shrink(frame, max(sides)) for frame in frames], n_jobs)

    arrays = cached_pass(video, ("foreground", max(sides)), memory, None, measure)
    if not len(arrays.get("boxes", ())):
        return None
    features, (height, width) = (
        FeatureTable(tuple(arrays["names"].tolist()), arrays["features"]),
        arrays["shape"].tolist(),
    )
    return Foreground(arrays["masks"], (height, width), arrays["offsets"], arrays["boxes"], features, arrays["colours"])
