"""The settings of each preset."""

from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skstp.proposals.merge import MergeClassifier
from skstp.proposals.pairs import PairFeatureExtractor
from skstp.proposals.proposer import RandomPrimProposer
from skstp.supervoxels.graph import Weights
from skstp.supervoxels.segmenter import SupervoxelSegmenter

# The winner of benchmarks/search.py.
_PAPER_WEIGHTS = Weights(
    alpha_mu=3.0,
    alpha_col=3.0,
    alpha_flow=3.0,
    alpha_mb=3.0,
    alpha_edge=0.3,
    alpha_2hop=3.0,
    alpha_mu_t=0.3,
    alpha_col_t=0.3,
    alpha_flow_t=3.0,
)


def _paper() -> dict[str, Any]:
    return {
        "supervoxels__linkage": "average",
        "supervoxels__resolution": 480,
        "supervoxels__n_superpixels": 1000,
        "supervoxels__flow": "dis",
        "supervoxels__backward_flow": True,
        "supervoxels__geodesic": True,
        **{f"supervoxels__{name}": value for name, value in _PAPER_WEIGHTS._asdict().items()},
        "supervoxels__alpha_dis": "auto",
        "pairs__n_supervoxels": 1000,
        "pairs__features": "paper",
        "merge__estimator": Pipeline([("scale", StandardScaler()), ("logistic", LogisticRegression(max_iter=1000))]),
        "merge__cv": None,
        "propose__n_proposals": 1000,
        "propose__rank": False,
        "propose__full_duration": True,
    }


def _fast() -> dict[str, Any]:
    return {"supervoxels__resolution": 280, "supervoxels__n_superpixels": 450, "supervoxels__flow": "dis-fast"}


def make_pipeline(preset: str = "default") -> Pipeline:
    """Return the unfitted pipeline of ``"default"``, ``"fast"`` or ``"paper"``."""
    recipes = {"default": dict, "fast": _fast, "paper": _paper}
    if preset not in recipes:
        raise ValueError(f"There is no preset {preset!r}. Choose one of {', '.join(recipes)}.")
    steps = [
        ("supervoxels", SupervoxelSegmenter()),
        ("pairs", PairFeatureExtractor()),
        ("merge", MergeClassifier()),
        ("propose", RandomPrimProposer()),
    ]
    return Pipeline(steps).set_params(**recipes[preset]())
