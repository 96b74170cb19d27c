import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from skstp import Tubes
from skstp.io import open_video, read_tubes, write_tubes
from skstp.plot import write_evaluation_page, write_tubes_page, write_tubes_video
from skstp.plot.colours import tube_colour

MARKUP = "</script><img src=x onerror=alert(1)> \"a\" & 'é' {{ 7 * 7 }}"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index.html"


def drawn(page):
    return sorted(page.locator("#boxes g").evaluate_all("groups => groups.map(group => +group.dataset.tube)"))


def pixel(page, x, y):
    """The colour on the screen at a point of the frame."""
    page.evaluate("document.getElementById('picture').decode()")
    corner = page.locator("#picture").bounding_box()
    scale = corner["width"] / 160
    screen = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    return screen[int(corner["y"] + y * scale), int(corner["x"] + x * scale)]


def test_scrubbing_moves_the_picture_and_the_boxes(tubes, path, visit):
    write_tubes_page(tubes, path)
    page = visit(path)
    assert drawn(page) == [0, 1, 2, 3, 4]
    page.get_by_role("slider", name="Frame").fill("7")
    expect(page.locator("#frame-number")).to_have_text("frame 7")
    assert drawn(page) == [0, 2, 3, 4]
    np.testing.assert_allclose(pixel(page, 150, 5), 140, atol=3)
    np.testing.assert_allclose(pixel(page, 104, 30), tube_colour(0), atol=3)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#frame-number")).to_have_text("frame 6")


def test_top_k_and_toggles_choose_the_tubes(tubes, path, visit):
    write_tubes_page(tubes, path, top=7)
    page = visit(path)
    page.get_by_label("Tube 2").uncheck()
    assert drawn(page) == [0, 1, 3, 4]
    page.get_by_label("Top").press("End")
    assert drawn(page) == [0, 1, 3, 4, 5, 6]
    page.get_by_label("Top").fill("3")
    page.get_by_label("Tube 2").check()
    assert drawn(page) == [0, 1, 2]
    expect(page.locator(".score")).to_have_text(["0.90", "0.80", "0.70"])


def test_play_advances_until_paused(tubes, path, visit):
    write_tubes_page(tubes, path)
    page = visit(path)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.get_by_text("Play").click()
    page.clock.run_for(130)
    page.get_by_text("Pause").click()
    page.clock.run_for(130)
    expect(page.locator("#frame-number")).to_have_text("frame 3")


def test_each_shot_has_its_own_tubes(tubes, clip, path, visit):
    shots = [Tubes(tubes.boxes[:count, :4], start=start) for count, start in [(3, 0), (0, 4), (2, 8)]]
    write_tubes_page(iter(shots), path, clip)
    page = visit(path)
    page.get_by_label("Tube 0").uncheck()
    for frame, expected in [("5", []), ("9", [3, 4]), ("1", [1, 2])]:
        page.locator("#frame").fill(frame)
        assert drawn(page) == expected
    expect(page.locator("#shot")).to_have_text("Shot 1 of 3: frames 0 to 3.")


def test_a_tube_of_the_third_shot_has_the_number_that_the_files_give_it(tubes, clip, path, visit):
    shots = [tubes[:, start : start + 4] for start in (0, 4, 8)]
    write_tubes_page(shots, path, clip, top=1)
    page = visit(path)
    page.locator("#frame").fill("9")
    expect(page.locator("#boxes text, .name")).to_have_text(["16", "Tube 16"])
    np.testing.assert_allclose(pixel(page, 108, 30), tube_colour(16), atol=3)
    for name in ("film.tubes", "film.csv"):
        write_tubes(shots, path.with_name(name))
    picked = read_tubes(path.with_name("film.tubes")).select(16)
    np.testing.assert_array_equal(picked.boxes[0, 8:], tubes.boxes[0, 8:])
    with path.with_name("film.csv").open(newline="") as file:
        assert [row["tube"] for row in csv.DictReader(file) if (row["frame"], row["y0"]) == ("9", "20")] == ["16"]


def test_a_picked_tube_keeps_its_id_and_colour_on_the_page_and_in_a_notebook(tubes, path, visit):
    write_tubes_page(tubes[[6, 2]], path)
    page = visit(path)
    expect(page.locator(".name")).to_have_text(["Tube 6", "Tube 2"])
    expect(page.locator(".swatch").first).to_have_css("background-color", f"rgb{tube_colour(6)}")
    assert f'rgb{tube_colour(6)}">■</span> 6<' in tubes[6]._repr_html_()


