from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from skstp.io import hierarchy_file, read_hierarchy, write_hierarchy
from skstp.io.libsvx import label_colours
from tests.folders import contents

FINE = np.arange(24).reshape(2, 3, 4) % 8
LEVELS = [FINE, FINE // 2, FINE // 4]
NESTINGS = ["fine-to-coarse", "coarse-to-fine"]
STACKS = arrays(np.int16, (3, 2, 3, 4), elements=st.integers(-2, 3))


def is_nested(fine, coarse):
    return len(set(zip(fine.flat, coarse.flat, strict=True))) == len(set(fine.flat))


def is_same(first, second):
    return is_nested(first, second) and is_nested(second, first)


def levels_of(hierarchy):
    return [hierarchy.labels(count) for count in hierarchy.counts]


def assert_has_levels(hierarchy, levels):
    assert all(is_same(*pair) for pair in zip(levels_of(hierarchy), [*levels, 0 * levels[0]], strict=True))


@pytest.mark.parametrize("nesting", NESTINGS)
def test_nested_levels_come_back_whatever_their_order_and_type(nesting):
    given = [LEVELS[1] * 1000.0, LEVELS[2] > 0, FINE.astype(np.uint64) + 2**60, LEVELS[1] - 5]
    hierarchy = read_hierarchy(given, nesting=nesting)
    assert hierarchy.counts.tolist() == [8, 4, 2, 1]
    assert len(hierarchy.superpixels) == 16
    np.testing.assert_array_equal(levels_of(hierarchy)[:3], LEVELS)


def test_each_nesting_keeps_its_end():
    fine, coarse = np.array([[[0, 0, 1, 1, 1, 2]]]), np.array([[[0, 0, 0, 1, 1, 1]]])
    assert_has_levels(read_hierarchy([fine, coarse]), [fine, np.array([[[0, 0, 1, 1, 1, 1]]])])
    split = np.array([[[0, 0, 1, 2, 2, 3]]])
    assert_has_levels(read_hierarchy([fine, coarse], nesting="coarse-to-fine"), [split, coarse])


@given(STACKS, st.sampled_from(NESTINGS))
def test_any_levels_become_a_tree_that_survives_saving(tmp_path_factory, stack, nesting):
    path = tmp_path_factory.mktemp("tree") / "tree.npz"
    write_hierarchy(read_hierarchy(stack, nesting=nesting), path)
    hierarchy = read_hierarchy(path)
    levels = levels_of(hierarchy)
    assert [len(np.unique(level)) for level in levels] == hierarchy.counts.tolist()
    assert all(is_nested(*pair) for pair in pairwise(levels))
    if nesting == "coarse-to-fine":
        assert all(is_nested(levels[0], level) for level in stack)
    else:
        assert any(is_same(levels[0], level) for level in stack)


def test_labels_come_back_at_the_videos_size():
    hierarchy = read_hierarchy(LEVELS, video=np.zeros((2, 6, 8, 3), np.uint8))
    np.testing.assert_array_equal(hierarchy.labels(), FINE.repeat(2, axis=1).repeat(2, axis=2))


@pytest.mark.parametrize(("format", "suffix"), [(None, "png"), ("libsvx-ppm", "ppm")])
def test_libsvx_round_trip(tmp_path, format, suffix):
    write_hierarchy(read_hierarchy(LEVELS), tmp_path / "out", format)
    files = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*"))
    assert files.pop() == "out/skstp-run.json"
    assert files == [f"out/0{level}/0000{frame}.{suffix}" for level in range(3) for frame in (1, 2)]
    assert_has_levels(read_hierarchy(tmp_path / "out"), LEVELS)
    assert_has_levels(read_hierarchy(tmp_path / "out/01"), LEVELS[1:2])
    np.save(tmp_path / "fine.npy", FINE)
    assert_has_levels(read_hierarchy([tmp_path / "out/02", str(tmp_path / "fine.npy")]), LEVELS[::2])


def test_folders_as_people_leave_them(tmp_path):
    labels = np.arange(11 * 4).reshape(11, 2, 2) * 300
    for name in ("level5", "frames", ".thumbnails1"):
        (tmp_path / name).mkdir()
    for frame, image in enumerate(labels):
        Image.fromarray(image.astype(np.uint16)).save(tmp_path / "level5" / f"{frame}.PNG")
    (tmp_path / "level5/._0.png").write_text("a resource fork")
    (tmp_path / "level5/notes.txt").write_text("sigma 0.5")
    np.testing.assert_array_equal(read_hierarchy(tmp_path).labels(), labels // 300)


def test_a_deep_hierarchy_is_written_as_some_levels(tmp_path):
    hierarchy = read_hierarchy([np.arange(60).clip(merged).reshape(1, 6, 10) for merged in range(60)])
    write_hierarchy(hierarchy, tmp_path / "spread")
    counts = read_hierarchy(tmp_path / "spread").counts
    assert (len(counts), counts[0], counts[-2]) == (33, 60, 2)
    write_hierarchy(hierarchy, tmp_path / "chosen", n_supervoxels=(5, 20))
    assert read_hierarchy(tmp_path / "chosen").counts.tolist() == [20, 5, 1]


def test_no_two_labels_share_a_colour():
    assert len(np.unique(label_colours(np.arange(300_000)).astype(int) @ [65536, 256, 1])) == 300_000


@pytest.mark.parametrize("name", ["out", "out.npz"])
def test_nothing_is_overwritten_unasked(tmp_path, name):
    write_hierarchy(read_hierarchy(LEVELS), tmp_path / name)
    with pytest.raises(FileExistsError, match="overwrite"):
        write_hierarchy(read_hierarchy(FINE), tmp_path / name)
    write_hierarchy(read_hierarchy(FINE), tmp_path / name, overwrite=True)
    assert_has_levels(read_hierarchy(tmp_path / name), [FINE])
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_failed_write_and_a_foreign_folder_lose_nothing(tmp_path):
    hierarchy = read_hierarchy(LEVELS)
    write_hierarchy(hierarchy, tmp_path / "out")
    with pytest.raises(ValueError, match="at least 1"):
        write_hierarchy(hierarchy, tmp_path / "out", n_supervoxels=[4, 0], overwrite=True)
    with pytest.raises(FileExistsError, match="not written by skstp"):
        write_hierarchy(hierarchy, tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert_has_levels(read_hierarchy(tmp_path / "out"), LEVELS)


@pytest.mark.parametrize("level", ["1", "take00"])
def test_frames_in_a_numbered_folder_are_not_taken_for_a_level(tmp_path, level):
    (tmp_path / level).mkdir()
    Image.new("RGB", (4, 4), "teal").save(tmp_path / level / "00001.png")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=r"00001\.png was not written by skstp"):
        write_hierarchy(read_hierarchy(LEVELS), tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_levels_without_a_record_are_moved_aside(tmp_path):
    write_hierarchy(read_hierarchy(LEVELS), tmp_path / "out")
    (tmp_path / "out" / "skstp-run.json").unlink()
    with pytest.warns(UserWarning, match="no checksums"):
        write_hierarchy(read_hierarchy(FINE), tmp_path / "out", overwrite=True)
    assert_has_levels(read_hierarchy(tmp_path / "out"), [FINE])
    assert_has_levels(read_hierarchy(tmp_path / "out.skstp-replaced-1"), LEVELS)


def test_slices_and_further_trees_are_saved(tmp_path):
    tree = read_hierarchy(LEVELS).tree
    saved = replace(read_hierarchy(FINE), source_levels=np.arange(8), other_trees=(tree,))
    write_hierarchy(saved, tmp_path / "slice.bin", "npz")
    loaded = read_hierarchy(tmp_path / "slice.bin", memory=tmp_path)
    assert (loaded.source_levels.tolist(), loaded.memory) == (list(range(8)), str(tmp_path))
    np.testing.assert_array_equal(loaded.other_trees, [tree])


def test_version_1_still_opens():
    hierarchy = read_hierarchy(Path(__file__).parent / "fixtures/hierarchy-v1.npz")
    np.testing.assert_array_equal(levels_of(hierarchy)[:3], LEVELS)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("skstp_hierarchy_version", lambda version: version + 1, "version 2.*Upgrade"),
        ("parents_0", lambda parents: parents[::-1], "precedes"),
        ("parents_0", lambda parents: np.append(999, parents[1:]), "leaves are not"),
        ("parents_0", lambda parents: parents.astype(object), "pickle"),
        ("altitudes_0", lambda altitudes: altitudes * np.nan, "altitudes"),
        ("maps", lambda maps: maps[:1], "leaves are not"),
        ("maps", lambda maps: maps * 2, "empty"),
        ("frame_shape", lambda shape: shape * 10**6, "side"),
    ],
)
def test_unsound_files_are_refused(tmp_path, key, change, message):
    write_hierarchy(read_hierarchy(LEVELS), path := tmp_path / "tree.npz")
    with np.load(path) as stored:
        stored = dict(stored)
    np.savez(path, **stored | {key: change(stored[key])})
    with pytest.raises(ValueError, match=f"tree.npz.*{message}"):
        read_hierarchy(path)


def test_cut_foreign_and_oversized_files_are_refused(tmp_path, monkeypatch):
    write_hierarchy(read_hierarchy(LEVELS), path := tmp_path / "tree.npz")
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:300])
    (tmp_path / "empty.npy").touch()
    np.savez(tmp_path / "foreign.npz", labels=FINE)
    for name in ("cut.npz", "foreign.npz", "empty.npy"):
        with pytest.raises(ValueError, match=f"{name} is not"):
            read_hierarchy(tmp_path / name)
    monkeypatch.setattr(hierarchy_file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="limit"):
        read_hierarchy(path)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"levels": "nowhere"}, FileNotFoundError, "nowhere does not exist"),
        ({"levels": []}, ValueError, "empty"),
        ({"levels": None}, TypeError, "a path or label volumes"),
        ({"levels": [FINE[0]]}, ValueError, r"levels\[0\] must be labels of shape"),
        ({"levels": [FINE / 3]}, ValueError, "whole numbers"),
        ({"levels": [FINE, FINE[:1]]}, ValueError, r"levels\[1\] has 1 frames"),
        ({"levels": [FINE, FINE[:, :2]]}, ValueError, "levels of one size"),
        ({"levels": np.arange(90_000).reshape(1, 300, 300)}, ValueError, "limit is 65536"),
        ({"levels": LEVELS, "nesting": "up"}, ValueError, "nesting must be"),
        ({"levels": LEVELS, "video": np.zeros((3, 3, 4, 3), np.uint8)}, ValueError, "covers 2 frames.*has 3"),
    ],
)
def test_bad_levels_are_explained(arguments, error, message):
    with pytest.raises(error, match=message):
        read_hierarchy(**arguments)


