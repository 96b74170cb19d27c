"""The supervoxel benchmark of LIBSVX (Xu and Corso, CVPR 2012), its curves and its scorers."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skstp.hierarchy import Hierarchy, number_from_zero
from skstp.io.video import open_video
from skstp.metrics.pairing import check_video_frames
from skstp.metrics.scorers import Scorer, segment
from skstp.superpixels import resize_labels
from skstp.tubes import Tubes

COUNTS = (200, 300, 400, 500, 600, 700, 800, 900)  # the benchmark's range


class SupervoxelScores(NamedTuple):
    """The measures of one segmentation, or an array of each along a curve.

    Attributes
    ----------
    n_supervoxels
    accuracy
        The share of a true segment that is covered by supervoxels lying at least half inside it.
    undersegmentation
        The volume by which the supervoxels that touch a true segment exceed it, over its own. Lower is better.
    boundary_recall, boundary_precision
        Of the voxels that have another label among their six neighbours, with no tolerance.
    explained_variation
        The share of the variance in RGB that the supervoxels' mean colours keep. NaN without a video.
    mean_duration
        In frames.
    """

    n_supervoxels: Any
    accuracy: Any
    undersegmentation: Any
    boundary_recall: Any
    boundary_precision: Any
    explained_variation: Any
    mean_duration: Any


def _volume(labels: Any, name: str) -> np.ndarray:
    volume = np.asarray(labels.labels() if isinstance(labels, Hierarchy) else labels)
    if volume.ndim != 3 or volume.dtype.kind not in "biu" or not volume.size:
        raise ValueError(f"{name} must be integers (n_frames, height, width); got {volume.dtype} {volume.shape}.")
    return volume


def _from_zero(volume: np.ndarray) -> np.ndarray:
    if volume.min() >= 0 and volume.max() < volume.size:  # counting is far quicker than sorting
        return number_from_zero(volume.ravel().astype(np.intp)).reshape(volume.shape)
    return np.unique(volume, return_inverse=True)[1].reshape(volume.shape)


def _truth_volume(truth: Any) -> np.ndarray:
    if not isinstance(truth, Tubes):
        return _volume(truth, "The truth")
    if truth.masks is None or not len(truth):
        raise ValueError("The supervoxel measures need masks, and these tubes have none. Give a label volume.")
    if not truth.observed.all():
        raise ValueError("The supervoxel measures need masks in every frame. Cut the video to those that are observed.")
    volume = truth.mask(0).astype(np.int32)
    for index in range(1, len(truth)):
        volume[truth.mask(index)] = index + 1
    return volume


def _boundaries(labels: np.ndarray) -> np.ndarray:
    marked = np.zeros(labels.shape, bool)
    for axis in range(3):
        along, marks = labels.swapaxes(0, axis), marked.swapaxes(0, axis)
        changes = along[:-1] != along[1:]
        marks[:-1] |= changes
        marks[1:] |= changes
    return marked


def _share(part: Any, whole: Any) -> float:
    """With nothing to find, nothing was missed."""
    return float(part / whole) if whole else 1.0


def supervoxel_durations(labels: Any) -> np.ndarray:
    """Return the number of frames in which each supervoxel is present (Oneata et al., figure 8).

    ``labels`` is a label volume or a slice. The durations are in the order of the labels.
    """
    volume = _from_zero(_volume(labels, "labels"))
    return np.bincount(np.concatenate([np.flatnonzero(np.bincount(frame.ravel())) for frame in volume]))


def explained_variation(video: Any, labels: Any) -> float:
    """Return the share of a video's variance in RGB that is kept by painting each supervoxel in its mean colour."""
    volume, video = _from_zero(_volume(labels, "labels")), open_video(video)
    sizes = np.bincount(volume.ravel())
    sums, squares, count = np.zeros((3, len(sizes))), 0.0, 0
    for count, frame in enumerate(video.frames(), 1):
        if count > len(volume) or frame.shape[:2] != volume.shape[1:]:
            count = -1
            break
        channels = frame.reshape(-1, 3).T.astype(np.float64)
        sums += [np.bincount(volume[count - 1].ravel(), channel, len(sizes)) for channel in channels]
        squares += np.square(channels).sum()
    if count != len(volume):
        raise ValueError(f"{video.name} does not have the labels' shape, {volume.shape}. Give the segmented frames.")
    of_mean = np.square(sums.sum(axis=1) / volume.size).sum() * volume.size
    return _share((np.square(sums / sizes) * sizes).sum() - of_mean, squares - of_mean)


