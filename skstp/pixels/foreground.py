"""A pass over the video of a still camera: the foreground of each frame, and boxes that may hold its objects."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.cache import Arrays
from skstp.io.video import shrink
from skstp.pixels.analysis import Analysis
from skstp.pixels.background import FOREGROUND, Background, estimate_background, foreground_strength, gradient
from skstp.pixels.blobs import candidate_boxes
from skstp.pixels.box_features import box_features, measure_boxes
from skstp.pixels.registration import Registration, warp
from skstp.pixels.stream import cached_pass
from skstp.pixels.template_matches import MATCH_FEATURES, with_windows
from skstp.pixels.templates import Template
from skstp.runtime.threads import thread_map
from skstp.superpixels import Superpixels
from skstp.table import FeatureTable

_LEAST_FRAMES, _LEAST_SIDE = 8, 32
_MOST_TRAVEL = 0.06  # of the frame's longer side
_MOST_FOREGROUND = 0.4  # of the usual frame
_LOST_VIEW = 0.55  # a frame with more foreground shows another view, or other light


@dataclass(frozen=True, eq=False, repr=False)
class Foreground:
    """What differs from the background of a video, in pixels of its ``shape``.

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


def camera_travels(superpixels: Superpixels, analysis: Analysis) -> bool:
    """Return whether the camera strays too far from its usual view to have one background.

    An object that fills the view is taken for the camera's motion for a while, so the fastest frames are discounted.
    """
    statistics, firsts = analysis.statistics, superpixels.offsets[:-1]
    # The first and the last superpixel of a frame lie in opposite corners, which shows zooming and turning too.
    corners = np.array([firsts, superpixels.offsets[1:] - 1]).T
    steps = statistics.flow[corners] - statistics.own_flow[corners]
    most = np.quantile(abs(steps), 0.6, axis=0)
    path = steps.clip(-most, most).cumsum(axis=0)
    travel = np.linalg.norm(path - np.median(path, axis=0), axis=2).max()
    return bool(travel > _MOST_TRAVEL * max(superpixels.maps.shape[1:]))


def _strength(frame: np.ndarray, motion: np.ndarray | None, model: Background) -> np.ndarray:
    moved = Background(warp(model.image, motion), warp(model.threshold, motion), model.shadow)
    strength = foreground_strength(frame, moved)
    if motion is not None:  # the model knows nothing of what lies outside the reference frame
        strength *= cv2.warpAffine(np.ones_like(strength), motion, strength.shape[::-1], flags=cv2.INTER_NEAREST)
    return strength


def _measure(frames: list[np.ndarray], template: Template | None, n_jobs: int | None) -> Arrays:
    """Return the arrays of a `Foreground`, or none if no background explains most of the usual frame."""
    shape, last = frames[0].shape[:2], len(frames) - 1

    def grey(t: int) -> np.ndarray:  # Cheap images are made anew, as holding them would set the peak of memory.
        return cv2.cvtColor(frames[t], cv2.COLOR_RGB2GRAY)

    def change(t: int) -> np.ndarray:
        before, now, after = (warp(grey(k), motions[k], inverse=True) for k in (max(t - 2, 0), t, min(t + 2, last)))
        return warp(cv2.max(cv2.absdiff(now, before), cv2.absdiff(now, after)), motions[t])

    motions = list(thread_map(Registration(grey(last // 2)).motion, map(grey, range(len(frames))), n_jobs))
    model = estimate_background(frames, change, motions)
    strengths = list(thread_map(lambda t: _strength(frames[t], motions[t], model), range(len(frames)), n_jobs))
    shares = np.array([np.count_nonzero(each > FOREGROUND) / each.size for each in strengths])
    for t in np.flatnonzero(shares > _LOST_VIEW):
        strengths[t][:] = 0
    values = np.concatenate([each[each > FOREGROUND] for each in strengths])
    if not len(values) or np.median(shares) > _MOST_FOREGROUND:
        return {}
    levels = np.quantile(values, [0.5, 0.75], method="lower")

    def measure_frame(t: int) -> Arrays:
        boxes, blobs = candidate_boxes(strengths[t], levels)
        boxes, matches = with_windows(boxes, grey(t), mask := strengths[t] > FOREGROUND, template)
        sums = measure_boxes(boxes, blobs, frames[t], warp(model.image, motions[t]), strengths[t], change(t))
        strengths[t] = np.packbits(mask, axis=1)  # all that is still needed of it
        return sums | {"boxes": boxes, "matches": matches}

    parts = list(thread_map(measure_frame, range(len(frames)), n_jobs))
    offsets = np.cumsum([0, *(len(each["boxes"]) for each in parts)])
    joined = {name: np.concatenate([each.pop(name) for each in parts]) for name in list(parts[0])}
    boxes = joined.pop("boxes")
    matches = dict(zip(MATCH_FEATURES, joined.pop("matches").T, strict=True))
    columns, colours = box_features(boxes, joined, shape)
    columns["relative_strength"] = columns["strength"] - levels[0]
    # A box of faint foreground is noise in a street, and all that there is in a tank of small fish.
    columns["clip_contrast"] = np.full(len(boxes), model.shadow)
    columns["background_texture"] = np.full(len(boxes), np.median(gradient(model.image)))
    table = FeatureTable.from_columns(columns | matches)
    return {
        "masks": np.array(strengths),
        "shape": np.array(shape),
        "offsets": offsets,
        "boxes": boxes.astype(np.float32),
        "names": np.array(table.names),
        "features": table.values,
        "colours": colours,
    }


def find_foreground(
    hierarchy: Hierarchy, analysis: Analysis, template: Template | None, n_jobs: int | None
) -> Foreground | None:
    """Return the foreground of a hierarchy's video, or None if a background model does not apply."""
    (video, sides), memory = hierarchy.detail, hierarchy.memory
    if video is None or hierarchy.n_frames < _LEAST_FRAMES or min(sides) < _LEAST_SIDE:
        return None
    if camera_travels(hierarchy.superpixels, analysis):
        return None

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        return _measure([shrink(frame, max(sides)) for frame in frames], template, n_jobs)

    arrays = cached_pass(video, ("foreground", max(sides), template and template.fingerprint), memory, None, measure)
    if not len(arrays.get("boxes", ())):
        return None
    features, (height, width) = (
        FeatureTable(tuple(arrays["names"].tolist()), arrays["features"]),
        arrays["shape"].tolist(),
    )
    return Foreground(arrays["masks"], (height, width), arrays["offsets"], arrays["boxes"], features, arrays["colours"])
