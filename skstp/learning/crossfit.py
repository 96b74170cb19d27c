"""Predictions for training videos from models that have not seen them."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any


class InSampleWarning(UserWarning):
    """A later model had to learn from what an earlier one says of its own training videos."""


def assign_folds(videos: Iterable[int], groups: Any, n_videos: int, n_folds: int) -> dict[int, int]:
    """Return a fold for each of these videos. They take turns, but the videos of one group stay together."""
    if groups is not None and len(groups) != n_videos:
        raise ValueError(f"X has {n_videos} videos but groups has {len(groups)} entries. Give one for each video.")
    names = range(n_videos) if groups is None else list(groups)
    turns: dict[Any, int] = {}
    return {index: turns.setdefault(names[index], len(turns)) % n_folds for index in videos}


def held_out_models[M, T](
    examples: Mapping[int, T], folds: Mapping[int, int], fit: Callable[[list[T]], M | None], whole: M
) -> dict[int, M]:
    """Return for each video a model that is fitted on the examples of the other folds.

    Where those cannot support a model, so that ``fit`` returns None, ``whole`` stands in, with a warning.
    """
    models = {}
    for fold in sorted({*folds.values()}):
        others = [example for index, example in examples.items() if folds[index] != fold]
        if (model := fit(others) if others else None) is None:
            warnings.warn(
                "Cross-fitting needs at least two labelled videos, of different groups, that each can train a model "
                "(for ForegroundTracker, that takes a still camera). "
                "With fewer it is in-sample, and scores will be too high on new videos. Label another video.",
                InSampleWarning,
                stacklevel=2,
            )
        models[fold] = whole if model is None else model
    return {index: models[fold] for index, fold in folds.items()}
