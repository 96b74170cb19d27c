"""Our own formats: what each version stored opens, and a changed file is either sound or refused by name."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skstp import Tubes
from skstp.io import read_hierarchy, read_shots, read_tubes, write_hierarchy, write_tubes
from skstp.masks import SuperpixelMask
from skstp.masks.piecewise import Piece, PiecewiseMask
from skstp.masks.runs import RunLengthMask
from skstp.plot import draw_tubes
from tests.io.mutations import claiming_shape, mutants, read_members, rewrite
from tests.io.samples import SHAPE, assert_identical, two_objects, unions

FIXTURES = Path(__file__).with_name("fixtures")
VERSION_1 = FIXTURES.parent / "version-1.tubes"
PIECES_1, VERSION_2 = FIXTURES / "pieces-version-1.tubes", FIXTURES / "version-2.tubes"
VERSION_3 = FIXTURES / "version-3.tubes"


def rich_shots():
    """Return shots with masks as superpixels, as runs, in pieces, and with none."""
    hidden = two_objects(start=4, ids=[12, 7], occluded=np.arange(10).reshape(2, 5) % 3 == 0)
    pieces = [unions(start=9, ids=[200, 3, 4]), unions(n_tubes=2, seed=1, start=15, ids=[200, 5])[0]]
    return [
        unions(),
        hidden,
        Tubes.concatenate(pieces, shared_ids="merge"),
        replace(unions(start=20, stride=2, ids=[31, 30, 32]), masks=None, reaches_end=True),
    ]


def test_every_field_is_stored_and_version_2_still_opens(tmp_path):
    write_tubes(rich_shots(), tmp_path / "a.tubes")
    for path in (tmp_path / "a.tubes", VERSION_2):
        for loaded, shot in zip(read_shots(path), rich_shots(), strict=True):
            assert_identical(loaded, shot)
            assert loaded.reaches_end is bool(shot.reaches_end)


def confident_shots():
    return [unions(), two_objects(start=4, ids=[12, 7], confidence=np.arange(10).reshape(2, 5) / 9)]


def test_confidence_is_stored_and_version_3_opens(tmp_path):
    write_tubes(confident_shots(), tmp_path / "a.tubes")
    for path in (tmp_path / "a.tubes", VERSION_3):
        for loaded, shot in zip(read_shots(path), confident_shots(), strict=True):
            assert_identical(loaded, shot)


def test_version_1_opens_whole_with_the_ids_that_its_csv_had():
    expected = [unions(), two_objects(start=4, ids=[3, 4])]
    for loaded, shot in zip(read_shots(VERSION_1), expected, strict=True):
        assert_identical(loaded, shot)
    assert_identical(read_tubes(VERSION_1), Tubes.concatenate(expected))


def test_linked_windows_of_version_1_open_with_the_ids_that_their_csv_had():
    with PIECES_1.with_suffix(".csv").open(newline="") as file:
        exported = {(int(row["tube"]), int(row["frame"])): float(row["x1"]) for row in csv.DictReader(file)}
    tubes = read_tubes(PIECES_1)
    assert {(tubes.ids[i], tubes.frames[t]): tubes.boxes[i, t, 2] for i, t in np.argwhere(tubes.present)} == exported
    for index in range(len(tubes)):
        drawn = Tubes.from_masks([tubes.masks[index][t] for t in range(tubes.n_frames)])
        np.testing.assert_array_equal(drawn.boxes, tubes[index].boxes)


def test_shots_whose_ids_clash_are_stored_numbered_on(tmp_path):
    write_tubes([unions(), unions(start=4)], tmp_path / "a.tubes")
    assert [shot.ids.tolist() for shot in read_shots(tmp_path / "a.tubes")] == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("frames", [range(1, 3), range(2), range(1, 9, 2), range(3, 3), range(12)])
@pytest.mark.parametrize("tubes", [unions(n_frames=7), two_objects(), unions(start=1, stride=3), rich_shots()[2]])
def test_tubes_moved_to_other_frames_are_stored(tmp_path, tubes, frames):
    write_tubes(tubes := tubes.reindex(frames), tmp_path / "a.tubes")
    assert_identical(read_tubes(tmp_path / "a.tubes"), tubes)


def test_a_cut_stores_the_superpixels_of_its_own_frames_alone(tmp_path):
    write_tubes(unions(n_frames=9)[:, 3:5], tmp_path / "a.tubes")
    mask = read_tubes(tmp_path / "a.tubes").masks[0]
    assert isinstance(mask, SuperpixelMask)
    assert mask.superpixels.n_frames == 2


def test_masks_that_disagree_with_the_frame_shape_are_not_written(tmp_path):
    with pytest.raises(ValueError, match=r"\(24, 40\), but frame_shape is \(48, 80\)"):
        write_tubes(replace(unions(), frame_shape=(48, 80)), tmp_path / "a.tubes")


def vast(shape):
    return {
        "0/masks/0/shape.npy": lambda _: np.array(shape),
        "0/shot.json": lambda facts: facts | {"frame_shape": shape},
    }


def with_part(**changes):
    return {"2/shot.json": lambda facts: facts | {"masks": [facts["masks"][0], facts["masks"][1] | changes]}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"0/masks/0/shape.npy": lambda shape: 2 * shape}, r"have the shape \[48 80\], but the frames"),
        ({"1/masks/0/shape.npy": lambda shape: shape[::-1]}, r"have the shape \[40 24\], but the frames"),
        (vast([200_000, 200_000]), "past the limit"),
        ({"0/masks/0/maps_shape.npy": lambda shape: shape * 10**4}, "past the limit"),
        ({"0/masks/0/labels.npy": lambda labels: labels + 1}, "offsets"),
        ({"0/masks/0/lengths.npy": lambda lengths: lengths + 1}, "do not fill"),
        ({"0/masks/0/members.npy": lambda members: members[:, :-1]}, "leave out superpixels"),
        ({"1/masks/0/runs.npy": lambda runs: runs + 2**31}, "do not fill"),
        ({"1/masks/0/counts.npy": lambda counts: -counts}, "do not add up"),
        ({"0/boxes.npy": lambda boxes: boxes + np.inf}, "not finite"),
        ({"0/boxes.npy": lambda boxes: claiming_shape(boxes, (2**40, 4, 4))}, "not as long as its header says"),
        ({"0/scores.npy": lambda scores: scores.astype(object)}, "pickle"),
        ({"1/ids.npy": lambda ids: ids - 7}, "repeats an earlier id"),
        ({"1/shot.json": lambda facts: facts | {"masks": None}}, "nothing refers to 1/masks"),
        ({"1/shot.json": lambda facts: facts | {"video": "clip.mp4"}}, "wrong fields"),
        (with_part(first=2, stop=6, origin=2), "overlaps"),
        (with_part(origin=5), "end before"),
        (with_part(tubes=[-1]), "does not have"),
        ({"skstp-tubes.json": lambda header: header | {"n_shots": 3}}, "holds 4 shots"),
        ({"skstp-tubes.json": lambda header: header | {"version": 1}}, "nothing refers to 0/ids"),
    ],
)
def test_unsound_tubes_are_refused(tmp_path, changes, message):
    rewrite(VERSION_2, tmp_path / "bad.tubes", changes)
    with pytest.raises(ValueError, match=rf"bad\.tubes.*{message}.*write it again"):
        list(read_shots(tmp_path / "bad.tubes"))


def load_or_refuse(load, path, change):
    """Return what is loaded, or None if it is refused by name."""
    try:
        return load(path)
    except ValueError as error:
        message = str(error)
    assert path.name in message, change
    return None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("original", [VERSION_1, PIECES_1, VERSION_2, VERSION_3])
def test_changed_tubes_are_sound_or_refused(tmp_path, original):
    before, members, n_loaded = list(read_shots(original)), read_members(original), 0
    for change in mutants(original, path := tmp_path / "mutant.tubes", 250):
        shots = load_or_refuse(lambda path: list(read_shots(path)), path, change)
        if shots is None:
            continue
        n_loaded += 1
        (changed,) = [name for name, content in read_members(path).items() if content != members[name]] or [""]
        for number, (shot, old) in enumerate(zip(shots, before, strict=True)):
            if not changed.startswith(f"{number}/"):
                assert_identical(shot, old)
                continue
            assert (shot.boxes.shape, shot.masks is None) == (old.boxes.shape, old.masks is None), change
            for index in range(len(shot.masks or ())):
                assert shot.mask(index).shape == old.mask(index).shape, change
            draw_tubes(np.zeros((*(old.frame_shape or SHAPE), 3), np.uint8), shot, 0)
    assert 10 < n_loaded < 125


@pytest.mark.filterwarnings("error")
def test_changed_hierarchies_are_sound_or_refused(tmp_path):
    levels = [np.arange(48).reshape(2, 4, 6) // size for size in (3, 6, 24)]
    hierarchy, n_loaded = read_hierarchy(levels), 0
    other = read_hierarchy(levels[::2]).tree
    write_hierarchy(replace(hierarchy, source_levels=np.arange(16), other_trees=(other,)), tmp_path / "tree.npz")
    for change in mutants(tmp_path / "tree.npz", path := tmp_path / "mutant.npz", 500):
        if (loaded := load_or_refuse(read_hierarchy, path, change)) is None:
            continue
        n_loaded += 1
        assert len(loaded.other_trees) == 1, change
        for tree in (loaded.tree, *loaded.other_trees):
            assert tree.accumulate(loaded.superpixels.areas)[-1] == loaded.superpixels.maps.size, change
            whole = replace(loaded, parents=tree.parents, altitudes=tree.altitudes, source_levels=None)
            for count in whole.counts:
                assert whole.cut(count).max() + 1 == count, change
        assert loaded.labels().shape == (loaded.n_frames, *loaded.superpixels.frame_shape), change
    assert 10 < n_loaded < 250


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 8)), min_size=2, max_size=6))
def test_tubes_that_begin_and_end_apart_store_each_map_once(tmp_path_factory, spans):
    whole, path = unions(len(spans), 8), tmp_path_factory.mktemp("parts") / "a.tubes"
    pieces = [
        Piece(first, min(8, first + length), 0, mask) for (first, length), mask in zip(spans, whole.masks, strict=True)
    ]
    write_tubes(tubes := replace(whole, masks=[PiecewiseMask([piece], SHAPE) for piece in pieces]), path)
    assert_identical(read_tubes(path), tubes)
    with np.load(path) as stored:
        n_maps = sum(stored[name][0] for name in stored if name.endswith("maps_shape"))
    assert n_maps == len({frame for piece in pieces for frame in range(piece.first, piece.stop)})


@pytest.mark.parametrize("runs", [[], [7, 3, SHAPE[0] * SHAPE[1] - 10]])
def test_masks_that_are_runs_are_stored_as_they_are(tmp_path, runs):
    masks = [RunLengthMask([np.array(runs, np.int64)] * 2, SHAPE)]
    write_tubes(tubes := Tubes([[0, 0, 40, 24]] * 2, masks=masks, frame_shape=SHAPE), tmp_path / "a.tubes")
    assert_identical(read_tubes(tmp_path / "a.tubes"), tubes)
