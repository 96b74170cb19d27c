"""Predictions for training videos from models that have not seen them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.tubes import Tubes

M = TypeVar("M")
T = TypeVar("T")


def held_out_models(examples: Sequence[T], fit: Callable[[list[T]], M | None], whole: M, n_folds: int) -> list[M]:
    """Return for each video's examples a model fitted without them.

    Where the other videos cannot support a model, so that ``fit`` returns None, ``whole`` stands in.
    """
    folds = np.arange(len(examples)) % n_folds
    models = []
    for fold in range(min(n_folds, len(examples))):
        others = [examples[index] for index in np.flatnonzero(folds != fold)]
        model = fit(others) if others else None
        models.append(whole if model is None else model)
    return [models[fold] for fold in folds]


def canonical_order(hierarchies: Sequence[Hierarchy], truths: Sequence[Tubes]) -> list[int]:
    """Order videos by their content, so that what is learned does not depend on their place in X."""
    keys = [
        (each.superpixels.fingerprint, truth.boxes.tobytes()) for each, truth in zip(hierarchies, truths, strict=True)
    ]
    return sorted(range(len(keys)), key=keys.__getitem__)
