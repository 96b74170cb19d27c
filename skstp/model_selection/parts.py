"""The search space of a pipeline, put together from those of its parts."""

from collections.abc import Callable
from typing import Any

from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from skstp.flatten.flattener import UESFlattener
from skstp.model_selection.spaces import weight_space
from skstp.presets.loading import PRESETS
from skstp.presets.recipes import make_pipeline
from skstp.prim.merge import MergeClassifier
from skstp.prim.pairs import PairFeatureExtractor
from skstp.proposals.detector_sources import DetrSource
from skstp.proposals.foreground_tracker import ForegroundTracker
from skstp.proposals.proposer import TubeProposer
from skstp.proposals.random_prim import RandomPrimProposer
from skstp.proposals.ranker import TubeRanker
from skstp.proposals.sources import PrimSource, RegionTracker, TubeSource
from skstp.proposals.template_tracker import TemplateTracker
from skstp.runtime.estimator import as_tuple
from skstp.runtime.nested import NestedEstimator
from skstp.supervoxels.segmenter import AVERAGE_LINKAGE_ONLY, SupervoxelSegmenter

type Space = dict[str, Any]


def _segmenter(segmenter: SupervoxelSegmenter) -> Space:
    if segmenter._uses_cells():
        return {}
    fixed = set() if "average" in as_tuple(segmenter.linkage) else set(AVERAGE_LINKAGE_ONLY)
    if segmenter.alpha_2hop is None:  # A number would add the second-order edges, which are pixel work.
        fixed.add("alpha_2hop")
    return {name: values for name, values in weight_space().items() if name not in fixed}


def _flattener(flattener: UESFlattener) -> Space:
    if flattener.n_supervoxels is not None:
        return {"n_supervoxels": [50, 100, 300, 1000]}
    n_levels = len(set(flattener.levels)) if isinstance(flattener.levels, tuple | list) else flattener.levels
    return {"sigma": loguniform(1, 100)} if n_levels > 1 else {}


def _tracker() -> Space:
    return {"n_keyframes": [4, 8, 16], "n_seeds": [10, 20, 40, 80]}


def _pool() -> Space:
    return {"n_fused": [0, 30, 100, 200], "full_duration": [True, False]}


def _stopping_rule() -> Space:
    return {"stop_draw": ["step", "proposal"]}


def _random_prim(proposer: RandomPrimProposer) -> Space:
    return _tracker() | _pool() if proposer.rank else _stopping_rule() | {"full_duration": [True, False]}


# What to search in each kind of part. None of it may change the pixel work or the models of objectness, which are
# cached and take most of the time of a fit. Nor may it be idle in the part's mode.
_SPACES: dict[type, Callable[[Any], Space]] = {
    SupervoxelSegmenter: _segmenter,
    UESFlattener: _flattener,
    PairFeatureExtractor: lambda _: {"n_supervoxels": [100, 300, 1000, 3000]},
    RandomPrimProposer: _random_prim,
    TubeProposer: lambda _: _pool(),
    RegionTracker: lambda _: _tracker(),
    ForegroundTracker: lambda _: {"min_overlap": uniform(0.35, 0.3), "max_link_cost": uniform(2, 3.5)},
    DetrSource: lambda _: {"max_link_cost": uniform(2.5, 3.5), "head_score": uniform(0.9, 0.09)},
    PrimSource: lambda _: _stopping_rule(),
    TemplateTracker: lambda _: {"min_score": uniform(0.15, 0.55)},
    TubeRanker: lambda _: {"min_precision": uniform(0.15, 0.4), "score_power": loguniform(0.5, 4)},
    LogisticRegression: lambda _: {"alpha": loguniform(0.1, 1e4)},
}
# These reach the tubes only through randomized Prim, which adds almost nothing beside other sources.
_PRIM_ONLY = (SupervoxelSegmenter, UESFlattener, PairFeatureExtractor, MergeClassifier, PrimSource)


def list_parts(estimator: Any) -> dict[str, Any]:
    """Return the estimators nested in one by their parameters' names, with the defaults that a None stands for."""
    defaults = estimator._default_parts() if isinstance(estimator, NestedEstimator) else {}
    parts: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        if "__" not in name and isinstance(part := defaults.get(name) if value is None else value, BaseEstimator):
            parts |= {name: part} | {f"{name}__{inner}": nested for inner, nested in list_parts(part).items()}
    return parts


def _is_other_source(part: Any) -> bool:
    if isinstance(part, RandomPrimProposer):
        return part.rank
    return isinstance(part, TubeSource) and not isinstance(part, PrimSource)


def _idle_kinds(parts: list[Any]) -> tuple[type, ...]:
    """Return the kinds of part whose parameters hardly matter beside the others."""
    if any(map(_is_other_source, parts)):
        return _PRIM_ONLY
    return (PairFeatureExtractor,) if any(isinstance(part, UESFlattener) for part in parts) else ()


def pipeline_space(pipeline: BaseEstimator | None = None) -> Space:
    """Return the parameters that matter for a pipeline, with their ranges. None of them changes the pixel work.

    Parameters
    ----------
    pipeline : Pipeline or one of its steps, optional
        Parts that are your own are left as they are. By default, the space holds what can be searched in every preset.

    Returns
    -------
    dict
        For ``RandomizedSearchCV``, `VideoObjective` or `to_optuna`.

    Examples
    --------
    >>> from skstp import load_pipeline
    >>> ["propose__stop_draw" in pipeline_space(load_pipeline(preset)) for preset in ("paper", "default")]
    [True, False]
    """
    if pipeline is None:
        presets = [make_pipeline(preset).get_params() for preset in PRESETS]
        space = pipeline_space(make_pipeline("paper"))
        return {name: space[name] for name in space if all(own.get(name) is not None for own in presets)}
    parts = {"": pipeline} | {f"{name}__": part for name, part in list_parts(pipeline).items()}
    idle_kinds = _idle_kinds(list(parts.values()))
    idle = tuple(prefix for prefix, part in parts.items() if isinstance(part, idle_kinds))
    return {
        prefix + name: values
        for prefix, part in parts.items()
        for kind, space_of in _SPACES.items()
        if isinstance(part, kind) and not prefix.startswith(idle)
        for name, values in space_of(part).items()
    }
