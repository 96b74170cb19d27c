"""The data structures of the kernels: union-find, a heap, a sum tree, pair sums and random numbers."""

import numpy as np

from skstp.runtime.jit import piece

_CHAINS = 16  # enough that a pair is nearly always first in its chain, which the processor then predicts


@piece
def find_root(parents: np.ndarray, item: int) -> int:
    """Return the root of an item in a union-find forest, halving the path to it."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@piece
def unite(parents: np.ndarray, a: int, b: int) -> None:
    """Join two sets of a union-find forest under the smaller of their roots."""
    a, b = find_root(parents, a), find_root(parents, b)
    parents[max(a, b)] = min(a, b)


@piece
def heap_push(heap: np.ndarray, size: int, entry: int) -> None:
    """Add an entry to a binary min-heap that holds ``size`` integers."""
    while size > 0 and heap[(size - 1) >> 1] > entry:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = entry


@piece
def heap_pop(heap: np.ndarray, size: int) -> int:
    """Remove and return the least entry of a binary min-heap that holds ``size`` integers."""
    least, moved = heap[0], heap[size - 1]
    hole, child = 0, 1
    while child < size - 1:
        child += heap[child + 1] < heap[child]
        if heap[child] >= moved:
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = moved
    return least


@piece
def sum_tree_refresh(tree: np.ndarray, first: int, last: int) -> None:
    """Recompute the sums above the slots ``first..last``. The slots are the second half, the total ``tree[1]``."""
    first, last = (len(tree) // 2 + first) >> 1, (len(tree) // 2 + last) >> 1
    while first >= 1:
        for node in range(first, last + 1):
            tree[node] = tree[2 * node] + tree[2 * node + 1]
        first, last = first >> 1, last >> 1


@piece
def sum_tree_sample(tree: np.ndarray, uniform: float) -> int:
    """Return a slot with a probability proportional to its weight, given a uniform number in [0, 1)."""
    rest, node = uniform * tree[1], 1
    while node < len(tree) // 2:
        node *= 2
        if rest >= tree[node] and tree[node + 1] > 0:  # rounding must not lead into an empty slot
            rest -= tree[node]
            node += 1
    return node - len(tree) // 2


@piece
def pair_slot(heads: np.ndarray, slots: np.ndarray, a: int, b: int) -> int:
    """Return the row of ``slots`` that stands for the pair ``a, b``, taking the next free one if it is new.

    ``heads`` starts a few chains for each value of ``a``, and its last entry counts the rows in use.
    A row is ``a, b`` and the next row of its chain. It suits few partners for each ``a``.
    """
    chain = a * _CHAINS + (b & (_CHAINS - 1))
    slot = heads[chain]
    while slot >= 0 and slots[slot, 1] != b:
        slot = slots[slot, 2]
    if slot < 0:
        slot = heads[-1]
        slots[slot, 0], slots[slot, 1], slots[slot, 2] = a, b, heads[chain]
        heads[chain] = slot
        heads[-1] += 1
    return slot


def pair_table(n_items: int, capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the empty ``heads`` and ``slots`` of `pair_slot`."""
    heads = np.full(int(n_items) * _CHAINS + 1, -1, np.int32)
    heads[-1] = 0
    return heads, np.empty((capacity, 3), np.int32)


@piece
def index_of_largest(values: np.ndarray) -> int:
    """Do as ``argmax`` does where there is no NaN. It runs, and compiles, in less time."""
    best, largest = 0, values[0]
    for index in range(len(values)):
        if values[index] > largest:
            best, largest = index, values[index]
    return best


@piece
def set_bit(bits: np.ndarray, index: int) -> None:
    """Add to a set that is packed with ``bitorder="little"``."""
    bits[index >> 3] |= 1 << (index & 7)


@piece
def has_bit(bits: np.ndarray, index: int) -> bool:
    return (bits[index >> 3] >> (index & 7)) & 1 == 1


@piece
def list_bits(bits: np.ndarray, start: int, stop: int, found: np.ndarray) -> int:
    """Write a packed set's members within ``start:stop`` to ``found``, which has one spare place, and count them."""
    count = 0
    for byte in range(start >> 3, (stop + 7) >> 3):
        if bits[byte]:
            for index in range(max(start, 8 * byte), min(stop, 8 * byte + 8)):
                found[count] = index
                count += has_bit(bits, index)
    return count


@piece
def scramble(value: np.uint64) -> np.uint64:
    """Hash 64 bits, with the finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@piece
def uniform(state: np.ndarray) -> float:
    """Return a number in [0, 1), and advance ``state``, a uint64 array of one element."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(state[0]) >> np.uint64(11)) * 2.0**-53
