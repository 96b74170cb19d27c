"""Use the review page as a person does."""

import cv2
import numpy as np
from playwright.sync_api import expect

from skstp.review import read_review

MARKUP = "</script><img src=x onerror=alert(1)> \"a\" & 'é' {{ 7 * 7 }}"
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


class ReviewPage:
    def __init__(self, page, path):
        self.page, self.path, self.keyboard = page, path, page.keyboard
        page.wait_for_selector("#stage[data-frame]")
        self._width = page.evaluate("JSON.parse(document.getElementById('clip').textContent).width")

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def press(self, *keys):
        for key in keys:
            self.keyboard.press(key)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def row(self, tube_id):
        return self[f"#tubes [data-tube='{tube_id}'] button"]

    def expect_frame(self, number):
        expect(self["#stage"]).to_have_attribute("data-frame", str(number))
        expect(self["#frame-number"]).to_have_text(f"frame {number}")

    def go_to(self, number, index=None):
        self["#frame"].fill(str(number if index is None else index))
        self.expect_frame(number)

    def on_screen(self, x, y):
        picture = self["#picture"].bounding_box()
        scale = picture["width"] / self._width
        return picture["x"] + x * scale, picture["y"] + y * scale

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))

    def drag(self, x0, y0, x1, y1):
        start, end = self.on_screen(x0, y0), self.on_screen(x1, y1)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def colours(self, *points):
        """The colours on the screen at some points of the frame."""
        screen = cv2.imdecode(np.frombuffer(self.page.screenshot(), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
        return np.array([screen[int(y), int(x)] for x, y in (self.on_screen(*point) for point in points)], int)

    def drawn(self, kind=""):
        """The ids of the boxes in the picture."""
        return sorted(self[f"#boxes rect{kind}"].evaluate_all("boxes => boxes.map(box => +box.dataset.tube)"))

    def save_file(self):
        with self.page.expect_download() as download:
            self.button("Save review").click()
        download.value.save_as(path := self.path.with_name(download.value.suggested_filename))
        self.press("Escape")
        return path

    def save(self):
        return read_review(self.save_file())

    def kept(self):
        return {tube.id: (tube.name, *tube.parts) for tube in self.save().tubes}
