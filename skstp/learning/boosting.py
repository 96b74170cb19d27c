"""Gradient-boosted oblivious trees.

All nodes at one depth of such a tree ask the same question. That keeps the model simple enough for a few dozen
training videos, and makes the fitted state three plain arrays, which any release can load. Prediction vectorises, and
is some thirty times as fast as that of scikit-learn's histogram-based boosting.
"""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

from skstp.runtime.jit import kernel, piece, vector_kernel

_BINS = 32
_BLOCK = 512
_LARGEST_LEAF = 1e12  # no sum of such leaves overflows


def _pack(slopes: np.ndarray, curvatures: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each row's two derivatives in the halves of one integer, which one addition sums, and their unit."""
    scale = np.float32(2**30 / max(abs(slopes).sum(), curvatures.sum(), 1))  # so that no sum leaves its half
    return (np.rint(slopes * scale).astype(np.int64) << 32) + np.rint(curvatures * scale).astype(np.int64), 1 / float(
        scale
    )


@piece
def _gain(packed: int, unit: float, l2: float) -> float:
    slope = unit * (packed >> 32)
    return slope * slope / (unit * (packed & 0xFFFFFFFF) + l2)


@kernel
def _best_split(
    bins: np.ndarray, allowed: np.ndarray, packed: np.ndarray, unit: float, leaves: np.ndarray, n_leaves: int, l2: float
) -> tuple[int, int]:
    """Return the feature and the bin above which all ``n_leaves`` are best split, by the second-order gain.

    ``bins`` is uint8 (n_features, n_rows), and ``packed`` has the loss's first two derivatives, from `_pack`.
    """
    best, choice = -1.0, (0, 0)
    for feature in allowed:
        sums = np.zeros((n_leaves, _BINS), np.int64)
        flat, column = sums.ravel(), bins[feature]
        for row in range(len(leaves)):
            flat[np.uint32(_BINS * leaves[row] + column[row])] += packed[row]
        for leaf in range(n_leaves):
            for cut in range(1, _BINS):
                sums[leaf, cut] += sums[leaf, cut - 1]
        for cut in range(_BINS - 1):
            gain = 0.0
            for leaf in range(n_leaves):
                gain += _gain(sums[leaf, cut], unit, l2) + _gain(sums[leaf, -1] - sums[leaf, cut], unit, l2)
            if gain > best:
                best, choice = gain, (feature, cut)
    return choice


@vector_kernel
def _add_trees(columns: np.ndarray, features: np.ndarray, thresholds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the sum over trees of each row's leaf value. ``columns`` is (n_features, n_rows)."""
    totals = np.zeros(columns.shape[1], np.float32)
    leaves = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(totals), _BLOCK):
        block = totals[start : start + _BLOCK]
        for tree in range(len(features)):
            leaves[:] = 0
            for depth in range(features.shape[1]):
                column, threshold = columns[features[tree, depth], start:], thresholds[tree, depth]
                for row in range(len(block)):
                    leaves[row] = 2 * leaves[row] + (column[row] > threshold)
            for row in range(len(block)):
                block[row] += values[tree, leaves[row]]
    return totals


class BoostedTrees(ClassifierMixin, BaseEstimator):
    """A binary classifier of boosted oblivious trees. Targets between 0 and 1, such as overlaps, are fitted too.

    Parameters
    ----------
    n_trees : int, default 120
        More trees fit the training rows closer, and predict slower. Try 30 to 300.
    depth : int, default 5
        The questions that each tree asks. Try 3 to 6; deeper trees need more videos.
    learning_rate : float, default 0.1
        The share of each tree's correction that is kept. Lower rates need more trees. Try 0.05 to 0.3.
    l2 : float, default 20
        Shrinks the leaves that rest on few rows. Try 1 to 100, on a log scale.
    max_rows : int, default 30000
        Each tree sees a random sample of about this many rows, and each split a random half of the features.
    random_state : int or None, default None
        The seed of those samples. Within a step, None takes the step's.
    """

    def __init__(
        self,
        *,
        n_trees: int = 120,
        depth: int = 5,
        learning_rate: float = 0.1,
        l2: float = 20.0,
        max_rows: int = 30_000,
        random_state: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.depth = depth
        self.learning_rate = learning_rate
        self.l2 = l2
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit finite features (n_rows, n_features) to targets in 0..1, by the cross-entropy."""
        columns, y = np.ascontiguousarray(np.transpose(X), np.float32), np.asarray(y, np.float32)
        if (
            columns.ndim != 2
            or y.shape != columns.shape[1:]
            or not np.isfinite(columns).all()
            or not ((y >= 0) & (y <= 1)).all()
        ):
            raise ValueError(
                "BoostedTrees needs finite X of shape (n_rows, n_features), and one y in 0..1 for each row."
            )
        check_scalar(self.n_trees, "n_trees", Integral, min_val=1)
        check_scalar(self.depth, "depth", Integral, min_val=1, max_val=12)
        check_scalar(self.max_rows, "max_rows", Integral, min_val=1)
        for name in ("learning_rate", "l2"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1e9, include_boundaries="neither")
        rng = np.random.default_rng(self.random_state)
        sample = columns[:, rng.permutation(len(y))[:20_000]]
        cuts = np.quantile(sample, np.arange(1, _BINS) / _BINS, axis=1).T.astype(np.float32)
        bins = np.array([np.searchsorted(edges, column) for edges, column in zip(cuts, columns, strict=True)], np.uint8)

        prior = np.clip(y.mean(dtype=float), 1e-4, 1 - 1e-4)
        self.classes_, self.n_features_in_ = np.arange(2), len(columns)
        self.intercept_ = float(np.log(prior / (1 - prior)))
        self.features_ = np.empty((self.n_trees, self.depth), np.int32)
        self.thresholds_ = np.empty((self.n_trees, self.depth), np.float32)
        self.values_ = np.empty((self.n_trees, 2**self.depth), np.float32)
        margins = np.full(len(y), self.intercept_, np.float32)
        for tree in range(self.n_trees):
            rows = np.flatnonzero(rng.random(len(y), np.float32) < self.max_rows / len(y))
            estimate = expit(margins[rows])
            slopes = np.array([estimate - y[rows], estimate * (1 - estimate)])
            self._grow(tree, bins if len(rows) == len(y) else bins.take(rows, axis=1), cuts, slopes, rng)
            margins += _add_trees(
                columns, *(part[tree : tree + 1] for part in (self.features_, self.thresholds_, self.values_))
            )
        return self

    def _grow(
        self, tree: int, bins: np.ndarray, cuts: np.ndarray, slopes: np.ndarray, rng: np.random.Generator
    ) -> None:
        leaves, packed = np.zeros(bins.shape[1], np.uint32), _pack(*slopes)
        for depth in range(self.depth):
            allowed = rng.permutation(len(bins))[: (len(bins) + 1) // 2]
            feature, cut = _best_split(bins, allowed, *packed, leaves, 2**depth, float(self.l2))
            self.features_[tree, depth], self.thresholds_[tree, depth] = feature, cuts[feature, cut]
            leaves += leaves
            leaves += bins[feature] > cut
        slope, curvature = (np.bincount(leaves, values, 2**self.depth) for values in slopes)
        self.values_[tree] = -self.learning_rate * slope / (curvature + self.l2)

    def _check_state(self) -> None:
        """Check what the kernel takes on trust, since a fitted state may come from a file."""
        n_trees, depth = self.features_.shape
        arrays = self.features_, self.thresholds_, self.values_
        n_leaves = 2 ** min(depth, 62)
        expected = [((n_trees, depth), np.int32), ((n_trees, depth), np.float32), ((n_trees, n_leaves), np.float32)]
        if not (
            [(array.shape, array.dtype) for array in arrays] == expected
            and 0 <= self.features_.min() <= self.features_.max() < self.n_features_in_
            and np.isfinite(self.thresholds_).all()
            and abs(self.values_).max() < _LARGEST_LEAF
        ):
            raise ValueError("The arrays of the fitted BoostedTrees do not agree with each other")

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of 0 and of 1, (n_rows, 2)."""
        check_is_fitted(self)
        columns = np.ascontiguousarray(np.transpose(X), np.float32)
        self._check_state()
        if columns.ndim != 2 or len(columns) != self.n_features_in_:
            raise ValueError(f"X must have {self.n_features_in_} features, as in fit; got the shape {np.shape(X)}.")
        positive = expit(self.intercept_ + _add_trees(columns, self.features_, self.thresholds_, self.values_))
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> np.ndarray:
        """Return the more probable class."""
        return self.predict_proba(X).argmax(axis=1)