def supervoxel_scores(truth: Any, labels: Any, video: Any = None) -> SupervoxelScores:
    """Score one segmentation of one video.

    Parameters
    ----------
    truth : int array of shape (n_frames, height, width), or Tubes with masks
        Each label is a segment, and all weigh the same. Label 0 is not scored, but counts as outside. It is resized to
        the labels. Where masks overlap, the later one wins.
    labels : int array of shape (n_frames, height, width), or Hierarchy
        A hierarchy stands for its finest level, and a slice for its only one.
    video : path, array or Video, optional
        For the explained variation. By default it is the hierarchy's.

    Examples
    --------
    >>> truth, labels = np.array([[[0, 1, 1, 1]]]), np.array([[[0, 0, 1, 1]]])
    >>> scores = supervoxel_scores(truth, labels)
    >>> scores.accuracy, round(scores.undersegmentation, 2)
    (1.0, 0.33)
    """
    if video is None and isinstance(labels, Hierarchy):
        video = labels.video
    labels, truth = _from_zero(_volume(labels, "labels")), _truth_volume(truth)
    if len(truth) != len(labels):
        raise ValueError(f"The truth has {len(truth)} frames and the labels {len(labels)}. Give both for each frame.")
    truth = resize_labels(truth, labels.shape[1:])
    if not (scored := truth != 0).any():
        raise ValueError("The truth is all 0, which is not scored. Label at least one segment.")

    sizes, segments = np.bincount(labels.ravel()), _from_zero(truth[scored])
    overlaps = sparse.csr_array((np.ones(len(segments)), (segments, labels[scored]))).tocoo()
    shared, touching = overlaps.data, sizes[overlaps.col]
    volumes = np.bincount(segments)
    found, true = _boundaries(labels), _boundaries(truth) & scored
    hits = np.count_nonzero(found & true)
    return SupervoxelScores(
        n_supervoxels=len(sizes),
        accuracy=float(np.mean(np.bincount(overlaps.row, shared * (2 * shared >= touching)) / volumes)),
        undersegmentation=float(np.mean(np.bincount(overlaps.row, touching) / volumes) - 1),
        boundary_recall=_share(hits, np.count_nonzero(true)),
        boundary_precision=_share(hits, np.count_nonzero(found)),
        explained_variation=np.nan if video is None else explained_variation(video, labels),
        mean_duration=float(supervoxel_durations(labels).mean()),
    )


def _curve(truth: Any, hierarchy: Hierarchy, counts: Sequence[int]) -> np.ndarray:
    """Return the measures (n_counts, n_measures), interpolated between the levels on either side of each count."""
    truth, available = _truth_volume(truth), hierarchy.counts[::-1]
    sides = [np.searchsorted(available, counts, "right") - 1, np.searchsorted(available, counts)]
    levels = available[np.unique(np.clip(sides, 0, len(available) - 1))]
    scores = np.array([supervoxel_scores(truth, hierarchy.labels(level), hierarchy.video) for level in levels])
    curve = np.column_stack([np.interp(np.log(counts), np.log(levels), measure) for measure in scores.T])
    curve[:, 0] = np.clip(counts, levels[0], levels[-1])
    return curve


def supervoxel_curves(
    y_true: Sequence[Any], hierarchies: Sequence[Hierarchy], n_supervoxels: Sequence[int] = COUNTS
) -> SupervoxelScores:
    """Return each measure against the number of supervoxels, averaged over videos.

    A count between two levels is interpolated on a log scale. One beyond the levels takes the nearest, and the
    result's ``n_supervoxels`` shows that. So a slice has the same scores at every count.

    Parameters
    ----------
    y_true : sequence
        The truth of each video, as in `supervoxel_scores`.
    hierarchies : sequence of Hierarchy
    n_supervoxels : sequence of int, default (200, 300, ..., 900)
        The counts at which to score. The default is the benchmark's range.
    """
    if isinstance(hierarchies, Hierarchy) or not all(isinstance(entry, Hierarchy) for entry in hierarchies):
        raise TypeError("hierarchies must be a list with one Hierarchy per video. Wrap a single one in a list.")
    if len(y_true) != len(hierarchies) or not len(hierarchies):
        raise ValueError(f"Got {len(hierarchies)} hierarchies and {len(y_true)} truths. Give one of each per video.")
    if np.ndim(n_supervoxels) != 1 or min(n_supervoxels, default=0) < 1:
        raise ValueError(f"n_supervoxels must be a sequence of counts of at least 1; got {n_supervoxels!r}.")
    curves = []
    for truth, hierarchy in zip(y_true, hierarchies, strict=True):
        check_video_frames(truth, hierarchy.video)
        try:
            curves.append(_curve(truth, hierarchy, n_supervoxels))
        except ValueError as error:
            raise ValueError(f"Cannot score {hierarchy.name}: {error}") from None
    return SupervoxelScores(*np.mean(curves, axis=0).T)


_SIGNS = {
    "accuracy": 1,
    "neg_undersegmentation": -1,
    "boundary_recall": 1,
    "boundary_precision": 1,
    "explained_variation": 1,
}


def _score(estimator: Any, X: Any, y: Any, *, measure: str | None, n_supervoxels: int) -> Any:
    means = supervoxel_curves(y, segment(estimator, X), [n_supervoxels])
    scores = {name: sign * getattr(means, name.removeprefix("neg_")).item() for name, sign in _SIGNS.items()}
    return scores if measure is None else scores[measure]


def make_supervoxel_scorer(measure: str | None = "accuracy", n_supervoxels: int = 500) -> Scorer:
    """Return a scorer of a `SupervoxelSegmenter`, a `UESFlattener`, or those steps of a pipeline.

    Parameters
    ----------
    measure : str or None, default "accuracy"
        "accuracy", "neg_undersegmentation", "boundary_recall", "boundary_precision" or "explained_variation".
        With None the scorer returns all five from one segmentation; name one in the search's ``refit=``.
    n_supervoxels : int, default 500
        The level that is scored; the benchmark uses 200 to 900. A slice has only one level, so compare slices at one
        ``UESFlattener(n_supervoxels=)``.
    """
    if measure is not None and measure not in _SIGNS:
        raise ValueError(f"measure must be None or one of {', '.join(_SIGNS)}; got {measure!r}.")
    return partial(_score, measure=measure, n_supervoxels=n_supervoxels)
