import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from skstp import Tubes
from skstp.io import open_video, read_hierarchy
from skstp.plot import write_tubes_page
from tests.plot.browsing import ReviewPage


@pytest.fixture
def clip():
    """Twelve flat frames of 160x120. Frame t has the grey value 20 t."""
    return np.broadcast_to(20 * np.arange(12, dtype=np.uint8)[:, None, None, None], (12, 120, 160, 3))


@pytest.fixture
def tubes(clip):
    """Eight tubes, each 10 pixels below the last, that move right by 2 pixels a frame. Tube 1 ends after frame 5."""
    rank, frame = np.mgrid[:8, :12]
    x, y = 40 + 2 * frame, 20 + 10 * rank
    boxes = np.stack([x, y, x + 50, y + 25], axis=-1).astype(float)
    boxes[1, 6:] = np.nan
    return Tubes(boxes, np.linspace(0.9, 0.2, 8), frame_shape=(120, 160), video=open_video(clip))


@pytest.fixture
def squares(clip):
    """Six squares with masks, in two rows, that move right by a pixel a frame. Then a box around the upper row."""
    masks = np.zeros((7, 12, 120, 160), bool)
    for rank, frame in np.ndindex(6, 12):
        x, y = 10 + 50 * (rank % 3) + frame, 20 + 60 * (rank // 3)
        masks[rank, frame, y : y + 20, x : x + 20] = True
    masks[6] = masks[:3].any(axis=0)
    return Tubes.from_masks(masks, scores=np.linspace(0.9, 0.3, 7), primary=np.arange(7) < 6, video=open_video(clip))


@pytest.fixture
def hierarchy(clip):
    """The quarters of each frame, under its left and right halves."""
    quarters = np.broadcast_to(np.kron([[0, 1], [2, 3]], np.ones((60, 80), int)), clip.shape[:3])
    return read_hierarchy([quarters, quarters % 2], clip)


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running, which other tests would meet
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = os.environ.get("SKSTP_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("install Chromium, or set SKSTP_CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a file in the browser. The test fails if the page logs an error or asks for anything but itself."""
    faults, contexts = [], {}

    def open_page(path, **device):
        if (key := repr(device)) not in contexts:
            contexts[key] = browser.new_context(offline=True, **device)
        page = contexts[key].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        own = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts.values():
        context.close()
    assert faults == []


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index.html"


@pytest.fixture
def review(path, visit):
    """Write a review page, and open it."""

    def open_review(tubes, video=None, device=None, **options):
        write_tubes_page(tubes, path, video, overwrite=True, **options)
        return ReviewPage(visit(path, **device or {}), path)

    return open_review
