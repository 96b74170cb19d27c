"""Pair features of the user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.pixels.statistics import Statistics
from skstp.prim.regions import group_sums


@dataclass(frozen=True, eq=False, repr=False)
class SupervoxelPairs:
    """The neighbouring supervoxels of one level, as a callable of ``PairFeatureExtractor(features=)`` receives them.

    Attributes
    ----------
    hierarchy : Hierarchy
        It has the ``superpixels`` and the ``video``.
    statistics : Statistics
        Arrays with a row for each superpixel, such as ``colour``, ``own_flow`` and ``centroids``.
    labels : int array of shape (n_superpixels,)
        The supervoxel of each superpixel.
    pairs : int array of shape (n_pairs, 2)
        The supervoxels of each pair, the smaller one first.

    Examples
    --------
    >>> def height_difference(level):
    ...     first, second = level.means(level.statistics.centroids[:, 1])
    ...     return abs(first - second)
    """

    hierarchy: Hierarchy
    statistics: Statistics
    labels: np.ndarray
    pairs: np.ndarray

    def __len__(self) -> int:
        return len(self.pairs)

    def means(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        """Average values (n_superpixels, ...) by area, over the first and over the second supervoxel of each pair."""
        values, area = np.asarray(values), self.statistics.area[:, None]
        if values.shape[:1] != self.labels.shape:
            raise ValueError(f"means takes a row for each of {len(area)} superpixels; got the shape {values.shape}.")
        sums = group_sums(self.labels, np.hstack([area, area * values.reshape(len(area), -1)]), self.labels.max() + 1)
        means = (sums[:, 1:] / sums[:, :1]).reshape(-1, *values.shape[1:])
        return means[self.pairs[:, 0]], means[self.pairs[:, 1]]

    def __repr__(self) -> str:
        return f"SupervoxelPairs({len(self)} pairs of {self.labels.max() + 1} supervoxels)"


type PairFunction = Callable[[SupervoxelPairs], Any]


def add_columns(columns: dict[str, np.ndarray], function: PairFunction, level: SupervoxelPairs) -> None:
    """Add what a user's function makes of a level to its features."""
    own_name, found = getattr(function, "__name__", type(function).__name__), function(level)
    if not isinstance(found, Mapping):
        found = np.asarray(found, np.float32)
        found = {f"{own_name}_{k}": each for k, each in enumerate(found.T)} if found.ndim == 2 else {own_name: found}
    for name, values in found.items():
        values = np.asarray(values, np.float32)
        if values.shape != (len(level),) or not np.isfinite(values).all():
            fault = f"the shape {values.shape}" if values.shape != (len(level),) else "NaN or infinity"
            raise ValueError(
                f"features={own_name} must give a finite number for each of the {len(level)} pairs of "
                f"{level.hierarchy.name}, but {name!r} has {fault}."
            )
        if str(name) in columns:
            raise ValueError(f"Two pair features are called {name!r}. Rename the function, or return a dict by name.")
        columns[str(name)] = values
