"""Ready search spaces. They are plain dicts in scikit-learn's form, so edit them freely."""

from collections.abc import Mapping, Sequence
from typing import Any

from scipy.stats import loguniform

WEIGHTS = (
    "alpha_mu",
    "alpha_col",
    "alpha_flow",
    "alpha_mb",
    "alpha_edge",
    "alpha_2hop",
    "alpha_mu_t",
    "alpha_col_t",
    "alpha_flow_t",
)


def _weight_names(step: str | None) -> list[str]:
    return [f"{step}__{name}" if step else name for name in WEIGHTS]


def weight_grid(values: Sequence[float] = (0.3, 3.0), *, step: str | None = None) -> dict[str, Any]:
    """Return the paper's 9D grid over the weights of `SupervoxelSegmenter`, for ``GridSearchCV``.

    ``step`` is the segmenter's name in a pipeline.
    """
    return {name: list(values) for name in _weight_names(step)}


def weight_space(low: float = 0.1, high: float = 10.0, *, step: str | None = None) -> dict[str, Any]:
    """Return log-uniform ranges of the nine weights, for ``RandomizedSearchCV``, `run_study` or `to_optuna`.

    ``step`` is the segmenter's name in a pipeline.
    """
    if not 0 < low < high:
        raise ValueError(f"The range of the weights must satisfy 0 < low < high; got {low} and {high}.")
    return {name: loguniform(low, high) for name in _weight_names(step)}


def to_optuna(space: Mapping[str, Any]) -> dict[str, Any]:
    """Translate a space for ``OptunaSearchCV``.

    Its values may be lists, SciPy's ``uniform``, ``loguniform`` and ``randint``, or Optuna's own distributions.
    """
    from optuna import distributions  # an extra, which scikit-learn's searches do without

    def translate(name: str, values: Any) -> Any:
        if isinstance(values, distributions.BaseDistribution):
            return values
        if isinstance(values, list | tuple):
            return distributions.CategoricalDistribution(values)
        family = getattr(getattr(values, "dist", None), "name", None)
        if family in ("randint", "uniform", "loguniform"):
            low, high = values.support()
            if family == "randint":
                return distributions.IntDistribution(int(low), int(high))
            return distributions.FloatDistribution(float(low), float(high), log=family == "loguniform")
        raise TypeError(f"{name} must be a list, or a uniform, loguniform, randint or Optuna distribution: {values!r}.")

    return {name: translate(name, values) for name, values in space.items()}
