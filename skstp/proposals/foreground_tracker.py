"""`ForegroundTracker`: one tube for each thing that moves before a still camera."""

from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skstp.foreground.association import find_tracks
from skstp.foreground.detection import (
    PLAUSIBLE,
    Detections,
    context_features,
    favour_parts,
    suppress,
    without_misfit_windows,
)
from skstp.foreground.tracks import share_foreground, smooth_boxes
from skstp.learning.boosting import BoostedTrees
from skstp.learning.crossfit import assign_folds, held_out_models
from skstp.learning.fractions import PREDICTOR, check_model, fit_fractions, predict_fractions
from skstp.learning.seeding import draw_seed, video_rng
from skstp.learning.truth import labelled_videos
from skstp.pixels.blobs import tighten_boxes
from skstp.pixels.foreground import Foreground, find_foreground
from skstp.proposals.boxes import video_tubes
from skstp.proposals.objectness_map import ObjectnessMap, RegionModel
from skstp.proposals.sources import TubeSource
from skstp.runtime.estimator import N_JOBS, RANDOM_STATE, Rule, as_tuple, integer, number, one_or_several
from skstp.runtime.nested import NestedEstimator
from skstp.runtime.threads import map_videos, single_threaded
from skstp.superpixels import scale_boxes
from skstp.table import FeatureTable
from skstp.tubes import Tubes, box_iou

_LEAST_DETECTIONS = 6
_ROWS_A_BOX, _MOST_ROWS = 8, 12_000  # training rows of a video, for each of its true boxes and in all


class _Examples(NamedTuple):
    foreground: Foreground
    overlaps: np.ndarray  # of each candidate with its best object
    priorities: np.ndarray  # the rows with the least are trained on; infinite in frames with no true box
    n_rows: int

    def sample(self, rows: np.ndarray, table: FeatureTable) -> tuple[FeatureTable, np.ndarray]:
        """Return some of the candidates ``rows``, whose features are ``table``, and their targets."""
        priorities = self.priorities[rows]
        chosen = np.argsort(priorities, kind="stable")[: min(self.n_rows, np.isfinite(priorities).sum())]
        return table.take(chosen), self.overlaps[rows[chosen]] ** 2  # the square spends the model on the good boxes


def _foreground(objectness: ObjectnessMap, n_jobs: int | None) -> Foreground | None:
    return find_foreground(objectness.hierarchy, objectness.merges.graph.analysis, objectness.template, n_jobs)


def _examples(objectness: ObjectnessMap, foreground: Foreground, truth: Tubes, seed: int) -> _Examples:
    frames, overlaps = foreground.frames, np.zeros(len(foreground.boxes))
    frame_shape = objectness.hierarchy.superpixels.frame_shape
    for boxes in scale_boxes(truth.boxes, frame_shape, foreground.shape).astype(np.float32):
        overlaps = np.maximum(overlaps, box_iou(boxes[frames], foreground.boxes))
    priorities = video_rng(seed, objectness.merges.graph.analysis).random(len(frames))
    priorities[~truth.present[:, frames].any(axis=0)] = np.inf
    if len(truth) == 1:  # what moves elsewhere is often an object that nobody labelled, so it is seldom a negative
        priorities[(overlaps == 0) & (priorities > 0.1)] = np.inf
    n_rows = _ROWS_A_BOX * truth.present.sum() * min(len(truth), 4) // 4  # a crowd teaches more than one object does
    return _Examples(foreground, overlaps.clip(0, 1), priorities, min(_MOST_ROWS, n_rows))


def _overlaps(model: RegionModel, table: FeatureTable) -> np.ndarray:
    return np.sqrt(predict_fractions(model.estimator, table.select(model.feature_names)))


