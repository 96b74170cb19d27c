"""The measures as scorers, for the ``scoring=`` of scikit-learn and Optuna."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline

from skstp.metrics.hierarchy import hierarchy_score
from skstp.metrics.overlap import average_overlap
from skstp.metrics.proposals import Overlap, corloc, mbao

Scorer = Callable[[Any, Any, Any], float]


def make_bao_scorer(n_proposals: int | None = None, *, overlap: Overlap = average_overlap) -> Scorer:
    """Return a scorer of `mbao`. Any number of these and of CorLoc scorers share one prediction of a fold."""
    return make_scorer(mbao, n_proposals=n_proposals, overlap=overlap)


def make_corloc_scorer(
    n_proposals: int | None = None, threshold: float = 0.5, *, overlap: Overlap = average_overlap
) -> Scorer:
    """Return a scorer of `corloc`."""
    return make_scorer(corloc, n_proposals=n_proposals, threshold=threshold, overlap=overlap)


def hierarchy_scorer(estimator: Any, X: Any, y: Any, *, per_frame: bool = True) -> float:
    """Score a `SupervoxelSegmenter`, or the one that a pipeline starts with, by `hierarchy_score`."""
    segmenter = estimator[0] if isinstance(estimator, Pipeline) else estimator
    return hierarchy_score(y, segmenter.transform(X), per_frame=per_frame)


def make_hierarchy_scorer(*, per_frame: bool = True) -> Scorer:
    """Return `hierarchy_scorer` with ``per_frame`` set."""
    return partial(hierarchy_scorer, per_frame=per_frame)


bao_scorer = make_bao_scorer()
corloc_scorer = make_corloc_scorer()
