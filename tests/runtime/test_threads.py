import multiprocessing
import threading
import time
from contextvars import copy_context

import cv2
import joblib
import pytest
from threadpoolctl import threadpool_info

from skstp.runtime.threads import count_threads, run_together, single_threaded, thread_limit, thread_map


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


def test_nested_maps_work_on_no_more_threads_at_once_than_the_outer_one():
    lock, working, counts = threading.Lock(), set(), []

    def work(item):
        with lock:
            working.add(threading.get_ident())
            counts.append(len(working))
        time.sleep(0.002)
        with lock:
            working.remove(threading.get_ident())
        return item

    assert list(thread_map(lambda stop: sum(thread_map(work, range(stop), 2)), [5, 6, 7, 8], 2)) == [10, 15, 21, 28]
    assert max(counts) == 2


def test_an_error_in_a_nested_map_ends_both():
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda item: list(thread_map(lambda other: item / other, range(9), 2)), range(9), 2))


def test_an_error_cancels_the_nested_work_of_other_threads():
    done = []

    def work_long():
        return list(thread_map(lambda item: (time.sleep(0.01), done.append(item)), range(500), 2))

    with pytest.raises(ZeroDivisionError):
        run_together(lambda: time.sleep(0.05) or 1 / 0, work_long, n_jobs=2)
    assert len(done) < 250


@pytest.mark.filterwarnings("error")
def test_a_daemon_gets_its_threads_and_nested_ones_keep_to_the_limit(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert [count_threads(n_jobs) for n_jobs in (None, 3, -1)] == [1, 3, joblib.cpu_count()]
    context = copy_context()
    context.run(thread_limit.set, lambda: 2)
    assert context.run(lambda: list(thread_map(count_threads, [1, 3], 3))) == [1, 2]