def test_a_long_video_is_thinned_evenly(tubes, path, visit):
    write_tubes_page(tubes, path, max_frames=5)
    page = visit(path)
    assert page.evaluate("clip.frames.map(frame => frame.number)") == [0, 4, 8]
    expect(page.locator(".note")).to_contain_text("one frame in 4")


def test_names_stay_text_in_the_viewer(tubes, path, visit):
    write_tubes_page(replace(tubes[0], names=[MARKUP]), path, title=MARKUP)
    page = visit(path)
    expect(page.locator("h1, #boxes text, .name")).to_have_text([MARKUP, f"0 {MARKUP}", f"Tube 0 {MARKUP}"])
    assert page.locator("img").count() == 0


def test_a_page_is_not_overwritten_unasked(tubes, path):
    path.write_text("mine")
    with pytest.raises(FileExistsError):
        write_tubes_page(tubes, path)
    assert path.read_text() == "mine"


def test_the_report_shows_the_worst_objects_first(tubes, path, visit):
    half = tubes.boxes[7] - [0, 0, 25, 0]
    truths = [Tubes([tubes.boxes[0], np.full((12, 4), np.nan)]), Tubes([half], names=[MARKUP])]
    write_evaluation_page(truths, [tubes, tubes], path, names=["good", MARKUP], classes=["a", MARKUP], n_worst=1)
    page = visit(path)
    expect(page.locator("#scores td")).to_have_text(["1", "0.500", "0.500", "8", "0.750", "0.500"])
    expect(page.locator("figcaption")).to_have_text([f"{MARKUP}, object 0 ({MARKUP}): BAO 0.500, by tube 7"])
    expect(page.locator("#objects td")).to_have_text([MARKUP, "0", "0.500", "good", "0", "1.000"])
    expect(page.locator("#classes td:first-child")).to_have_text([MARKUP, "a", "all"])
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True, True]


def test_the_report_gives_objects_and_proposals_their_ids(tubes, path, visit):
    truth = Tubes([tubes.boxes[5] - [0, 0, 25, 0], tubes.boxes[2]], ids=[12, 7])
    write_evaluation_page([truth], [tubes[[5, 2]]], path, names=["clip"])
    page = visit(path)
    expect(page.locator("#objects td:nth-child(2)")).to_have_text(["12", "7"])
    expect(page.locator("figcaption")).to_have_text(
        ["clip, object 12: BAO 0.500, by tube 5", "clip, object 7: BAO 1.000, by tube 2"]
    )


def test_the_report_needs_neither_videos_nor_proposals(tubes, path, visit):
    write_evaluation_page([tubes.boxes[0]], [tubes.boxes[:0]], path)
    expect(visit(path).locator("figcaption")).to_have_text(["video 0, object 0: BAO 0.000"])


def test_a_browser_plays_the_webm_overlay(tubes, path, browser):
    write_tubes_video(tubes, path.with_name("overlay.webm"))
    with browser.new_page() as page:
        page.goto(path.with_name("overlay.webm").as_uri())
        page.wait_for_function("document.querySelector('video').readyState >= 2")
        assert page.locator("video").evaluate("video => [video.videoWidth, video.duration]") == [160, 0.48]


def test_tubes_show_themselves_in_a_notebook(tubes, path, visit):
    path.write_text('<meta charset="utf-8">' + replace(tubes, names=[MARKUP] * 8)._repr_html_(), "utf-8")
    page = visit(path)
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)") == [4 * 160 + 3 * 4]
    expect(page.locator("tr").nth(2).locator("td")).to_have_text(["■ 1", MARKUP, "0.80", "0 to 5"])
    expect(page.get_by_text("and 3 more")).to_be_visible()


def test_a_notebook_shows_the_table_when_the_video_is_gone(tubes, tmp_path):
    write_tubes_video(tubes, tmp_path / "gone.mp4")
    tubes = replace(tubes, video=open_video(tmp_path / "gone.mp4"))
    (tmp_path / "gone.mp4").unlink()
    html = tubes._repr_html_()
    assert "<img" not in html
    assert "gone.mp4" in html
    assert "0.90" in html
