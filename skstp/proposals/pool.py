"""The candidate tubes of one video."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.masks import SuperpixelMask
from skstp.pixels.overlap import areas_inside
from skstp.prim.sampler import unseen_rows
from skstp.proposals.boxes import hold_ends, video_tubes
from skstp.proposals.frame_regions import cross_sections, spaced_frames
from skstp.proposals.movement import is_changing, is_moving
from skstp.proposals.objectness_map import ObjectnessMap
from skstp.runtime.threads import count_threads, thread_map
from skstp.tubes import Tubes

_SAMPLES = 11  # frames in which the region models judge a tube
_LEAST_BATCH = 150  # tubes; fewer do not pay for a thread


@dataclass(frozen=True, eq=False, repr=False)
class TubePool:
    """The candidates that the sources found in one video: what a `TubeRanker` receives.

    Attributes
    ----------
    hierarchy : Hierarchy
    boxes : array of shape (n_tubes, n_frames, 4)
        In pixels of the input.
    visible : bool array of shape (n_tubes, n_frames)
        Where a tube has a box and is not occluded.
    sources : array of str
        The name of each tube's source.
    source_scores : array of shape (n_tubes,)
        The scores that the sources gave, or NaN.
    region_scores : array of shape (n_tubes, n_samples, 2)
        In a few evenly spaced frames, the overlap with an object that the two region models of `ObjectnessEstimator`
        estimate. It is 0 where the tube is not visible.
    """

    hierarchy: Hierarchy
    boxes: np.ndarray
    visible: np.ndarray
    masks: np.ndarray
    names: np.ndarray  # empty where the source gave none
    members: np.ndarray  # the superpixels, as packed bits
    sources: np.ndarray
    tracked: np.ndarray  # whether it was tracked from a keyframe
    source_scores: np.ndarray
    source_primary: np.ndarray  # whether its source took it for an object's one tube
    changing_share: np.ndarray  # of its superpixels, that differ from the frames around them by more than noise
    moving_share: np.ndarray  # of its superpixels, that do so and move apart from the camera
    region_scores: np.ndarray
    main: TubePool | None = None  # of a further batch: the pool that it is compared with

    def __len__(self) -> int:
        return len(self.boxes)

    @cached_property
    def sample_boxes(self) -> np.ndarray:
        """The boxes in the frames of ``region_scores``."""
        return self.boxes[:, spaced_frames(self.hierarchy.n_frames, _SAMPLES)]

    @property
    def mean_region_score(self) -> np.ndarray:
        """A first estimate of each tube's overlap with an object."""
        return self.region_scores.mean(axis=(1, 2))

    def tubes(self, rows: np.ndarray, scores: np.ndarray | None = None, n_primary: int = 0) -> Tubes:
        """Return some of the candidates as `Tubes`, in the order of ``rows``."""
        names = self.names[rows].tolist()
        return video_tubes(
            self.hierarchy,
            self.boxes[rows],
            scores=scores,
            masks=self.masks[rows],
            names=names if any(names) else None,
            occluded=~self.visible[rows],
            primary=np.arange(len(rows)) < n_primary,
        )

    def __repr__(self) -> str:
        return f"TubePool({len(self)} tubes in {self.hierarchy.n_frames} frames)"


def join_pools(pools: Sequence[TubePool]) -> TubePool:
    names = [field.name for field in fields(TubePool) if field.type is np.ndarray]
    columns: dict[str, Any] = {name: np.concatenate([getattr(pool, name) for pool in pools]) for name in names}
    return replace(pools[0], **columns)


