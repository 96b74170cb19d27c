"""Run both passes over the windows of a shot, and gather what they find into tubes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skstp.masks import SuperpixelMask, TubeMask
from skstp.masks.packing import MaskStore
from skstp.masks.piecewise import Piece, PiecewiseMask
from skstp.masks.store import ArrayStore
from skstp.proposals.following.blending import blend
from skstp.proposals.following.cutting import given_regions
from skstp.proposals.following.footage import Footage
from skstp.proposals.following.given import Given, with_given
from skstp.proposals.following.outlining import claims_of, settle_claims
from skstp.proposals.following.passes import Pass, Trace, blank_trace
from skstp.proposals.following.stepping import Cues
from skstp.proposals.objectness_map import ObjectnessMap
from skstp.tubes import Tubes, blank_boxes

_ALL_CUES = Cues()


class Stretch(NamedTuple):
    """The frames that are taken from one window, which holds one more on either side unless the shot ends."""

    frames: range
    origin: int  # the frame at which the window begins
    footage: Callable[[], Footage]  # called only if an object may be there, and for each pass


class _Step(NamedTuple):
    """What a pass found in a stretch. Each array has a row for each of ``rows``."""

    rows: np.ndarray
    beliefs: np.ndarray
    touched: np.ndarray  # the superpixels of the objects in their given frames


class ShotFollower:
    """Follows objects through one shot, holding one window of it at a time.

    The forward pass runs as the stretches are added. In `finish`, the backward pass goes over those again that do not
    lie beyond all given frames.

    Parameters
    ----------
    given : Given
    store : MaskStore or None
        Keeps the masks out of memory.
    cues : Cues
    """

    def __init__(self, given: Given, store: MaskStore | None = None, cues: Cues = _ALL_CUES) -> None:
        self._given, self._store = given, store
        self._passes = [Pass(len(given.keyframes), way, cues) for way in (1, -1)]
        self._stretches: list[Stretch] = []
        self._waiting, self._slots = ArrayStore(), dict[int, int]()  # forward steps, by the first frame of each
        self._traces: dict[int, dict[range, Trace]] = defaultdict(dict)  # of each object, with a row for each pass
        self._pieces: dict[int, list[Piece]] = defaultdict(list)
        self._seen: dict[int, list[np.ndarray]] = defaultdict(list)  # the frames in which its mask holds anything

    @property
    def _shot(self) -> range:
        return range(self._stretches[0].frames.start, self._stretches[-1].frames.stop)

    def add(self, stretch: Stretch) -> None:
        self._stretches.append(stretch)
        if (step := self._run(0, stretch)) and self._given.reaches(stretch.frames):
            self._slots[stretch.frames.start] = self._waiting.put(step._asdict())
        elif step:
            self._outline(stretch, [step, None])

    def finish(self) -> Tubes:
        """Return the shot's tubes. Their ids are the rows of the objects."""
        for stretch in reversed([each for each in self._stretches if self._given.reaches(each.frames)]):
            slot = self._slots.get(stretch.frames.start)
            steps = [None if slot is None else _Step(**self._waiting.get(slot)), self._run(1, stretch)]
            if any(steps):
                self._outline(stretch, steps)
        rows, shot, shape = sorted(self._traces), self._shot, self._given.frame_shape
        boxes = blank_boxes(len(rows), len(shot))
        confidence, is_seen = np.zeros(boxes.shape[:2]), np.zeros(boxes.shape[:2], bool)
        for place, row in enumerate(rows):
            keys = self._given.keyframes[row].among(shot)
            for frames, trace in self._traces[row].items():
                columns, found = slice(frames.start - shot.start, frames.stop - shot.start), blend(keys, frames, trace)
                boxes[place, columns], confidence[place, columns] = found.boxes, found.confidence
            # A tube ends where its object was last seen.
            is_seen[place, sightings := np.concatenate([keys.frames, *self._seen[row]]) - shot.start] = True
            boxes[place, : sightings.min()] = boxes[place, sightings.max() + 1 :] = np.nan
        masks = [PiecewiseMask(sorted(self._pieces[row], key=lambda piece: piece.first), shape) for row in rows]
        return Tubes(
            self._given.to_input(boxes),
            masks=masks,
            ids=np.array(rows, int),
            occluded=~is_seen,
            confidence=confidence,
            frame_shape=shape,
            start=shot.start,
        )

    def _run(self, index: int, stretch: Stretch) -> _Step | None:
        """Run a pass over a stretch, unless it would meet no object there, and keep the objects' traces."""
        one_pass, frames = self._passes[index], stretch.frames
        rows = np.flatnonzero(
            one_pass.is_active | self._given.is_in(frames) | (one_pass.is_met & self._given.is_around(frames))
        )
        if not len(rows):
            return None
        footage = stretch.footage()
        window = range(stretch.origin, stretch.origin + len(footage.frames))
        given = self._given.part(rows, frames).reindex(window)
        regions, touched = given_regions(footage, given)
        own = range(frames.start - window.start, frames.stop - window.start)
        ends = self._given.ends[rows, 1 - index] - window.start
        trace, beliefs = one_pass.run(footage, own, rows, footage.superpixels.to_working(given.boxes), regions, ends)
        for place, row in enumerate(rows.tolist()):
            both = self._traces[row].setdefault(frames, blank_trace(2, len(frames)))
            for kept, found in zip(both, trace, strict=True):
                kept[index] = found[place]
            keys = self._given.keyframes[row].among(frames)
            keys.arrivals[index] = both.boxes[index, keys.frames - frames.start]
            keys.variances[index] = both.variance[index, keys.frames - frames.start]
        return _Step(rows, beliefs, touched)

    def _outline(self, stretch: Stretch, steps: list[_Step | None]) -> None:
        """Make the masks of a stretch. Its boxes may yet move a little, as the backward pass has still to arrive."""
        footage, frames = stretch.footage(), stretch.frames
        rows = np.unique(np.concatenate([step.rows for step in steps if step]))
        beliefs = np.zeros((len(rows), 2, len(footage.objectness)), np.uint8)
        touched = np.zeros(beliefs[:, 0].shape, bool)
        for index, step in enumerate(steps):
            if step:
                places = np.searchsorted(rows, step.rows)
                beliefs[places, index], touched[places] = step.beliefs, step.touched
        first, shot = frames.start - stretch.origin, self._shot
        blends = [blend(self._given.keyframes[row].among(shot), frames, self._traces[row][frames]) for row in rows]
        claims = np.array([claims_of(footage, first, *each) for each in zip(blends, beliefs, touched, strict=True)])
        offsets = footage.scene.offsets[first : first + len(frames) + 1]
        members = settle_claims(claims, np.array([each.boxes for each in blends], np.float32), offsets)
        is_seen = np.logical_or.reduceat(members[:, : offsets[-1]], offsets[:-1], axis=1)
        packed = np.packbits(members, axis=1, bitorder="little")
        masks: Iterable[TubeMask] = (unions := [SuperpixelMask(footage.superpixels, bits) for bits in packed])
        if self._store:
            masks, first = self._store.keep(unions, range(first, first + len(frames))), 0
        start = frames.start - shot.start
        for row, mask, seen in zip(rows.tolist(), masks, is_seen, strict=True):
            self._pieces[row].append(Piece(start, start + len(frames), start - first, mask))
            self._seen[row].append(frames.start + np.flatnonzero(seen))


def join_followed(shots: list[Tubes], given: Given) -> Tubes:
    """Return one tube for each given object, from what `ShotFollower.finish` returned for each shot of a video."""
    every_row = Tubes(
        blank_boxes(count := len(given.keyframes), 0), masks=[PiecewiseMask([], given.frame_shape)] * count
    )
    return Tubes.concatenate([replace(every_row, frame_shape=given.frame_shape), *shots], shared_ids="merge")


def follow_given(objectness: ObjectnessMap, given: Tubes, *, extend: bool = True, cues: Cues = _ALL_CUES) -> Tubes:
    """Return a tube with masks and a confidence for each of ``given``, which is on the frames of ``objectness``.

    This is `skstp.follow` for one shot that a pipeline has already described.
    """
    footage = Footage.of(objectness)
    prepared = Given(given, footage.superpixels.frame_shape, footage.frames.shape[1:3], extend)
    follower = ShotFollower(prepared, cues=cues)
    follower.add(Stretch(range(len(footage.frames)), 0, lambda: footage))
    found = join_followed([follower.finish()], prepared)
    return with_given(replace(found, start=given.start, stride=given.stride, video=objectness.hierarchy.video), given)
