"""The features that tell whether a box holds one whole object of the foreground."""

import cv2
import numpy as np

from skstp.pixels.background import FOREGROUND, gradient
from skstp.pixels.blobs import Blobs
from skstp.runtime.jit import kernel

N_BANDS = 4
_BANDS = [(band / N_BANDS, (band + 1) / N_BANDS) for band in range(N_BANDS)]
_SLICES = [(k / 8, (k + 1) / 8) for k in range(8)]

# Cells as x0, y0, x1, y1 in shares of a box. A cell is at least a pixel thick.
_FILL_CELLS: dict[str, list[tuple[float, ...]]] = {
    "grid": [(x0, y0, x1, y1) for y0, y1 in _BANDS for x0, x1 in ((0, 0.25), (0.33, 0.67), (0.75, 1))],
    "columns": [(x0, 0, x1, 1) for x0, x1 in _SLICES],
    "rows": [(0, y0, 1, y1) for y0, y1 in _SLICES],
    "touching": [(-0.01, 0, 0, 1), (1, 0, 1.01, 1), (0, -0.01, 1, 0), (0, 1, 1, 1.01)],
    "beside": [(-0.33, 0, 0, 1), (1, 0, 1.33, 1), (0, -0.2, 1, 0), (0, 1, 1, 1.2)],
    "around": [(-0.5, -0.25, 1.5, 1.25), (-2, -1, 3, 2)],
}
_STRENGTH_CELLS = [(0, 0, 1, 1), (0.25, 0.25, 0.75, 0.75), (-0.1, -0.1, 1.1, 1.1)]
_COLOUR_CELLS = [(x0, y0, x1, y1) for y0, y1 in _BANDS for x0, x1 in ((0, 0.5), (0.5, 1))]


