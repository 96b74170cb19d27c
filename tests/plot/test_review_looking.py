"""What the review page shows."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from skstp import Tubes
from skstp.io import read_tubes, write_tubes
from skstp.plot.colours import tube_colour
from tests.plot.browsing import MARKUP, PHONE


def counting_film(n_frames):
    """Frames whose left half counts in ones and whose right half counts in sixteens, both modulo 16."""
    digits = 16 * (np.arange(n_frames)[:, None] // [1, 16] % 16) + 8
    return np.broadcast_to(digits.repeat(16, axis=1).astype(np.uint8)[:, None], (n_frames, 24, 32))


def number_in_picture(page):
    return int(page.colours((6, 18), (26, 18))[:, 1] // 16 @ [1, 16])


def still(n_frames, start=0):
    return Tubes([[2, 2, 8, 8]] * n_frames, start=start)


def test_it_opens_on_one_tube_for_each_object_with_its_mask(squares, review):
    page = review(squares)
    assert page.drawn() == page.drawn(".suggested") == [0, 1, 2, 3, 4, 5]
    inside, outside = page.colours((70, 30), (45, 30))
    np.testing.assert_allclose([inside, outside], [0.32 * np.array(tube_colour(1)), [0, 0, 0]], atol=3)
    page.button("Masks").click()
    assert page.colours((70, 30)).max() < 3
    expect(page[".head"]).to_contain_text("Score")
    expect(page["#tubes .score"]).to_have_text(["0.90", "0.80", "0.70", "0.60", "0.50", "0.40"])


def test_results_that_mark_no_objects_open_on_the_first_tubes_and_those_with_names(tubes, review):
    page = review(tubes.rename({7: "dog"}))
    assert page.drawn() == [0, 1, 2, 3, 4, 7]
    page.go_to(7)
    assert page.drawn() == [0, 2, 3, 4, 7]
    box = page["#boxes [data-tube='0']"].bounding_box()
    np.testing.assert_allclose([box["x"], box["y"]], page.on_screen(54, 20), atol=4)


def test_the_picture_is_that_of_the_frame_number(review):
    page = review(still(200), counting_film(200))
    for number in (199, 23, 24, 25, 150, 0):
        page.go_to(number)
        assert number_in_picture(page) == number
    page.press(*["ArrowRight"] * 9, "Shift+ArrowRight")
    page.expect_frame(19)
    assert number_in_picture(page) == 19
    page.press("Space")
    page.page.wait_for_function("() => document.getElementById('stage').dataset.frame > 21")
    page.press("Space")
    page.expect_frame(number := int(page["#frame"].input_value()))
    assert number_in_picture(page) == number


@pytest.mark.parametrize(("max_frames", "n_held", "index", "last"), [(3000, 2500, 1203, 1214), (300, 159, 76, 1203)])
def test_a_short_shot_of_a_long_film_appears_and_the_film_plays_at_its_own_speed(
    review, max_frames, n_held, index, last
):
    shots = [still(1203), still(12, start=1203), still(1285, start=1215)]
    page = review(iter(shots), counting_film(2500), max_frames=max_frames)
    page.button("Next shot").click()
    page.expect_frame(1203)
    expect(page["#shot"]).to_have_text("Shot 2 of 3: frames 1203 to 1214")
    assert (page.drawn(), number_in_picture(page), page["#frame"].input_value()) == ([1], 1203 % 256, str(index))
    page.press("PageDown", "ArrowLeft")
    page.expect_frame(last)
    assert int(page["#frame"].get_attribute("max")) + 1 == pytest.approx(n_held, abs=1)
    assert page["#picture"].evaluate("video => video.duration / video.playbackRate") == pytest.approx(100, rel=0.02)
    assert ("one frame in 16" in page["#facts"].inner_text()) == (max_frames == 300)


def test_the_timeline_shows_spans_and_doubts_and_a_click_on_it_goes_there(tubes, review):
    confidence = np.ones((8, 12))
    confidence[1, 3:6] = 0.2
    page = review(replace(tubes, confidence=confidence))
    lane, span, doubt = (page[f"[data-tube='1'] .{part}"].bounding_box() for part in ("lane", "span", "doubt"))
    shares = [span["x"] - lane["x"], span["width"], doubt["x"] - lane["x"], doubt["width"]]
    np.testing.assert_allclose(np.divide(shares, lane["width"]), [0, 0.5, 0.25, 0.25], atol=0.01)
    page.page.mouse.click(lane["x"] + 4.5 / 12 * lane["width"], lane["y"] + 5)
    page.expect_frame(4)
    assert page.drawn(".selected") == [1]
    page.go_to(10)
    page.row(1).click()
    page.expect_frame(0)


@pytest.mark.parametrize(("top", "tally", "most"), [(1000, "Tubes: 1000 ", 995), (100, "the first 100 of 1000", 95)])
def test_a_thousand_tubes_are_counted_as_a_thousand(clip, review, top, tally, most):
    page = review(Tubes(np.tile([5, 5, 50, 50], (1000, 12, 1))), clip, top=top)
    expect(page["#tally"]).to_contain_text(tally)
    page["#alternatives"].press("End")
    expect(page["#alternatives-count"]).to_have_text(f"{most} of {most}")
    assert page.drawn() == list(range(top))


def test_a_tube_has_the_id_and_the_colour_that_the_files_give_it(tubes, clip, path, review):
    shots = [tubes[:, start : start + 4] for start in (0, 4, 8)]
    page = review(shots, clip, top=1)
    page.go_to(9)
    expect(page["#tags text, .name"]).to_have_text(["16", "16"])
    expect(page["#boxes rect"]).to_have_css("stroke", f"rgb{tube_colour(16)}")
    write_tubes(shots, path.with_name("film.csv"))
    np.testing.assert_array_equal(read_tubes(path.with_name("film.csv")).select(16).boxes[0, 8:], tubes.boxes[0, 8:])


def test_the_wheel_zooms_about_the_pointer_and_a_drag_pans(squares, review):
    page = review(squares)
    whole = page["#picture"].bounding_box()
    page.press("+", "+")
    page.page.mouse.move(*(point := page.on_screen(70, 50)))
    page.page.mouse.wheel(0, -150)
    expect(page["#picture"]).not_to_have_css("width", f"{whole['width'] * 2.25:g}px")
    assert page["#picture"].bounding_box()["width"] == pytest.approx(whole["width"] * 2.25 * 2**0.5, rel=0.01)
    np.testing.assert_allclose(page.on_screen(70, 50), point, atol=2)
    page.drag(70, 44, 70, 50)
    np.testing.assert_allclose(page.on_screen(70, 44), point, atol=2)
    assert page.drawn(".selected") == []
    page.click(70, 39)
    assert page.drawn(".selected") == [1]
    page.button("Fit the frame").click()
    assert page["#picture"].bounding_box() == whole


def test_no_tag_hides_a_small_object_or_another_tag(review):
    boxes = [[[x, y, x + 12, y + 12]] for x in (0, 300, 316, 332) for y in (0, 200, 216)]
    page = review(Tubes(boxes, names=["fly"] * 12), np.zeros((1, 480, 640), np.uint8))
    tags, objects = (
        np.array(
            page[selector].evaluate_all(
                "all => all.map(each => each.getBBox()).map(b => [b.x, b.y, b.width, b.height])"
            )
        )
        for selector in ("#tags text", "#boxes rect")
    )
    others = np.concatenate([tags, objects])
    shared = np.minimum((tags[:, :2] + tags[:, 2:])[:, None], others[:, :2] + others[:, 2:]) - np.maximum(
        tags[:, None, :2], others[:, :2]
    )
    assert (shared > 1).all(axis=2).sum(axis=1).tolist() == [1] * len(tags)  # Each covers itself alone.
    assert len(tags) >= 8


def test_keys_work_wherever_the_focus_is_but_in_a_name(squares, review):
    page = review(squares)
    for number, control in enumerate([page["h1"], page.button("Tags"), page["#alternatives"], page.row(0)], 1):
        control.click()
        page.press("ArrowRight")
        page.expect_frame(number)
    page.keyboard.type("hot dog.")
    page.press("ArrowLeft", "Enter")
    page.expect_frame(4)
    expect(page.row(0)).to_have_text("0 hot dog.")
    page.button("Tags").click()
    page.press("Space")
    expect(page.button("Pause")).to_be_visible()


def test_playing_waits_while_the_slider_is_held(review):
    page = review(still(200), counting_film(200))
    page.button("Play").click()
    slider = page["#frame"].bounding_box()
    page.page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + 10)
    page.page.mouse.down()
    page.expect_frame(held := int(page["#frame"].input_value()))
    page.page.wait_for_timeout(200)
    assert (held, number_in_picture(page)) == (pytest.approx(100, abs=2), held)
    page.page.mouse.up()
    page.page.wait_for_function("held => document.getElementById('stage').dataset.frame > held", arg=held)


def test_after_back_the_controls_agree_with_the_picture(squares, review):
    page = review(squares)
    page.go_to(7)
    page["#alternatives"].fill("1")
    page["#speed"].select_option("4")
    page.page.goto("about:blank")
    page.page.go_back()
    page.expect_frame(7)
    assert (page["#frame"].input_value(), page.colours((150, 60))[0, 1]) == ("7", pytest.approx(140, abs=3))
    assert len(page.drawn()) == 6 + int(page["#alternatives"].input_value())
    assert float(page["#speed"].input_value()) == page["#picture"].evaluate("video => video.playbackRate")


def test_on_a_phone_a_tap_chooses_a_tube_and_two_fingers_zoom(squares, review):
    page = review(squares, device=PHONE)
    assert page.page.evaluate("document.documentElement.scrollWidth") == 390
    page.page.touchscreen.tap(*page.on_screen(70, 30))
    page["#name"].fill("dog")
    page.page.touchscreen.tap(*page.on_screen(20, 30))
    page.row(1).tap()
    assert (page.drawn(), page.drawn(".kept"), page.drawn(".selected")) == ([0, 1, 2, 3, 4, 5], [1], [1])
    page.page.evaluate("scrollTo(0, 0)")
    (x, y), fingers = page.on_screen(80, 60), page.page.context.new_cdp_session(page.page)
    for kind, gap in [("touchStart", 30), ("touchMove", 60), ("touchEnd", 60)]:
        points = [{"x": x + side * gap, "y": y} for side in (-1, 1)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page["#picture"]).to_have_css("width", "780px")
    assert page.kept() == {1: ("dog", (1, 0, 11))}


def test_names_stay_text(tubes, review):
    page = review(replace(tubes[:2], names=[MARKUP, ""]), title=MARKUP)
    page.row(1).click()
    page["#name"].fill(MARKUP)
    page.press("Enter")
    expect(page[".name"].last).to_have_text(f"1 {MARKUP}")
    page.page.reload()
    page.row(0).click()
    expect(page["h1, #names button, .name"]).to_have_text([MARKUP, MARKUP, f"0 {MARKUP}", f"1 {MARKUP}"])
    expect(page["#tags text"].first).to_have_text(f"0 {MARKUP}")
    assert page["img"].count() == 0
    assert page.kept() == {1: (MARKUP, (1, 0, 11))}
    assert set(page["#saved .command"].text_content()).isdisjoint("<>'\"&{}*()")
