import cv2
import pytest
from threadpoolctl import threadpool_info

from skstp.runtime.threads import single_threaded, thread_map


def thread_counts():
    return [cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")]


def test_overlapping_blocks_restore_the_callers_settings():
    before = thread_counts()
    first, second = single_threaded(), single_threaded()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert thread_counts()[:2] == [1, 1]
    second.__exit__(None, None, None)
    assert thread_counts() == before


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_thread_map_keeps_the_order_and_reads_little_ahead(n_jobs):
    items = iter(range(100))
    results = thread_map(lambda item: item * item, items, n_jobs)
    assert [next(results) for _ in range(4)] == [0, 1, 4, 9]
    assert next(items) < 12
