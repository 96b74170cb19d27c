"""The search for one video's ranked tubes: a pool of candidates from four sources, a ranker, and a diverse order."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from skstp.learning.boosting import BoostedTrees
from skstp.prim.merge import MergeGraph
from skstp.prim.sampler import Growth, PrimSampler
from skstp.proposals.carry import carry
from skstp.proposals.diffusion import spread
from skstp.proposals.fusion import fuse
from skstp.proposals.objectness import objectness_cues
from skstp.proposals.outline import outline
from skstp.proposals.pool import Pool, Source, describe_tubes
from skstp.proposals.scene import describe_scene
from skstp.proposals.seeds import cross_sections, frame_shapes, spaced_frames
from skstp.proposals.selection import diverse_order
from skstp.proposals.shapes import N_STILL_FEATURES, SHAPE_CUES, Shapes, describe_shapes
from skstp.runtime.threads import thread_map

_THRESHOLDS = (0.15, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7)  # of each frame's highest objectness
_SAMPLES = 11  # frames in which a tube is judged
_DRAWS_A_JOB, _FURTHER_DRAWS = 100, 400
# How much score counts against novelty. Two picks in three look for a new object, the third for a tighter tube.
_GREED = (0.8, 0.8, 4.0)


class Effort(NamedTuple):
    """How large the pool is. `RandomPrimProposer` explains each."""

    n_keyframes: int
    n_seeds: int
    n_draws: int
    n_fused: int


class ShapeModels(NamedTuple):
    """Estimate a region's overlap with an object: from all its features, and as if nothing moved."""

    moving: BoostedTrees
    still: BoostedTrees

    def score(self, features: np.ndarray) -> np.ndarray:
        """Return both estimates (n, 2) for features (n_features, n). They are fitted to the overlap's square."""
        inputs = features.T, features[:N_STILL_FEATURES].T
        return np.sqrt([model.predict_proba(rows)[:, 1] for model, rows in zip(self, inputs, strict=True)]).T


