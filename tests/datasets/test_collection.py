import numpy as np
import pytest

from skstp import datasets
from skstp.io import read_video


@pytest.mark.parametrize("load", [getattr(datasets, name) for name in datasets.__all__ if name.startswith("load_")])
@pytest.mark.parametrize("folder", ["", "absent"])
def test_a_missing_dataset_says_what_was_expected_where_and_where_to_get_it(load, folder, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"is laid out as .* Get it from http") as caught:
        load(tmp_path / folder, missing="skip")
    assert str(tmp_path / folder) in str(caught.value)


def test_the_truth_knows_its_video():
    data = datasets.make_moving_objects(2, n_frames=3, frame_shape=(32, 48), random_state=0)
    for video, truth in zip(data.videos, data.tubes, strict=True):
        np.testing.assert_array_equal(read_video(truth.video), video)


def test_a_video_with_no_known_source_is_a_group_of_its_own():
    data = datasets.make_moving_objects(3, n_frames=1, random_state=0)
    assert data.groups == data.names
