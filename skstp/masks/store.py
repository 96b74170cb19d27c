"""A place to keep arrays out of memory."""

import io
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from skstp.masks.archiving import new_archive, write_arrays

type Arrays = dict[str, np.ndarray]
_IN_MEMORY = 16 * 2**20


class ArrayStore:
    """Compressed sets of arrays, which move to a nameless temporary file once they are large."""

    def __init__(self, blobs: Sequence[bytes] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115, as it lives as long as the store
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._ends = [0]
        for blob in blobs:
            self._append(blob)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ([self._blob(slot) for slot in range(len(self._ends) - 1)],)

    def _append(self, blob: bytes) -> int:
        with self._lock:
            self._ends.append(self._file.seek(self._ends[-1]) + self._file.write(blob))
            return len(self._ends) - 2

    def _blob(self, slot: int) -> bytes:
        with self._lock:
            return self._file.read(self._ends[slot + 1] - self._file.seek(self._ends[slot]))

    def put(self, arrays: Arrays, compress: bool = True) -> int:
        """Store arrays, and return their slot."""
        with new_archive(buffer := io.BytesIO(), compress) as archive:
            write_arrays(archive, arrays)
        return self._append(buffer.getvalue())

    def get(self, slot: int) -> Arrays:
        """Return the arrays in a slot."""
        with np.load(io.BytesIO(self._blob(slot)), allow_pickle=False) as stored:
            return dict(stored)
