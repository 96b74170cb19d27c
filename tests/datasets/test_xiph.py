import numpy as np
import pytest

from skstp.datasets import load_xiph
from tests.datasets.trees import grey_frame, square_at, write_image


def test_labels_are_paired_by_order_and_resized_to_the_video(tmp_path):
    volume = np.stack([square_at(0, 3) + square_at(8, 19), square_at(1, 3)])
    for number, labels in enumerate(volume):
        write_image(tmp_path / f"Chen_png/bus/{number + 1:05}.png", grey_frame())
        write_image(tmp_path / f"Chen_gt/bus/bus_cif{number:06}_GT_index.png", labels.repeat(2, 0).repeat(3, 1))
    data = load_xiph(tmp_path)
    np.testing.assert_array_equal(np.asarray(data.labels[0]), volume)
    assert data.tubes[0].present.tolist() == [[True, True], [True, False]]

    (tmp_path / "Chen_png/bus/00001.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"1 frames and .* 2 masks"):
        load_xiph(tmp_path)


def test_the_real_dataset(data_dir):
    data = load_xiph(data_dir / "xiph")
    assert len(data.videos) == 8
    assert np.asarray(data.labels[0]).shape == (85, 160, 240)
