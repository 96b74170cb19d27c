"""The settings of each preset."""

from collections.abc import Callable
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skstp.presets.accurate import add_networks
from skstp.prim.merge import MergeClassifier
from skstp.prim.pairs import PairFeatureExtractor
from skstp.proposals.proposer import TubeProposer
from skstp.proposals.random_prim import RandomPrimProposer
from skstp.supervoxels.graph import Weights
from skstp.supervoxels.segmenter import SupervoxelSegmenter

# Found by Optuna on the training videos of benchmarks/search.py.
_TUNED = Weights(
    alpha_mu=3.78,
    alpha_col=4.31,
    alpha_flow=7.99,
    alpha_mb=0.28,
    alpha_edge=0.13,
    alpha_2hop=2.5,
    alpha_mu_t=5.08,
    alpha_col_t=0.32,
    alpha_flow_t=0.23,
)


def _of_segmenter(weights: Weights) -> dict[str, Any]:
    return {f"supervoxels__{name}": value for name, value in weights._asdict().items()}


def _paper() -> dict[str, Any]:
    return {
        "supervoxels__resolution": 480,
        "supervoxels__detail_resolution": None,
        "supervoxels__flow": "dis",
        "supervoxels__n_superpixels": 1000,
        "supervoxels__backward_flow": True,
        "supervoxels__geodesic": True,
        **_of_segmenter(_TUNED),
        "supervoxels__alpha_dis": "auto",
        "pairs__n_supervoxels": 300,
        "pairs__features": "paper",
        "merge__estimator": Pipeline([("scale", StandardScaler()), ("logistic", LogisticRegression(max_iter=1000))]),
        "merge__cv": None,
        "propose": RandomPrimProposer(n_proposals=1000, rank=False, full_duration=True, stop_draw="step"),
    }


def _fast() -> dict[str, Any]:
    return {
        "supervoxels__resolution": 192,
        "supervoxels__n_superpixels": 300,
        **_of_segmenter(_TUNED._replace(alpha_2hop=None)),
        "supervoxels__alpha_dis": 8.0,
        "pairs__n_supervoxels": 300,
        "propose__tracker__n_keyframes": 5,
        "propose__tracker__n_seeds": 12,
        "propose__prim__n_draws": 50,
        "propose__template__stride": 3,
        "propose__n_fused": 20,
    }


def make_pipeline(preset: str = "default") -> Pipeline:
    """Return the unfitted pipeline of ``"default"``, ``"fast"``, ``"paper"`` or ``"accurate"``."""
    if preset == "accurate":
        return add_networks(make_pipeline("default"))
    recipes: dict[str, Callable[[], dict[str, Any]]] = {"default": dict, "fast": _fast, "paper": _paper}
    if preset not in recipes:
        raise ValueError(f"There is no preset {preset!r}. Choose one of {', '.join(recipes)}, accurate.")
    steps = [
        ("supervoxels", SupervoxelSegmenter()),
        ("pairs", PairFeatureExtractor()),
        ("merge", MergeClassifier()),
        ("propose", TubeProposer(**TubeProposer()._default_parts())),  # spelt out, so that diagrams show the parts
    ]
    return Pipeline(steps).set_params(**recipes[preset]())
