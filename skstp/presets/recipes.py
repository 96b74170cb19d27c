"""The settings of each preset."""

from collections.abc import Callable
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skstp.proposals.merge import MergeClassifier
from skstp.proposals.pairs import PairFeatureExtractor
from skstp.proposals.proposer import RandomPrimProposer
from skstp.supervoxels.segmenter import SupervoxelSegmenter


def _paper() -> dict[str, Any]:
    return {
        "supervoxels__resolution": 480,
        "supervoxels__n_superpixels": 1000,
        "supervoxels__backward_flow": True,
        "supervoxels__geodesic": True,
        "supervoxels__alpha_2hop": 3.0,
        "supervoxels__alpha_dis": "auto",
        "pairs__n_supervoxels": 300,
        "pairs__features": "paper",
        "merge__estimator": Pipeline([("scale", StandardScaler()), ("logistic", LogisticRegression(max_iter=1000))]),
        "merge__cv": None,
        "propose__n_proposals": 1000,
        "propose__rank": False,
        "propose__full_duration": True,
        "propose__stop_draw": "step",
    }


def _fast() -> dict[str, Any]:
    return {
        "supervoxels__resolution": 300,
        "supervoxels__n_superpixels": 450,
        "supervoxels__flow": "dis-fast",
        "propose__n_keyframes": 6,
        "propose__n_seeds": 20,
        "propose__n_fused": 50,
    }


def make_pipeline(preset: str = "default") -> Pipeline:
    """Return the unfitted pipeline of ``"default"``, ``"fast"`` or ``"paper"``."""
    recipes: dict[str, Callable[[], dict[str, Any]]] = {"default": dict, "fast": _fast, "paper": _paper}
    if preset not in recipes:
        raise ValueError(f"There is no preset {preset!r}. Choose one of {', '.join(recipes)}.")
    steps = [
        ("supervoxels", SupervoxelSegmenter()),
        ("pairs", PairFeatureExtractor()),
        ("merge", MergeClassifier()),
        ("propose", RandomPrimProposer()),
    ]
    return Pipeline(steps).set_params(**recipes[preset]())