def test_bad_folders_are_explained(tmp_path):
    write_hierarchy(read_hierarchy(LEVELS), tmp_path)
    (tmp_path / "01/00002.png").write_bytes(b"\x89PNG")
    with pytest.raises(ValueError, match=r"00002\.png cannot be read"):
        read_hierarchy(tmp_path)
    (tmp_path / "03").mkdir()
    with pytest.raises(ValueError, match="03 holds no label images"):
        read_hierarchy(tmp_path)


def test_bad_writes_are_explained(tmp_path):
    hierarchy = read_hierarchy(LEVELS)
    with pytest.raises(TypeError, match="one Hierarchy"):
        write_hierarchy([hierarchy], tmp_path / "out")
    with pytest.raises(ValueError, match="format="):
        write_hierarchy(hierarchy, tmp_path / "out.avi")
    with pytest.raises(ValueError, match="every level"):
        write_hierarchy(hierarchy, tmp_path / "out.npz", n_supervoxels=4)


def test_the_example_of_libsvx(data_dir):
    folder = data_dir / "hierarchies/dancers"
    hierarchy = read_hierarchy(folder, video=folder / "frames_png")
    assert len(hierarchy.counts) == 11
    colours = np.asarray(Image.open(folder / "hie/20/00007.png").convert("RGB"), int) @ [65536, 256, 1]
    assert is_same(hierarchy.labels(hierarchy.counts[4])[6], colours)


def test_transposed_labels_are_refused():
    with pytest.raises(ValueError, match="Transpose"):
        read_hierarchy([np.zeros((2, 8, 6), int)], video=np.zeros((2, 6, 8, 3), np.uint8))


def test_labels_in_tiffs_of_floats_are_not_clipped(tmp_path):
    for number, frame in enumerate(FINE):
        Image.fromarray(np.float32(1000 * frame)).save(tmp_path / f"{number}.tif")
    np.testing.assert_array_equal(read_hierarchy(tmp_path).labels(), FINE)
    Image.fromarray(np.float32(FINE[0] / 2)).save(tmp_path / "0.tif")
    with pytest.raises(ValueError, match=r"0\.tif holds fractions"):
        read_hierarchy(tmp_path)


def test_a_stack_in_a_folder_is_not_cut_to_its_first_page(tmp_path):
    first, second = map(Image.fromarray, FINE.astype(np.uint8))
    first.save(tmp_path / "labels.tif", save_all=True, append_images=[second])
    with pytest.raises(ValueError, match="a stack of 2 images"):
        read_hierarchy(tmp_path)
