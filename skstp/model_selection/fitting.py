"""Fit an estimator so that the steps which cross-fit know the groups of the videos."""

from collections.abc import Iterator, Sequence
from typing import Any

from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def _group_arguments(estimator: Any, prefix: str = "") -> Iterator[str]:
    """Yield the arguments of ``fit`` that take groups, such as ``merge__groups``."""
    if isinstance(estimator, Pipeline):
        for name, step in estimator.steps:
            yield from _group_arguments(step, f"{prefix}{name}__")
    elif has_fit_parameter(estimator, "groups"):
        yield f"{prefix}groups"


def fit_clone(estimator: Any, X: Sequence[Any], y: Sequence[Any], groups: Sequence[Any], train: Any) -> Any:
    """Return a clone that is fitted on the videos ``train``, with their groups given to each step that takes any."""
    X, y, groups = ([column[index] for index in train] for column in (X, y, groups))
    # Routing refuses arguments that name their step, and would pass groups only to the steps that have requested them.
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **dict.fromkeys(_group_arguments(estimator), groups))
