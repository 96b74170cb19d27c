import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.review.mending import mended_frames

# Boxes by a letter: the object, a loose box on it, another object that touches it, one far away, and none.
# In a tube, capitals are of a second tube that was joined to it. In what was followed, they are doubtful.
BOXES = {"o": (0, 0, 10, 10), "l": (0, 0, 10, 25), "t": (3, 0, 13, 10), "x": (50, 0, 60, 10), "-": (np.nan,) * 4}


def mend(own, followed, drawn):
    sources = np.array([-1 if letter == "-" else int(letter.isupper()) for letter in own])
    confidence = np.array([0.3 if letter.isupper() else 0.8 for letter in followed])
    own, followed = (np.array([BOXES[letter.lower()] for letter in track], np.float32) for track in (own, followed))
    mended = mended_frames(own, sources, followed, confidence, np.array([mark == "^" for mark in drawn]))
    return "".join(".#"[int(flag)] for flag in mended)


@pytest.mark.parametrize(
    ("own", "followed", "drawn", "expected"),
    [
        pytest.param("oooooooo", "oooooooo", "   ^    ", "...#....", id="a nudge"),
        pytest.param("ooxxxxoo", "oooooooo", "   ^    ", "..####..", id="astray for a while"),
        pytest.param("oooxxxxx", "oooooooo", "     ^  ", "...#####", id="astray for good"),
        pytest.param("oooxxxxx", "oooooo--", "    ^   ", "...#####", id="astray until after the object leaves"),
        pytest.param("ootxxxxx", "--oooooo", "     ^  ", "...#####", id="the follower is lost at the crossing"),
        pytest.param("oooxxxxx", "----oooo", "     ^  ", ".....###", id="the follower is lost before it"),
        pytest.param("llllllll", "oooooooo", "   ^    ", "########", id="loose throughout"),
        pytest.param("llllllll", "--oooo--", "   ^    ", "..####..", id="loose, and the follower is lost"),
        pytest.param("ooo-----", "ooooooo-", "     ^  ", "...####.", id="ended early"),
        pytest.param("oo----oo", "oooooooo", "   ^    ", "..####..", id="a gap"),
        pytest.param("--------", "-oo-ooo-", "     ^  ", ".######.", id="missed"),
        pytest.param("oxoooxxo", "oooooooo", " ^    ^ ", ".#...##.", id="two corrections"),
        pytest.param("ooxxoooo", "ooooxXXX", "  ^     ", "..###...", id="the tube recovers, and the follower strays"),
        pytest.param("oo------", "oooooOOO", "   ^    ", "..######", id="a doubtful box is better than none"),
        pytest.param("ooxxx-OO", "ooooo---", "   ^    ", "..####..", id="lost before a join"),
        pytest.param("ooxxxOOO", "oooooxxx", "   ^    ", "..###...", id="the follower strays after a join"),
    ],
)
def test_a_box_changes_only_the_stretch_that_it_concerns(own, followed, drawn, expected):
    assert mend(own, followed, drawn) == expected


@given(st.lists(st.tuples(st.sampled_from("oltx-"), st.sampled_from("o-"), st.sampled_from("^  ")), min_size=1))
def test_every_changed_stretch_holds_a_drawn_box_and_no_frame_where_the_two_agree(frames):
    own, followed, drawn = zip(*[(a, "o" if mark == "^" else b, mark) for a, b, mark in frames], strict=True)
    marks = [
        "^" if mark == "^" and flag == "#" else flag
        for flag, mark in zip(mend(own, followed, drawn), drawn, strict=True)
    ]
    assert marks.count("^") == drawn.count("^")
    assert all("^" in stretch for stretch in "".join(marks).split(".") if stretch)
    assert ("#", "o", "o") not in zip(marks, own, followed, strict=True)
