"""Best average overlap and correct localisation (Oneata et al., section 5.1). Means are over objects."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skstp.metrics.overlap import average_overlap
from skstp.metrics.pairing import check_count, pair_videos, pool_objects

type Overlap = Callable[[Any, Any], np.ndarray]


class Curves(NamedTuple):
    """mBAO and CorLoc against the number of proposals, as three arrays of one length."""

    n_proposals: np.ndarray
    mbao: np.ndarray
    corloc: np.ndarray


class ClassScores(NamedTuple):
    """One row of `class_table`."""

    name: str
    n_objects: int
    mbao: float
    corloc: float


def _best_by_video(y_true: Any, y_pred: Any, budgets: Sequence[int | None], overlap: Overlap) -> list[np.ndarray]:
    """Return each object's best overlap among the first tubes: for each video, (n_objects, n_budgets)."""
    for budget in budgets:
        check_count(budget)
    by_video = []
    for truth, tubes in pair_videos(y_true, y_pred):
        counts = [min(budget or len(tubes), len(tubes)) for budget in budgets]
        with_no_tube = np.where(truth.present.any(axis=1), 0.0, np.nan)
        overlaps = np.column_stack([with_no_tube, overlap(truth, tubes[: max(counts)])])
        by_video.append(np.maximum.accumulate(overlaps, axis=1)[:, counts])
    return by_video


def bao(truth: Any, tubes: Any, n_proposals: int | None = None, *, overlap: Overlap = average_overlap) -> np.ndarray:
    """Return the best average overlap of each object of one video: equation 6 of Oneata et al.

    Parameters
    ----------
    truth, tubes : Tubes or array of shape (n, n_frames, 4)
        The objects, and the proposals, best first.
    n_proposals : int, optional
        Use only this many of the first proposals. By default, all.
    overlap : callable, default `average_overlap`
        `average_overlap`, `spatio_temporal_iou` or `mask_overlap`.

    Returns
    -------
    array of shape (n_objects,)
        NaN for an object that is annotated in no frame.

    Examples
    --------
    >>> bao([[0, 0, 4, 4]], [[[0, 0, 4, 1]], [[0, 0, 4, 3]]])
    array([0.75])
    """
    return bao_by_video([truth], [tubes], n_proposals, overlap=overlap)[0]


def bao_by_video(
    y_true: Any, y_pred: Any, n_proposals: int | None = None, *, overlap: Overlap = average_overlap
) -> list[np.ndarray]:
    """Return `bao` for each video. ``y_true`` and ``y_pred`` have one `Tubes` or array of boxes per video."""
    return [best[:, 0] for best in _best_by_video(y_true, y_pred, [n_proposals], overlap)]


def mbao(y_true: Any, y_pred: Any, n_proposals: int | None = None, *, overlap: Overlap = average_overlap) -> float:
    """Return the mean of `bao` over all annotated objects of several videos."""
    return float(bao_curves(y_true, y_pred, [n_proposals], overlap=overlap).mbao[0])


def corloc(
    y_true: Any,
    y_pred: Any,
    n_proposals: int | None = None,
    *,
    threshold: float = 0.5,
    overlap: Overlap = average_overlap,
) -> float:
    """Return the share of the annotated objects of several videos whose `bao` is above ``threshold``."""
    return float(bao_curves(y_true, y_pred, [n_proposals], threshold=threshold, overlap=overlap).corloc[0])


def _found(best: np.ndarray, threshold: float) -> np.ndarray:
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is an overlap from 0 to 1; got {threshold!r}.")
    return best > threshold


def bao_curves(
    y_true: Any,
    y_pred: Any,
    n_proposals: Sequence[int | None] = (1, 10, 100, 1000),
    *,
    threshold: float = 0.5,
    overlap: Overlap = average_overlap,
) -> Curves:
    """Return `mbao` and `corloc` at each of several numbers of proposals, comparing each tube only once."""
    best = pool_objects(_best_by_video(y_true, y_pred, n_proposals, overlap))
    return Curves(np.asarray(n_proposals), best.mean(axis=0), _found(best, threshold).mean(axis=0))


def class_table(
    y_true: Any,
    y_pred: Any,
    classes: Sequence[str],
    n_proposals: int | None = None,
    *,
    threshold: float = 0.5,
    overlap: Overlap = average_overlap,
) -> list[ClassScores]:
    """Return `mbao` and `corloc` for each class with an annotated object, in name order, and last for ``"all"``.

    ``classes`` has one label per video. ``pandas.DataFrame`` takes the result as it is.
    """
    by_video = bao_by_video(y_true, y_pred, n_proposals, overlap=overlap)
    if len(classes) != len(by_video):
        raise ValueError(f"There are {len(by_video)} videos but {len(classes)} classes. Give one for each video.")
    best = pool_objects(by_video)
    labels = np.repeat(classes, [np.count_nonzero(~np.isnan(scores)) for scores in by_video])
    groups = [*((str(label), best[labels == label]) for label in np.unique(labels)), ("all", best)]
    return [
        ClassScores(name, len(scores), float(scores.mean()), float(_found(scores, threshold).mean()))
        for name, scores in groups
    ]
