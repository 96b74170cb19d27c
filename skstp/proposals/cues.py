"""The features from which the objectness of a superpixel is estimated."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skstp.pixels.analysis import Analysis
from skstp.proposals.diffusion import distance_to, spread, spread_by_appearance, spread_in_space, spread_several
from skstp.proposals.scene import Scene, colour_contrast, motion_contrast
from skstp.runtime.threads import run_together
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


def _enclosure(scene: Scene, analysis: Analysis, costs: np.ndarray) -> np.ndarray:
    """Return how hard it is to get there from the rim. Powers of the contrasts make weak borders nearly free."""
    return _relative(scene, distance_to(scene.rim > 0, analysis.spatial.pairs, costs), 0.05)


def _off_centre(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    return abs(2 * scene.x / scene.width - 1), abs(2 * scene.y / scene.height - 1)


def objectness_cues(scene: Scene, analysis: Analysis, n_jobs: int) -> FeatureTable:
    """Return what speaks for or against each superpixel being on an object."""
    statistics, colour = analysis.statistics, colour_contrast(analysis)
    # The bottom of the frame often cuts through people, so it is no sample of the background.
    upper_rim = (scene.rim > 0) & (scene.boxes[:, 3] < scene.height)
    by_both, by_colour, barrier = run_together(
        lambda: _enclosure(scene, analysis, motion_contrast(analysis) * colour),
        lambda: _enclosure(scene, analysis, colour * colour * colour),
        lambda: distance_to(upper_rim, analysis.spatial.pairs, colour, summed=False).clip(max=3),
        n_jobs=n_jobs,
    )
    change, lightness = statistics.change / (0.1 + statistics.texture), statistics.colour[:, 0]
    cues = {"speed": _relative(scene, np.hypot(*statistics.own_flow.T), 0.1), "change": _relative(scene, change, 1.0)}
    activity = cues["speed"] * cues["change"] * by_both
    noisy = cues | {
        "absolute_change": change,
        "texture": statistics.texture,
        "motion_boundary": _relative(scene, statistics.motion_boundary, 0.01),
        "color_enclosure": by_colour,
        "color_barrier": barrier,
    }
    values, keeps = [*noisy.values(), activity, activity], [*[0.85] * len(noisy), 0.6, 0.97]
    *means, recent, lasting = spread_several(scene, values, keeps, n_jobs)
    cues |= {f"mean_{name}": values for name, values in zip(noisy, means, strict=True)}
    cues |= {
        "enclosure": by_both,
        "center_distance": np.hypot(*_off_centre(scene)),
        "relative_lightness": lightness - _frame_means(scene, lightness)[scene.frames],
        "recent_activity": _relative(scene, recent, 1e-3),
        "lasting_activity": _relative(scene, lasting, 1e-3),
        "color_activity": _relative(scene, spread_by_appearance(scene, activity, scene.area), 1e-3),
        "rim_color_similarity": spread_in_space(scene, spread_by_appearance(scene, upper_rim, scene.area)),
    }
    return FeatureTable.from_columns(cues)


def with_version_1_cues(table: FeatureTable, scene: Scene, analysis: Analysis) -> FeatureTable:
    """Return `objectness_cues` with those that only the models in pipeline files of version 1 read."""
    proximity = np.maximum(*_off_centre(scene))
    cues = {name: table[name] for name in table.names} | {
        "texture": analysis.statistics.texture,
        "mean_enclosure": spread(scene, table["enclosure"], 0.85),
        "mean_motion_enclosure": spread(scene, _enclosure(scene, analysis, np.square(motion_contrast(analysis))), 0.85),
        "border_proximity": proximity,
        "border_color_similarity": spread_in_space(scene, spread_by_appearance(scene, proximity > 0.85, scene.area)),
    }
    hot = np.square(np.square(np.square(table["recent_activity"])))
    cues["activity_mahalanobis"], cues["activity_distance"] = _offset_from_mass(scene, hot)
    return FeatureTable.from_columns(cues)
