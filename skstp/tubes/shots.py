"""Collect the shots of a video, and join them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from skstp.masks.packing import MaskStore
from skstp.masks.piecewise import PiecewiseMask
from skstp.tubes.boxes import blank_boxes
from skstp.tubes.record import Tubes


def _store_masks(tubes: Tubes, store: MaskStore) -> Tubes:
    """Move the masks of tubes out of memory, unless they are in pieces, which already are."""
    if not tubes.masks or not tubes.n_frames or isinstance(tubes.masks[0], PiecewiseMask):
        return tubes
    return replace(tubes, masks=tuple(store.keep(tubes.masks, range(tubes.n_frames))))


def keep_small(shots: Iterator[Tubes]) -> list[Tubes]:
    """Collect shots. If there are several, their masks leave memory as they come."""
    first_two, store = list(islice(shots, 2)), MaskStore()
    return first_two if len(first_two) < 2 else [_store_masks(shot, store) for shot in chain(first_two, shots)]


def join_shots(shots: Sequence[Tubes]) -> Tubes:
    """Return the tubes of all shots, each NaN outside its own. They have masks if all shots do."""
    if len(shots) < 2:
        return shots[0] if shots else Tubes(blank_boxes(0, 0))
    if any(len(shot) and shot.masks is None for shot in shots):
        shots = [replace(shot, masks=None) for shot in shots]
    return Tubes.concatenate(shots, shared_ids="renumber")