class Search:
    """The state of one video's search. Each method takes the model that it needs, so training can go step by step."""

    def __init__(self, merges: MergeGraph, effort: Effort, n_jobs: int) -> None:
        self.merges, self.effort, self.n_jobs = merges, effort, n_jobs
        self.scene = describe_scene(merges.graph.hierarchy.superpixels, merges.graph.analysis, n_jobs)
        self.cues = objectness_cues(self.scene, merges.graph.analysis, n_jobs)
        self._n_frames = merges.graph.hierarchy.n_frames
        self._seen: set[bytes] = set()

    def cue_rows(self) -> np.ndarray:
        """Return the objectness model's input (n_superpixels, n_cues)."""
        return np.array(list(self.cues.values()), np.float32).T

    def estimate_objectness(self, model: BoostedTrees) -> None:
        self.objectness = spread(self.scene, model.predict_proba(self.cue_rows())[:, 1], 0.7)
        cues = self.cues | {"objectness": self.objectness}
        self._shape_cues = np.stack([cues[name] for name in SHAPE_CUES], axis=1, dtype=np.float32)

    def keyframes(self) -> np.ndarray:
        return spaced_frames(self._n_frames, self.effort.n_keyframes)

    def regions(self, frame: int) -> tuple[Shapes, np.ndarray, np.ndarray]:
        """Return a frame's candidate regions, with their features and boxes."""
        shapes = frame_shapes(self.scene, self.objectness, frame)
        return shapes, *describe_shapes(self.scene, self._shape_cues, shapes)

    def gather(self, models: ShapeModels, growth: Growth, seed: int) -> Pool:
        """Return the main pool."""
        self._models, self._growth, self._rng = models, growth, np.random.default_rng(seed)
        self._samplers = self._prim_samplers()
        carrying = [partial(self._carried, frame) for frame in self.keyframes()]
        pool = self._run([self._thresholded, *carrying, *self._drawing(self.effort.n_draws)])
        leaders = diverse_order(pool.sample_boxes, pool.merit, self.effort.n_fused, _GREED)
        return Pool.join([pool, self._run([partial(self._fused, pool, half) for half in np.array_split(leaders, 2)])])

    def ranked(self, pool: Pool, ranker: LogisticRegression, count: int) -> Iterator[tuple[Pool, np.ndarray]]:
        """Yield ``count`` tubes and their scores in batches: the main pool in order, then further draws of Prim."""
        batch = pool
        while count and len(batch.members):
            scores = ranker.predict_proba(describe_tubes(batch, pool))[:, 1]
            order = diverse_order(batch.sample_boxes, scores, count, _GREED)
            yield batch.take(order), scores[order]
            if count := count - len(order):
                batch = self._run(self._drawing(_FURTHER_DRAWS))

    def _run(self, jobs: list[Callable[[], Pool]]) -> Pool:
        """Return what the jobs find, without empty tubes, and without those whose boxes have been offered before."""
        pool, kept = Pool.join(list(thread_map(call, jobs, self.n_jobs))), []
        for index in np.flatnonzero(pool.visible).tolist():
            if (key := pool.boxes[index].tobytes()) not in self._seen:
                self._seen.add(key)
                kept.append(index)
        return pool.take(kept)

    def _prim_samplers(self) -> list[PrimSampler]:
        mass = (self.objectness + 0.02) * self.scene.area
        samplers = []
        for level, chances in zip(self.merges.graph.levels, self.merges.probabilities, strict=True):
            weights = np.sqrt(np.bincount(level.regions.labels, mass)) * (level.regions.volumes <= self._growth.largest)
            samplers.append(PrimSampler(level, chances, self._growth, weights))
        return samplers

    def _drawing(self, count: int) -> list[Callable[[], Pool]]:
        """Return jobs that make about ``count`` draws of Prim. Each has its own generator, so any thread may run it."""
        samplers = self._samplers * -(-count // (_DRAWS_A_JOB * len(self._samplers)))
        jobs = zip(samplers, self._rng.spawn(len(samplers)), strict=True)
        return [partial(self._drawn, sampler, rng, -(-count // len(samplers))) for sampler, rng in jobs]

    def _drawn(self, sampler: PrimSampler, rng: np.random.Generator, count: int) -> Pool:
        members, boxes = sampler.sample(rng, count)
        distinct = {tube.tobytes(): index for index, tube in enumerate(boxes)}
        return self._judge(members[list(distinct.values())], Source.PRIM)

    def _thresholded(self) -> Pool:
        peaks = np.maximum.reduceat(self.objectness, self.scene.offsets[:-1])[self.scene.frames]
        above = np.array([np.packbits(self.objectness >= share * peaks, bitorder="little") for share in _THRESHOLDS])
        return self._judge(above, Source.THRESHOLD)

    def _fused(self, pool: Pool, leaders: np.ndarray) -> Pool:
        return self._judge(fuse(pool.members, pool.sample_boxes, pool.merit, leaders), Source.FUSED)

    def _carried(self, frame: int) -> Pool:
        shapes, features, boxes = self.regions(frame)
        chosen = diverse_order(boxes[:, None], self._models.score(features).mean(axis=1), self.effort.n_seeds)
        return self._judge(carry(self.scene, self.objectness, list(map(shapes.member_list, chosen))), Source.CARRIED)

    def _judge(self, members: np.ndarray, source: Source) -> Pool:
        boxes, areas = outline(self.scene, members, self._growth.full_duration)
        frames = spaced_frames(self._n_frames, _SAMPLES)
        tubes, samples = np.nonzero(areas[:, frames])
        sections = cross_sections(self.scene, members, tubes, frames[samples])
        scores = np.zeros((len(members), len(frames), 2), np.float32)
        scores[tubes, samples] = self._models.score(describe_shapes(self.scene, self._shape_cues, sections)[0])
        return Pool(members, boxes, (areas > 0).mean(axis=1), np.full(len(members), source), boxes[:, frames], scores)
