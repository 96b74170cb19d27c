import numpy as np
import pytest

from skstp.io import read_tubes

NONE = [np.nan] * 4
SIZE = "<original_size><width>100</width><height>100</height></original_size>"


def box(frame, x=10, more="", inside=""):
    return f'<box frame="{frame}" xtl="{x}" ytl="10" xbr="{x + 20}" ybr="30" {more}>{inside}</box>'


def outside(frame, x=10):
    return box(frame, x, 'outside="1"')


def track(*shapes, id=0, label="cat"):
    return f'<track id="{id}" label="{label}">{"".join(shapes)}</track>'


@pytest.fixture
def read(tmp_path):
    def read(*tracks, task="<stop_frame>9</stop_frame>", **options):
        meta = f"<meta><job>{task}</job>{SIZE}</meta>"
        (tmp_path / "a.xml").write_text(f"<annotations>{meta}{''.join(tracks)}</annotations>")
        return read_tubes(tmp_path / "a.xml", **options)

    return read


def frames(flags):
    return np.flatnonzero(flags).tolist()


def test_keyframes_are_interpolated(read):
    tubes = read(track(box(0, more='occluded="1"'), '<polygon frame="2" points="20,10;40,10;40,50"/>', outside(4, 30)))
    expected = [[10, 10, 30, 30], [15, 10, 35, 40], [20, 10, 40, 50], [25, 10, 45, 40], NONE]
    np.testing.assert_array_equal(tubes.boxes[0, :5], expected)
    assert frames(tubes.occluded) == [0, 1]


@pytest.mark.parametrize(("task", "last"), [("<stop_frame>9</stop_frame>", 9), ("<size>7</size>", 6), ("", 11)])
def test_an_open_track_goes_on_to_the_end_of_the_task(read, task, last):
    tubes = read(track(box(2), box(4, 20)), task=task, n_frames=12)
    assert (frames(tubes.present), frames(tubes.observed)) == (list(range(2, last + 1)), list(range(last + 1)))
    assert tubes.boxes[0, last].tolist() == [20, 10, 40, 30]


def test_a_task_with_a_step_has_boxes_in_its_own_frames_only(read):
    task = "<start_frame>5</start_frame><stop_frame>24</stop_frame><frame_filter>step=5</frame_filter>"
    tubes = read(track(box(5), box(15, 30), outside(20)), task=task, n_frames=25)
    assert (frames(tubes.present), frames(tubes.observed)) == ([5, 10, 15], [5, 10, 15, 20])
    assert tubes.boxes[0, 10, 0] == 20


def test_tracks_come_in_the_order_of_their_ids(read):
    tubes = read(track(box(0, 70), id=7, label="seven"), track(box(0, 20), id=2, label="two"))
    assert (tubes.ids.tolist(), tubes.names, tubes.boxes[:, 9, 0].tolist()) == ([2, 7], ("two", "seven"), [20, 70])


def test_a_score_in_words_is_no_score(read):
    assert np.isnan(read(track(box(0, inside='<attribute name="score">high</attribute>'))).scores).tolist() == [True]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('<box frame="0" xtl="10" ytl="25" xbr="50" ybr="35" rotation="270"/>', [25, 10, 35, 50]),
        ('<ellipse frame="0" cx="50" cy="50" rx="20" ry="10" rotation="90"/>', [40, 30, 60, 70]),
        ('<ellipse frame="0" cx="50" cy="50" rx="10" ry="10" rotation="45"/>', [40, 40, 60, 60]),
    ],
)
def test_the_box_around_a_turned_shape(read, shape, expected):
    assert read(track(shape)).boxes[0, 0].tolist() == expected


def mask_track(id, frame, left, inside=""):
    mask = f'<mask frame="{{}}" outside="{{}}" rle="1, 3, 2" left="{left}" top="4" width="3" height="2">{inside}</mask>'
    return track(mask.format(frame, 0), mask.format(frame + 1, 1) * (frame < 8), id=id)


def test_masks_are_joined_by_label_or_by_an_attribute(read):
    other = '<attribute name="object_id">2</attribute>'
    tubes = read(mask_track(0, 0, 5), mask_track(1, 8, 6), mask_track(2, 0, 50, other), mask_track(3, 1, 50, other))
    assert [frames(present) for present in tubes.present] == [[0, 1], [0, 8]]
    assert tubes.ids.tolist() == [2, 3]
    assert np.argwhere(tubes.frame_mask(1, 8)).tolist() == [[4, 7], [4, 8], [5, 6]]


@pytest.mark.parametrize(
    ("tracks", "last", "cause"),
    [
        ([track(box(0), outside(1))], 499, "frame 499.*only 75 frames"),
        ([track(box(0))], 10**9, "only 75 frames"),
        ([track(box(0), outside(1)), track(box(5))], 9, "same id"),
        ([track('<polyline frame="3" points="0,0;5,5"/>')], 9, "track 0, frame 3: a polyline has no area"),
        ([track('<box frame="3"/>')], 9, "has no xtl"),
        ([mask_track(0, 0, 5), mask_track(1, 0, 50)], 9, "already has a box"),
        ([mask_track(0, 0, 99)], 9, "leaves the frame"),
    ],
)
def test_what_is_refused(read, tracks, last, cause):
    with pytest.raises(ValueError, match=rf"a\.xml.*{cause}"):
        read(*tracks, task=f"<stop_frame>{last}</stop_frame>", n_frames=75)