def _objects(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _as_words(rows: np.ndarray) -> np.ndarray:
    """Return rows of bytes as rows of 64-bit words, whose bits are quicker to count."""
    words = np.zeros((len(rows), -(-rows.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : rows.shape[1]] = rows
    return words


def _count_bits(rows: np.ndarray) -> np.ndarray:
    return np.bitwise_count(rows).sum(axis=1, dtype=np.int32)


class PoolBuilder:
    """Turns what sources find in one video into pools, without the tubes whose boxes it has had before."""

    def __init__(self, objectness: ObjectnessMap, full_duration: bool, n_jobs: int | None) -> None:
        self._objectness, self._full_duration, self._n_jobs = objectness, full_duration, n_jobs
        self._seen: set[bytes] = set()
        changing, moving = (test(objectness.statistics, objectness.scene.offsets) for test in (is_changing, is_moving))
        flags = np.packbits([changing, changing & moving], 1, "little")
        self._changing, self._moving = _as_words(flags)

    def add(self, tubes: Any, source: str, tracked: bool = False) -> TubePool:
        """Return the new and visible ones among a source's tubes."""
        return self.describe(tubes, self.admit(tubes, source), source, tracked, self._n_jobs)

    def admit(self, tubes: Any, source: str) -> list[int]:
        """Return the rows of the new and visible ones among a source's tubes, which are then no longer new."""
        boxes = self._boxes(self._checked(tubes, source))
        rows = np.flatnonzero((tubes.present & ~tubes.occluded).any(axis=1))
        return list(rows[unseen_rows(boxes[rows], self._seen)].tolist())

    def describe(
        self, tubes: Tubes, kept: list[int], source: str, tracked: bool = False, n_jobs: int | None = 1
    ) -> TubePool:
        """Return the pool of the rows that `admit` gave. Several threads may call this at once."""
        hierarchy, rows = self._objectness.hierarchy, np.array(kept, int)
        members = self._members(tubes, kept)
        masks = [
            tubes.masks[row] if tubes.masks else SuperpixelMask(hierarchy.superpixels, bits)
            for row, bits in zip(kept, members, strict=True)
        ]
        n_batches = min(count_threads(n_jobs), 1 + len(members) // _LEAST_BATCH)
        sizes = _count_bits(words := _as_words(members)).clip(1)
        return TubePool(
            hierarchy,
            self._boxes(tubes)[rows],
            (tubes.present & ~tubes.occluded)[rows],
            _objects(masks),
            _objects(tubes.names or [""] * len(tubes))[rows],
            members,
            np.full(len(rows), source),
            np.full(len(rows), tracked),
            tubes.scores[rows],
            tubes.primary[rows],
            _count_bits(words & self._changing) / sizes,
            _count_bits(words & self._moving) / sizes,
            np.concatenate(list(thread_map(self._score_regions, np.array_split(members, n_batches), n_batches))),
        )

    def _boxes(self, tubes: Tubes) -> np.ndarray:
        return hold_ends(tubes.boxes) if self._full_duration else tubes.boxes

    def _checked(self, tubes: Any, source: str) -> Tubes:
        hierarchy = self._objectness.hierarchy
        if not isinstance(tubes, Tubes):
            raise TypeError(f"The source {source!r} must return Tubes, and gave a {type(tubes).__name__}.")
        if tubes.n_frames != hierarchy.n_frames or tubes.frame_shape not in (None, hierarchy.superpixels.frame_shape):
            raise ValueError(
                f"The source {source!r} gave tubes for {tubes.n_frames} frames of the shape {tubes.frame_shape}, but "
                f"{hierarchy.name} has {hierarchy.n_frames} of {hierarchy.superpixels.frame_shape}. "
                "Give a box for every frame, in pixels of the input, with NaN where there is none."
            )
        return tubes

    def _members(self, tubes: Tubes, rows: list[int]) -> np.ndarray:
        """Return the superpixels of some tubes as packed bits: their own, or those that lie mostly inside them."""
        superpixels, scene, under_centres = self._objectness.hierarchy.superpixels, self._objectness.scene, {}
        members = np.empty((len(rows), (len(superpixels) + 7) // 8), np.uint8)
        for index, row in enumerate(rows):
            mask = tubes.masks[row] if tubes.masks else None
            if isinstance(mask, SuperpixelMask) and mask.superpixels is superpixels:
                members[index] = mask.members
                continue
            if isinstance(mask, SuperpixelMask) and mask.superpixels.n_frames == superpixels.n_frames:
                if (other := mask.superpixels) not in under_centres:  # drawing each mask would take far longer
                    down, across = np.divide(other.maps.shape[1:], (scene.height, scene.width))
                    labels = other.maps[scene.frames, (down * scene.y).astype(int), (across * scene.x).astype(int)]
                    under_centres[other] = other.offsets[scene.frames] + labels
                inside = np.unpackbits(mask.members, bitorder="little")[under_centres[other]]
            else:
                inside = 2 * areas_inside(superpixels, tubes[row])[0] > scene.area
            members[index] = np.packbits(inside, bitorder="little")
        return members

    def _score_regions(self, members: np.ndarray) -> np.ndarray:
        objectness, frames = self._objectness, spaced_frames(self._objectness.hierarchy.n_frames, _SAMPLES)
        sections, is_empty = cross_sections(objectness.scene, members, frames)
        scores = np.zeros((*is_empty.shape, len(objectness.region_models)), np.float32)
        scores[~is_empty] = objectness._region_scores(objectness._describe(sections)[0])
        return scores
