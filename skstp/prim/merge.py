"""`MergeClassifier`: how likely two supervoxels are to belong to one object."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from skstp.learning.boosting import BoostedTrees
from skstp.learning.crossfit import assign_folds, canonical_order, held_out_models
from skstp.prim.pairs import PairGraph
from skstp.proposals.truth import training_pairs, training_truth
from skstp.runtime.estimator import Rule, VideoEstimator, integer, one_of
from skstp.runtime.threads import single_threaded

Examples = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class MergeGraph:
    """A `PairGraph`, and for each of its levels the probability that each pair belongs to one object."""

    graph: PairGraph
    probabilities: tuple[np.ndarray, ...]

    def __repr__(self) -> str:
        return f"MergeGraph({self.graph!r})"


class MergeClassifier(VideoEstimator):
    """Learn which neighbouring supervoxels belong to the same object (Oneata et al., section 4.2).

    A supervoxel belongs to an object if 60% of it lies in the object's masks, or else its boxes, counting only the
    frames where the object is annotated. Two of one object make a positive pair, and one of an object with any other
    a negative pair. Pairs outside every object are not used.

    Parameters
    ----------
    estimator : classifier or None
        Any scikit-learn classifier with ``predict_proba``. None is boosted trees.
    cv : int or None
        `fit_transform` gives each training video the probabilities of a model fitted without it, in this many folds,
        so that a ranker after it learns from what it will meet later. None gives it the final model's.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone of ``estimator``.
    n_pair_features_ : int
    """

    _learns = True
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": Rule(lambda value: hasattr(value, "predict_proba"), "a classifier with predict_proba")
        | one_of(None),
        "cv": integer(2) | one_of(None),
    }

    def __init__(self, estimator: Any = None, *, cv: int | None = 3) -> None:
        self.estimator = estimator
        self.cv = cv

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from each video's `PairGraph`, and its `Tubes` or boxes. ``groups`` matters to `fit_transform` only."""
        self._fit(self._check_records(X, PairGraph, "PairFeatureExtractor"), y)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> list[MergeGraph]:
        """Fit, and return each video's `MergeGraph`. Cross-fitting holds out videos of equal ``groups`` together."""
        graphs = self._check_records(X, PairGraph, "PairFeatureExtractor")
        order, examples = self._fit(graphs, y)
        if self.cv is None:
            return self.transform(graphs)
        folds = assign_folds(order, groups, len(graphs), self.cv)
        models = dict(zip(order, held_out_models(examples, folds, self._fit_model, self.estimator_), strict=True))
        return [self._apply(models[index], graph) for index, graph in enumerate(graphs)]

    def transform(self, X: Any) -> list[MergeGraph]:
        """Return the `MergeGraph` of each `PairGraph`."""
        self._check_fitted()
        graphs = self._check_records(X, PairGraph, "PairFeatureExtractor")
        return [self._apply(self.estimator_, graph) for graph in graphs]

    def _fit(self, graphs: list[PairGraph], y: Any) -> tuple[list[int], list[Examples]]:
        hierarchies = [graph.hierarchy for graph in graphs]
        truths = training_truth(hierarchies, y)
        order = canonical_order(hierarchies, truths)
        examples = [training_pairs(graphs[index], truths[index]) for index in order]
        model = self._fit_model(examples)
        if model is None:
            n_across, n_within = np.bincount(np.concatenate([labels for _, labels in examples]), minlength=2)
            names = ", ".join(graph.hierarchy.name for graph in graphs[:3]) + ", ..." * (len(graphs) > 3)
            raise ValueError(
                f"Training needs both classes of pair, but {names} gave {n_within} within an object and {n_across} "
                "across an object's border. Check that y holds boxes in pixels that cover part of the frame, "
                "raise n_supervoxels, or add videos."
            )
        self.estimator_, self.n_pair_features_ = model, examples[0][0].shape[1]
        return order, examples

    def _fit_model(self, examples: list[Examples]) -> Any:
        features, labels = map(np.concatenate, zip(*examples, strict=True))
        if len(np.unique(labels)) < 2:
            return None
        model = BoostedTrees(n_trees=60, learning_rate=0.2) if self.estimator is None else clone(self.estimator)
        with single_threaded():
            return model.fit(features, labels)

    def _apply(self, model: Any, graph: PairGraph) -> MergeGraph:
        if (n_features := graph.levels[0].features.shape[1]) != self.n_pair_features_:
            raise ValueError(
                f"MergeClassifier was fitted on {self.n_pair_features_} features, but {graph.hierarchy.name} has "
                f"{n_features}. Fit it again after changing PairFeatureExtractor(features=)."
            )
        with single_threaded():
            found = [model.predict_proba(level.features)[:, 1] if len(level.pairs) else () for level in graph.levels]
        return MergeGraph(graph, tuple(np.array(values, np.float32) for values in found))
