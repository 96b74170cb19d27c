import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skstp.runtime import structures


@given(st.lists(st.integers(0, 2**40), max_size=60))
def test_the_heap_sorts(entries):
    heap = np.zeros(len(entries) + 1, np.int64)
    for size, entry in enumerate(entries):
        structures.heap_push(heap, size, entry)
    assert [structures.heap_pop(heap, size) for size in range(len(entries), 0, -1)] == sorted(entries)


def test_the_sum_tree_gives_each_slot_its_share_of_the_unit_interval():
    tree = np.zeros(16)
    tree[8:13] = 1, 0, 3, 0, 4
    structures.sum_tree_refresh(tree, 0, 4)
    slots = [structures.sum_tree_sample(tree, point / 8) for point in range(9)]
    assert slots == [0, 2, 2, 2, 4, 4, 4, 4, 4]  # even 1, which rounding may bring, finds no empty slot


@given(st.lists(st.booleans(), min_size=1, max_size=50), st.integers(0, 50), st.integers(0, 50))
def test_bits_are_listed_as_numpy_finds_them(flags, start, stop):
    start, stop = sorted((min(start, len(flags)), min(stop, len(flags))))
    found = np.empty(len(flags) + 1, np.uint32)
    count = structures.list_bits(np.packbits(flags, bitorder="little"), start, stop, found)
    assert found[:count].tolist() == (start + np.flatnonzero(flags[start:stop])).tolist()
