from dataclasses import replace

import numpy as np

from skstp import Tubes
from skstp.detections.joining import carried, join_tracks, novel

LEFT, RIGHT, FAR = [0, 0, 10, 20], [12, 0, 22, 20], [60, 0, 70, 20]
BOTH = [0, 0, 22, 20]


def still(*boxes, names=None, n_primary=None, frames=slice(None)):
    array = np.full((len(boxes), 10, 4), np.nan)
    array[:, frames] = np.array(boxes)[:, None]
    primary = np.arange(len(boxes)) < (len(boxes) if n_primary is None else n_primary)
    masks = np.zeros((len(boxes), 10, 20, 70), bool)
    return Tubes(array, 0.7 - np.arange(len(boxes)) / 100, masks=masks, names=names, primary=primary)


def head_of(tubes):
    return np.fmax.reduce(tubes.boxes[tubes.primary], axis=1).tolist()


def test_two_people_replace_the_tube_around_both():
    joined = join_tracks(still(BOTH), still(LEFT, RIGHT, names=["person"] * 2), is_trusted=False)
    assert head_of(joined) == [LEFT, RIGHT]
    assert (joined.boxes[2, 0].tolist(), joined.ids.tolist()) == (BOTH, [0, 1, 2])


def test_a_horse_and_its_rider_stay_one_object_unless_the_detector_is_the_users():
    parts = still([0, 0, 14, 20], RIGHT, names=["horse", "person"])
    joined = join_tracks(still(BOTH), parts, is_trusted=False)
    assert (head_of(joined), joined.names) == ([BOTH], ("horse", "horse", "person"))
    assert len(head_of(join_tracks(still(BOTH), parts, is_trusted=True))) == 2


def test_a_first_tube_that_is_mostly_scenery_gives_way_to_its_object():
    joined = join_tracks(still([0, 0, 55, 20]), still(FAR, RIGHT, names=["car", "bird"]), is_trusted=False)
    assert head_of(joined) == [RIGHT, FAR]


def test_a_first_tube_that_cuts_its_object_gives_way_to_it():
    assert head_of(join_tracks(still([3.5, 0, 20, 20]), still(LEFT, names=["person"]), is_trusted=False)) == [LEFT]


def test_what_the_detector_does_not_see_stays_in_the_head():
    joined = join_tracks(still(LEFT, FAR), still(LEFT, names=["dog"]), is_trusted=True)
    assert (head_of(joined), joined.names[:2]) == ([LEFT, FAR], ("dog", ""))


def test_a_doubtful_tube_leaves_the_head_only_if_the_detector_knows_the_other_movers():
    ranked = replace(still(LEFT, RIGHT, FAR), scores=[0.7, 0.6, 0.1])
    assert head_of(join_tracks(ranked, still(LEFT, RIGHT, names=["person"] * 2), is_trusted=False)) == [LEFT, RIGHT]
    assert FAR in head_of(join_tracks(ranked, still(LEFT, names=["person"]), is_trusted=False))


def test_a_few_sightings_neither_replace_nor_name_an_unknown_animal():
    joined = join_tracks(still(LEFT, RIGHT), still(BOTH, names=["bird"], frames=slice(3)), is_trusted=False)
    assert (head_of(joined), joined.names) == ([LEFT, RIGHT], ("", "", "bird"))


def test_a_track_that_another_tube_confirms_leads_if_nothing_is_found_on_the_first():
    ranked, duck = replace(still(LEFT, FAR, n_primary=1), scores=[0.5, 0.2]), still(FAR, names=["bird"])
    assert head_of(join_tracks(ranked, duck, is_trusted=False)) == [FAR, LEFT]
    assert head_of(join_tracks(ranked[:1], duck, is_trusted=False)) == [LEFT, FAR]
    with_a_guess = still(FAR, LEFT, names=["bird", "cow"], n_primary=1)
    assert head_of(join_tracks(ranked, with_a_guess, is_trusted=False)) == [LEFT, FAR]


def test_a_tube_takes_the_name_of_a_sure_track_that_seems_not_to_move():
    boat = still(LEFT, names=["boat"], n_primary=0)
    names = [join_tracks(still(BOTH), replace(boat, scores=[score]), False).names[0] for score in (0.74, 0.6)]
    assert names == ["boat", ""]


def test_after_the_head_the_two_lists_take_turns():
    joined = join_tracks(still(LEFT, BOTH, BOTH, n_primary=1), still(FAR, RIGHT, names=["a", "b"], n_primary=0), False)
    assert joined.names == ("", "a", "", "b", "")


def test_a_bag_is_carried_and_a_child_is_not():
    small = [2, 2, 6, 8]
    assert carried(still(LEFT, small, small, names=["person", "handbag", "person"])).tolist() == [False, True, False]


def test_only_a_near_copy_is_not_novel():
    boxes = np.concatenate([still(LEFT, RIGHT).boxes, still(LEFT, frames=slice(5)).boxes])
    assert novel(boxes, still(LEFT).boxes).tolist() == [1, 2]
