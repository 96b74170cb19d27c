"""Predictions for training videos from models that have not seen them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.tubes import Tubes

M = TypeVar("M")
T = TypeVar("T")


def held_out_models(examples: Sequence[T], folds: np.ndarray, fit: Callable[[list[T]], M | None], whole: M) -> list[M]:
    """Return for each video's examples a model fitted without its fold.

    Where the other videos cannot support a model, so that ``fit`` returns None, ``whole`` stands in.
    """
    models = {}
    for fold in np.unique(folds):
        others = [example for example, own in zip(examples, folds, strict=True) if own != fold]
        model = fit(others) if others else None
        models[fold] = whole if model is None else model
    return [models[fold] for fold in folds]


def assign_folds(order: list[int], groups: Any, n_videos: int, n_folds: int) -> np.ndarray:
    """Return a fold for each video in ``order``. They take turns, but videos of one group stay together."""
    if groups is not None and len(groups) != n_videos:
        raise ValueError(f"X has {n_videos} videos but groups has {len(groups)} entries. Give one for each video.")
    names = range(n_videos) if groups is None else list(groups)
    turns: dict[Any, int] = {}
    return np.array([turns.setdefault(names[index], len(turns)) % n_folds for index in order])


def canonical_order(hierarchies: Sequence[Hierarchy], truths: Sequence[Tubes]) -> list[int]:
    """Order videos by their content, so that what is learned does not depend on their place in X."""
    keys = [
        (each.superpixels.fingerprint, truth.boxes.tobytes()) for each, truth in zip(hierarchies, truths, strict=True)
    ]
    return sorted(range(len(keys)), key=keys.__getitem__)
