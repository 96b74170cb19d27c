from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from skstp import Tubes
from skstp.io import open_video
from skstp.plot import write_evaluation_page, write_tubes_video
from skstp.plot.colours import tube_colour
from tests.plot.browsing import MARKUP, PHONE


def test_a_picked_tube_keeps_its_id_and_colour_in_a_notebook(tubes):
    assert f'rgb{tube_colour(6)}">■</span> 6<' in tubes[6]._repr_html_()


def test_a_tap_enlarges_a_picture_of_the_report(tubes, path, visit):
    write_evaluation_page([tubes[0]], [tubes], path)
    page = visit(path, **PHONE)
    for picture in page.locator("#curves img, #worst img").all():
        assert picture.bounding_box()["width"] < 390
        picture.tap()
        assert picture.bounding_box()["width"] > 600
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        picture.tap(position={"x": 20, "y": 20})
        assert picture.bounding_box()["width"] < 390
    assert page.get_by_label("Enlarge").count() == 2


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
