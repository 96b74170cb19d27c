"""Bring the estimators of earlier versions of the pipeline format up to the present one.

A migration works on the JSON document, so it needs none of the earlier classes.
"""

from typing import Any

# Version 1 stored no names: these are the features that its models read, in order.
_PAIR_FEATURES = """
    color flow size fill size2d fill2d duration overlap mean_color motion_difference relative_motion_difference
    border_color border_motion border_edge border_share flow_share size_ratio small_size2d least_speed most_speed
    least_change most_change least_texture most_texture most_rim
"""
_SUPERPIXEL_FEATURES = """
    speed change enclosure texture mean_speed mean_change mean_enclosure mean_texture mean_motion_boundary
    mean_motion_enclosure mean_color_enclosure center_distance border_proximity recent_activity lasting_activity
    color_activity border_color_similarity activity_mahalanobis activity_distance
"""
_STILL_REGION_FEATURES = """
    box_area fill aspect_ratio perimeter frame_border_share extent boundary_color boundary_color_margin inner_color
    leakage histogram_contrast mean_color_enclosure mean_texture mean_color_enclosure_contrast mean_texture_contrast
"""
_MOVING_REGION_FEATURES = """
    center_distance boundary_motion boundary_motion_margin objectness_recall objectness_iou surround_ratio
    surround_objectness mean_speed mean_change lasting_activity objectness mean_speed_contrast mean_change_contrast
    lasting_activity_contrast objectness_contrast
"""
_TUBE_FEATURES = """
    region_score visible_region_score lower_quartile_region_score median_region_score max_region_score
    relative_region_score still_region_score relative_still_region_score frame_to_frame_iou log_area_spread
    visible_share duration mean_agreement close_agreement source_threshold source_tracker source_fused
"""


def _estimator(name: str, **state: Any) -> dict[str, Any]:
    return {"class": name, "parameters": {}, "state": state}


def _nest_proposer(state: dict[str, Any]) -> dict[str, Any] | None:
    """Return the four models of a ranking `RandomPrimProposer` as the parts of a `TubeProposer`."""
    if state["ranker_"] is None:
        return None
    objectness = _estimator(
        "ObjectnessEstimator",
        estimator_=state["objectness_model_"],
        feature_names_in_={"names": _SUPERPIXEL_FEATURES.split()},
        region_estimator_=state["shape_model_"],
        region_feature_names_={"names": (_STILL_REGION_FEATURES + _MOVING_REGION_FEATURES).split()},
        still_region_estimator_=state["still_shape_model_"],
        still_region_feature_names_={"names": _STILL_REGION_FEATURES.split()},
    )
    sources = {
        "threshold": _estimator("ThresholdSource"),
        "tracker": _estimator("RegionTracker"),
        "prim": _estimator("PrimSource", sizes_=state["sizes_"]),
    }
    pairs = [{"tuple": [name, source]} for name, source in sources.items()]
    ranker = _estimator(
        "TubeRanker",
        estimator_=state["ranker_"],
        precision_estimator_=state["ranker_"],
        feature_names_in_={"names": _TUBE_FEATURES.split()},
    )
    proposer = _estimator("TubeProposer", objectness_=objectness, sources_={"dict": {"list": pairs}}, ranker_=ranker)
    return proposer | {"parameters": {"sources": {"list": pairs}}}


def from_version_1(node: dict[str, Any]) -> dict[str, Any]:
    """Return one object of a version 1 document as version 2 has it."""
    match node:
        case {"class": "MergeClassifier", "state": {"n_pair_features_": count} as state}:
            return node | {"state": state | {"feature_names_in_": {"names": _PAIR_FEATURES.split()[:count]}}}
        case {"class": "RandomPrimProposer", "state": {"sizes_": sizes} as state}:
            return node | {"state": {"sizes_": sizes, "proposer_": _nest_proposer(state)}}
    return node


def from_version_2(node: dict[str, Any]) -> dict[str, Any]:
    """Return one object of a version 2 document as version 3 has it."""
    match node:
        case {"class": "ObjectnessEstimator", "state": {"estimator_": _} as state}:
            return node | {"state": state | {"template_": None}}
        case {"class": "TubeRanker", "parameters": {"score_power": {"tuple": _}} as parameters}:
            return node | {"parameters": {key: value for key, value in parameters.items() if key != "score_power"}}
    return node


def from_version_3(node: dict[str, Any]) -> dict[str, Any]:
    """Return one object of a version 3 document as version 4 has it."""
    match node:
        case {"class": "SupervoxelSegmenter", "parameters": parameters}:
            return node | {"parameters": parameters | {"detail_resolution": None}}
    return node


def from_version_4(node: dict[str, Any]) -> dict[str, Any]:
    """Return one object of a version 4 document as version 5 has it."""
    match node:
        case {"class": "LogisticRegression", "parameters": {"C": inverse, **others}}:  # scikit-learn is dropping C
            return node | {"parameters": others | {"alpha": 1 / inverse}}
    return node


MIGRATIONS = from_version_1, from_version_2, from_version_3, from_version_4
