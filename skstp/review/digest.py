"""The digest that ties a review to its results."""

import hashlib

import numpy as np

from skstp.tubes import Tubes


class ResultsDigest:
    """A digest of the ids of tubes, and of their boxes in whole pixels.

    It is the same whether the tubes come shot by shot or joined, in any order, and from any format that keeps those.
    Results with no box at all are told apart by their last frame and its size. Saved reviews hold the digest, so a
    change to it needs a new version of their format.
    """

    def __init__(self) -> None:
        self._by_id: dict[int, bytes] = {}
        self._extent = b""

    def add(self, tubes: Tubes) -> None:
        frames = tubes.frames
        self._extent = repr((frames[-1:].tolist(), tubes.frame_shape)).encode()
        for tube_id, boxes, present in zip(tubes.ids.tolist(), tubes.boxes, tubes.present, strict=True):
            if present.any():
                rows = np.column_stack([frames[present], np.rint(boxes[present]).astype(np.int64)]).astype("<i8")
                self._by_id[tube_id] = hashlib.sha256(b"%d:" % tube_id + rows.tobytes()).digest()

    def hexdigest(self) -> str:
        content = b"".join(self._by_id[tube_id] for tube_id in sorted(self._by_id))
        return hashlib.sha256(content or self._extent).hexdigest()[:32]
