"""`MergeClassifier`: how likely two supervoxels are to belong to one object."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.learning.boosting import BoostedTrees
from skstp.learning.crossfit import assign_folds, held_out_models
from skstp.learning.fractions import check_model, predict_fractions, seeded_clone
from skstp.learning.seeding import draw_seed
from skstp.learning.truth import labelled_videos
from skstp.prim.labels import training_pairs
from skstp.prim.pairs import PairGraph
from skstp.runtime.estimator import RANDOM_STATE, Rule, integer, one_of
from skstp.runtime.nested import NestedEstimator
from skstp.runtime.threads import single_threaded

type Examples = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class MergeGraph:
    """How likely the neighbouring supervoxels of one video are to lie on one object: what `MergeClassifier` returns.

    Attributes
    ----------
    graph : PairGraph
    probabilities : tuple of arrays of shape (n_pairs,)
        One for each level of the graph.
    """

    graph: PairGraph
    probabilities: tuple[np.ndarray, ...]

    @property
    def hierarchy(self) -> Hierarchy:
        return self.graph.hierarchy

    def __repr__(self) -> str:
        return f"MergeGraph({self.graph!r})"


class MergeClassifier(NestedEstimator):
    """Learn which neighbouring supervoxels belong to the same object (Oneata et al., section 4.2).

    A supervoxel belongs to an object if 60% of it lies in the object's masks, or else its boxes, counting only the
    frames where the object is annotated. Two of one object make a positive pair, and one of an object with any other
    a negative pair. Pairs outside every object are not used.

    Parameters
    ----------
    estimator : classifier or None, default None
        Any scikit-learn classifier with ``predict_proba``. None is ``BoostedTrees(n_trees=60, learning_rate=0.2)``.
    cv : int or None, default 3
        `fit_transform` gives each training video the probabilities of a model fitted without it, in this many folds,
        so that a ranker after it learns from what it will meet later. None gives it the final model's.
    random_state : int, RandomState or None, default 0
        The seed of an estimator whose own ``random_state`` is None.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone of ``estimator``.
    feature_names_in_ : array of str
        The pair features that it learned from. `transform` refuses any others.
    n_pair_features_ : int
    """

    _learns = True
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": Rule(lambda value: hasattr(value, "predict_proba"), "a classifier with predict_proba")
        | one_of(None),
        "cv": integer(2) | one_of(None),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self, estimator: Any = None, *, cv: int | None = 3, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from each video's `PairGraph`, and its `Tubes` or boxes. ``groups`` matters to `fit_transform` only."""
        self._fit(self._check_records(X, PairGraph, "PairFeatureExtractor"), y, draw_seed(self.random_state))
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> list[MergeGraph]:
        """Fit, and return each video's `MergeGraph`. Cross-fitting holds out videos of equal ``groups`` together."""
        graphs, seed = self._check_records(X, PairGraph, "PairFeatureExtractor"), draw_seed(self.random_state)
        examples, models = self._fit(graphs, y, seed), {}
        if self.cv is not None:
            folds = assign_folds(examples, groups, len(graphs), self.cv)
            models = held_out_models(examples, folds, partial(self._fit_model, seed=seed), self.estimator_)
        return [self._apply(models.get(index, self.estimator_), graph) for index, graph in enumerate(graphs)]

    def transform(self, X: Any) -> list[MergeGraph]:
        """Return the `MergeGraph` of each `PairGraph`."""
        self._check_fitted()
        graphs = self._check_records(X, PairGraph, "PairFeatureExtractor")
        return [self._apply(self.estimator_, graph) for graph in graphs]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the pair features, which the records carry on beside the probabilities."""
        self._check_fitted()
        return self.feature_names_in_.copy()

    def _default_parts(self) -> dict[str, Any]:
        return {"estimator": BoostedTrees(n_trees=60, learning_rate=0.2)}

    def _check_state(self) -> None:
        check_model(self.estimator_, self.feature_names_in_)

    def _fit(self, graphs: list[PairGraph], y: Any, seed: int) -> dict[int, Examples]:
        truths = labelled_videos([graph.hierarchy for graph in graphs], y)
        for graph in graphs:
            _check_names(graphs[0].feature_names, graph)
        examples = {index: training_pairs(graphs[index], truth) for index, truth in truths.items()}
        model = self._fit_model(list(examples.values()), seed)
        if model is None:
            n_across, n_within = np.bincount(np.concatenate([labels for _, labels in examples.values()]), minlength=2)
            names = ", ".join(graph.hierarchy.name for graph in graphs[:3]) + ", ..." * (len(graphs) > 3)
            raise ValueError(
                f"Training needs both classes of pair, but {names} gave {n_within} within an object and {n_across} "
                "across an object's border. Check that y holds boxes in pixels that cover part of the frame, "
                "raise n_supervoxels, or add videos."
            )
        self.estimator_, self.feature_names_in_ = model, np.array(graphs[0].feature_names, object)
        self.n_pair_features_ = len(self.feature_names_in_)
        return examples

    def _fit_model(self, examples: list[Examples], seed: int) -> Any:
        features, labels = map(np.concatenate, zip(*examples, strict=True))
        if len(np.unique(labels)) < 2:
            return None
        with single_threaded():
            return seeded_clone(self._part("estimator"), seed).fit(features, labels)

    def _apply(self, model: Any, graph: PairGraph) -> MergeGraph:
        _check_names(tuple(self.feature_names_in_), graph)
        with single_threaded():
            return MergeGraph(graph, tuple(predict_fractions(model, level.features.values) for level in graph.levels))


def _check_names(fitted: tuple[str, ...], graph: PairGraph) -> None:
    if graph.feature_names != fitted:
        differing = ", ".join(sorted({*fitted} ^ {*graph.feature_names})) or "their order"
        raise ValueError(
            f"MergeClassifier was fitted on {len(fitted)} features, but {graph.hierarchy.name} has "
            f"{len(graph.feature_names)} (they differ in {differing}). "
            "Fit it again after changing PairFeatureExtractor(features=)."
        )
