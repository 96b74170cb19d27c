import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp import Tubes
from skstp.io import open_video, read_video
from skstp.tubes.ids import with_distinct_ids
from tests.io.samples import SHAPE, assert_identical, two_objects, unions

VIDEO = np.arange(40, dtype=np.uint8)[:, None, None, None] + np.zeros((*SHAPE, 3), np.uint8)
BOUND = st.none() | st.integers(-11, 11)
SLICES = st.builds(slice, BOUND, BOUND, st.integers(1, 4))


def make_rich():
    video = open_video(VIDEO, start=3, stop=21, stride=2)
    tubes = unions(n_frames=9, ids=[12, 7, 200], names=list("abc"), start=3, stride=2, video=video)
    observed = np.arange(9) != 4
    boxes = np.where(observed[:, None], tubes.boxes, np.nan)
    numbers = np.arange(27).reshape(3, 9)
    return replace(tubes, boxes=boxes, observed=observed, occluded=numbers % 4 == 0, confidence=numbers / 27)


RICH = make_rich()


def frames_shown(tubes):
    return read_video(tubes.video)[:, 0, 0, 0].tolist()


@given(SLICES, SLICES)
def test_every_field_follows_a_cut_of_a_cut(first, second):
    cut, columns = RICH[1:, first][:, second], np.arange(9)[first][second]
    np.testing.assert_array_equal(cut.boxes, RICH.boxes[1:, columns])
    np.testing.assert_array_equal(cut.frames, RICH.frames[columns])
    np.testing.assert_array_equal(cut.observed, RICH.observed[columns])
    np.testing.assert_array_equal(cut.occluded, RICH.occluded[1:, columns])
    np.testing.assert_array_equal(cut.confidence, RICH.confidence[1:, columns])
    np.testing.assert_array_equal(cut.mask(1), RICH.mask(2)[columns])
    assert (cut.ids.tolist(), cut.names) == ([7, 200], ("b", "c"))
    assert frames_shown(cut) == cut.frames.tolist() if len(columns) else cut.video is None


def test_an_integer_takes_one_frame_and_other_indices_are_refused():
    assert (RICH[0, -1].boxes.shape, RICH[0, -1].start) == ((1, 1, 4), 19)
    assert RICH[np.nonzero(RICH.ids > 7)].ids.tolist() == [12, 200]
    with pytest.raises(ValueError, match="backwards"):
        RICH[:, ::-1]
    with pytest.raises(TypeError, match="slice or an integer"):
        RICH[:, [1, 2, 5]]
    with pytest.raises(TypeError, match="at most two"):
        RICH[:, :, 0]


def test_a_handle_that_counts_from_elsewhere_is_cut_at_the_same_columns():
    assert frames_shown(replace(RICH, start=0, stride=1)[:, 2:6:3]) == [7, 13]


@given(st.integers(0, 25), st.integers(0, 25), st.integers(1, 5))
def test_reindexing_keeps_what_is_known_and_observes_nothing_else(start, stop, step):
    moved, known = RICH.reindex(range(start, stop, step)), RICH.frames.tolist()
    assert moved.frames.tolist() == list(range(start, stop, step))
    for column, frame in enumerate(moved.frames):
        if frame in known:
            assert_identical(moved[:, column], replace(RICH[:, known.index(frame)], stride=step))
        else:
            assert not moved.observed[column]
            assert not moved.present[:, column].any()
            assert not moved.masks[0][column].any()


def test_cutting_and_joining_draw_no_mask():
    class Undrawable:
        def __getitem__(self, frame):
            raise AssertionError("The mask was drawn.")

    tubes = replace(RICH, masks=[Undrawable()] * 3)
    assert Tubes.concatenate([tubes[:, :4:2], tubes[:, 4::2]], shared_ids="merge").n_frames == 5


@given(st.lists(st.integers(0, 9), max_size=4), st.randoms())
def test_pieces_cut_in_time_join_to_the_original(cuts, random):
    pieces = [RICH[:, first:stop] for first, stop in pairwise([0, *sorted(cuts), 9])]
    random.shuffle(pieces)
    joined = Tubes.concatenate(pieces, shared_ids="merge")
    assert_identical(joined, RICH)
    assert frames_shown(joined) == RICH.frames.tolist()


def test_other_tubes_on_the_same_frames_join_to_the_original():
    assert_identical(Tubes.concatenate([RICH[:1], RICH[:0], RICH[1:]]), RICH)


def test_shots_lie_on_one_timeline_and_the_gap_is_not_observed():
    late = two_objects(start=7, ids=[5, 3])
    joined = Tubes.concatenate([unions(start=1), late])
    assert (joined.ids.tolist(), joined.names) == ([0, 1, 2, 5, 3], ("", "", "", *late.names))
    assert joined.frames[~joined.observed].tolist() == [5, 6]
    assert not joined.present[:3, 4:].any()
    assert_identical(joined.select(late.ids).reindex(range(7, 12)), late)


@pytest.mark.parametrize(
    ("other", "shared_ids", "message"),
    [
        (two_objects(start=5), "raise", "id 0.*'merge'.*'renumber'"),
        (two_objects(start=4), "merge", "overlap in time"),
        (two_objects(start=5, scores=[0.75, 0.4]), "merge", "id 1 have different scores"),
        (two_objects(start=5, names=list("ab")), "merge", "different names"),
        (two_objects(stride=2), "renumber", "different grids"),
        (replace(two_objects(), masks=None), "renumber", "Only some of the tubes have masks"),
        (Tubes.from_masks(np.ones((5, 3, 3))), "renumber", "different sizes"),
        (two_objects(), "keep", "shared_ids must be"),
    ],
)
def test_joins_that_could_mislead_are_refused(other, shared_ids, message):
    with pytest.raises(ValueError, match=message):
        Tubes.concatenate([two_objects(), other], shared_ids=shared_ids)


@pytest.mark.parametrize(
    ("given_ids", "expected"),
    [
        ([[0, 1], [], [0, 1, 2], [0]], [[0, 1], [], [2, 3, 4], [5]]),
        ([[7, 12], [3, 200]], [[7, 12], [3, 200]]),
        ([[7, 12], [12, 9], [13]], [[7, 12], [16, 13], [17]]),
    ],
)
def test_only_shots_whose_ids_clash_are_numbered_on(given_ids, expected):
    shots = list(with_distinct_ids(Tubes(np.ones((len(ids), 1, 4)), ids=ids) for ids in given_ids))
    assert [shot.ids.tolist() for shot in shots] == expected
    assert list(with_distinct_ids(shots)) == shots


def test_the_records_import_neither_files_nor_pictures():
    script = (
        "import sys, skstp.tubes.shots\nprint([m for m in sys.modules if m.startswith(('skstp.io', 'skstp.plot'))])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
