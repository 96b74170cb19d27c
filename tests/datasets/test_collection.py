import pytest

from skstp import datasets


@pytest.mark.parametrize("load", [getattr(datasets, name) for name in datasets.__all__ if name.startswith("load_")])
@pytest.mark.parametrize("folder", ["", "absent"])
def test_a_missing_dataset_says_what_was_expected_where_and_where_to_get_it(load, folder, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"is laid out as .* Get it from http") as caught:
        load(tmp_path / folder, missing="skip")
    assert str(tmp_path / folder) in str(caught.value)


def test_a_video_with_no_known_source_is_a_group_of_its_own():
    data = datasets.make_moving_objects(3, n_frames=1, random_state=0)
    assert data.groups == data.names
