"""Link the tubes of a long shot's overlapping windows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skstp.masks import TubeMask
from skstp.masks.packing import MaskStore
from skstp.masks.piecewise import Piece, PiecewiseMask
from skstp.proposals.boxes import hold_ends
from skstp.shots.bridging import bridge_handovers
from skstp.tubes import Tubes, blank_boxes, box_iou
from skstp.tubes.names import commonest_name

POOL = 1000
"""The least number of tubes to link per window. As it is fixed, asking for fewer gives the head of the longer list."""
_LEAST_IOU = 0.3
_SHARPNESS = 4  # how much more a close overlap counts than a good rank


class _Stored(NamedTuple):
    """A window whose boxes and masks are in the store. ``chains`` says which chain each of its tubes is a link of."""

    origin: int
    handover: int  # the frame from which it takes over from the window before
    stop: int
    chains: np.ndarray
    scores: np.ndarray
    names: tuple[str, ...] | None
    boxes_slot: int
    masks: Sequence[TubeMask]


def _rank_weights(n_tubes: int) -> np.ndarray:
    """Return the weight of each rank. Ranks weigh diversity too, and exist where scores do not."""
    return 1 / np.arange(1, n_tubes + 1)


class _Chains:
    """Chains of tubes through windows. Only the boxes of the last frames stay in memory.

    With ``full_duration`` a chain goes on with its best match however poor, and only unbroken chains count.
    """

    def __init__(self, store: MaskStore, overlap: int, full_duration: bool, by_rank: bool) -> None:
        self._overlap, self._full_duration, self._by_rank = overlap, full_duration, by_rank
        self._store = store
        self._windows: list[_Stored] = []
        self._tails = blank_boxes(0, overlap)
        self._worth = np.empty(0)  # of each chain: its links' weights times their frames
        self._missed = np.empty(0)  # and about how many frames of its object it lacks, where it breaks off

    def add(self, tubes: Tubes, origin: int) -> None:
        """Continue each chain with the tube that matches it. Other chains end, and other tubes start chains."""
        chains, handover, missed = np.full(len(tubes), -1, np.int32), origin, np.zeros(len(tubes))
        if self._windows:
            last = self._windows[-1]
            old, new = self._match(tubes.boxes[:, last.stop - origin - self._overlap : last.stop - origin])
            chains[new], handover = last.chains[old], last.stop - (self._overlap + 1) // 2
            # An object that is there at a handover goes on beyond it, for about half a window.
            is_cut = ~np.isnan(self._tails[:, -1, 0])
            is_cut[old] = False
            self._missed[last.chains[is_cut]] += (origin + tubes.n_frames - handover) / 2
            missed = tubes.present[chains < 0, last.stop - origin - self._overlap] * (handover - last.handover) / 2
        n_fresh = np.count_nonzero(chains < 0)
        chains[chains < 0] = len(self._worth) + np.arange(n_fresh)
        self._worth, self._missed = np.append(self._worth, np.zeros(n_fresh)), np.append(self._missed, missed)
        weights = _rank_weights(len(tubes)) if self._by_rank else tubes.scores
        self._worth[chains] += weights * tubes.present[:, handover - origin :].sum(axis=1)
        slot = self._store.put({"boxes": tubes.boxes, "occluded": tubes.occluded})
        stop, masks = origin + tubes.n_frames, tubes.masks or ()
        self._windows.append(_Stored(origin, handover, stop, chains, tubes.scores, tubes.names, slot, masks))
        self._tails, self._frame_shape = tubes.boxes[:, -self._overlap :].copy(), tubes.frame_shape or (0, 0)

    @property
    def handovers(self) -> list[int]:
        return [window.handover for window in self._windows[1:]]

    def _match(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pair old tubes with new ones by their overlap in the shared frames that both are in."""
        iou = np.zeros((len(self._tails), len(heads)), np.float32)
        frames = range(self._overlap)[:: -(-self._overlap // 4) if self._by_rank else 1]  # a long list is costly
        for frame in frames:
            iou += box_iou(self._tails[:, None, frame], heads[None, :, frame])
        in_old, in_new = (~np.isnan(boxes[:, frames, 0]) for boxes in (self._tails, heads))
        iou /= (in_old.astype(np.float32) @ in_new.T).clip(1)
        least = 0 if self._full_duration else _LEAST_IOU
        gains = (iou >= least) * iou
        if self._by_rank:  # the good go on with the good
            standing = np.argsort(np.argsort(-self._worth[self._windows[-1].chains], kind="stable"))
            gains = gains**_SHARPNESS * np.sqrt(np.outer(_rank_weights(len(iou))[standing], _rank_weights(len(heads))))
        old, new = linear_sum_assignment(gains, maximize=True)
        close = iou[old, new] >= least
        return old[close], new[close]

    def best(self, n_tubes: int | None) -> Tubes:
        """Return the worthiest chains as tubes. Each window hands over in the middle of the shared frames."""
        chosen = np.argsort(-self._worth, kind="stable")
        if self._full_duration:
            chosen = chosen[np.isin(chosen, np.intersect1d(self._windows[0].chains, self._windows[-1].chains))]
        chosen = chosen[:n_tubes]
        places = np.full(len(self._worth), -1)
        places[chosen] = np.arange(len(chosen))
        stops = [*self.handovers, self._windows[-1].stop]
        boxes = blank_boxes(len(chosen), stops[-1])
        occluded = np.zeros(boxes.shape[:2], bool)
        votes: list[list[tuple[str, int]]] = [[] for _ in chosen]
        totals, lengths = np.zeros((2, len(chosen)))
        pieces: list[list[Piece]] = [[] for _ in chosen]
        for window, stop in zip(self._windows, stops, strict=True):
            rows, first = np.flatnonzero(places[window.chains] >= 0), window.handover
            tubes, stored = places[window.chains[rows]], self._store.get(window.boxes_slot)
            part = rows, slice(first - window.origin, stop - window.origin)
            boxes[tubes, first:stop], occluded[tubes, first:stop] = stored["boxes"][part], stored["occluded"][part]
            n_present = (~np.isnan(boxes[tubes, first:stop, 0])).sum(axis=1)
            totals[tubes] += window.scores[rows] * n_present
            lengths[tubes] += n_present
            for tube, row, count in zip(tubes, rows.tolist(), n_present.tolist(), strict=True):
                pieces[tube].append(Piece(first, stop, window.origin, window.masks[row]))
                votes[tube].append((window.names[row] if window.names else "", count))
        names = list(map(commonest_name, votes))
        found = Tubes(
            boxes,
            totals / (lengths + self._missed[chosen]).clip(1),
            masks=[PiecewiseMask(parts, self._frame_shape) for parts in pieces],
            names=names if any(names) else None,
            occluded=occluded,
            frame_shape=self._frame_shape,
        )
        return found[lengths > 0]  # the others lie in frames that another window took over


class Linker:
    """Links windows that share at least ``overlap`` frames into the list of one shot.

    The heads of the windows' lists are linked by themselves, so the shot's head does not depend on the list's length.
    """

    def __init__(self, overlap: int, n_proposals: int | str, full_duration: bool) -> None:
        self._count = None if isinstance(n_proposals, str) else n_proposals
        self._overlap, self._full_duration = overlap, full_duration
        self._store = MaskStore()
        self._head = _Chains(self._store, overlap, full_duration=False, by_rank=False)
        self._rest = _Chains(self._store, overlap, full_duration, by_rank=True)

    def add(self, tubes: Tubes, origin: int) -> None:
        """Take the list of the window that begins at frame ``origin`` of the shot."""
        tubes = replace(tubes, masks=tuple(self._store.keep(tubes.masks or (), range(tubes.n_frames))))
        head = tubes[tubes.primary]
        if self._full_duration:  # boxes that are only held say nothing of where an object is
            seen = head.present & ~head.occluded
            spanned = np.logical_or.accumulate(seen, axis=1) & np.logical_or.accumulate(seen[:, ::-1], axis=1)[:, ::-1]
            head = replace(head, boxes=np.where(spanned[..., None], head.boxes, np.nan))
        self._head.add(head, origin)
        if self._count:
            self._rest.add(tubes, origin)

    def finish(self) -> Tubes:
        """Return the shot's list."""
        tubes = bridge_handovers(self._head.best(None), self._head.handovers, self._overlap // 2)[: self._count]
        if self._full_duration:
            tubes = replace(tubes, boxes=hold_ends(tubes.boxes), occluded=tubes.occluded | ~tubes.present)
        tubes = replace(tubes, primary=np.ones(len(tubes), bool))
        if self._count:
            rest, taken = self._rest.best(2 * self._count + 8), {boxes.tobytes() for boxes in tubes.boxes}
            rest = rest[np.array([boxes.tobytes() not in taken for boxes in rest.boxes], bool)]
            tubes = Tubes.concatenate([tubes, rest[: self._count - len(tubes)]], shared_ids="renumber")
        return replace(tubes, ids=np.arange(len(tubes)))
