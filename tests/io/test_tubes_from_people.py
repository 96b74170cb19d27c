"""Labels as people and other programs save them."""

import numpy as np
import pytest

from skstp.io import read_tubes, write_tubes
from tests.io.samples import two_objects

NONE = [np.nan] * 4
BOXES = [[[1.5, 2, 11, 22], [3, 2, 13, 22]], [NONE, [0, 0, 4, 4]]]
CSV = "tube,frame,x0,y0,x1,y1\n2,0,1.5,2,11,22\n2,1,3,2,13,22\n10,1,0,0,4,4\n"
MOT = "1,2,2.5,3,9.5,20,1,-1,-1,-1\n2,2,4,3,10,20,1,-1,-1,-1\n2,10,1,1,4,4,1,-1,-1,-1\n"
SAVINGS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "  "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Labels, second pass\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,,\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "upper case": str.upper,
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()),
}


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_tubes(tmp_path / name, **options)


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("name", "text"), [("a.CSV", CSV), ("a.txt", MOT)], ids=["csv", "mot"])
def test_tables_read_as_the_clean_one(tmp_path, name, text, saving):
    np.testing.assert_array_equal(read(tmp_path, name, SAVINGS[saving](text)).boxes, BOXES)


@pytest.mark.parametrize(
    "text",
    [
        "Frame,Track ID,x1,y1,x2,y2\n1,car,1,2,4,6",
        "left,top,width,height,frame,remark\n1,2,3,4,1.0,fine\n,,,,2,hidden",
        "frame,x_min,y_min,x_max,y_max,width,height\n1,1,2,4,6,640,480",
    ],
)
def test_other_columns(tmp_path, text):
    assert read(tmp_path, "a.csv", text, first_frame=1).boxes.tolist() == [[[1, 2, 4, 6]]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("a.csv", MOT, "no header.*format='mot'"),
        ("a.csv", "frame,id,x,y,w,h\n0,0,1,2,3,4", "corner or the centre"),
        ("a.csv", CSV.replace("1.5", "1,5"), "line 2 has more cells"),
        ("a.csv", CSV.replace("1.5", '"1,500"'), "line 2: '1,500' could be 1500"),
        ("a.csv", CSV.replace(",", ";").replace("1.5", "1.500"), "could be 1500"),
        ("a.csv", CSV.replace("13", "l3"), "line 3: 'l3' is not a number"),
        ("a.csv", CSV.replace("13", ""), "line 3.*missing"),
        ("a.csv", CSV.replace("13", "1"), "line 3.*inverted"),
        ("a.csv", CSV.replace("10,1", "2,1"), "line 4: tube 2 already has a box"),
        ("a.csv", CSV.replace("10,1", "10,0.04"), "not a whole number"),
        ("a.csv", CSV.replace("10,1", "10,1700000000"), "past the limit"),
        ("a.csv", CSV.replace("y1", "y1,name").replace("22\n", '22,"big cat\n', 1), "line 2.*quote"),
        ("a.csv", CSV.replace("y1", "y1,name").replace("22\n", '22,"big cat\n'), "line 2.*quote"),
        ("a.csv", CSV.replace("tube", "fish_id"), "'fish_id' could be the tube's id"),
        ("a.csv", CSV[:-4], "line 4 has only"),
        ("a.txt", "0" + MOT[1:], "line 1.*first_frame"),
        ("a.txt", MOT.replace(",10,1,1", ",-1,1,1"), "detections"),
        ("a.txt", MOT.replace(".", ","), "line 1 has 12 cells"),
        ("a.txt", "l" + MOT[1:], "line 1"),
        ("a.json", "{,}", "JSON that is not valid.*line 1"),
        ("a.json", "[]", "another format"),
        ("a.xml", "<annotations><image/></annotations>", "CVAT for video"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read(tmp_path, name, text)


def test_a_spreadsheet_sees_no_formula(tmp_path):
    write_tubes(two_objects(names=["=1+1", "'@x"]), tmp_path / "a.csv")
    assert {line.split(",")[-1] for line in (tmp_path / "a.csv").read_text().split()[1:]} == {"'=1+1", "''@x"}
    assert read_tubes(tmp_path / "a.csv").names == ("=1+1", "'@x")


def test_a_name_may_hold_a_line_break(tmp_path):
    write_tubes(two_objects(names=["big\ncat, 1", "b"]), tmp_path / "a.csv")
    assert read_tubes(tmp_path / "a.csv").names == ("big\ncat, 1", "b")


def test_a_csv_keeps_its_ids_and_gives_new_ones_to_words_strays_and_hashes(tmp_path):
    rows = ["car,0", "-1,0", "-1,1", f"{2**60 + 1},0", f"{2**60},1", "7,0"]
    tubes = read(tmp_path, "a.csv", "id,frame,x0,y0,x1,y1\n" + "".join(f"{row},0,0,4,4\n" for row in rows))
    assert tubes.ids.tolist() == [7, 8, 9, 10, 11, 12]
    assert tubes.present.sum(axis=1).tolist() == [1] * 6


def test_a_csv_of_several_videos(tmp_path):
    text = "video,id,frame,x0,y0,x1,y1,occluded\na,1,0,0,0,4,4,0\nb,1,1,2,2,6,6,TRUE\n"
    with pytest.raises(ValueError, match=r"2 videos.*video_id="):
        read(tmp_path, "a.csv", text)
    tubes = read(tmp_path, "a.csv", text, video_id="b")
    assert (tubes.present.tolist(), tubes.occluded.tolist()) == ([[False, True]], [[False, True]])


@pytest.mark.parametrize(
    ("box", "cause"),
    [("800,400,1200,900", "x = 1200.*160×90"), ("20,10,400,300", "outside"), ("0.1,0.2,0.5,0.6", "shares")],
)
def test_boxes_on_another_scale_than_the_video(tmp_path, box, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, "a.csv", f"frame,x0,y0,x1,y1\n0,{box}\n", video=np.zeros((2, 90, 160, 3), np.uint8))


def test_an_object_may_leave_the_frame(tmp_path):
    text = "frame,x0,y0,x1,y1\n0,-30,-30,5,5\n1,150,80,190,120\n2,165,80,200,120\n"
    assert read(tmp_path, "a.csv", text, frame_shape=(90, 160)).present.all()


def test_x1_and_y1_beside_a_size_are_the_first_corner(tmp_path):
    (tmp_path / "a.csv").write_text("frame,id,x1,y1,w,h\n0,1,10,20,5,7\n")
    assert read_tubes(tmp_path / "a.csv").boxes.tolist() == [[[10, 20, 15, 27]]]


def table(**columns):
    """A box in each of some frames, with further columns."""
    cells = zip(*columns.values(), strict=True)
    rows = [",".join(map(str, [frame, 1, 2, 4, 6, *more])) for frame, more in enumerate(cells)]
    return "\n".join([f"frame,x0,y0,x1,y1,{','.join(columns)}", *rows])


@pytest.mark.parametrize(
    "columns",
    [
        {"fish": "1122"},
        {"fish": "aaab", "name": "cccc"},
        {"id": "0123", "fish": "7788"},
        {"ID": "1234", "fish": "7777"},
    ],
)
def test_a_column_that_could_be_the_id_is_not_passed_over(tmp_path, columns):
    with pytest.raises(ValueError, match="'fish' could be the tube's id"):
        read(tmp_path, "a.csv", table(**columns))


@pytest.mark.parametrize(
    ("columns", "n_tubes"),
    [
        ({"author": "aaAa", "image": "abcd", "depth": [1.5, 1.5, 2, 2], "area": "5566", "remark": "aa b"}, 1),
        ({"name": "aabb", "colour": "rrgg"}, 2),
        ({"id": "1122", "pose": "abab"}, 2),
        ({"tube": "1234", "pose": "aabb"}, 4),
    ],
)
def test_columns_that_cannot_be_the_id_are_passed_over(tmp_path, columns, n_tubes):
    assert len(read(tmp_path, "a.csv", table(**columns))) == n_tubes


def test_an_id_that_may_only_count_the_rows_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="a.csv.*each box is a tube"):
        assert len(read(tmp_path, "a.csv", table(id="1234", name="aaaa"))) == 4


@pytest.mark.parametrize(("word", "is_occluded"), [("TRUE", True), (" no", False), ("NaN", False), ("WAHR", None)])
def test_occlusion_is_never_guessed(tmp_path, word, is_occluded):
    if is_occluded is None:
        with pytest.raises(ValueError, match=r"line 2: 'WAHR'.*occluded"):
            read(tmp_path, "a.csv", table(occluded=[word]))
    else:
        assert read(tmp_path, "a.csv", table(occluded=[word])).occluded.tolist() == [[is_occluded]]


def test_a_tube_has_the_name_that_most_of_its_boxes_have(tmp_path):
    assert read(tmp_path, "a.csv", table(tube="111111", name=["cat", "dog", "", "", "", "dog"])).names == ("dog",)
