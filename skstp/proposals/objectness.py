"""`ObjectnessEstimator`: how likely each superpixel, and each region of a frame, is to be an object."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.cache import Arrays, digest_arrays
from skstp.learning.boosting import BoostedTrees
from skstp.learning.crossfit import assign_folds, held_out_models
from skstp.learning.fractions import PREDICTOR, check_model, fit_fractions, predict_fractions
from skstp.learning.seeding import draw_seed, video_rng
from skstp.learning.truth import labelled_videos
from skstp.pixels.analysis import Analysis
from skstp.pixels.templates import Template
from skstp.prim.merge import MergeGraph
from skstp.prim.pairs import PairGraph
from skstp.proposals.cues import objectness_cues, with_version_1_cues
from skstp.proposals.diffusion import spread
from skstp.proposals.frame_regions import spaced_frames
from skstp.proposals.objectness_map import ObjectnessMap, RegionModel
from skstp.proposals.region_features import N_STILL_FEATURES
from skstp.proposals.scene import Scene, describe_scene
from skstp.proposals.targets import mask_overlaps, object_shares
from skstp.proposals.template_training import learn_templates
from skstp.runtime.estimator import N_JOBS, RANDOM_STATE, Rule, integer, number, one_of
from skstp.runtime.nested import NestedEstimator
from skstp.runtime.threads import map_videos, single_threaded
from skstp.table import FeatureTable
from skstp.tubes import Tubes, box_iou

_ROWS = 6000  # from each video, so that long ones do not outweigh short ones
_FRAMES = 8  # of a video, whose regions are training examples

type Examples = tuple[FeatureTable, np.ndarray]


class _Truth(NamedTuple):
    tubes: Tubes
    shares: np.ndarray  # (n_objects, n_superpixels)


def _describe(merges: MergeGraph, n_jobs: int) -> ObjectnessMap:
    """Return a video's features, with no objectness yet."""
    scene = describe_scene(merges.hierarchy.superpixels, merges.graph.analysis, n_jobs)
    return ObjectnessMap(merges, np.empty(0), objectness_cues(scene, merges.graph.analysis, n_jobs), scene)


def _sample(video: ObjectnessMap, table: FeatureTable, targets: np.ndarray, allowed: np.ndarray, seed: int) -> Examples:
    rows = video_rng(seed, video.merges.graph.analysis).choice(allowed, _ROWS if len(allowed) else 0)
    return table.take(rows), targets[rows]


def _superpixel_examples(video: ObjectnessMap, truth: _Truth, seed: int) -> Examples:
    annotated = np.flatnonzero(np.take(truth.tubes.present.any(axis=0), video.scene.frames))
    return _sample(video, video.features, truth.shares.sum(axis=0).clip(max=1), annotated, seed)


def _region_examples(video: ObjectnessMap, truth: _Truth, seed: int) -> Examples:
    settings = "regions", digest_arrays(truth.tubes.boxes, truth.shares), seed
    arrays = video._cached(settings, lambda: _measure_regions(video, truth, seed))
    return FeatureTable(tuple(arrays["names"].tolist()), arrays["features"]), arrays["targets"]


def _measure_regions(video: ObjectnessMap, truth: _Truth, seed: int) -> Arrays:
    annotated = np.flatnonzero(truth.tubes.present.any(axis=0))
    objects = video.hierarchy.superpixels.to_working(truth.tubes.boxes).astype(np.float32)
    tables, overlaps = [], []
    for frame in annotated[spaced_frames(len(annotated), _FRAMES)]:
        table, boxes = video._describe(regions := video._candidate_regions(frame))
        tables.append(table)
        # By its box alone, a ragged region that happens to span the object would be as good as the object.
        both = box_iou(objects[:, frame, None], boxes) + mask_overlaps(video.scene, truth.shares, regions, frame)
        overlaps.append(both.max(axis=0).clip(max=2) / 2)
    targets = np.concatenate(overlaps) ** 2  # the square spends the model on the few good regions
    table, targets = _sample(video, FeatureTable.concatenate(tables), targets, np.arange(len(targets)), seed)
    return {"names": np.array(table.names), "features": table.values, "targets": targets}


def _stack(examples: list[Examples]) -> Examples:
    return FeatureTable.concatenate([table for table, _ in examples]), np.concatenate([y for _, y in examples])


