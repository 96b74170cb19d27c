import sys

import numpy as np
import pytest
from skimage import data

from skstp import UESFlattener
from skstp.datasets import load_davis
from skstp.flatten import Detector
from skstp.io import read_hierarchy
from skstp.tubes import box_iou
from tests.extras import needs_extra


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[detect\]'"):
        Detector("person", model="not-loaded-yet")(np.zeros((8, 8, 3), np.uint8))


@needs_extra
def test_the_real_model_steers_the_slice_to_a_person():
    frame = np.hstack([data.astronaut()[::2, ::2], data.coffee()[:256, 150:406]])
    windows = Detector("person")(frame)
    best = windows[windows[:, 4].argmax()]
    assert best[4] > 0.9
    assert box_iou(best[:4], np.array([10, 8, 182, 256])) > 0.8

    _, y, x = np.indices((1, 256, 512))
    hierarchy = read_hierarchy([y // side * 100 + x // side for side in (32, 64, 128)], video=frame[None])
    person, car = (UESFlattener(name, sigma=100).transform([hierarchy])[0] for name in ("person", "car"))
    assert len(np.unique(person.labels()[..., :256])) > 2 * len(np.unique(person.labels()[..., 256:]))
    assert car.source_levels.tolist() == [2] * 8  # there is no car
    with pytest.raises(ValueError, match=r"does not know 'unicorn'.*zebra"):
        Detector("unicorn")(frame)


@needs_extra
def test_the_real_model_finds_a_car(data_dir):
    clip = load_davis(data_dir / "davis", names=["car-turn"])
    windows = Detector("car")(next(clip.videos[0].frames()))
    assert box_iou(windows[windows[:, 4].argmax(), :4], clip.tubes[0].boxes[0, 0]) > 0.7
