"""The sources of a `TubeProposer`'s pool."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skstp.io.cache import Arrays
from skstp.learning.seeding import draw_seed, video_rng
from skstp.learning.truth import labelled_videos
from skstp.prim.sampler import Growth, PrimSampler
from skstp.prim.sampling import check_size_prior, size_prior
from skstp.proposals.boxes import superpixel_tubes
from skstp.proposals.frame_regions import spaced_frames
from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.selection import covering_order
from skstp.proposals.tracking import track_regions
from skstp.runtime.estimator import (
    BOOLEAN,
    N_JOBS,
    RANDOM_STATE,
    Rule,
    VideoEstimator,
    as_tuple,
    integer,
    number,
    one_of,
    one_or_several,
)
from skstp.runtime.threads import map_videos, thread_map
from skstp.tubes import Tubes
from skstp.tubes.boxes import interpolate_boxes

_FURTHER_DRAWS = 1600
_MOST_REGIONS = 400  # of a keyframe, among which the seeds are chosen


class TubeSource(VideoEstimator):
    """The base of a source of candidate tubes. To add your own, subclass it and write `find_tubes`.

    As in any scikit-learn estimator, the arguments of ``__init__`` are its parameters. A source that learns also
    overrides `fit`. Of ``random_state``, ``n_jobs`` and ``full_duration``, each that a source has and leaves at None
    takes the value of the `TubeProposer` around it. With several jobs, the sources of one video run side by side.

    Examples
    --------
    >>> class BrightSource(TubeSource):
    ...     def find_tubes(self, objectness):
    ...         return objectness.make_tubes(objectness.statistics.colour[:, 0] > 80)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and that X has an `ObjectnessMap` for each video."""
        self._check_records(X, ObjectnessMap, "ObjectnessEstimator")
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> list[Tubes]:
        """Fit, and return the tubes from which the ranker learns. A source that can overfit holds out ``groups``."""
        return self.fit(X, y).transform(X)

    def transform(self, X: Any) -> list[Tubes]:
        """Return the unranked `Tubes` of each video's `ObjectnessMap`."""
        self._check_fitted()
        return map_videos(
            lambda each, _: self.find_tubes(each), self._check_records(X, ObjectnessMap, "ObjectnessEstimator"), 1
        )

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return candidates for one video: from `ObjectnessMap.make_tubes`, or any `Tubes` on the video's frames.

        Boxes, masks and names are kept as they are. A tube with no masks gets the superpixels in its boxes.
        Scores, if there are any, are a feature of the ranker.
        """
        raise NotImplementedError(f"{type(self).__name__} must define find_tubes.")

    def further_tubes(self, objectness: ObjectnessMap) -> Iterator[Tubes]:
        """Yield batches that fill a list which is longer than the pool. By default there are none."""
        return iter(())


class ThresholdSource(TubeSource):
    """A source with one tube for each threshold: all the superpixels whose objectness is above it.

    Parameters
    ----------
    thresholds : float or tuple of float, default (0.15, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7)
        Shares of the highest objectness in each frame. Lower ones give larger tubes.
    """

    _rules: ClassVar[dict[str, Rule]] = {"thresholds": one_or_several(number(0, 1))}

    def __init__(self, *, thresholds: float | tuple[float, ...] = (0.15, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7)) -> None:
        self.thresholds = thresholds

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video."""
        scene, values = objectness.scene, objectness.values
        peaks = np.maximum.reduceat(values, scene.offsets[:-1])[scene.frames]
        return objectness.make_tubes([values >= share * peaks for share in as_tuple(self.thresholds)])


