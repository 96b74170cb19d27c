"""The record from which sources make tubes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.cache import Arrays, cached, digest_arrays
from skstp.learning.fractions import fingerprint_of, predict_fractions
from skstp.pixels.statistics import Statistics
from skstp.pixels.templates import Template
from skstp.prim.merge import MergeGraph
from skstp.proposals.boxes import superpixel_tubes, tube_boxes
from skstp.proposals.frame_regions import candidate_regions, lasting_flow
from skstp.proposals.region_features import REGION_CUES, FrameRegions, region_features
from skstp.proposals.scene import Scene
from skstp.table import FeatureTable
from skstp.tubes import Tubes


class RegionModel(NamedTuple):
    """A fitted model of the square of a region's overlap with an object, and the features that it reads."""

    estimator: Any
    feature_names: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class ObjectnessMap:
    """How likely each superpixel of a video is to lie on an object: what `ObjectnessEstimator` gives to the sources.

    Attributes
    ----------
    merges : MergeGraph
        What the earlier steps found.
    values : float32 array of shape (n_superpixels,)
        The objectness, in 0..1. ``hierarchy.superpixels.paint(values)`` draws it.
    features : FeatureTable
        What it was estimated from, with a row for each superpixel.
    """

    merges: MergeGraph
    values: np.ndarray
    features: FeatureTable
    scene: Scene
    region_models: tuple[RegionModel, ...] = ()
    template: Template | None = None

    @property
    def hierarchy(self) -> Hierarchy:
        """The video's hierarchy, which has its ``superpixels`` and its ``video``."""
        return self.merges.hierarchy

    @property
    def statistics(self) -> Statistics:
        """Arrays with a row for each superpixel, such as ``colour``, ``own_flow`` and ``centroids``."""
        return self.merges.graph.analysis.statistics

    def make_tubes(self, members: Any) -> Tubes:
        """Return the tubes that consist of some superpixels, given as a bool array (n_tubes, n_superpixels).

        Where a tube has no superpixel between two frames in which it has some, it is occluded.
        """
        members = np.atleast_2d(members)
        if members.dtype != bool or members.shape[1:] != self.values.shape:
            raise ValueError(
                f"make_tubes takes a bool array (n_tubes, {len(self.values)}), with a column for each superpixel of "
                f"{self.hierarchy.name}; got {members.dtype} {members.shape}."
            )
        return self._packed_tubes(np.packbits(members, axis=1, bitorder="little"))

    def _packed_tubes(self, members: np.ndarray) -> Tubes:
        boxes, areas = tube_boxes(self.scene, members)
        return superpixel_tubes(self.hierarchy, members, boxes, occluded=areas == 0)

    def _cached(self, settings: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
        """Return ``compute()``, which may depend on the map, its models and ``settings``, but not on the supervoxels.

        It is cached, so that a search of other parameters does not repeat it.
        """

        def key() -> object:
            models = [(fingerprint_of(model), names.tolist()) for model, names in self.region_models]
            return (self._fingerprint, models, settings) if all(digest for digest, _ in models) else None

        return cached(self.hierarchy.memory, key, compute)

    @cached_property
    def _fingerprint(self) -> str:
        return self.hierarchy.superpixels.fingerprint + digest_arrays(self.values, self.features.values)

    @cached_property
    def _lasting_flow(self) -> np.ndarray:
        return lasting_flow(self.scene, self.statistics.own_flow)

    def _candidate_regions(self, frame: int) -> FrameRegions:
        return candidate_regions(self.scene, self.values, self._lasting_flow, frame)

    @cached_property
    def _region_cues(self) -> np.ndarray:
        return np.column_stack([self.values if name == "objectness" else self.features[name] for name in REGION_CUES])

    def _describe(self, regions: FrameRegions) -> tuple[FeatureTable, np.ndarray]:
        return region_features(self.scene, self._region_cues, regions)

    def _region_scores(self, table: FeatureTable) -> np.ndarray:
        """Return each region model's estimate of the overlap with an object: (n_regions, n_models)."""
        return np.sqrt([predict_fractions(model, table.select(names)) for model, names in self.region_models]).T

    def __repr__(self) -> str:
        return f"ObjectnessMap({len(self.values)} superpixels in {self.hierarchy.n_frames} frames)"
