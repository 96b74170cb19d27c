"""Fit the three stages of the ranked search. Each learns from what the one before says of videos it has not seen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from skstp.learning.boosting import BoostedTrees
from skstp.learning.crossfit import held_out_models
from skstp.prim.sampler import Growth
from skstp.proposals.pool import describe_tubes
from skstp.proposals.search import Search, ShapeModels
from skstp.proposals.seeds import spaced_frames
from skstp.proposals.shapes import N_STILL_FEATURES
from skstp.proposals.truth import object_shares
from skstp.runtime.threads import single_threaded, thread_map
from skstp.tubes import Tubes, box_iou

_ROWS = 6000  # from each video, so that long ones do not outweigh short ones
_FRAMES = 8

Rows = tuple[np.ndarray, ...]


class Lesson(NamedTuple):
    """A training video. Its truth has at least one box."""

    search: Search
    truth: Tubes
    growth: Growth

    @property
    def boxes(self) -> np.ndarray:
        return self.search.merges.graph.hierarchy.superpixels.to_working(self.truth.boxes).astype(np.float32)


def _sample(features: np.ndarray, targets: np.ndarray, allowed: np.ndarray) -> Rows:
    rows = np.random.default_rng(0).choice(allowed, _ROWS if len(allowed) else 0)
    return features[rows], targets[rows]


def _objectness_rows(lesson: Lesson) -> Rows:
    search = lesson.search
    shares = object_shares(search.merges.graph, search.scene, lesson.truth)
    annotated = lesson.truth.present[:, search.scene.frames].any(axis=0)
    return _sample(search.cue_rows(), shares, np.flatnonzero(annotated))


def _shape_rows(lesson: Lesson) -> Rows:
    annotated, truth = np.flatnonzero(lesson.truth.present.any(axis=0)), lesson.boxes
    features, overlaps = [], []
    for frame in annotated[spaced_frames(len(annotated), _FRAMES)]:
        _, described, boxes = lesson.search.regions(frame)
        features.append(described.T)
        overlaps.append(box_iou(truth[:, frame, None], boxes).max(axis=0))
    targets = np.concatenate(overlaps) ** 2
    return _sample(np.concatenate(features), targets, np.arange(len(targets)))


def _ranker_rows(lesson: Lesson, models: ShapeModels, seed: int) -> Rows:
    pool = lesson.search.gather(models, lesson.growth, seed)
    overlaps = [
        box_iou(pool.boxes[:, present], boxes[present]).mean(axis=1)
        for boxes, present in zip(lesson.boxes, lesson.truth.present, strict=True)
        if present.any()
    ]
    return describe_tubes(pool, pool), np.max(overlaps, axis=0).clip(0, 1), pool.merit


def _stacked(examples: list[Rows]) -> list[np.ndarray]:
    return [np.concatenate(column) for column in zip(*examples, strict=True)]


def _fit_objectness(examples: list[Rows]) -> BoostedTrees:
    return BoostedTrees(n_trees=60, depth=4, learning_rate=0.15).fit(*_stacked(examples))


def _fit_shapes(examples: list[Rows]) -> ShapeModels | None:
    features, targets = _stacked(examples)
    if not len(targets):
        return None
    return ShapeModels(
        BoostedTrees(n_trees=120, learning_rate=0.18, l2=5).fit(features, targets),
        BoostedTrees(n_trees=60, learning_rate=0.25, l2=5).fit(features[:, :N_STILL_FEATURES], targets),
    )


def _fit_ranker(examples: list[Rows]) -> LogisticRegression:
    """Fit a logistic curve to the overlaps, minding good tubes most. Trees overfit here: a video is one example."""
    features, overlaps, weights = _stacked(examples)
    weights = (weights + 1e-6) / (weights + 1e-6).mean()
    # A row with the target p is a positive of weight p and a negative of weight 1 - p.
    return LogisticRegression(C=0.03, solver="newton-cholesky").fit(
        np.tile(features.astype(float), (2, 1)),
        np.repeat([1, 0], len(overlaps)),
        np.append(weights * overlaps, weights * (1 - overlaps)),
    )


@single_threaded()
def fit_search(
    lessons: list[Lesson], folds: np.ndarray, seed: int, n_jobs: int | None
) -> tuple[BoostedTrees, ShapeModels, LogisticRegression]:
    """Return the objectness model, the shape models and the ranker."""

    def rows_of(function: Callable[[int], Rows]) -> list[Rows]:
        return list(thread_map(function, range(len(lessons)), n_jobs))

    examples = rows_of(lambda index: _objectness_rows(lessons[index]))
    objectness = _fit_objectness(examples)
    for lesson, model in zip(lessons, held_out_models(examples, folds, _fit_objectness, objectness), strict=True):
        lesson.search.estimate_objectness(model)

    examples = rows_of(lambda index: _shape_rows(lessons[index]))
    shapes = _fit_shapes(examples)
    if shapes is None:
        name = lessons[0].search.merges.graph.hierarchy.name
        raise ValueError(f"The frames of {name} and all others have too few superpixels to rank regions. Ask for more.")
    held_out = held_out_models(examples, folds, _fit_shapes, shapes)

    examples = rows_of(lambda index: _ranker_rows(lessons[index], held_out[index], seed))
    return objectness, shapes, _fit_ranker(examples)
