"""Masks that went through an image editor or a PNG optimiser."""

import numpy as np
import pytest
from PIL import Image

from skstp import Tubes
from skstp.io import read_tubes, write_tubes


def with_own_palette(image):
    """Keep only the colours that occur, the brightest first."""
    pixels = np.asarray(image.convert("RGB"))
    colours, indices = np.unique(255 - pixels.reshape(-1, 3), axis=0, return_inverse=True)
    indexed = Image.fromarray(indices.reshape(pixels.shape[:2]).astype(np.uint8))
    indexed.putpalette((255 - colours).tobytes())
    return indexed


def on_transparency(image, hidden=255):
    pixels = np.array(image.convert("RGBA"))
    pixels[np.asarray(image) == 0] = hidden, hidden, hidden, 0
    return Image.fromarray(pixels)


def save_again(paths, change):
    for path in paths:
        with Image.open(path) as image:
            changed = change(image)
        changed.save(path)


@pytest.fixture
def tubes():
    masks = np.zeros((3, 3, 12, 16), bool)
    masks[0, 1:, 1:3, 1:5] = masks[1, :, 4:6, 2:9] = masks[2, :2, 8:11, 3:7] = True
    return Tubes.from_masks(masks, ids=[1, 2, 7], names=["cat", "dog", "fly"])


@pytest.mark.parametrize("pattern", ["*.png", "00001.png"])
@pytest.mark.parametrize("change", [with_own_palette, on_transparency, lambda image: image.convert("RGB")])
def test_an_export_that_was_saved_again_keeps_its_objects(tmp_path, tubes, pattern, change):
    write_tubes(tubes, tmp_path, "davis")
    save_again(tmp_path.glob(pattern), change)
    found = read_tubes(tmp_path)
    assert (found.ids.tolist(), found.names) == ([1, 2, 7], tubes.names)
    np.testing.assert_array_equal([found.mask(row) for row in range(3)], tubes.masks)


@pytest.mark.parametrize(
    "draw",
    [
        lambda mask: with_own_palette(Image.fromarray(mask)),
        lambda mask: on_transparency(Image.fromarray(mask)),
        lambda mask: Image.fromarray(np.dstack([0 * mask] * 3 + [mask])),
    ],
    ids=["white is index 0", "transparent white", "alpha alone"],
)
def test_one_object_is_told_from_its_background(tmp_path, tubes, draw):
    draw(255 * tubes.frame_mask(1, 0).astype(np.uint8)).save(tmp_path / "0.png")
    assert read_tubes(tmp_path).boxes.tolist() == [[[2, 4, 9, 6]]]


def test_an_object_that_was_painted_in_any_colour_leaves_the_others_their_names(tmp_path, tubes):
    def paint(image):
        (image := image.convert("RGB")).paste((0, 0, 255), (12, 0, 16, 4))
        return image

    write_tubes(tubes, tmp_path, "davis")
    save_again([tmp_path / "00001.png"], paint)
    found = read_tubes(tmp_path)
    assert (found.ids.tolist(), found.names) == ([1, 2, 7, 8], (*tubes.names, ""))
    assert found.boxes[3, 1].tolist() == [12, 0, 16, 4]


def test_a_white_object_is_the_same_in_an_indexed_and_in_a_grey_image(tmp_path, tubes):
    indexed = Image.fromarray(tubes.frame_mask(1, 0).astype(np.uint8))
    indexed.putpalette([0, 0, 0, 255, 255, 255])
    indexed.save(tmp_path / "0.png")
    indexed.convert("L").save(tmp_path / "1.png")
    assert read_tubes(tmp_path).boxes.tolist() == [[[2, 4, 9, 6]] * 2]