class RegionTracker(TubeSource):
    """A source that tracks regions of keyframes forward and backward, by the flow and by their own colours.

    A tube coasts through occlusions, and ends when it leaves the frame.

    Parameters
    ----------
    n_keyframes : int, default 8
        How many evenly spaced frames offer regions. More find objects that are seen only briefly. Try 4 to 16.
    n_seeds : int, default 24
        How many regions of each keyframe are tracked: the likeliest objects that differ from each other. More raise
        the recall of a long list. Try 10 to 100. The time grows with ``n_keyframes * n_seeds``.
    n_jobs : int or None, default None
        Threads. Within a `TubeProposer`, None takes the proposer's.
    """

    _rules: ClassVar[dict[str, Rule]] = {"n_keyframes": integer(1, 200), "n_seeds": integer(0, 1000), "n_jobs": N_JOBS}

    def __init__(self, *, n_keyframes: int = 8, n_seeds: int = 24, n_jobs: int | None = None) -> None:
        self.n_keyframes = n_keyframes
        self.n_seeds = n_seeds
        self.n_jobs = n_jobs

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video."""

        def track() -> Arrays:
            keyframes = spaced_frames(objectness.hierarchy.n_frames, self.n_keyframes)
            seeds = [*chain.from_iterable(thread_map(partial(self._seeds, objectness), keyframes, self.n_jobs))]
            return {"members": track_regions(objectness.scene, objectness.values, seeds, self.n_jobs)}

        found = objectness._cached(("tracks", self.n_keyframes, self.n_seeds), track)
        return objectness._packed_tubes(found["members"])

    def _seeds(self, objectness: ObjectnessMap, frame: int) -> list[np.ndarray]:
        regions = objectness._candidate_regions(frame)
        table, boxes = objectness._describe(regions)
        scores = objectness._region_scores(table).mean(axis=1)
        best = np.argsort(-scores, kind="stable")[: max(_MOST_REGIONS, 4 * self.n_seeds)]
        return list(map(regions.member_list, best[covering_order(boxes[best, None], scores[best], self.n_seeds)]))


class _Draws(NamedTuple):
    """The draws from one level. Each has its own generator, so any thread may make them."""

    sampler: PrimSampler
    rng: np.random.Generator
    seen: set[bytes]


class PrimSource(TubeSource):
    """A source that draws tubes by randomized Prim, from seeds where the objectness is high.

    It also fills a list that is longer than the pool, with further draws.

    Parameters
    ----------
    n_draws : int, default 200
        The draws in the pool. More add a little recall to a long list. Try 0 to 2000.
    stop_draw : {"proposal", "step"}, default "proposal"
        Whether the stopping rule draws one threshold for a proposal, as Manen et al. do, or one at every step.
    full_duration : bool or None, default None
        Whether a draw grows on until it is in every frame. Within a `TubeProposer`, None takes the proposer's.
    random_state : int, RandomState or None, default None
        The seed of the draws. Within a `TubeProposer`, None takes the proposer's.
    n_jobs : int or None, default None
        Threads. Within a `TubeProposer`, None takes the proposer's. The result does not depend on it.

    Attributes
    ----------
    sizes_ : array of shape (n_objects,)
        The size prior: the share of its video that each training object fills, sorted.
    """

    _learns = True
    _rules: ClassVar[dict[str, Rule]] = {
        "n_draws": integer(0, 20_000),
        "stop_draw": one_of("proposal", "step"),
        "full_duration": BOOLEAN | one_of(None),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        n_draws: int = 200,
        stop_draw: str = "proposal",
        full_duration: bool | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_draws = n_draws
        self.stop_draw = stop_draw
        self.full_duration = full_duration
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the size prior from each video's `ObjectnessMap`, and its `Tubes` or boxes."""
        hierarchies = [each.hierarchy for each in self._check_records(X, ObjectnessMap, "ObjectnessEstimator")]
        self.sizes_ = size_prior(hierarchies, labelled_videos(hierarchies, y))
        return self

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video."""
        return self._draw(objectness, self._start(objectness, 0), self.n_draws)

    def further_tubes(self, objectness: ObjectnessMap) -> Iterator[Tubes]:
        """Yield batches of further draws, without end."""
        draws = self._start(objectness, 1)
        while True:
            yield self._draw(objectness, draws, _FURTHER_DRAWS)

    def _check_state(self) -> None:
        check_size_prior(self.sizes_)

    def _start(self, objectness: ObjectnessMap, stream: int) -> list[_Draws]:
        merges = objectness.merges
        # Draws that swallow the background would take most of the pool's time, and never be ranked high.
        growth = Growth.of(
            merges.hierarchy, self.sizes_, self.full_duration, self.stop_draw, 1.25 * max(self.sizes_[-1], 0.2)
        )
        mass, samplers = (objectness.values + 0.02) * objectness.scene.area, []
        for level, probabilities in zip(merges.graph.levels, merges.probabilities, strict=True):
            weights = np.sqrt(np.bincount(level.regions.labels, mass)) * (level.regions.volumes <= growth.largest)
            samplers.append(PrimSampler(level, probabilities, growth, weights))
        rngs = video_rng(draw_seed(self.random_state), merges.graph.analysis).spawn(2)[stream].spawn(len(samplers))
        return [_Draws(sampler, rng, set()) for sampler, rng in zip(samplers, rngs, strict=True)]

    def _draw(self, objectness: ObjectnessMap, draws: list[_Draws], count: int) -> Tubes:
        """Make about ``count`` draws, and return those that are new to their level."""

        def sample(level: _Draws) -> tuple[np.ndarray, np.ndarray]:
            return level.sampler.sample(level.rng, -(-count // len(draws)), level.seen)

        members, boxes = map(np.concatenate, zip(*thread_map(sample, draws, self.n_jobs), strict=True))
        is_absent = np.isnan(boxes[..., 0])
        # Only supervoxels that were made elsewhere can skip frames.
        gapped = np.count_nonzero(np.diff(is_absent, prepend=True, append=True), axis=1) > 2
        boxes[gapped] = interpolate_boxes(boxes[gapped])
        return superpixel_tubes(objectness.hierarchy, members, boxes, occluded=is_absent)
