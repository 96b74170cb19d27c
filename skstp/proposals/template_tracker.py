"""`TemplateTracker`: the objects of a crowd, when the camera travels."""

from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from skstp.foreground.association import Track, find_tracks
from skstp.foreground.detection import Detections, suppress
from skstp.foreground.tracks import smooth_boxes
from skstp.io.cache import Arrays
from skstp.pixels.box_features import N_BANDS
from skstp.pixels.foreground import camera_travels
from skstp.pixels.stream import cached_pass
from skstp.pixels.templates import Template, find_peaks, gradient_cells, lay_out, window_scores, working_grey
from skstp.proposals.boxes import superpixel_tubes, video_tubes
from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.region_features import FrameRegions
from skstp.proposals.scene import Scene
from skstp.proposals.sources import TubeSource
from skstp.runtime.estimator import N_JOBS, Rule, as_tuple, integer, number, one_or_several
from skstp.runtime.threads import thread_map
from skstp.superpixels import scale_boxes
from skstp.tubes import Tubes

_N_PEAKS, _LEAST_DETECTIONS = 30, 5
_N_PROBES, _PROBE_SHARE = 4, 0.7  # frames, and the share of a crowd that they must show
_REGION_WEIGHT = 3
_BIAS = -2.25  # The template has seen far fewer windows of scenery than a frame has.
_GROUND_WEIGHT, _GROUND_TOLERANCE = 2, 0.15  # in log odds, and in heights of a box
_TO_8_BITS = np.array([2.55, 1, 1], np.float32)  # the scale of Lab in which tracks are compared


class _Peaks(NamedTuple):
    steps: np.ndarray  # the frame of each, divided by the stride
    boxes: np.ndarray
    odds: np.ndarray


