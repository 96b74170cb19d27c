import numpy as np
import pytest
from PIL import Image

from skstp.datasets import load_davis, make_moving_objects, save_davis
from skstp.io import read_video
from tests.datasets.trees import grey_frame, square_at, write_image, write_text


def write_videos(root, names, mask):
    for name in names:
        for number in range(2):
            write_image(root / f"JPEGImages/480p/{name}/{number:05}.jpg", grey_frame())
            write_image(root / f"Annotations/480p/{name}/{number:05}.png", mask)


def test_2016_has_one_object_and_lists_every_frame(tmp_path):
    write_videos(tmp_path, ["bear", "cows"], square_at(3))
    write_image(tmp_path / "Annotations/480p/bear/00001.png", Image.fromarray(square_at(5)).convert("LA"))
    for side, name in {"train": "cows", "val": "bear"}.items():
        lines = (f"/JPEGImages/480p/{name}/0000{n}.jpg /Annotations/480p/{name}/0000{n}.png \n" for n in range(2))
        write_text(tmp_path / f"ImageSets/480p/{side}.txt", "".join(lines))
    data = load_davis(tmp_path)
    assert data.tubes[0].boxes.tolist() == [[[3, 2, 7, 6], [5, 2, 9, 6]]]
    np.testing.assert_array_equal(data.splits["standard"], [([1], [0])])


def test_2017_has_an_object_per_index_and_holds_2016_too(tmp_path):
    mask = Image.fromarray(square_at(0, 1) + square_at(6, 2) + square_at(12, 255))
    mask.putpalette(bytes(range(256)) * 3)
    write_videos(tmp_path, ["bear", "cows", "judo"], mask)
    for name, text in {"2017/train": "bear\ncows\n", "2017/val": "judo\n", "2016/train": "bear\n"}.items():
        write_text(tmp_path / f"ImageSets/{name}.txt", text)
    assert load_davis(tmp_path).tubes[2].boxes[:, 0].tolist() == [[0, 2, 4, 6], [6, 2, 10, 6]]
    older = load_davis(tmp_path, year=2016)
    assert (older.names, older.tubes[0].boxes[:, 0].tolist()) == (["bear"], [[0, 2, 10, 6]])
    assert older.tubes[0].mask(0)[0].sum() == 32


def two_squares(first, second, mode="L"):
    mask = square_at(0, 1).astype(int)[..., None] * first + square_at(6, 1).astype(int)[..., None] * second
    image = Image.fromarray(mask.squeeze().astype(np.uint16 if mode == "I;16" else np.uint8))
    if mode == "P":
        image.putpalette(bytes(range(256)) * 3)
    return image


@pytest.mark.parametrize(
    ("mask", "ids"),
    [
        (two_squares(3, 255), [3]),
        (two_squares(100, 255, "P"), [100]),
        (two_squares(255, 0, "P"), [0]),
        (two_squares(128, 255), [0, 1]),
        (two_squares(1001, 1002, "I;16"), [1001, 1002]),
        (two_squares(255, 256, "I;16"), [0, 1]),
        (two_squares(2, 65535, "I;16"), [2]),
        (two_squares([0, 130, 0], [255, 0, 0]), [0, 1]),
    ],
)
def test_which_labels_are_objects(tmp_path, mask, ids):
    write_videos(tmp_path, ["bear"], mask)
    (tubes,) = load_davis(tmp_path).tubes
    assert (tubes.ids.tolist(), tubes.boxes[:, 0].tolist()) == (ids, [[0, 2, 4, 6], [6, 2, 10, 6]][: len(ids)])
    assert tubes.mask(0).sum() == 32
    assert load_davis(tmp_path, year=2016).tubes[0].mask(0).sum() == 32 * len(ids)


def test_a_soft_edge_is_no_crowd_of_objects(tmp_path):
    mask = square_at(3)
    mask[1, 2:8], mask[6, 2:8] = np.arange(1, 120, 20), np.arange(130, 250, 20)
    write_videos(tmp_path, ["bear"], mask)
    assert load_davis(tmp_path).tubes[0].boxes[:, 0].tolist() == [[2, 2, 8, 7]]


@pytest.mark.parametrize("lost", ["JPEGImages/480p/bear/00001.jpg", "Annotations/480p/bear/00001.png"])
def test_a_lost_frame_or_mask_is_named(tmp_path, lost):
    write_videos(tmp_path, ["bear"], square_at(3))
    (tmp_path / lost).unlink()
    with pytest.raises(FileNotFoundError, match="bear lacks 1 of 2 images, first '00001'"):
        load_davis(tmp_path)


def test_saving_loses_nothing_and_overwrites_nothing(tmp_path):
    data = make_moving_objects(2, n_frames=3, n_objects=2, random_state=0)
    saved = save_davis(data, tmp_path / "clips")
    for index in range(2):
        np.testing.assert_array_equal(read_video(saved.videos[index]), data.videos[index])
        np.testing.assert_array_equal(saved.tubes[index].mask(1), data.tubes[index].mask(1))
    with pytest.raises(FileExistsError):
        save_davis(data, tmp_path / "clips")
    data.names[1] = "../clip"
    with pytest.raises(ValueError, match="name of a folder"):
        save_davis(data, tmp_path / "others")


def test_frames_whose_numbers_are_not_padded_keep_their_order(tmp_path):
    for number in (1, 2, 10):
        write_image(tmp_path / f"JPEGImages/480p/bear/{number}.png", grey_frame(number))
        write_image(tmp_path / f"Annotations/480p/bear/{number}.png", square_at(number))
    data = load_davis(tmp_path)
    assert read_video(data.videos[0])[:, 0, 0, 0].tolist() == data.tubes[0].boxes[0, :, 0].tolist() == [1, 2, 10]


def test_frames_that_were_not_labelled_are_not_saved_as_empty(tmp_path):
    data = make_moving_objects(1, n_frames=4, random_state=0)
    data.tubes[0] = data.tubes[0][:, :3].reindex(range(4))
    assert save_davis(data, tmp_path / "clips").tubes[0].present.tolist() == [[True] * 3]


def test_saving_leaves_nothing_if_it_fails(tmp_path):
    data = make_moving_objects(2, n_frames=3, random_state=0)
    data.names[1] = data.names[0]
    with pytest.raises(FileExistsError):
        save_davis(data, tmp_path / "clips")
    data.tubes[1] = data.tubes[1][:, :2]
    with pytest.raises(ValueError, match="has 3 frames"):
        save_davis(data, tmp_path / "clips")
    assert not list(tmp_path.iterdir())


def test_the_real_dataset(data_dir):
    data = load_davis(data_dir / "davis", names=["bear", "bmx-bumps"])
    assert [tubes.boxes.shape for tubes in data.tubes] == [(1, 82, 4), (1, 90, 4)]
    assert not data.tubes[1].present.all()
