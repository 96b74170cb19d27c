"""The features that tell whether the border between two superpixels is part of an object's outline."""

from typing import NamedTuple

import numpy as np

from skstp.pixels.analysis import Analysis
from skstp.proposals.diffusion import spread_in_time
from skstp.proposals.scene import Scene, colour_contrast, flow_contrast, motion_contrast
from skstp.table import FeatureTable


class Borders(NamedTuple):
    """The pairs (m, 2) of superpixels that touch in one frame, with a length and a row of features for each."""

    frame: int
    pairs: np.ndarray
    lengths: np.ndarray
    features: FeatureTable


def lasting_flow(scene: Scene, analysis: Analysis) -> np.ndarray:
    """Return the motion without the camera's, averaged along the flow: (n_superpixels, 2).

    Noise cancels in it, and two things that move alike for a moment stay apart.
    """
    return np.column_stack(
        [np.mean(spread_in_time(scene, axis, 0.85), axis=0) for axis in analysis.statistics.own_flow.T]
    )


def describe_borders(scene: Scene, analysis: Analysis, objectness: np.ndarray, flow: np.ndarray, frame: int) -> Borders:
    """Return the borders of one frame. ``flow`` is `lasting_flow`."""
    # Edges are in the order of the frames, and each is listed twice in `beside`.
    edges = slice(*scene.beside.starts[scene.offsets[frame : frame + 2]] // 2)
    pairs, values = analysis.spatial.pairs[edges], analysis.spatial.values[edges]
    ends = pairs.T.astype(np.intp)

    def step(cue: np.ndarray) -> np.ndarray:
        return abs(cue[ends[0]] - cue[ends[1]])

    columns = {
        "color": colour_contrast(analysis, edges),
        "edge": values[:, 4],
        "least_texture": analysis.statistics.texture[ends].min(axis=0),
        "motion": motion_contrast(analysis, edges),
        "lasting_motion": flow_contrast(flow, pairs, 0.1),
        "objectness": step(objectness),
        "relative_objectness": step(objectness) / (objectness[ends].sum(axis=0) + 0.02),
        "verticality": step(scene.y) / (step(scene.y) + step(scene.x) + 0.1),
    }
    return Borders(frame, pairs, values[:, 5].copy(), FeatureTable.from_columns(columns))


def guess_outlines(features: FeatureTable) -> np.ndarray:
    """Return how much each border looks like an outline, by a fixed rule that stands in where no model is fitted."""
    return np.square(features.select(["color", "motion", "objectness"]) @ np.array([0.5, 0.3, 6], np.float32))
