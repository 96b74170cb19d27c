"""Link the tubes of a long shot's overlapping windows."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skstp.masks.packing import MaskStore, StoredMask, pack_masks
from skstp.masks.piecewise import Piece, PiecewiseMask
from skstp.tubes import Tubes, blank_boxes, box_iou

POOL = 1000
"""The least number of tubes to link per window. As it is fixed, asking for fewer gives the head of the longer list."""
_LEAST_IOU = 0.3
_SHARPNESS = 4  # how much more a close overlap counts than a good rank


class _Stored(NamedTuple):
    """A window whose boxes and masks are in the store. ``chains`` says which chain each of its tubes is a link of."""

    origin: int
    stop: int
    chains: np.ndarray
    scores: np.ndarray
    boxes_slot: int
    masks_slot: int


def _merit(n_tubes: int) -> np.ndarray:
    """Return the worth of each rank. Ranks weigh diversity too, and exist where scores do not."""
    return 1 / np.arange(1, n_tubes + 1)


class Linker:
    """Chains of tubes through windows that share ``overlap`` frames. Only the last shared frames stay in memory.

    With ``full_duration`` a chain goes on with its best match however poor, and only unbroken chains count.
    """

    def __init__(self, overlap: int, full_duration: bool = False) -> None:
        self._overlap, self._full_duration = overlap, full_duration
        self._store = MaskStore()
        self._windows: list[_Stored] = []
        self._worth = np.empty(0)  # of each chain: its links' merits times their frames

    def add(self, tubes: Tubes) -> None:
        """Continue each chain with the tube that matches it. Other chains end, and other tubes start chains."""
        chains, origin = np.full(len(tubes), -1, np.int32), 0
        if self._windows:
            old, new = self._match(tubes.boxes[:, : self._overlap])
            chains[new], origin = self._windows[-1].chains[old], self._windows[-1].stop - self._overlap
        n_fresh = np.count_nonzero(chains < 0)
        chains[chains < 0] = len(self._worth) + np.arange(n_fresh)
        self._worth = np.append(self._worth, np.zeros(n_fresh))
        self._worth[chains] += _merit(len(tubes)) * tubes.n_frames
        assert tubes.masks is not None
        assert tubes.frame_shape is not None
        slots = (
            self._store.put({"boxes": tubes.boxes, "occluded": tubes.occluded}),
            self._store.put(pack_masks(tubes.masks, range(tubes.n_frames))),
        )
        self._windows.append(_Stored(origin, origin + tubes.n_frames, chains, tubes.scores, *slots))
        self._tails, self._frame_shape = tubes.boxes[:, -self._overlap :].copy(), tubes.frame_shape

    def _match(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pair old tubes with new ones by their overlap in the shared frames, the good with the good."""
        iou = np.zeros((len(self._tails), len(heads)), np.float32)
        for frame in range(self._overlap):
            iou += box_iou(self._tails[:, None, frame], heads[None, :, frame]) / self._overlap
        standing = np.argsort(np.argsort(-self._worth[self._windows[-1].chains], kind="stable"))
        rank_weights = np.sqrt(np.outer(_merit(len(iou))[standing], _merit(len(heads))))
        least = 0 if self._full_duration else _LEAST_IOU
        old, new = linear_sum_assignment((iou >= least) * iou**_SHARPNESS * rank_weights, maximize=True)
        close = iou[old, new] >= least
        return old[close], new[close]

    def best(self, n_tubes: int) -> Tubes:
        """Return the worthiest chains as tubes. Each window hands over in the middle of the shared frames."""
        chosen = np.argsort(-self._worth, kind="stable")
        if self._full_duration:
            chosen = chosen[np.isin(chosen, np.intersect1d(self._windows[0].chains, self._windows[-1].chains))]
        chosen = chosen[:n_tubes]
        places = np.full(len(self._worth), -1)
        places[chosen] = np.arange(len(chosen))
        edges = [0, *(window.origin + self._overlap // 2 for window in self._windows[1:]), self._windows[-1].stop]
        boxes = blank_boxes(len(chosen), edges[-1])
        occluded = np.zeros(boxes.shape[:2], bool)
        totals, lengths = np.zeros((2, len(chosen)))
        pieces: list[list[Piece]] = [[] for _ in chosen]
        for window, first, stop in zip(self._windows, edges, edges[1:], strict=False):
            rows = np.flatnonzero(places[window.chains] >= 0)
            tubes, stored = places[window.chains[rows]], self._store.get(window.boxes_slot)
            part = rows, slice(first - window.origin, stop - window.origin)
            boxes[tubes, first:stop], occluded[tubes, first:stop] = stored["boxes"][part], stored["occluded"][part]
            totals[tubes] += window.scores[rows] * (stop - first)
            lengths[tubes] += stop - first
            for tube, row in zip(tubes, rows.tolist(), strict=True):
                pieces[tube].append(Piece(first, stop, window.origin, StoredMask(self._store, window.masks_slot, row)))
        masks = [PiecewiseMask(parts, self._frame_shape) for parts in pieces]
        return Tubes(boxes, totals / lengths, masks=masks, occluded=occluded, frame_shape=self._frame_shape)
