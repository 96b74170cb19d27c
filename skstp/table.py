"""A table of features whose columns are found by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable:
    """Named features of some items. ``table["speed"]`` is one column.

    Attributes
    ----------
    names : tuple of str
    values : float32 array of shape (n_rows, n_features)
    """

    names: tuple[str, ...]
    values: np.ndarray

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> FeatureTable:
        # Each column stays contiguous, which is the layout that the trees read.
        return cls(tuple(columns), np.array(list(columns.values()), np.float32).T)

    @classmethod
    def concatenate(cls, tables: Sequence[FeatureTable]) -> FeatureTable:
        """Return the rows of several tables, with the columns of the first."""
        return cls(tables[0].names, np.concatenate([table.select(tables[0].names) for table in tables]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.select([name])[:, 0]

    def take(self, rows: np.ndarray) -> FeatureTable:
        """Return the table of some rows."""
        return FeatureTable(self.names, self.values[rows])

    def select(self, names: Sequence[str] | np.ndarray) -> np.ndarray:
        """Return these columns, in this order, as an array (n_rows, n_names)."""
        if tuple(names) == self.names:
            return self.values
        if missing := [name for name in names if name not in self.names]:
            raise ValueError(f"There is no feature {missing[0]!r}. The features are {', '.join(self.names)}.")
        return self.values.T[[self.names.index(name) for name in names]].T

    def __repr__(self) -> str:
        return f"FeatureTable({len(self)} rows, {len(self.names)} features)"
