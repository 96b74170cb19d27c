import pytest

from skstp.datasets import load_davis, load_segtrack, load_ucf101_24, load_ucf_sports, load_xiph


@pytest.mark.parametrize("load", [load_davis, load_segtrack, load_ucf101_24, load_ucf_sports, load_xiph])
@pytest.mark.parametrize("folder", ["", "absent"])
def test_a_missing_dataset_says_what_was_expected_where_and_where_to_get_it(load, folder, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"is laid out as .* Get it from http") as caught:
        load(tmp_path / folder, missing="skip")
    assert str(tmp_path / folder) in str(caught.value)
