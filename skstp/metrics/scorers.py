"""The measures as scorers, for the ``scoring=`` of scikit-learn and Optuna."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any, Literal
from weakref import WeakKeyDictionary

from sklearn.metrics._scorer import _Scorer  # What make_scorer returns. Only these can share a prediction.
from sklearn.pipeline import Pipeline

from skstp.hierarchy import Hierarchy
from skstp.metrics.hierarchy import Average, hierarchy_score
from skstp.metrics.overlap import average_overlap
from skstp.metrics.pairing import check_count
from skstp.metrics.proposals import Overlap, corloc, mbao
from skstp.metrics.segmentation import DAVIS_PROPOSALS, j_and_f
from skstp.metrics.tracking import hota, idf1

type Scorer = Callable[[Any, Any, Any], float]
type Count = int | Literal["auto"] | None

# scikit-learn hands all the scorers of one fold the same caller, and drops it after them, which empties this again.
_PREDICTIONS: WeakKeyDictionary[Any, dict[Count, Any]] = WeakKeyDictionary()


def _is_enough(made: Count, wanted: Count) -> bool:
    return made == wanted or (not isinstance(made, str | None) and not isinstance(wanted, str | None) and made > wanted)


def _own_count(estimator: Any) -> tuple[str | None, Count]:
    """Return the name and the value of the estimator's outermost ``n_proposals``, or None twice if it has none."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    counts = [(name, value) for name, value in parameters.items() if name.rpartition("__")[2] == "n_proposals"]
    return min(counts, key=lambda count: count[0].count("__"), default=(None, None))


class TubeScorer(_Scorer):
    """A scorer that has the estimator make the number of tubes that it scores, whatever the estimator is set to.

    Parameters
    ----------
    measure : callable
        It takes ``y_true, y_pred, n_proposals`` and the ``options``.
    n_proposals : int, "auto" or None
        None scores as many as the estimator is set to make.
    """

    def __init__(self, measure: Callable[..., float], n_proposals: Count, **options: Any) -> None:
        self.measure, self.n_proposals = measure, n_proposals
        self.n_scored = None if n_proposals == "auto" else n_proposals
        check_count(self.n_scored)
        super().__init__(measure, 1, {"n_proposals": n_proposals, **options})

    def predict(self, estimator: Any, X: Any, earlier: dict[Count, Any]) -> Any:
        """Return tubes that begin with the ``n_proposals``. ``earlier`` keeps the predictions of X by their count."""
        estimator = getattr(estimator, "best_estimator_", estimator)  # A fitted search predicts with that alone.
        name, own = _own_count(estimator)
        is_served = name is None or self.n_proposals is None or _is_enough(own, self.n_proposals)
        count = own if is_served else self.n_proposals
        # Fewer proposals are the head of a longer list, so a longer one serves too.
        for made, y_pred in earlier.items():
            if made == count or _is_enough(made, self.n_proposals):
                return y_pred
        if name and count != own:
            estimator = deepcopy(estimator).set_params(**{name: count})
        earlier[count] = estimator.predict(X)
        return earlier[count]

    def _score(self, method_caller: Any, estimator: Any, X: Any, y_true: Any, **kwargs: Any) -> float:
        y_pred = self.predict(estimator, X, _PREDICTIONS.setdefault(method_caller, {}))
        return self.measure(y_true, y_pred, **self._kwargs | {"n_proposals": self.n_scored} | kwargs)


def make_bao_scorer(n_proposals: Count = None, *, overlap: Overlap = average_overlap) -> Scorer:
    """Return a scorer of `mbao`.

    Parameters
    ----------
    n_proposals : int, "auto" or None, default None
        The tubes to score. If the pipeline is set to make fewer, a copy of it makes these. None takes the pipeline's
        own setting. The scorers of a fold share a prediction wherever it holds the tubes that they need.
    overlap : callable
        As in `bao`.
    """
    return TubeScorer(mbao, n_proposals, overlap=overlap)


def make_corloc_scorer(
    n_proposals: Count = None, threshold: float = 0.5, *, overlap: Overlap = average_overlap
) -> Scorer:
    """Return a scorer of `corloc`. ``n_proposals`` is as in `make_bao_scorer`."""
    return TubeScorer(corloc, n_proposals, threshold=threshold, overlap=overlap)


def make_hota_scorer(n_proposals: Count = "auto") -> Scorer:
    """Return a scorer of `hota`. ``n_proposals`` is as in `make_bao_scorer`; by default, one tube for each object."""
    return TubeScorer(hota, n_proposals)


def make_idf1_scorer(n_proposals: Count = "auto") -> Scorer:
    """Return a scorer of `idf1`. ``n_proposals`` is as in `make_bao_scorer`; by default, one tube for each object."""
    return TubeScorer(idf1, n_proposals)


def make_j_and_f_scorer(n_proposals: Count = DAVIS_PROPOSALS) -> Scorer:
    """Return a scorer of `j_and_f`. ``n_proposals`` is as in `make_bao_scorer`; by default, the 20 of DAVIS 2017."""
    return TubeScorer(j_and_f, n_proposals)


def _transformers(estimator: Any) -> Iterator[Any]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _transformers(step)
    elif hasattr(estimator, "transform"):
        yield estimator


def segment(estimator: Any, X: Any) -> list[Hierarchy]:
    """Return the last hierarchies that the steps of an estimator make of X: the slices, if it takes any."""
    hierarchies = None
    for step in _transformers(estimator):
        X = step.transform(X)
        if all(isinstance(record, Hierarchy) for record in X):
            hierarchies = X
        elif hierarchies is not None:
            break
    if hierarchies is None:
        raise TypeError(f"No step of this {type(estimator).__name__} makes a Hierarchy. Score a SupervoxelSegmenter.")
    return hierarchies


def hierarchy_scorer(
    estimator: Any, X: Any, y: Any, *, per_frame: bool = True, masks: bool = False, average: Average = "frames"
) -> float:
    """Score a `SupervoxelSegmenter`, a `UESFlattener`, or those steps of a pipeline, by `hierarchy_score`."""
    return hierarchy_score(y, segment(estimator, X), per_frame=per_frame, masks=masks, average=average)


def make_hierarchy_scorer(*, per_frame: bool = True, masks: bool = False, average: Average = "frames") -> Scorer:
    """Return `hierarchy_scorer` with the options of `hierarchy_score` set."""
    # A study knows its scorer by the repr, which must not change with options that are left as they are.
    options: dict[str, Any] = {"masks": masks} if masks else {}
    options |= {} if average == "frames" else {"average": average}
    return partial(hierarchy_scorer, per_frame=per_frame, **options)


bao_scorer = make_bao_scorer()
corloc_scorer = make_corloc_scorer()
hota_scorer = make_hota_scorer()
idf1_scorer = make_idf1_scorer()
j_and_f_scorer = make_j_and_f_scorer()
