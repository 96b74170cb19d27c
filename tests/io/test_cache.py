import errno
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from joblib import Parallel, delayed
from PIL import Image

from skstp import SupervoxelSegmenter
from skstp.datasets import make_moving_objects
from skstp.io import cache
from skstp.io.cache import cached

ARRAYS = {"first": np.arange(40, dtype=np.int32), "second": np.ones((2, 3))}
KILLED_WRITER = """
import os, sys
import numpy as np
from skstp.io.cache import cached

class Fatal:
    def __array__(self, dtype=None, copy=None):
        os._exit(9)  # like a kill, it runs no clean-up

savez = np.savez
np.savez = lambda file, **arrays: savez(file, **arrays, last=Fatal())
cached(sys.argv[1], lambda: "key", lambda: {"first": np.zeros(10**5)})
"""


def fetch(memory, key="key"):
    """Check what the cache returns, and say whether it had to be computed."""
    compute = Mock(return_value=dict(ARRAYS))
    np.testing.assert_equal(cached(memory, lambda: key, compute), ARRAYS)
    return compute.called


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_each_key_is_computed_once(tmp_path):
    assert [fetch(tmp_path, key) for key in "abab"] == [True, True, False, False]
    assert [fetch(None), fetch(None)] == [True, True]


def test_other_code_is_not_served_old_entries(tmp_path, monkeypatch):
    fetch(tmp_path)
    monkeypatch.setattr(cache, "_code_version", lambda: "another")
    assert fetch(tmp_path)


def test_another_release_of_pyav_is_not_served_old_entries(monkeypatch):
    before, installed = cache._code_version(), cache.version
    monkeypatch.setattr(cache, "version", lambda name: "0" if name == "av" else installed(name))
    assert cache._code_version.__wrapped__() != before


def test_no_flipped_byte_is_served(tmp_path):
    fetch(tmp_path)
    (entry,) = files_in(tmp_path)
    sound = entry.read_bytes()
    recomputed = []
    for position in range(len(sound)):
        entry.write_bytes(sound[:position] + bytes([sound[position] ^ 0x04]) + sound[position + 1 :])
        recomputed.append(fetch(tmp_path))
    assert np.mean(recomputed) > 0.5  # the rest are bytes that say nothing of the arrays, such as dates


def test_a_shape_that_shrank_is_not_served(tmp_path):
    """NumPy then stops reading before the end of the member, which is where zipfile checks the sum."""
    large = {"values": np.arange(90_000)}
    cached(tmp_path, lambda: "key", lambda: large)
    (entry,) = files_in(tmp_path)
    entry.write_bytes(entry.read_bytes().replace(b"(90000,)", b"(10000,)"))
    np.testing.assert_equal(cached(tmp_path, lambda: "key", lambda: large), large)


@pytest.mark.parametrize("length", [0, 100, -1])
def test_an_entry_that_was_cut_short_is_mended(tmp_path, length):
    fetch(tmp_path)
    (entry,) = files_in(tmp_path)
    entry.write_bytes(entry.read_bytes()[:length])
    assert [fetch(tmp_path), fetch(tmp_path)] == [True, False]


def test_a_kill_in_mid_write_leaves_no_entry(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path], check=False).returncode == 9
    assert [path.stat().st_size > 10**5 for path in files_in(tmp_path)] == [True]
    assert [fetch(tmp_path), fetch(tmp_path)] == [True, False]


def test_a_full_disk_costs_only_the_entry(tmp_path, monkeypatch, caplog):
    def fill_up(path, **arrays):
        Path(path).write_bytes(b"PK")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_up)
        assert fetch(tmp_path)
    assert "Could not write to the cache" in caplog.text
    assert files_in(tmp_path) == []
    assert [fetch(tmp_path), fetch(tmp_path)] == [True, False]


def test_workers_that_race_for_the_same_entries_all_get_them_whole(tmp_path):
    def total(key):
        return cached(tmp_path, lambda: key, lambda: {"values": np.full(200_000, key)})["values"].sum()

    keys = np.repeat(range(12), 6).tolist()
    assert Parallel(n_jobs=2, batch_size=1)(delayed(total)(key) for key in keys) == [200_000 * key for key in keys]
    assert len(files_in(tmp_path)) == 12


def test_a_source_that_changes_while_it_is_read_is_not_stored(tmp_path):
    np.testing.assert_equal(cached(tmp_path, iter(["before", "after"]).__next__, lambda: ARRAYS), ARRAYS)
    assert files_in(tmp_path) == []


def test_a_file_changed_under_the_same_path_size_and_date_is_not_served_stale(tmp_path):
    path, maps = tmp_path / "clip.tif", []
    for video in make_moving_objects(2, n_frames=2, frame_shape=(32, 48), random_state=0).videos:
        Image.fromarray(video[0]).save(path, save_all=True, append_images=[Image.fromarray(video[1])])
        os.utime(path, (1e9, 1e9))
        served, fresh = (
            SupervoxelSegmenter(n_superpixels=30, memory=memory).transform([path])[0] for memory in (tmp_path, None)
        )
        np.testing.assert_array_equal(served.labels(10), fresh.labels(10))
        maps.append(served.labels(10))
    assert not np.array_equal(*maps)
