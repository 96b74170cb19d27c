"""Best average overlap and correct localisation (Oneata et al., section 5.1). Means are over objects."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from skstp.metrics.overlap import average_overlap
from skstp.tubes import Tubes, check_truth

Overlap = Callable[[Any, Any], np.ndarray]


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


def _best_within(truth: Any, tubes: Any, budgets: Sequence[int | None], overlap: Overlap) -> np.ndarray:
    """Return each object's best overlap among the first tubes: (n_objects, n_budgets)."""
    for budget in budgets:
        if budget is not None and not (isinstance(budget, Integral) and budget >= 1):
            raise ValueError(f"n_proposals must be None or an integer of at least 1; got {budget!r}.")
    truth, tubes = (entry if isinstance(entry, Tubes) else Tubes(entry) for entry in (truth, tubes))
    counts = [min(budget or len(tubes), len(tubes)) for budget in budgets]
    with_no_tube = np.where(truth.present.any(axis=1), 0.0, np.nan)
    overlaps = np.column_stack([with_no_tube, overlap(truth, tubes[: max(counts)])])
    return np.maximum.accumulate(overlaps, axis=1)[:, counts]


def _best_by_video(y_true: Any, y_pred: Any, budgets: Sequence[int | None], overlap: Overlap) -> list[np.ndarray]:
    if isinstance(y_pred, Tubes):
        raise TypeError("y_pred must have one entry per video, and got the tubes of a single one. Wrap it in a list.")
    predictions = [entry if isinstance(entry, Tubes) else Tubes(entry) for entry in y_pred]
    names = [tubes.video.name if tubes.video else f"y_pred[{index}]" for index, tubes in enumerate(predictions)]
    truths = check_truth(
        y_true, names, [tubes.n_frames for tubes in predictions], [tubes.frame_shape for tubes in predictions]
    )
    return [_best_within(truth, tubes, budgets, overlap) for truth, tubes in zip(truths, predictions, strict=True)]


def pool_objects(by_video: Sequence[np.ndarray]) -> np.ndarray:
    """Join the videos' results, whose first axis is the object, without the objects that are annotated in no frame."""
    rows = [row for scores in by_video for row in scores if not np.isnan(row).any()]
    if not rows:
        raise ValueError("No object of these videos has a box in any frame. Score at least one annotated video.")
    return np.array(rows)


def bao(truth: Any, tubes: Any, n_proposals: int | None = None, *, overlap: Overlap = average_overlap) -> np.ndarray:
    """Return the best average overlap of each object of one video: equation 6 of Oneata et al.

    Parameters
    ----------
    truth, tubes : Tubes or array of shape (n, n_frames, 4)
        The objects, and the proposals, best first.
    n_proposals : int, optional
        Use only this many of the first proposals.
    overlap : callable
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
    return _best_within(truth, tubes, [n_proposals], overlap)[:, 0]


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
