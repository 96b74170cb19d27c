"""`TubeProposer`: pool the tubes of several sources, and rank them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from skstp.hierarchy import Hierarchy
from skstp.learning.seeding import draw_seed
from skstp.learning.truth import labelled_videos
from skstp.prim.merge import MergeGraph
from skstp.proposals.base import Proposer
from skstp.proposals.boxes import video_tubes
from skstp.proposals.detector_sources import DetectionSource
from skstp.proposals.foreground_tracker import ForegroundTracker
from skstp.proposals.fusion import FUSED, fuse, fuse_first
from skstp.proposals.objectness import ObjectnessEstimator
from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.pool import PoolBuilder, TubePool, join_pools
from skstp.proposals.ranker import TubeRanker
from skstp.proposals.selection import covering_order
from skstp.proposals.sources import PrimSource, RegionTracker, ThresholdSource, TubeSource
from skstp.proposals.template_tracker import TemplateTracker
from skstp.runtime.estimator import Rule, integer, one_of
from skstp.runtime.nested import NestedEstimator, with_current_parameters
from skstp.runtime.threads import count_threads, map_videos, run_together, thread_map
from skstp.tubes import Tubes

_VOTED_ON = (ThresholdSource, RegionTracker, PrimSource)  # The tubes of any other source are kept as they are.
_WITHOUT_SUPERVOXELS = (ThresholdSource, RegionTracker, ForegroundTracker, TemplateTracker)


def named_sources(sources: Any) -> list[tuple[str, Any]]:
    """Return sources as pairs. One with no name takes that of its class, as in `sklearn.pipeline.make_pipeline`."""
    if not isinstance(sources, list | tuple):
        return []
    return [
        each if isinstance(each, tuple) and len(each) == 2 else (type(each).__name__.lower(), each) for each in sources
    ]


def _are_sources(value: Any) -> bool:
    names, sources = zip(*named_sources(value) or [("", None)], strict=True)
    taken = {FUSED, *TubeProposer._get_param_names()}
    return (
        all(isinstance(name, str) and "__" not in name and name not in taken for name in names)
        and len({*names}) == len(names)
        and all(isinstance(source, TubeSource) or source == "drop" for source in sources)
        and any(source != "drop" for source in sources)
    )


class _Parts(NamedTuple):
    objectness: ObjectnessEstimator
    sources: dict[str, TubeSource]
    ranker: TubeRanker

    @property
    def pooled(self) -> dict[str, TubeSource]:
        return {name: source for name, source in self.sources.items() if not isinstance(source, DetectionSource)}

    @property
    def detectors(self) -> list[DetectionSource]:
        return [source for source in self.sources.values() if isinstance(source, DetectionSource)]


def _find_tubes(sources: dict[str, TubeSource], objectness: ObjectnessMap, n_jobs: int) -> dict[str, Tubes]:
    found = thread_map(lambda source: source.transform([objectness])[0], sources.values(), n_jobs)
    return dict(zip(sources, found, strict=True))


class _Batch(NamedTuple):
    tubes: Tubes
    new_rows: list[int]
    source: str


def _further_batches(
    sources: dict[str, TubeSource], objectness: ObjectnessMap, builder: PoolBuilder, n_lacking: int
) -> Iterator[_Batch]:
    """Yield what the sources offer beyond the pool, until that many tubes are new."""
    for name, source in sources.items():
        for tubes in source.further_tubes(objectness):
            if not (rows := builder.admit(tubes, name)):  # the source has begun to repeat itself
                break
            yield _Batch(tubes, rows, name)
            if (n_lacking := n_lacking - len(rows)) <= 0:
                return


class TubeProposer(Proposer, NestedEstimator):
    """Pool the tubes that several sources find in each video, and rank them.

    The parts nest as in scikit-learn's meta-estimators, whether they are given or left at None:
    ``ranker__estimator__alpha`` and ``objectness__smoothing`` are parameters, and so is ``tracker__n_seeds``, by the
    source's name. A parameter that only acts in `predict` needs no refit.

    Parameters
    ----------
    objectness : ObjectnessEstimator or None, default None
        Tells the sources where objects are likely. None is ``ObjectnessEstimator()``.
    sources : list of (str, TubeSource) or None, default None
        The sources, each with a name of its own. Setting a name to ``"drop"`` leaves that source out. None is a
        `ThresholdSource`, a `RegionTracker`, a `PrimSource`, a `ForegroundTracker` and a `TemplateTracker`, which are
        named ``"threshold"``, ``"tracker"``, ``"prim"``, ``"foreground"`` and ``"template"``.
    ranker : TubeRanker or None, default None
        Scores and orders the pool. None is ``TubeRanker()``.
    n_fused : int, default 30
        For each of this many good tubes, those like it vote on every superpixel, and the result joins the pool.
        The first tube of the list is replaced by such a vote too. 0 turns both off. Try 0 to 200.
    n_proposals : int or "auto", default 100
        ``"auto"`` gives one tube for each object, and may give none. A number is the most tubes for a video: that
        same head, then alternatives. Asking for fewer gives the start of the longer list.
    full_duration : bool, default False
        Whether every tube has a box in every frame, keeping its last one where it is not seen. Otherwise a tube
        begins and ends where it finds its object.
    random_state : int, RandomState or None, default 0
        The seed of the training and of the draws. Each video has a stream of its own, by its content.
    n_jobs : int or None, default None
        Threads, over videos and within them. None is 1, and -1 is all cores. The result does not depend on it.

    Attributes
    ----------
    objectness_ : ObjectnessEstimator
    sources_ : dict of TubeSource
    ranker_ : TubeRanker
        The fitted clones of the parts.

    Examples
    --------
    >>> proposer = TubeProposer().set_params(tracker__n_seeds=10, prim="drop", ranker__estimator__alpha=10)
    >>> proposer.sources[1:3]
    [('tracker', RegionTracker(n_seeds=10)), ('prim', 'drop')]
    """

    _rules: ClassVar[dict[str, Rule]] = Proposer._rules | {
        "objectness": Rule(lambda value: isinstance(value, ObjectnessEstimator), "an ObjectnessEstimator")
        | one_of(None),
        "sources": Rule(_are_sources, "a list of (name, TubeSource) with distinct names that are no parameter's")
        | one_of(None),
        "ranker": Rule(lambda value: isinstance(value, TubeRanker), "a TubeRanker") | one_of(None),
        "n_fused": integer(0, 2000),
    }

    def __init__(
        self,
        objectness: ObjectnessEstimator | None = None,
        sources: list[Any] | None = None,
        ranker: TubeRanker | None = None,
        *,
        n_fused: int = 30,
        n_proposals: int | str = 100,
        full_duration: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.objectness = objectness
        self.sources = sources
        self.ranker = ranker
        self.n_fused = n_fused
        self.n_proposals = n_proposals
        self.full_duration = full_duration
        self.random_state = random_state
        self.n_jobs = n_jobs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With ``deep``, also each source under its name, and the parameters of all parts."""
        found = super().get_params(deep)
        for name, source in named_sources(self._part("sources")) if deep else ():
            own = source.get_params() if hasattr(source, "get_params") else {}
            found |= {name: source} | {f"{name}__{key}": value for key, value in own.items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the parts included. A source's name replaces that source."""
        self.sources = params.pop("sources", self.sources)
        sources = named_sources(self._part("sources"))
        if {key.partition("__")[0] for key in params} & {name for name, _ in sources}:
            self.sources = [(name, params.pop(name, source)) for name, source in sources]
        return super().set_params(**params)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from each video's `MergeGraph`, and its `Tubes` or boxes (n_objects, n_frames, 4).

        Each model learns from what the one before says of videos that it has not seen. Give videos that show the
        same scene equal ``groups``, so that they are held out together.
        """
        records = self._check_records(X, MergeGraph, "MergeClassifier")
        labelled = labelled_videos([merges.hierarchy for merges in records], y)
        shared, truths = self._shared_parameters(), list(labelled.values())
        parts = self._with_parameters(_Parts(*map(clone, self._given_parts())), shared)
        maps = parts.objectness.fit_transform(records, y, groups)
        maps = [maps[index] for index in labelled]
        groups = None if groups is None else [list(groups)[index] for index in labelled]
        found = {name: source.fit_transform(maps, truths, groups) for name, source in parts.pooled.items()}

        def gather(index: int, n_jobs: int) -> TubePool:
            own = {name: tubes[index] for name, tubes in found.items()}
            return self._pool(maps[index], own, PoolBuilder(maps[index], self.full_duration, n_jobs))

        if found:
            parts.ranker.fit(map_videos(gather, list(range(len(maps))), self.n_jobs), truths)
        self.objectness_, self.sources_, self.ranker_ = parts
        return self

    def predict(self, X: Any) -> list[Tubes]:
        """Return the `Tubes` of each video's `MergeGraph`, best first."""
        self._check_fitted()
        records, shared = self._check_records(X, MergeGraph, "MergeClassifier"), self._shared_parameters()
        self._check_videos([merges.hierarchy for merges in records])

        def propose(merges: MergeGraph, n_jobs: int) -> Tubes:
            parts = self._with_parameters(self._fitted_parts(), shared | {"n_jobs": n_jobs})
            return self._ranked(parts.objectness.transform([merges])[0], {}, parts, n_jobs)

        return map_videos(propose, records, self.n_jobs)

    def _predict_from_leaves(self, leaves: Hierarchy, merge: Callable[[Hierarchy], MergeGraph]) -> Tubes:
        """Return what `predict` gives for ``merge(leaves)``.

        The linkage is serial, so other threads meanwhile do the work that needs no supervoxels.
        """
        self._check_videos([leaves])
        n_jobs = count_threads(self.n_jobs)
        parts = self._with_parameters(self._fitted_parts(), self._shared_parameters() | {"n_jobs": n_jobs})

        def begin() -> tuple[ObjectnessMap, dict[str, Tubes]]:
            objectness = parts.objectness._from_leaves(leaves)
            sources = {name: each for name, each in parts.pooled.items() if type(each) in _WITHOUT_SUPERVOXELS}
            return objectness, _find_tubes(sources, objectness, n_jobs)

        merges, (objectness, found) = run_together(partial(merge, leaves), begin, n_jobs=n_jobs)
        return self._ranked(replace(objectness, merges=merges), found, parts, n_jobs)

    def _check_videos(self, hierarchies: list[Hierarchy]) -> None:
        for detector in self._given_parts().detectors:
            detector._check_videos([each.video for each in hierarchies])

    def _fitted_parts(self) -> _Parts:
        return _Parts(self.objectness_, self.sources_, self.ranker_)

    def _default_parts(self) -> dict[str, Any]:
        sources = [
            ("threshold", ThresholdSource()),
            ("tracker", RegionTracker()),
            ("prim", PrimSource()),
            ("foreground", ForegroundTracker()),
            ("template", TemplateTracker()),
        ]
        return {"objectness": ObjectnessEstimator(), "sources": sources, "ranker": TubeRanker()}

    def _given_parts(self) -> _Parts:
        sources = {name: source for name, source in named_sources(self._part("sources")) if source != "drop"}
        return _Parts(self._part("objectness"), sources, self._part("ranker"))

    def _shared_parameters(self) -> dict[str, Any]:
        """Return the values for those parameters of the parts that are None."""
        shared = {name: getattr(self, name) for name in Proposer._rules}
        return shared | {"random_state": draw_seed(self.random_state)}

    def _with_parameters(self, fitted: _Parts, shared: dict[str, Any]) -> _Parts:
        given = self._given_parts()
        return _Parts(
            with_current_parameters("objectness", given.objectness, fitted.objectness, **shared),
            {
                name: with_current_parameters(name, source, fitted.sources.get(name), **shared)
                for name, source in given.sources.items()
            },
            with_current_parameters("ranker", given.ranker, fitted.ranker, **shared),
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        given = self._given_parts()
        for part in (given.objectness, *given.sources.values(), given.ranker):
            part._check_parameters()
        if given.ranker.n_proposals is not None:
            raise ValueError("TubeProposer: ranker__n_proposals must be None. Set the proposer's own n_proposals.")

    def _check_state(self) -> None:
        fitted = self._fitted_parts()
        for part in (fitted.objectness, *fitted.sources.values(), *[fitted.ranker] * bool(fitted.pooled)):
            part._check_fitted()
        self._with_parameters(fitted, {})

    def _pool(self, objectness: ObjectnessMap, found: dict[str, Tubes], builder: PoolBuilder) -> TubePool:
        sources = self._given_parts().sources
        # Of tubes with the same boxes the pool keeps the first, so those that bring scores, names or masks go first.
        names = sorted(found, key=lambda name: type(sources[name]) in _VOTED_ON)
        pool = join_pools([builder.add(found[name], name, isinstance(sources[name], RegionTracker)) for name in names])
        boxes, scores = pool.sample_boxes, pool.mean_region_score
        fused = fuse(pool.members, boxes, scores, covering_order(boxes, scores, self.n_fused))
        return join_pools([pool, builder.add(objectness._packed_tubes(fused), FUSED)])

    def _ranked(self, objectness: ObjectnessMap, found: dict[str, Tubes], parts: _Parts, n_jobs: int) -> Tubes:
        """Return the pool in order, then what the sources offer to fill the list. Some have ``found`` theirs."""
        builder, pool = PoolBuilder(objectness, self.full_duration, n_jobs), None
        if parts.detectors:  # they must see all of the head, however few tubes are asked for
            parts.ranker.set_params(n_proposals=None)
        if parts.pooled:
            others = {name: source for name, source in parts.pooled.items() if name not in found}
            found = found | _find_tubes(others, objectness, n_jobs)
            pool = self._pool(objectness, {name: found[name] for name in parts.pooled}, builder)
            (tubes,) = parts.ranker.transform([pool])
            names = [FUSED, *(name for name, source in parts.sources.items() if type(source) in _VOTED_ON)]
            tubes = fuse_first(tubes, pool, names, objectness, builder) if self.n_fused else tubes
        else:
            tubes = video_tubes(objectness.hierarchy, np.empty((0, objectness.hierarchy.n_frames, 4)), masks=[])
        for detector in parts.detectors:
            tubes = detector._join(tubes, objectness, self.full_duration)
        if isinstance(self.n_proposals, str):
            return tubes[tubes.primary]
        if pool is not None and (n_lacking := self.n_proposals - len(tubes)) > 0:

            def rank(batch: _Batch) -> Tubes:
                return parts.ranker.transform([replace(builder.describe(*batch), main=pool)])[0]

            further = thread_map(rank, _further_batches(parts.sources, objectness, builder, n_lacking), n_jobs)
            tubes = Tubes.concatenate([tubes, *further], shared_ids="renumber")
        tubes = tubes if len(tubes) <= self.n_proposals else tubes[: self.n_proposals]
        return replace(tubes, ids=np.arange(len(tubes)))
