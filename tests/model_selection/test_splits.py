import numpy as np
import pytest

from skstp.model_selection import group_folds, per_class_split

CLASSES = list("abcabcabcaaa")


def test_a_seed_draws_as_many_videos_from_each_class():
    ((train, test),) = per_class_split(CLASSES, 2, random_state=0)
    assert sorted(np.take(CLASSES, train)) == list("aabbcc")
    assert sorted([*train, *test]) == list(range(12))
    assert per_class_split(CLASSES, 2, random_state=0)[0][0].tolist() == train.tolist()
    assert per_class_split(CLASSES, 2, random_state=1)[0][0].tolist() != train.tolist()


def test_a_class_that_is_too_small_is_named():
    with pytest.raises(ValueError, match=r"3 \(b\) to 6 videos"):
        per_class_split(CLASSES)


def test_groups_stay_whole():
    assert sorted("".join(np.take(CLASSES, test)) for _, test in group_folds(CLASSES)) == ["aaaaaa", "bbb", "ccc"]
