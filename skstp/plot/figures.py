"""Tubes, supervoxels and cues on Matplotlib axes."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import cv2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from skstp.hierarchy import Hierarchy
from skstp.io.libsvx import label_colours
from skstp.pixels.edges import colour_gradient, motion_boundaries
from skstp.pixels.flow import FlowFunction, estimate_flow
from skstp.plot.drawing import draw_regions
from skstp.plot.footage import best, check_record, hierarchy_frames
from skstp.plot.sheets import regions_sheet, tubes_sheet
from skstp.tubes import Tubes


def _show(image: np.ndarray, ax: Axes | None, title: str = "", **options: Any) -> Axes:
    if ax is None:
        _, ax = plt.subplots(figsize=(10, min(10, 10 * image.shape[0] / image.shape[1]) + 0.4), layout="constrained")
    ax.imshow(image, **options)
    ax.set_title(title)
    ax.set_axis_off()
    return ax


def plot_tubes(
    tubes: Tubes,
    video: Any = None,
    *,
    top: int | str | None = 5,
    frames: int | Sequence[int] = 6,
    columns: int = 3,
    masks: bool = True,
    truth: Tubes | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show the first tubes on a contact sheet.

    Parameters
    ----------
    tubes : Tubes
    video : path, array or Video, optional
        The whole source. Proposals know theirs; tubes read from a file need it.
    top : int, "auto" or None
        How many tubes to draw. ``"auto"`` draws the one tube of each object, and None all.
    frames : int or sequence of int
        A number of evenly spaced frames, or the indices of the frames to show.
    columns : int
        The number of frames in a row.
    masks : bool
        Whether to tint the masks too, if the tubes have any.
    truth : Tubes, optional
        Drawn as white boxes.
    ax : matplotlib Axes, optional
        By default a new figure is made.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> video = np.zeros((2, 120, 160, 3), np.uint8)
    >>> ax = plot_tubes(Tubes([[40, 30, 100, 90], [45, 30, 105, 90]]), video)
    """
    return _show(tubes_sheet(best(tubes, top), video, frames, columns, masks=masks, truth=truth), ax)


def plot_supervoxels(
    hierarchy: Hierarchy,
    n_supervoxels: int | None = 200,
    *,
    frames: int | Sequence[int] = 6,
    columns: int = 3,
    opacity: float = 0.6,
    ax: Axes | None = None,
) -> Axes:
    """Show a level of a hierarchy, or a slice, on a contact sheet. A supervoxel keeps its colour through time.

    Parameters
    ----------
    hierarchy : Hierarchy
    n_supervoxels : int or None
        The finest level with at most this many is drawn. A slice has only one level.
    opacity : float
        From 0, only outlines, to 1, only colours.
    frames, columns, ax
        As in `plot_tubes`.

    Returns
    -------
    matplotlib Axes
    """
    labels = check_record(hierarchy, Hierarchy).cut(n_supervoxels)
    colours = label_colours(np.arange(labels.max() + 1))
    return _show(regions_sheet(hierarchy, labels, colours, frames, columns, opacity), ax, f"{len(colours)} supervoxels")


def plot_slice_levels(
    hierarchy: Hierarchy,
    *,
    frames: int | Sequence[int] = 6,
    columns: int = 3,
    opacity: float = 0.7,
    cmap: str = "plasma_r",
    ax: Axes | None = None,
) -> Axes:
    """Colour each supervoxel of a uniform entropy slice by the level that it was taken from.

    Parameters
    ----------
    hierarchy : Hierarchy
        A result of `~skstp.UESFlattener`.
    cmap : str
        A Matplotlib colour map, from the finest level to the coarsest.
    frames, columns, opacity, ax
        As in `plot_supervoxels`.

    Returns
    -------
    matplotlib Axes
    """
    levels = check_record(hierarchy, Hierarchy).source_levels
    if levels is None:
        raise ValueError(f"The hierarchy of {hierarchy.name} is not a slice. Pass it through UESFlattener first.")
    used, ranks = np.unique(levels, return_inverse=True)  # a few of thousands of levels, and unevenly spaced
    scale = ScalarMappable(Normalize(-0.5, len(used) - 0.5), plt.get_cmap(cmap).resampled(len(used)))
    colours = np.ascontiguousarray(scale.to_rgba(ranks, bytes=True)[:, :3])
    ax = _show(regions_sheet(hierarchy, hierarchy.cut(), colours, frames, columns, opacity), ax)
    bar = ax.figure.colorbar(scale, ax=ax, label="level (0 is the finest)", shrink=0.8, pad=0.02)
    bar.set_ticks(range(len(used)), labels=used.tolist())
    return ax


def plot_cues(
    hierarchy: Hierarchy,
    frame: int = 0,
    *,
    n_supervoxels: int = 8,
    flow: str | FlowFunction = "dis",
    ax: Sequence[Axes] | np.ndarray | None = None,
) -> np.ndarray:
    """Show a frame, its edges, flow boundaries, superpixels and supervoxels, as figure 1 of Oneata et al.

    Parameters
    ----------
    hierarchy : Hierarchy
        A result of `~skstp.SupervoxelSegmenter`. The two maps are computed anew, at its working resolution.
    frame : int
        The index of the frame.
    n_supervoxels : int
        The level in the last panel.
    flow : str or callable
        As in `~skstp.SupervoxelSegmenter`.
    ax : sequence of 5 matplotlib Axes, optional

    Returns
    -------
    array of 5 matplotlib Axes
    """
    if check_record(hierarchy, Hierarchy).video is None:
        raise ValueError("The cues come from the frames, and this hierarchy has none. Read it with video=.")
    if frame not in range(hierarchy.n_frames):
        raise ValueError(f"{hierarchy.name} has frames 0 to {hierarchy.n_frames - 1}; got frame={frame!r}.")
    if ax is not None and np.size(ax) != 5:  # type: ignore[arg-type]
        raise ValueError("There are five panels. Pass five axes as ax=, such as those of plt.subplots(1, 5).")
    superpixels = hierarchy.superpixels.maps[frame]
    height, width = superpixels.shape
    first = max(0, min(frame, hierarchy.n_frames - 2))  # the last frame's flow points back to the one before it
    pair = [
        cv2.resize(np.asarray(image), (width, height), interpolation=cv2.INTER_AREA)
        for image in islice(hierarchy_frames(hierarchy), first, first + 2)
    ]
    image, neighbour = pair[frame - first], pair[frame - first - 1]
    labels = hierarchy.cut(n_supervoxels)
    colours = label_colours(np.arange(max(labels.max(), superpixels.max()) + 1))
    panels = {
        "frame": image,
        "edges": colour_gradient(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)),
        "flow boundaries": motion_boundaries(estimate_flow(image, neighbour, flow)),
        "superpixels": draw_regions(image, superpixels, colours, 0),
        f"{labels.max() + 1} supervoxels": draw_regions(
            image, hierarchy.superpixels.paint_frame(labels, frame), colours, 0.7
        ),
    }
    if ax is None:
        _, ax = plt.subplots(1, 5, figsize=(14, min(8, 2.8 * height / width) + 0.4), layout="constrained")
    axes = np.ravel(ax)  # type: ignore[arg-type]
    for panel, (title, picture) in zip(axes, panels.items(), strict=True):
        _show(picture, panel, title, cmap="gray_r", vmin=0)
    return axes