class ForegroundTracker(TubeSource, NestedEstimator):
    """A source for a camera that is still or only shakes: one tube for each thing that differs from the background.

    Blobs of the foreground, and pieces of blobs that touch, are candidate boxes. Two models estimate their overlap with
    an object, the second knowing the sizes that the first found in the clip. The best boxes of each frame are linked
    into tracks by motion and colour. A box is smoothed in time, and its mask is the track's share of the foreground.

    It gives no tubes where a background does not apply: if the camera travels, or in clips of under eight frames.
    Nor does it give any if none of its training videos had a still camera.

    Parameters
    ----------
    estimator, context_estimator : estimator or None, default None
        The two models: scikit-learn regressors, or classifiers with ``predict_proba``. None is `BoostedTrees`.
    min_overlap : float, default 0.45
        The estimated overlap from which a box is a detection. A lower value finds more of the objects that are faint
        or partly hidden, and more false ones. Try 0.3 to 0.6.
    max_link_cost : float or tuple of float, default (3.2, 2.0, 5.0)
        How unlike in position, size and colour two tracks may be and still be linked. A higher value gives fewer
        broken tracks, and more that switch to another object. Try 2 to 6. Further values add alternatives.
    max_gap : int, default 64
        The most frames from one sighting of an object to the next, within one tube. Try one to three seconds' worth.
    cv : int, default 3
        The folds in which training videos are held out, so that the ranker learns from honest tubes.
    random_state : int, RandomState or None, default None
        The seed of the training. Within a `TubeProposer`, None takes the proposer's.
    n_jobs : int or None, default None
        Threads. Within a `TubeProposer`, None takes the proposer's. The result does not depend on it.

    Attributes
    ----------
    estimator_, context_estimator_ : estimator or None
        The fitted clones, or None if no training video had a still camera.
    feature_names_in_, context_feature_names_ : array of str or None
        The features that each of them reads.
    """

    _learns = True
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": PREDICTOR,
        "context_estimator": PREDICTOR,
        "min_overlap": number(PLAUSIBLE, 1),
        "max_link_cost": one_or_several(number(0)),
        "max_gap": integer(1, 1000),
        "cv": integer(2),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        context_estimator: Any = None,
        min_overlap: float = 0.45,
        max_link_cost: float | tuple[float, ...] = (3.2, 2.0, 5.0),
        max_gap: int = 64,
        cv: int = 3,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.context_estimator = context_estimator
        self.min_overlap = min_overlap
        self.max_link_cost = max_link_cost
        self.max_gap = max_gap
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn from each video's `ObjectnessMap`, and its `Tubes` or boxes. ``groups`` matters to `fit_transform`."""
        self._fit(self._check_records(X, ObjectnessMap, "ObjectnessEstimator"), y, draw_seed(self.random_state))
        return self

    @single_threaded()
    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> list[Tubes]:
        """Fit, and return each video's tubes from models that have seen no video of its group."""
        maps, seed = self._check_records(X, ObjectnessMap, "ObjectnessEstimator"), draw_seed(self.random_state)
        (foregrounds, examples), whole, models = self._fit(maps, y, seed), self._models(), {}
        if whole:
            by_size = sorted(examples, key=lambda index: -examples[index].n_rows)  # so each fold has some crowds
            folds = assign_folds(by_size, groups, len(maps), self.cv)
            fit = partial(self._fit_models, seed=seed, memory=maps[0].hierarchy.memory)
            models = held_out_models(examples, folds, fit, whole)
        return [self._track(each, foregrounds[index], models.get(index, whole)) for index, each in enumerate(maps)]

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video. A tube's score is the mean of its detections'."""
        models = self._models()
        return self._track(objectness, _foreground(objectness, self.n_jobs) if models else None, models)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the features of a box that ``context_estimator_`` reads, the first model's among them."""
        self._check_fitted()
        return np.array(self.context_feature_names_ if self._models() else [], object)

    def _default_parts(self) -> dict[str, Any]:
        return {
            "estimator": BoostedTrees(n_trees=80, learning_rate=0.25, l2=5),
            "context_estimator": BoostedTrees(n_trees=200, learning_rate=0.15, l2=5),
        }

    def _models(self) -> list[RegionModel]:
        models = (self.estimator_, self.feature_names_in_), (self.context_estimator_, self.context_feature_names_)
        return [] if self.estimator_ is None else [RegionModel(*model) for model in models]

    def _check_state(self) -> None:
        for model in self._models():
            check_model(*model)

    @single_threaded()
    def _fit(
        self, maps: list[ObjectnessMap], y: Any, seed: int
    ) -> tuple[list[Foreground | None], dict[int, _Examples]]:
        truths = labelled_videos([each.hierarchy for each in maps], y)
        foregrounds = map_videos(_foreground, maps, self.n_jobs)
        examples = {
            index: _examples(maps[index], foreground, truth, seed)
            for index, truth in truths.items()
            if (foreground := foregrounds[index]) is not None
        }
        first, second = self._fit_models(list(examples.values()), seed, maps[0].hierarchy.memory) or [(None, None)] * 2
        (self.estimator_, self.feature_names_in_), (self.context_estimator_, self.context_feature_names_) = (
            first,
            second,
        )
        return foregrounds, examples

    def _fit_models(self, examples: list[_Examples], seed: int, memory: str | None) -> list[Any] | None:
        def fit(part: str, samples: list[tuple[FeatureTable, np.ndarray]]) -> RegionModel | None:
            if not any(len(table) for table, _ in samples):
                return None
            table, targets = FeatureTable.concatenate([table for table, _ in samples]), [y for _, y in samples]
            model = fit_fractions(self._part(part), table.values, np.concatenate(targets), seed, memory=memory)
            return RegionModel(model, np.array(table.names, object))

        first = fit(
            "estimator", [each.sample(np.arange(len(each.overlaps)), each.foreground.features) for each in examples]
        )
        if first is None:
            return None
        contexts = (context_features(each.foreground, _overlaps(first, each.foreground.features)) for each in examples)
        second = fit("context_estimator", [each.sample(*found) for each, found in zip(examples, contexts, strict=True)])
        return None if second is None else [first, second]

    def _detect(self, foreground: Foreground, models: list[RegionModel]) -> Detections:
        rows, table = context_features(foreground, _overlaps(models[0], foreground.features))
        scores, frames, least = _overlaps(models[1], table), foreground.frames, self.min_overlap
        boxes, offsets = foreground.boxes[rows], np.searchsorted(rows, foreground.offsets)
        scores = without_misfit_windows(scores, boxes, frames[rows], table["is_window"] > 0, least)
        kept = suppress(boxes, frames[rows], favour_parts(scores, boxes, offsets, least), least)
        rows, colours = rows[kept], foreground.colours.reshape(len(frames), -1)
        # A window of the template has one shape, and is often wider than its object.
        by_frame = np.split(foreground.boxes[rows], np.searchsorted(frames[rows], np.arange(1, len(foreground.masks))))
        tight = [tighten_boxes(foreground.mask(frame), each) for frame, each in enumerate(by_frame)]
        return Detections(frames[rows], np.concatenate(tight, dtype=np.float32), scores[kept], colours[rows])

    def _track(self, objectness: ObjectnessMap, foreground: Foreground | None, models: list[RegionModel]) -> Tubes:
        hierarchy, shape = objectness.hierarchy, objectness.hierarchy.superpixels.frame_shape
        nothing = video_tubes(hierarchy, np.empty((0, hierarchy.n_frames, 4)), masks=[])
        if foreground is None or not models:
            return nothing
        detections = self._detect(foreground, models)
        tracks, n_primary = find_tracks(
            detections, as_tuple(self.max_link_cost), self.max_gap, _LEAST_DETECTIONS, foreground.shape
        )
        if not tracks:
            return nothing
        boxes = np.array([smooth_boxes(detections, track, hierarchy.n_frames) for track in tracks])
        masks, visible = share_foreground(foreground, detections, tracks, shape)
        return video_tubes(
            hierarchy,
            scale_boxes(boxes, foreground.shape, shape).round().clip(0, shape[::-1] * 2),
            scores=[detections.scores[track].mean() for track in tracks],
            masks=masks,
            occluded=~visible,
            primary=np.arange(len(tracks)) < n_primary,
        )
