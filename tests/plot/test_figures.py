from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest

from skstp import SupervoxelSegmenter, Tubes
from skstp.plot import plot_cues, plot_slice_levels, plot_supervoxels, plot_tubes
from skstp.plot.colours import tube_colour


def picture(ax):
    return np.asarray(ax.images[0].get_array())


def tile_greys(ax):
    """The top right pixel of each tile of a sheet of 160x120 frames."""
    return picture(ax)[::124, 159::164, 0].tolist()


def test_a_sheet_has_evenly_spaced_frames_on_the_given_axes(tubes):
    _, ax = plt.subplots()
    assert plot_tubes(tubes, frames=4, columns=2, ax=ax) is ax
    assert tile_greys(ax) == [[0, 80], [140, 220]]


def test_a_sheet_keeps_the_order_of_listed_frames(tubes):
    assert tile_greys(plot_tubes(tubes, frames=[5, 1])) == [[100, 20]]


def test_a_shot_is_drawn_on_its_own_frames_of_the_source(tubes, clip):
    shot = Tubes(tubes.boxes[:, :3], start=4, stride=3)
    assert tile_greys(plot_tubes(shot, clip)) == [[80, 140, 200]]


def test_top_limits_the_tubes(tubes):
    image = picture(plot_tubes(tubes, top=3, frames=[0]))
    assert [(image == tube_colour(rank)).all(axis=2).any() for rank in range(4)] == [True, True, True, False]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tubes, clip: plot_tubes(Tubes(tubes.boxes)), ValueError, "video="),
        (lambda tubes, clip: plot_tubes(tubes, clip[:5]), ValueError, "only 5 of the 12 frames"),
        (lambda tubes, clip: plot_tubes(tubes, clip[:, :60]), ValueError, "160x60, but .* 160x120"),
        (lambda tubes, clip: plot_tubes(tubes, frames=[12]), ValueError, "indices below 12"),
        (lambda tubes, clip: plot_tubes(tubes, frames=0), ValueError, "positive count"),
        (lambda tubes, clip: plot_tubes(tubes, top=-1), ValueError, "top must be"),
        (lambda tubes, clip: plot_tubes(tubes, truth=Tubes([[0, 0, 1, 1]])), ValueError, "the truth has 1"),
        (lambda tubes, clip: plot_tubes([tubes]), TypeError, "take an entry"),
        (lambda tubes, clip: plot_supervoxels(tubes), TypeError, "Hierarchy"),
    ],
)
def test_mistakes_are_named(tubes, clip, call, error, message):
    with pytest.raises(error, match=message):
        call(tubes, clip)


@pytest.mark.parametrize("has_video", [True, False])
def test_a_supervoxel_keeps_its_colour_through_time(hierarchy, has_video):
    hierarchy = hierarchy if has_video else replace(hierarchy, video=None)
    image = picture(plot_supervoxels(hierarchy, 2, frames=2, opacity=1))
    left, right, later_left, later_right = image[30, [40, 120, 204, 284]].tolist()
    assert left == later_left == image[90, 40].tolist() != right == later_right


def test_a_slice_is_coloured_by_level(hierarchy):
    ax = plot_slice_levels(replace(hierarchy, source_levels=np.array([0, 3, 3, 0])), frames=1, opacity=1, cmap="gray")
    assert picture(ax)[np.ix_([30, 90], [40, 120])][..., 0].tolist() == [[0, 255], [255, 0]]
    assert [label.get_text() for label in ax.figure.axes[1].get_yticklabels()] == ["0", "3"]
    with pytest.raises(ValueError, match="UESFlattener"):
        plot_slice_levels(hierarchy)


@pytest.mark.parametrize("frame", [0, 2])
def test_only_the_moving_square_has_flow_boundaries(frame):
    video = np.random.default_rng(0).integers(60, 90, (1, 96, 192, 1), np.uint8).repeat(3, 0).repeat(3, 3)
    square = video[0, :32, :32] + 140
    for time in range(3):
        video[time, 32:64, 130:162] = video[time, 32:64, 20 + 3 * time : 52 + 3 * time] = square
    axes = plot_cues(SupervoxelSegmenter(n_superpixels=40).transform([video])[0], frame)
    assert [ax.get_title() for ax in axes] == ["frame", "edges", "flow boundaries", "superpixels", "8 supervoxels"]
    edges, boundaries = (np.array([half.sum() for half in np.array_split(picture(ax), 2, 1)]) for ax in axes[1:3])
    assert edges[0] == pytest.approx(edges[1], rel=0.2)
    assert boundaries[0] > 5 * boundaries[1]


def test_cues_of_a_single_frame(clip):
    (hierarchy,) = SupervoxelSegmenter(n_superpixels=40).transform([clip[:1]])
    _, axes = plt.subplots(1, 5)
    assert not picture(plot_cues(hierarchy, ax=axes)[2]).any()
    with pytest.raises(ValueError, match="frames 0 to 0"):
        plot_cues(hierarchy, 1)
    with pytest.raises(ValueError, match="five axes"):
        plot_cues(hierarchy, ax=axes[0])
