"""Splits by video. A list of (train, test) indices is what any ``cv=`` takes."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import check_random_state

type Splits = list[tuple[np.ndarray, np.ndarray]]


def per_class_split(classes: Sequence[str], n_train: int = 5, *, random_state: Any = 0) -> Splits:
    """Train on ``n_train`` videos drawn from each class and test on the rest, as Oneata et al. do on UCF Sports."""
    labels, rng = np.asarray(classes), check_random_state(random_state)
    names, counts = np.unique(labels, return_counts=True)
    if not 1 <= n_train <= counts.min() or n_train == counts.max():
        raise ValueError(
            f"Cannot train on {n_train} videos a class and test on the rest: the classes have {counts.min()} "
            f"({names[counts.argmin()]}) to {counts.max()} videos. Choose another n_train."
        )
    train = np.sort(np.concatenate([rng.permutation(np.flatnonzero(labels == name))[:n_train] for name in names]))
    return [(train, np.setdiff1d(np.arange(len(labels)), train))]


def group_folds(groups: Sequence[str], n_splits: int = 3) -> Splits:
    """Return folds that keep the videos of a group together, and that need no ``groups=`` in ``fit``."""
    return list(GroupKFold(n_splits).split(groups, groups=groups))


def list_splits(cv: Any, groups: Sequence[Any]) -> Splits:
    """Return the splits of any ``cv=``, given each video's group. A number of folds keeps the groups whole."""
    labels = np.asarray(groups)
    if isinstance(cv, Integral) and len(set(groups)) < len(groups):
        return group_folds(groups, int(cv))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # The check below tells if that matters.
        splits = [
            (np.array(train, int), np.array(test, int)) for train, test in check_cv(cv).split(labels, None, labels)
        ]
    for train, test in splits:
        if (parted := np.intersect1d(labels[train], labels[np.setdiff1d(test, train)])).size:
            warnings.warn(
                f"The split trains and tests on videos of the group {parted[0]}, which flatters the score. "
                "A number of folds keeps groups whole.",
                stacklevel=2,
            )
            break
    return splits