class ObjectnessEstimator(NestedEstimator):
    """Estimate how likely each superpixel is to lie on an object, and each region of a frame to be a whole one.

    It maps each video's `MergeGraph` to an `ObjectnessMap`. Its features are the motion without the camera's, how
    enclosed a superpixel is, and the same averaged along the flow. Where the truth is boxes, it learns from a mask
    that is guessed within them.

    Each of the three estimators may be a scikit-learn regressor, or a classifier with ``predict_proba``. None is
    `BoostedTrees`, whose parameters can be set all the same, as in ``estimator__depth``.

    Parameters
    ----------
    estimator : estimator or None, default None
        Learns the share of a superpixel that lies on an object.
    region_estimator : estimator or None, default None
        Learns a region's overlap with an object, as a box and as a mask, from its shape, its boundary, and its
        objectness beside that of its surround. `RegionTracker` chooses its seeds by this, and `TubeRanker` reads it.
    still_region_estimator : estimator or None, default None
        The same without the features of motion, so that objects that stand still are found too.
    smoothing : float, default 0.7
        The objectness is averaged along the flow, over about ``1 / (1 - smoothing)`` frames. Try 0.3 to 0.9.
    aspect_ratio : float or None, default 2.7
        The height over the width of the boxes for which a template of oriented gradients is learned. It parts
        objects that overlap, and finds those of a crowd when the camera travels. The default suits upright figures;
        give your objects' usual ratio if they have one pose. None learns no template.
    cv : int, default 3
        The folds in which training videos are held out, so that each model learns from what the one before it
        says of new videos.
    random_state : int, RandomState or None, default None
        The seed of the training. Within a `TubeProposer`, None takes the proposer's.
    n_jobs : int or None, default None
        Threads. Within a `TubeProposer`, None takes the proposer's. The result does not depend on it.

    Attributes
    ----------
    estimator_, region_estimator_, still_region_estimator_ : estimator
        The fitted clones.
    feature_names_in_, region_feature_names_, still_region_feature_names_ : array of str
        The features that each of them reads.
    template_ : tuple or None
        The template's weights, bias and aspect ratio. It is None if too few training boxes have that shape.
    """

    _learns = True
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": PREDICTOR,
        "region_estimator": PREDICTOR,
        "still_region_estimator": PREDICTOR,
        "smoothing": number(0, 0.99),
        "aspect_ratio": number(0.2, 5) | one_of(None),
        "cv": integer(2),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        region_estimator: Any = None,
        still_region_estimator: Any = None,
        smoothing: float = 0.7,
        aspect_ratio: float | None = 2.7,
        cv: int = 3,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.region_estimator = region_estimator
        self.still_region_estimator = still_region_estimator
        self.smoothing = smoothing
        self.aspect_ratio = aspect_ratio
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from each video's `MergeGraph`, and its `Tubes` or boxes. Equal ``groups`` are held out together."""
        self.fit_transform(X, y, groups)
        return self

    @single_threaded()
    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> list[ObjectnessMap]:
        """Fit, and return for each video the `ObjectnessMap` of models that have not seen it."""
        records, seed = self._check_records(X, MergeGraph, "MergeClassifier"), draw_seed(self.random_state)
        labelled = labelled_videos([merges.hierarchy for merges in records], y)
        folds = assign_folds(labelled, groups, len(records), self.cv)
        videos, memory = map_videos(_describe, records, self.n_jobs), records[0].hierarchy.memory
        truths = {
            index: _Truth(tubes, object_shares(records[index].graph, videos[index].scene, tubes))
            for index, tubes in labelled.items()
        }

        def collect(examples_of: Any) -> dict[int, Examples]:
            found = map_videos(lambda index, _: examples_of(videos[index], truths[index], seed), [*truths], self.n_jobs)
            return dict(zip(truths, found, strict=True))

        examples, fit = collect(_superpixel_examples), partial(self._fit_superpixels, seed=seed, memory=memory)
        whole, names = fit([*examples.values()]), np.array(videos[0].features.names, object)
        models = held_out_models(examples, folds, fit, whole)
        videos = [self._estimate(video, models.get(index, whole), names) for index, video in enumerate(videos)]

        examples, fit_regions = collect(_region_examples), partial(self._fit_regions, seed=seed, memory=memory)
        if (both := fit_regions([*examples.values()])) is None:
            raise ValueError(
                f"The frames of {records[0].hierarchy.name} and all others have too few superpixels to rank regions. "
                "Ask for more."
            )
        held_out = held_out_models(examples, folds, fit_regions, both)
        self.estimator_, self.feature_names_in_ = whole, names
        self.region_estimator_, self.region_feature_names_ = both[0]
        self.still_region_estimator_, self.still_region_feature_names_ = both[1]
        self.template_, templates = learn_templates(records, labelled, folds, self.aspect_ratio, seed, self.n_jobs)
        return [
            replace(video, region_models=held_out.get(index, both), template=templates.get(index, self.template_))
            for index, video in enumerate(videos)
        ]

    def transform(self, X: Any) -> list[ObjectnessMap]:
        """Return the `ObjectnessMap` of each video's `MergeGraph`."""
        self._check_fitted()

        def estimate(merges: MergeGraph, n_jobs: int) -> ObjectnessMap:
            video = self._estimate(_describe(merges, n_jobs), self.estimator_, self.feature_names_in_)
            return replace(video, region_models=self._region_models(), template=self._template())

        return map_videos(estimate, self._check_records(X, MergeGraph, "MergeClassifier"), self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the features of a superpixel that ``estimator_`` reads."""
        self._check_fitted()
        return self.feature_names_in_.copy()

    def _from_leaves(self, leaves: Hierarchy) -> ObjectnessMap:
        """Return the map of superpixels that are measured, but not yet linked into supervoxels."""
        assert leaves.analysis is not None
        return self.transform([MergeGraph(PairGraph(leaves, leaves.analysis, ()), ())])[0]

    def _default_parts(self) -> dict[str, Any]:
        return {
            "estimator": BoostedTrees(n_trees=60, depth=4, learning_rate=0.15),
            "region_estimator": BoostedTrees(n_trees=120, learning_rate=0.18, l2=5),
            "still_region_estimator": BoostedTrees(n_trees=60, learning_rate=0.25, l2=5),
        }

    def _region_models(self) -> tuple[RegionModel, ...]:
        return (
            RegionModel(self.region_estimator_, self.region_feature_names_),
            RegionModel(self.still_region_estimator_, self.still_region_feature_names_),
        )

    def _template(self) -> Template | None:
        return None if self.template_ is None else Template(*self.template_)  # a file gives a plain tuple

    def _check_state(self) -> None:
        if template := self._template():
            template.check()
        for model, names in [(self.estimator_, self.feature_names_in_), *self._region_models()]:
            check_model(model, names)

    def _estimate(self, video: ObjectnessMap, model: Any, names: np.ndarray) -> ObjectnessMap:
        features, values = self._predict(video.scene, video.merges.graph.analysis, video.features, model, names)
        return replace(video, features=features, values=values)

    def _scene_objectness(self, scene: Scene, analysis: Analysis, n_jobs: int) -> np.ndarray:
        """Return the objectness of each superpixel, which takes no supervoxels."""
        features = objectness_cues(scene, analysis, n_jobs)
        return self._predict(scene, analysis, features, self.estimator_, self.feature_names_in_)[1]

    def _predict(
        self, scene: Scene, analysis: Analysis, features: FeatureTable, model: Any, names: np.ndarray
    ) -> tuple[FeatureTable, np.ndarray]:
        if not {*names} <= {*features.names}:
            features = with_version_1_cues(features, scene, analysis)
        return features, spread(scene, predict_fractions(model, features.select(names)), float(self.smoothing))

    def _fit_superpixels(self, examples: list[Examples], seed: int, memory: str | None) -> Any:
        table, targets = _stack(examples)
        return fit_fractions(self._part("estimator"), table.values, targets, seed, memory=memory)

    def _fit_regions(self, examples: list[Examples], seed: int, memory: str | None) -> tuple[RegionModel, ...] | None:
        table, targets = _stack(examples)
        if not len(targets):
            return None
        inputs = {"region_estimator": table.names, "still_region_estimator": table.names[:N_STILL_FEATURES]}
        fit = partial(fit_fractions, y=targets, seed=seed, memory=memory)
        return tuple(
            RegionModel(fit(self._part(part), table.select(names)), np.array(names, object))
            for part, names in inputs.items()
        )
