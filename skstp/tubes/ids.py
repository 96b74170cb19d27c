"""The rules that keep the ids of tubes apart."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from skstp.tubes.record import Tubes


def with_distinct_ids(shots: Iterable["Tubes"]) -> Iterator["Tubes"]:
    """Yield the shots of a video as they come, with no id in two of them.

    A shot keeps its ids unless an earlier shot has one of them. Then all of its ids rise by the same amount, so that
    the least follows the greatest so far. Shots that each count from 0 are thus numbered on from one another.
    Every writer and picture of shots goes through this, and doing so twice changes nothing more.
    """
    taken: set[int] = set()
    first_free = 0
    for shot in shots:
        if not taken.isdisjoint(shot.ids.tolist()):
            shot = replace(shot, ids=shot.ids - shot.ids.min() + first_free)
        taken.update(shot.ids.tolist())
        first_free = max(first_free, int(shot.ids.max(initial=-1)) + 1)
        yield shot


def picked_ids(ids: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return ``ids[chosen]``, with new ids for the copies of a tube that is chosen more than once."""
    picked, is_copy = ids[chosen], np.ones(len(chosen), bool)
    is_copy[np.unique(chosen, return_index=True)[1]] = False
    if is_copy.any():
        picked[is_copy] = ids.max() + 1 + np.arange(is_copy.sum())
    return picked
