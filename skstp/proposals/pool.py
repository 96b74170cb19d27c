"""Candidate tubes, and what the ranker is told about them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from skstp.proposals.selection import mean_overlaps
from skstp.tubes import box_area, box_iou


class Source(IntEnum):
    """How a candidate was made."""

    THRESHOLD = 0
    PRIM = 1
    CARRIED = 2
    FUSED = 3


class Pool(NamedTuple):
    """One row for each candidate. Its *samples* are its regions in a few frames, the same ones for all."""

    members: np.ndarray  # its superpixels, as packed bits
    boxes: np.ndarray  # (n, n_frames, 4) in working pixels
    visible: np.ndarray  # the share of frames in which it has superpixels
    sources: np.ndarray
    sample_boxes: np.ndarray  # (n, n_samples, 4)
    sample_scores: np.ndarray  # (n, n_samples, 2): the two shape models' estimates of overlap; 0 where it is absent

    @property
    def merit(self) -> np.ndarray:
        """A first estimate of each candidate's overlap with an object, from its shapes alone."""
        return self.sample_scores.mean(axis=(1, 2))

    def take(self, rows: np.ndarray | list[int]) -> "Pool":
        return Pool(*(column[rows] for column in self))

    @classmethod
    def join(cls, pools: list["Pool"]) -> "Pool":
        return cls(*map(np.concatenate, zip(*pools, strict=True)))


def describe_tubes(pool: Pool, witnesses: Pool) -> np.ndarray:
    """Return the ranker's features (n, n_features).

    ``witnesses`` is the video's main pool. Tubes carried from different frames agree only if they follow a thing.
    """
    boxes, present = pool.boxes, ~np.isnan(pool.boxes[..., 0])
    duration = present.sum(axis=1)
    sizes = np.nan_to_num(np.log(box_area(boxes)))
    mean_size = sizes.sum(axis=1) / duration
    scores, still = np.sort(pool.sample_scores[..., 0], axis=1), pool.sample_scores[..., 1].mean(axis=1)
    n_samples, mean = scores.shape[1], scores.mean(axis=1)

    carried = witnesses.sample_boxes[witnesses.sources == Source.CARRIED]
    agreement = mean_overlaps(np.concatenate([carried, pool.sample_boxes]), np.arange(len(carried)))[:, len(carried) :]
    agreement *= agreement < 0.999  # no tube is its own witness
    squares = np.square(agreement)
    features = [
        mean,
        mean * n_samples / (scores > 0).sum(axis=1).clip(1),
        *scores[:, [n_samples // 4, n_samples // 2, -1]].T,
        mean / (witnesses.sample_scores[..., 0].mean(axis=1).max() + 1e-6),
        still,
        still / (witnesses.sample_scores[..., 1].mean(axis=1).max() + 1e-6),
        box_iou(boxes[:, 1:], boxes[:, :-1]).sum(axis=1) / (duration - 1).clip(1),
        np.sqrt((np.square(sizes - mean_size[:, None]) * present).sum(axis=1) / duration),
        pool.visible,
        duration / boxes.shape[1],
        np.square(squares).sum(axis=0) / max(1, len(carried)),
        np.sqrt(np.square(np.square(squares)).sum(axis=0)),
        *(pool.sources == source for source in (Source.THRESHOLD, Source.CARRIED, Source.FUSED)),
    ]
    return np.array(features, np.float32).T
