"""An exact priority queue for many entries, most of which are stale before they would be popped.

Entries wait unsorted in buckets of similar cost. Only the bucket of the lowest costs is moved into a heap, and by
then its stale entries can be left out. An entry is the bits of a float32 cost, which order as the cost does, above
the number of an item.
"""

from typing import NamedTuple

import numpy as np

from skstp.runtime.jit import piece
from skstp.runtime.structures import heap_pop, heap_push

_BUCKET_SHIFT = 16  # 128 buckets for each doubling of the cost
_N_BUCKETS = 1 << (31 - _BUCKET_SHIFT)
_ITEM_MASK = (1 << 32) - 1
_BLOCK = 16  # a bucket is a chain of blocks, each a link and 15 entries, so that reading it seldom misses the cache
_BUCKET, _HEAP_SIZE, _USED = range(3)
REMOVED = -1


class Queue(NamedTuple):
    keys: np.ndarray  # int32 (n_items,): the key under which each item waits, or REMOVED
    tops: np.ndarray  # (n_buckets,): where in `blocks` each bucket's last entry is, or -1
    blocks: np.ndarray
    heap: np.ndarray
    state: np.ndarray


def new_queue(n_items: int) -> Queue:
    """Return an empty queue with room for each item several times over."""
    room = 4 * n_items + 64
    blocks = np.empty(room + (_N_BUCKETS + 1) * _BLOCK, np.int64)
    return Queue(
        np.full(n_items, REMOVED, np.int32),
        np.full(_N_BUCKETS, -1),
        blocks,
        np.empty_like(blocks),
        np.zeros(3, np.int64),
    )


@piece
def key_of(cost: float) -> int:
    """Return an integer that orders as a non-negative cost does."""
    return np.float32(cost).view(np.int32) & 0x7FFFFFFF  # type: ignore[return-value]


@piece
def _insert(queue: Queue, item: int) -> None:
    key, state = np.int64(queue.keys[item]), queue.state
    bucket = key >> _BUCKET_SHIFT
    if bucket < state[_BUCKET]:
        heap_push(queue.heap, state[_HEAP_SIZE], key << 32 | item)
        state[_HEAP_SIZE] += 1
        return
    top = queue.tops[bucket]
    if (top + 1) % _BLOCK == 0:
        queue.blocks[state[_USED]], top = top, state[_USED]
        state[_USED] += _BLOCK
    queue.blocks[top + 1] = key << 32 | item
    queue.tops[bucket] = top + 1


@piece
def push(queue: Queue, item: int, key: int) -> None:
    """Make ``item`` wait under ``key``, in place of any key it had."""
    queue.keys[item] = key
    state = queue.state
    if state[_HEAP_SIZE] < len(queue.heap) and state[_USED] + _BLOCK <= len(queue.blocks):
        _insert(queue, item)
        return
    state[_BUCKET] = state[_HEAP_SIZE] = state[_USED] = 0  # The queue is full of stale entries, so rebuild it.
    for bucket in range(_N_BUCKETS):
        queue.tops[bucket] = -1
    for waiting in range(len(queue.keys)):
        if queue.keys[waiting] != REMOVED:
            _insert(queue, waiting)


@piece
def list_heap(queue: Queue, items: np.ndarray) -> int:
    """Write the items of the heap, which will be popped soon, to ``items`` as far as they fit. Return their number."""
    count = min(queue.state[_HEAP_SIZE], len(items))
    for place in range(count):
        items[place] = queue.heap[place] & _ITEM_MASK
    return count


@piece
def buckets_opened(queue: Queue) -> int:
    return queue.state[_BUCKET]


@piece
def pop(queue: Queue) -> int:
    """Return the item with the least key (of equals, the least item), or REMOVED. The caller pushes or drops it."""
    state = queue.state
    while True:
        while state[_HEAP_SIZE]:
            entry = heap_pop(queue.heap, state[_HEAP_SIZE])
            state[_HEAP_SIZE] -= 1
            if queue.keys[entry & _ITEM_MASK] == entry >> 32:
                return entry & _ITEM_MASK
        if state[_BUCKET] == _N_BUCKETS:
            return REMOVED
        place = queue.tops[state[_BUCKET]]
        state[_BUCKET] += 1
        while place >= 0:
            entry = queue.blocks[place]
            if place % _BLOCK == 0:
                place = entry
                continue
            if queue.keys[entry & _ITEM_MASK] == entry >> 32:
                heap_push(queue.heap, state[_HEAP_SIZE], entry)
                state[_HEAP_SIZE] += 1
            place -= 1
