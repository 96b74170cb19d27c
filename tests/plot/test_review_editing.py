"""What is done on the review page, as its file gives it to Python."""

import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from skstp import Tubes
from skstp.review import apply_review
from tests.plot.browsing import ReviewPage


def test_six_tubes_are_kept_and_named_in_a_dozen_actions(squares, review):
    page = review(squares)
    for rank in range(6):
        page.click(20 + 50 * (rank % 3), 30 + 60 * (rank // 3))
        page.keyboard.type({0: "cat\n", 4: "dog\n"}.get(rank, "\n"))
    found = apply_review(page.save(), squares)
    assert found.names == ("cat",) * 4 + ("dog",) * 2
    np.testing.assert_array_equal(found.boxes, squares.boxes[:6])


def test_all_suggestions_that_are_not_dropped_are_kept_at_once(squares, review):
    page = review(squares)
    page.press("ArrowDown", "ArrowDown", "Delete", "ArrowDown", "Backspace")
    assert page.drawn() == [0, 3, 4, 5]
    page.page.get_by_label("Name for all").fill(" fish ")
    page.button("Keep 4 suggested").click()
    page.row(2).click()
    page.button("Keep").click()
    assert page.kept() == {rank: ("fish", (rank, 0, 11)) for rank in (0, 2, 3, 4, 5)}


def test_a_click_offers_the_tubes_whose_masks_are_under_the_pointer(squares, review):
    page = review(squares)
    page.click(70, 30)
    expect(page["#candidates button"]).to_have_text(["1 · 0.80", "6 · 0.30"])
    page["#candidates button"].last.click()
    assert (page.drawn(".selected"), len(page.drawn())) == ([6], 7)
    page.button("Solo").click()
    assert page.drawn() == [6]
    page.press(",")
    assert page.drawn() == [1]
    page.click(45, 30)  # in the box of tube 6, but off its mask
    assert (page.drawn(".selected"), len(page.drawn())) == ([], 6)


def test_a_tube_is_trimmed_split_and_joined_and_each_step_is_undone(squares, review):
    page = review(squares)
    page.row(0).click()
    for number, button in [(1, "Start here"), (9, "End here"), (5, "Split")]:
        page.go_to(number)
        page.button(button).click()
    assert page.kept() == {0: ("", (0, 1, 4)), 7: ("", (0, 5, 9))}
    assert page.drawn(".kept") == [7]
    page.row(0).click()
    page.go_to(8)
    page.button("Join…").click()
    page.click(28, 90)
    joined = page.kept()
    assert joined == {0: ("", (3, 0, 0), (0, 1, 4), (3, 5, 11)), 7: ("", (0, 5, 9))}
    assert page.drawn() == [0, 1, 2, 4, 5, 7]
    assert apply_review(page.save(), squares).boxes[0, :, 1].tolist() == [80] + [20] * 4 + [80] * 7
    page.press(*["Control+z"] * 3)
    assert page.kept() == {0: ("", (0, 1, 11))}
    page.press("Control+z")
    expect(page.button("Undo")).to_be_disabled()
    page.press(*["Control+Shift+z"] * 4)
    assert page.kept() == joined


def test_an_edit_that_would_leave_or_add_nothing_is_not_made(tubes, review):
    page = review(tubes)
    page.row(1).click()
    expect(page.button("Split")).to_be_disabled()
    page.go_to(8)
    expect(page.button("Start here")).to_be_disabled()
    page.press("[", "/")
    page.row(0).click()
    page.press("&")
    page.row(1).click()
    expect(page["#message"]).to_contain_text("Trim it first")
    assert page.kept() == {}


def test_boxes_are_drawn_in_pixels_of_the_frame_at_any_zoom(squares, review):
    page = review(squares[:, 2::3], max_side=64)
    page.go_to(5, index=1)
    page.button("Draw a missed object").click()
    page.drag(150, 70, 165, 50)
    page.keyboard.type("bird\n")
    page.row(1).click()
    page.press("]", "ArrowRight", "+")
    page.expect_frame(8)
    page.button("Redraw box").click()
    page.drag(60, 45, 90, 70)
    bird, mended = page.save().tubes
    assert (bird.id, bird.name, bird.parts, bird.boxes) == (7, "bird", (), {5: (150, 50, 160, 70)})
    assert (mended.id, mended.parts, mended.boxes, mended.last) == (1, ((1, 2, 5),), {8: (60, 45, 90, 70)}, None)
    page["[data-tube='7'] .drawn"].click()
    page.button("Erase box").click()
    assert list(page.kept()) == [1]


def test_a_shot_in_which_nothing_was_decided_is_not_exported_as_empty(squares, clip, review):
    shots = [squares[:, start : start + 4] for start in (0, 4, 8)]
    page = review(shots, clip)
    page.press("ArrowDown", "Enter", "End", "ArrowDown", "Delete")
    found = apply_review(page.save(), shots)
    assert found.observed.tolist() == [True] * 4 + [False] * 4 + [True] * 4
    assert "16 suggested tubes that you have not kept, and 1 shot " in page["#left-out"].text_content()


def test_the_work_survives_a_reload_and_is_shared_by_tabs_but_not_with_other_results(squares, review, visit, path):
    page = review(squares)
    page.press("ArrowDown", "d", "Enter", "ArrowDown", "Delete")
    page.page.reload()
    expect(page["#tally"]).to_contain_text("1 kept · 4 suggested · 1 dropped")
    other = ReviewPage(visit(path), path)
    other.row(5).click()
    other.press("Enter")
    expect(page["#tally"]).to_contain_text("2 kept")
    assert page.kept() == {0: ("d", (0, 0, 11)), 5: ("d", (5, 0, 11))}
    assert review(replace(squares, boxes=squares.boxes + 1)).kept() == {}


def test_the_work_survives_a_reload_that_finds_the_storage_empty(squares, review):
    page = review(squares)
    page.press("ArrowDown", "d", "Enter")
    page.page.evaluate("() => localStorage.clear()")
    page.page.reload()
    expect(page["#tally"]).to_contain_text("1 kept")


def test_a_browser_that_cannot_store_says_so_and_still_saves(squares, review):
    page = review(squares)
    page.page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    page.press("ArrowDown", "Enter")
    expect(page["#message"]).to_contain_text("cannot remember your work")
    assert list(page.kept()) == [0]


def test_a_saved_review_is_loaded_again_and_a_wrong_file_changes_nothing(squares, review, tmp_path):
    page = review(squares, title="clip.mp4")
    page.press("ArrowDown", "ArrowRight", "[", "!")
    page.expect_frame(1)
    page.drag(10, 10, 30, 30)
    saved = page.save_file()
    text, content = saved.read_text("utf-8"), json.loads(saved.read_bytes())
    assert (saved.name, content["version"], len(text) < 400) == ("clip-review.json", 1, True)
    page.press("Delete")
    faults = [
        ("not json", "is not a review"),
        (json.dumps(content | {"results": "0" * 32}), "other results"),
        (json.dumps(content | {"version": 2}), "later release"),
        (json.dumps(content | {"tubes": [None]}), "is damaged"),
        (text.replace('"tube":0', '"tube":50'), "uses tube 50"),
    ]
    for wrong, cause in faults:
        (tmp_path / "wrong.json").write_text(wrong)
        page["#file"].set_input_files(tmp_path / "wrong.json")
        expect(page["#message"]).to_contain_text(cause)
    assert page.drawn(".kept") == []
    with page.page.expect_file_chooser() as chooser:
        page.button("Load").click()
    chooser.value.set_files(saved)
    expect(page["#message"]).to_contain_text("1 tube kept")
    assert page.save_file().read_text("utf-8") == text


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_pressed_the_export_has_the_boxes_that_the_page_shows(tubes, review, seed):
    page, random = review(tubes), np.random.default_rng(seed)
    keys = [
        "ArrowDown",
        "ArrowUp",
        "ArrowRight",
        "ArrowRight",
        "ArrowLeft",
        "[",
        "]",
        "/",
        "Enter",
        "Delete",
        "Control+z",
    ]
    steps = [*([key] for key in keys), ["&", "ArrowDown"], ["&", "ArrowUp"], ["Home"]]
    page.press(*(key for choice in random.integers(len(steps), size=90) for key in steps[choice]), "Escape", "Escape")
    found = apply_review(page.save(), tubes)
    assert len(found) > 1
    for number in range(12):
        page.go_to(number)
        shown = page["#boxes .kept"].evaluate_all("all => all.map(box => [+box.dataset.tube, box.y.baseVal.value])")
        present = found[found.present[:, number]]
        top, scale = (
            page.on_screen(0, 0)[1] - page["#stage"].bounding_box()["y"],
            page["#picture"].bounding_box()["height"] / 120,
        )
        assert {tube_id: round((y - top) / scale) for tube_id, y in shown} == dict(
            zip(present.ids.tolist(), present.boxes[:, number, 1].tolist(), strict=True)
        )


def test_results_with_no_tubes_can_be_labelled_by_drawing(clip, review):
    results = Tubes(np.empty((0, 12, 4)))
    page = review(results, clip)
    page.press("ArrowDown", "#")
    page.drag(10, 10, 30, 30)
    (tube,) = page.save().tubes
    assert (tube.id, tube.boxes) == (0, {0: (10, 10, 30, 30)})
    with pytest.raises(ValueError, match="other results"):
        apply_review(page.save(), results[:, :5], clip)
