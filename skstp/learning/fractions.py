"""Fit any scikit-learn classifier or regressor to targets between 0 and 1, such as overlaps."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils.validation import has_fit_parameter

from skstp.io.cache import Arrays, cached, digest_arrays
from skstp.learning.boosting import BoostedTrees
from skstp.runtime.estimator import Rule, one_of

PREDICTOR = Rule(
    lambda value: isinstance(value, BaseEstimator) and (hasattr(value, "predict_proba") or is_regressor(value)),
    "a regressor, a classifier with predict_proba",
) | one_of(None)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy in which each ``random_state`` that was None is ``seed``."""
    unset = [key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _fit_trees(model: BoostedTrees, X: np.ndarray, y: np.ndarray, memory: str | None) -> BoostedTrees:
    def fit() -> Arrays:
        return {name: np.asarray(value) for name, value in vars(model.fit(X, y)).items() if name.endswith("_")}

    for name, value in cached(memory, lambda: ("trees", model.get_params(), digest_arrays(X, y)), fit).items():
        setattr(model, name, value if value.ndim else value.item())
    return model


def fingerprint_of(model: Any) -> str | None:
    """Return a text that changes with what a fitted model predicts, or None unless it is our own kind."""
    if type(model) is not BoostedTrees:
        return None
    return digest_arrays(np.array([model.intercept_]), model.features_, model.thresholds_, model.values_)


def fit_fractions(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    seed: int,
    weights: np.ndarray | None = None,
    memory: str | None = None,
) -> Any:
    """Return a clone of ``estimator`` that is fitted to the fractions ``y``. ``weights`` have a mean of 1.

    `BoostedTrees` are taken from the cache ``memory`` if they have been fitted to the same rows before.
    """
    model = seeded_clone(estimator, seed)
    if type(model) is BoostedTrees and weights is None:
        return _fit_trees(model, X, y, memory)
    if not isinstance(model, BoostedTrees):
        X = X.astype(float)
        if hasattr(model, "predict_proba"):  # a row with the target p is a positive of weight p, and a negative
            weights = np.tile(1 if weights is None else weights, (2, 1)) * [y, 1 - y]
            X, y, weights = np.tile(X, (2, 1)), np.repeat([1, 0], len(y)), weights.ravel()
    if weights is None:
        return model.fit(X, y)
    if has_fit_parameter(model, "sample_weight"):
        return model.fit(X, y, sample_weight=weights)
    rows = np.random.default_rng(seed).choice(len(y), len(y), p=weights / weights.sum(dtype=float))
    return model.fit(X[rows], y[rows])


def predict_fractions(model: Any, X: np.ndarray) -> np.ndarray:
    """Return the estimates of a model from `fit_fractions`, or a classifier's probabilities, as float32 in 0..1."""
    if not len(X):
        return np.empty(0, np.float32)
    found = model.predict_proba(X)[:, -1] if hasattr(model, "predict_proba") else model.predict(X)
    if np.shape(found) != (len(X),) or not np.isfinite(found).all():  # the kernels that follow cannot bear NaN
        raise ValueError(f"{type(model).__name__} must give one finite number for each row. Fit it again.")
    return np.clip(found, 0, 1).astype(np.float32, copy=False)


def check_model(model: Any, feature_names: Any) -> None:
    """Raise unless a fitted model, which may come from a file, takes rows of these named features."""
    if not all(isinstance(name, str) for name in feature_names) or len({*feature_names}) < len(feature_names):
        raise ValueError(f"the features of its {type(model).__name__} do not have distinct names")
    if hasattr(model, "predict_proba") and np.asarray(model.classes_).tolist() != [0, 1]:
        raise ValueError(f"its {type(model).__name__} does not have the classes 0 and 1")
    predict_fractions(model, np.zeros((2, len(feature_names)), np.float32))
