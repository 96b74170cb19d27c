"""mBAO and CorLoc against the number of proposals, as in figures 5 and 6 of Oneata et al."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from skstp.metrics.proposals import bao_curves
from skstp.tubes import Tubes


def proposal_counts(y_pred: Sequence[Any], n_points: int = 40) -> list[int]:
    """Return counts from 1 to the most tubes of any video, evenly spaced on a logarithmic axis."""
    most = max([1, *(len(tubes if isinstance(tubes, Tubes) else Tubes(tubes)) for tubes in y_pred)])
    return np.unique(np.geomspace(1, most, n_points).round().astype(int)).tolist()


class _CurveDisplay:
    _measure: ClassVar[str]
    _label: ClassVar[str]

    def __init__(self, n_proposals: Any, scores: Any, *, name: str | None = None) -> None:
        self.n_proposals = np.asarray(n_proposals)
        self.scores = np.asarray(scores)
        self.name = name

    def plot(self, ax: Axes | None = None, **line_options: Any) -> Self:
        """Draw the curve, on a new figure by default. Further options go to Matplotlib's ``plot``."""
        if ax is None:
            _, ax = plt.subplots()
        defaults = {"label": self.name, "marker": "o" if len(self.scores) == 1 else None}
        (self.line_,) = ax.plot(self.n_proposals, self.scores, **(defaults | line_options))  # type: ignore[arg-type]
        ax.set(xscale="log", xlabel="number of proposals", ylabel=self._label, ylim=(0, 1.02))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.grid(alpha=0.3)
        if ax.get_legend_handles_labels()[0]:
            for text in ax.legend(loc="lower right").get_texts():
                text.set_parse_math(False)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        n_proposals: Sequence[int] | None = None,
        threshold: float = 0.5,
        name: str | None = None,
        ax: Axes | None = None,
        **line_options: Any,
    ) -> Self:
        """Score proposals and draw the curve.

        Parameters
        ----------
        y_true, y_pred : sequence of Tubes or of arrays of boxes
            The objects and the proposals of each video.
        n_proposals : sequence of int, optional
            Where to score. By default from 1 to all the proposals.
        threshold : float
            For CorLoc, the overlap above which an object counts as found.
        name : str, optional
            The curve's entry in the legend.
        ax : matplotlib Axes, optional
        """
        counts = proposal_counts(y_pred) if n_proposals is None else n_proposals
        curves = bao_curves(y_true, y_pred, counts, threshold=threshold)
        return cls(curves.n_proposals, getattr(curves, cls._measure), name=name).plot(ax, **line_options)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, **options: Any) -> Self:
        """Predict with a fitted pipeline, and go on as `from_predictions`."""
        return cls.from_predictions(y, estimator.predict(X), **options)


class BAOCurveDisplay(_CurveDisplay):
    """The mean best average overlap against the number of proposals.

    Make one with `from_predictions` or `from_estimator`.

    Parameters
    ----------
    n_proposals, scores : array of shape (n_points,)
    name : str, optional
        The curve's entry in the legend.

    Attributes
    ----------
    line_, ax_, figure_
        What was drawn, and where.

    Examples
    --------
    >>> truth, tubes = Tubes([[0, 0, 4, 4]]), Tubes([[[0, 0, 4, 1]], [[0, 0, 4, 3]]])
    >>> BAOCurveDisplay.from_predictions([truth], [tubes]).scores
    array([0.25, 0.75])
    """

    _measure, _label = "mbao", "mBAO"


class CorLocCurveDisplay(_CurveDisplay):
    """The share of objects that are found, against the number of proposals. It is used as `BAOCurveDisplay` is."""

    _measure, _label = "corloc", "CorLoc"