@kernel
def _cell_sums(table: np.ndarray, boxes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the sums in each cell of each box from a summed-area table with channels, and last the cell's area."""
    height, width, n_channels = table.shape[0] - 1, table.shape[1] - 1, table.shape[2]
    sums = np.empty((len(boxes), len(cells), n_channels + 1), np.float32)
    for n in range(len(boxes)):
        x, y, w, h = boxes[n, 0], boxes[n, 1], boxes[n, 2] - boxes[n, 0], boxes[n, 3] - boxes[n, 1]
        for cell in range(len(cells)):
            x0, y0 = int(np.floor(x + cells[cell, 0] * w)), int(np.floor(y + cells[cell, 1] * h))
            x1, y1 = int(np.ceil(x + cells[cell, 2] * w)), int(np.ceil(y + cells[cell, 3] * h))
            sums[n, cell, n_channels] = (x1 - x0) * (y1 - y0)
            x0, y0, x1, y1 = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
            for c in range(n_channels):
                sums[n, cell, c] = table[y1, x1, c] - table[y0, x1, c] - table[y1, x0, c] + table[y0, x0, c]
    return sums


def cell_sums(image: np.ndarray, boxes: np.ndarray, cells: list) -> np.ndarray:
    """Return (n_boxes, n_cells, n_channels + 1): the sums of a uint8 image in each cell, and the cell's area."""
    return _cell_sums(np.atleast_3d(cv2.integral(image)), boxes, np.array(cells, float))


@kernel
def _blob_shares(boxes: np.ndarray, blob_boxes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return the largest blob's share of those in each box, the share of it that is in the box, and their area."""
    shares = np.zeros((len(boxes), 3), np.float32)
    for n in range(len(boxes)):
        total, largest = 1e-6, 0.0
        for blob in range(len(areas)):
            x0, y0, x1, y1 = blob_boxes[blob, 0], blob_boxes[blob, 1], blob_boxes[blob, 2], blob_boxes[blob, 3]
            width, height = min(x1, boxes[n, 2]) - max(x0, boxes[n, 0]), min(y1, boxes[n, 3]) - max(y0, boxes[n, 1])
            if width > 0 and height > 0:
                inside = width * height / ((x1 - x0) * (y1 - y0))
                total += inside * areas[blob]
                if inside * areas[blob] > largest:
                    largest, shares[n, 1] = inside * areas[blob], inside
        shares[n, 0], shares[n, 2] = largest / total, total
    return shares


def measure_boxes(
    boxes: np.ndarray,
    blobs: dict[str, Blobs],
    frame: np.ndarray,
    background: np.ndarray,
    strength: np.ndarray,
    change: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return the sums over one frame from which `box_features` is made, each with a row for each box."""
    mask = (strength > FOREGROUND).view(np.uint8)
    edges = [gradient(image) for image in (frame, background)]
    lab = cv2.copyTo(cv2.cvtColor(frame, cv2.COLOR_RGB2Lab), mask)
    cues = cv2.merge([mask, strength * mask, mask & (change > 8), edges[0], edges[1]])
    sums = {
        "fill": cell_sums(mask, boxes, [cell for cells in _FILL_CELLS.values() for cell in cells]),
        "cues": cell_sums(cues, boxes, _STRENGTH_CELLS),
        "colour": cell_sums(cv2.merge([lab, mask]), boxes, _COLOUR_CELLS),
    }
    return sums | {name: _blob_shares(boxes, each.boxes, each.areas) for name, each in blobs.items()}


def _profile_features(name: str, profile: np.ndarray) -> dict[str, np.ndarray]:
    """Describe the fill of slices (8, n) of boxes. A valley between two peaks speaks for two objects."""
    peak = profile.max(axis=0) + 1e-6
    walls = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    return {
        f"{name}_valley": (walls - profile).max(axis=0) / peak,
        f"{name}_peak": peak,
        f"{name}_least_end": np.minimum(profile[0], profile[-1]) / peak,
    }


def box_features(
    boxes: np.ndarray, sums: dict[str, np.ndarray], shape: tuple[int, int]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the features of boxes by name, and the mean Lab of the foreground in their bands: (n, N_BANDS, 3)."""
    sums = dict(sums)
    pixels, areas = sums.pop("fill").T
    ends = np.cumsum([len(cells) for cells in _FILL_CELLS.values()])[:-1]
    fill = dict(zip(_FILL_CELLS, np.split(pixels / areas, ends), strict=True))
    (count, core, wider), strength, moving, edges, background_edges, area = sums.pop("cues").T
    count, (x0, y0, x1, y1) = count + 1e-3, boxes.T
    mean_strength = strength[0] / count + 1e-3
    columns = {
        "log_aspect_ratio": np.log((y1 - y0) / (x1 - x0)),
        "log_area": np.log(area[0]),
        "fill": count / area[0],
        "strength": mean_strength,
        "core_strength": strength[1] / (core + 1e-3) / mean_strength,
        "surround_strength": (strength[2] - strength[0]) / (wider - count + 1) / mean_strength,
        "moving_share": moving[0] / count,
        # Where an object has left the background, its outline is in the background and not in the frame.
        "edge_gain": (edges[2] - background_edges[2]) / (edges[2] + background_edges[2] + 4 * area[2]),
        "near_share": count / (pixels[-2] + 1e-3),
        "far_share": count / (pixels[-1] + 1e-3),
        "at_side": (x0 == 0) | (x1 == shape[1]),
        "at_top_or_bottom": (y0 == 0) | (y1 == shape[0]),
        "top_fill": fill["rows"][0],
        **_profile_features("column", fill["columns"]),
        **_profile_features("row", fill["rows"]),
    }
    for band, (left, middle, right) in enumerate(fill["grid"].reshape(N_BANDS, 3, -1)):
        columns |= {
            f"band{band}_middle": middle,
            f"band{band}_sides": left + right,
            f"band{band}_skew": abs(left - right),
        }
    for name in ("touching", "beside"):
        left, right, above, below = fill[name]
        sides = {"most": np.maximum(left, right), "least": np.minimum(left, right), "above": above, "below": below}
        columns |= {f"{name}_{side}": values for side, values in sides.items()}

    halves = sums.pop("colour").reshape(len(boxes), N_BANDS, 2, 5)
    colours, counts = halves[..., :3], halves[..., 3:4] + 1e-3
    apart = np.linalg.norm(np.diff(colours / counts, axis=2), axis=3)[..., 0]
    columns["halves_color_difference"] = (apart * counts.min(axis=(2, 3))).sum(axis=1) / count
    for name, shares in sums.items():
        columns |= {f"{name}_purity": shares[:, 0], f"{name}_coverage": shares[:, 1]}
        single = shares[(shares[:, :2] > 0.9).all(axis=1), 2]
        usual = np.exp(np.average(np.log(single), weights=np.sqrt(single))) if single.size else 1
        columns[f"{name}_count"] = shares[:, 2] / usual  # about how many of the clip's usual ones the box holds
    whole = colours.sum(axis=(1, 2), keepdims=True) / counts.sum(axis=(1, 2), keepdims=True)
    return columns, (colours.sum(axis=2) + whole[:, 0]) / (counts.sum(axis=2) + 1)  # an empty band takes the mean
