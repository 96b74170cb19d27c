"""The features from which the objectness of a superpixel is estimated."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skstp.pixels.analysis import Analysis
from skstp.proposals.diffusion import distance_to, spread, spread_by_appearance, spread_in_space
from skstp.proposals.scene import Scene, colour_contrast, motion_contrast
from skstp.runtime.threads import thread_map
from skstp.table import FeatureTable


def _frame_means(scene: Scene, values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values * scene.area, scene.offsets[:-1]) / np.float32(scene.width * scene.height)


def _relative(scene: Scene, values: np.ndarray, floor: float) -> np.ndarray:
    """Map non-negative values into 0..1 by what is large in their own frame."""
    scale = np.sqrt(np.sqrt(_frame_means(scene, np.square(values * values))))[scene.frames] + np.float32(floor)
    return values / (values + scale)


def _offset_from_mass(scene: Scene, mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each superpixel's distance from the centre of ``mass`` in its frame: in spreads, and in frame sizes."""

    def mean(values: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(_frame_means(scene, values * mass) / (_frame_means(scene, mass) + 1e-12), 1.0)

    squares = [np.square(axis - mean(axis)[scene.frames]) for axis in (scene.x, scene.y)]
    spreads = sum(square / (mean(square) + 25)[scene.frames] for square in squares)
    return np.sqrt(spreads), np.sqrt((squares[0] + squares[1]) / (scene.width * scene.height))


def objectness_cues(scene: Scene, analysis: Analysis, n_jobs: int) -> FeatureTable:
    """Return what speaks for or against each superpixel being on an object."""
    statistics, pairs, on_rim = analysis.statistics, analysis.spatial.pairs, scene.rim > 0
    motion, colour = motion_contrast(analysis), colour_contrast(analysis)
    across, down = abs(2 * scene.x / scene.width - 1), abs(2 * scene.y / scene.height - 1)

    def enclosure(costs: np.ndarray) -> np.ndarray:
        """How hard it is to get there from the rim. Powers of the contrasts make weak borders nearly free."""
        return _relative(scene, distance_to(on_rim, pairs, costs), 0.05)

    by_both, by_motion, by_colour = thread_map(
        enclosure, [motion * colour, motion * motion, colour * colour * colour], n_jobs
    )
    cues = {
        "speed": _relative(scene, np.hypot(*statistics.own_flow.T), 0.1),
        "change": _relative(scene, statistics.change / (0.1 + statistics.texture), 1.0),
        "enclosure": by_both,
        "texture": statistics.texture,
    }
    activity = cues["speed"] * cues["change"] * cues["enclosure"]
    noisy = cues | {
        "motion_boundary": _relative(scene, statistics.motion_boundary, 0.01),
        "motion_enclosure": by_motion,
        "color_enclosure": by_colour,
    }
    *means, recent, lasting = thread_map(
        lambda job: spread(scene, *job),
        [*((values, 0.85) for values in noisy.values()), (activity, 0.6), (activity, 0.97)],
        n_jobs,
    )
    cues |= {f"mean_{name}": values for name, values in zip(noisy, means, strict=True)}
    cues |= {
        "center_distance": np.hypot(across, down),
        "border_proximity": np.maximum(across, down),
        "recent_activity": _relative(scene, recent, 1e-3),
        "lasting_activity": _relative(scene, lasting, 1e-3),
        "color_activity": _relative(scene, spread_by_appearance(scene, activity, scene.area), 1e-3),
        "border_color_similarity": spread_in_space(
            scene, spread_by_appearance(scene, np.maximum(across, down) > 0.85, scene.area)
        ),
    }
    hot = np.square(np.square(np.square(cues["recent_activity"])))
    cues["activity_mahalanobis"], cues["activity_distance"] = _offset_from_mass(scene, hot)
    return FeatureTable.from_columns(cues)