def _find_peaks(objectness: ObjectnessMap, template: Template, stride: int, n_jobs: int | None) -> _Peaks:
    hierarchy = objectness.hierarchy
    video, shape = hierarchy.detail
    pyramid, working = lay_out(shape, template.aspect_ratio), hierarchy.superpixels.maps.shape[1:]

    def search(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = window_scores(gradient_cells(working_grey(frame, shape), pyramid), pyramid, template, slice(None))
        rows, boxes, summed = find_peaks(pyramid.boxes, scores, _N_PEAKS)
        return scale_boxes(boxes, shape, working).astype(np.float32), (scores[rows] + summed) / 2

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        boxes, odds = zip(*thread_map(search, islice(frames, 0, None, stride), n_jobs), strict=True)
        steps = np.repeat(np.arange(len(odds)), list(map(len, odds)))
        return _Peaks(steps, np.concatenate(boxes), np.concatenate(odds))._asdict()

    assert video is not None
    settings = "peaks", shape, working, stride, template.fingerprint
    return _Peaks(**cached_pass(video, settings, hierarchy.memory, None, measure))


def _within(scene: Scene, frame: int, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each superpixel of a frame is from the middle of each box, and how far down in it: (n, m).

    The first is below 1 within a rounded box, and for the nearest superpixel. The second is 0 at the top.
    """
    rows, (x0, y0, x1, y1) = slice(*scene.offsets[frame : frame + 2]), boxes.T[..., None]
    across, down = (scene.x[rows] - x0) / (x1 - x0), (scene.y[rows] - y0) / (y1 - y0)
    distances = np.square(np.square((across - 0.5) / 0.4)) + np.square(np.square((down - 0.5) / 0.48))
    distances[np.arange(len(boxes)), distances.argmin(axis=1)] = 0
    return distances, down


def _describe(objectness: ObjectnessMap, frames: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the region score of the superpixels in each box, and their mean colour in its bands."""
    scene, regions, bands = objectness.scene, [], []
    for frame in np.unique(frames).tolist():
        distances, down = _within(scene, frame, boxes[frames == frame])
        rows, members = np.nonzero(distances < 1)
        starts = np.searchsorted(rows, np.arange(len(distances) + 1))
        regions.append(FrameRegions(starts, (scene.offsets[frame] + members).astype(np.uint32)))
        bands.append((N_BANDS * down[rows, members]).astype(int).clip(0, N_BANDS - 1))
    joined = FrameRegions.join(regions)
    cells = N_BANDS * np.repeat(np.arange(len(boxes)), np.diff(joined.starts)) + np.concatenate(bands)
    values = np.column_stack([objectness.statistics.colour[joined.members] * _TO_8_BITS, np.ones(len(cells))])
    sums = np.stack([np.bincount(cells, each, N_BANDS * len(boxes)) for each in values.T], 1).reshape(-1, N_BANDS, 4)
    sums += 0.02 * sums.sum(axis=1, keepdims=True)  # an empty band takes the mean
    colours = (sums[..., :3] / sums[..., 3:]).reshape(len(boxes), -1).astype(np.float32)
    return objectness._region_scores(objectness._describe(joined)[0])[:, 0], colours


def off_the_ground(boxes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return in 0..1 how far each box is from the ground plane that the boxes with the most weight stand on.

    On a plane, the foot of an object is lower in the frame in proportion to its height.
    """
    heights, trust = boxes[:, 3] - boxes[:, 1], np.ones(len(boxes))
    equations = np.column_stack([np.ones(len(boxes)), 1 / heights, boxes[:, 3] / heights])
    for _ in range(6):
        weighted = equations * np.sqrt(weights * trust)[:, None]
        line = np.linalg.lstsq(weighted[:, :2], weighted[:, 2])[0]
        misses = np.square((equations[:, :2] @ line - equations[:, 2]) / _GROUND_TOLERANCE)
        trust = 1 / np.square(1 + misses)
    return misses / (2 + misses)


def _share_superpixels(scene: Scene, boxes: np.ndarray, n_primary: int) -> np.ndarray:
    """Return as packed bits the superpixels in the boxes of each track. Primary tracks share out theirs."""
    members = np.zeros((len(boxes), len(scene.area)), bool)
    for frame, present in enumerate(~np.isnan(boxes[..., 0].T)):
        distances, rows = _within(scene, frame, boxes[present, frame])[0], np.flatnonzero(present)
        nearest = distances[rows < n_primary].min(axis=0, initial=np.inf)
        is_inside = (distances < 1) & ((distances <= nearest) | (rows >= n_primary)[:, None])
        members[rows, slice(*scene.offsets[frame : frame + 2])] = is_inside
    return np.packbits(members, axis=1, bitorder="little")


class TemplateTracker(TubeSource):
    """A source for a camera that travels: tracks of the windows that match the template of `ObjectnessEstimator`.

    Where everything moves, only their look tells the objects of a crowd from the scenery. A window counts for more
    if its superpixels look like an object, and if it stands on the same ground plane as the others. A mask is the
    superpixels in the middle of a box, so it is coarse.

    It gives no tubes for a still camera, where `ForegroundTracker` uses the template, or if none was learned.

    Parameters
    ----------
    min_score : float, default 0.33
        The score from which a window is a detection. A lower value finds more objects, and more scenery.
        Try 0.15 to 0.7.
    min_crowd : float, default 3
        The mean number of tracks in a frame below which it gives none. The other sources do better on one or two
        objects, and do not take a rider for the whole. 0 always gives tracks.
    stride : int, default 2
        Every so many frames are searched. More are faster, and lose fast objects. Try 1 to 4.
    max_link_cost : float or tuple of float, default (4.5, 3.0)
        As in `ForegroundTracker`. Further values add alternatives.
    max_gap : int, default 24
        The most frames from one sighting of an object to the next, within one tube. Try 10 to 60.
    n_jobs : int or None, default None
        Threads. Within a `TubeProposer`, None takes the proposer's. The result does not depend on it.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "min_score": number(0.01, 1),
        "min_crowd": number(0),
        "stride": integer(1, 100),
        "max_link_cost": one_or_several(number(0)),
        "max_gap": integer(1, 1000),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        min_score: float = 0.33,
        min_crowd: float = 3,
        stride: int = 2,
        max_link_cost: float | tuple[float, ...] = (4.5, 3.0),
        max_gap: int = 24,
        n_jobs: int | None = None,
    ) -> None:
        self.min_score = min_score
        self.min_crowd = min_crowd
        self.stride = stride
        self.max_link_cost = max_link_cost
        self.max_gap = max_gap
        self.n_jobs = n_jobs

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> list[Tubes]:
        """Return the tracks of every video, crowd or not, so that the ranker learns from many false ones too."""
        return copy(self.fit(X, y)).set_params(min_crowd=0).transform(X)

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video. A tube's score is the mean of its detections'."""
        hierarchy, superpixels = objectness.hierarchy, objectness.hierarchy.superpixels
        tracks, n_primary, shape = list[Track](), 0, superpixels.maps.shape[1:]
        detections = self._detect(objectness, self.stride) if self._may_be_crowded(objectness) else None
        if detections is not None:
            max_gap = max(1, self.max_gap // self.stride)
            tracks, n_primary = find_tracks(detections, as_tuple(self.max_link_cost), max_gap, _LEAST_DETECTIONS, shape)
            n_spanned = self.stride * sum(np.ptp(detections.frames[track]) + 1 for track in tracks[:n_primary])
            tracks = tracks if n_spanned >= self.min_crowd * hierarchy.n_frames else []
        if detections is None or not tracks:
            return video_tubes(hierarchy, np.empty((0, hierarchy.n_frames, 4)), masks=[])
        detections = detections._replace(frames=self.stride * detections.frames)
        boxes = np.array([smooth_boxes(detections, track, hierarchy.n_frames) for track in tracks])
        last_searched = (hierarchy.n_frames - 1) // self.stride * self.stride
        boxes[:, last_searched:] = boxes[:, last_searched, None]  # or the last frames would have no objects
        return superpixel_tubes(
            hierarchy,
            _share_superpixels(objectness.scene, boxes, n_primary),
            boxes.clip(0, shape[::-1] * 2),
            scores=[detections.scores[track].mean() for track in tracks],
            primary=np.arange(len(tracks)) < n_primary,
        )

    def _may_be_crowded(self, objectness: ObjectnessMap) -> bool:
        """Search a few frames first, since most videos hold no crowd."""
        n_frames = objectness.hierarchy.n_frames
        if not self.min_crowd or (stride := -(-n_frames // _N_PROBES)) <= self.stride:
            return True
        found = self._detect(objectness, stride)
        return found is not None and len(found.frames) >= _PROBE_SHARE * self.min_crowd * -(-n_frames // stride)

    def _detect(self, objectness: ObjectnessMap, stride: int) -> Detections | None:
        """Return the detections, with their frames counted in strides, or None if this source does not apply."""
        hierarchy, template = objectness.hierarchy, objectness.template
        if template is None or hierarchy.video is None:
            return None
        if not camera_travels(hierarchy.superpixels, objectness.merges.graph.analysis):
            return None
        steps, boxes, odds = _find_peaks(objectness, template, stride, self.n_jobs)
        if not len(steps):
            return None
        region_scores, colours = _describe(objectness, stride * steps, boxes)
        odds = odds + _REGION_WEIGHT * region_scores + _BIAS
        weights, distinct = np.zeros(len(odds)), suppress(boxes, steps, odds, -np.inf)
        weights[distinct] = np.exp(odds[distinct])
        scores = expit(odds - _GROUND_WEIGHT * off_the_ground(boxes, weights)).astype(np.float32)
        kept = suppress(boxes, steps, scores, self.min_score)
        return Detections(steps[kept], boxes[kept], scores[kept], colours[kept])
