"""Labels as people and other programs save them."""

import json

import numpy as np
import pytest
from PIL import Image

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


def test_mot_ground_truth_leaves_out_what_is_marked_to_be_ignored(tmp_path):
    tubes = read(tmp_path, "gt.txt", "1,1,1,1,4,4,1,3,0.5\n1,2,5,5,4,4,0,7,1\n")
    assert (tubes.boxes.tolist(), tubes.names) == ([[[0, 0, 4, 4]]], ("3",))


def test_cvat_keyframes_are_interpolated(tmp_path):
    text = """<annotations><meta><job><stop_frame>4</stop_frame></job></meta><track id="0" label="cat">
        <box frame="0" outside="0" xtl="0" ytl="0" xbr="4" ybr="4"/><polygon frame="2" points="2,0;6,0;6,8"/>
        <box frame="3" outside="1" xtl="2" ytl="0" xbr="6" ybr="8"/></track></annotations>"""
    expected = [[[0, 0, 4, 4], [1, 0, 5, 6], [2, 0, 6, 8], NONE, NONE]]
    np.testing.assert_array_equal(read(tmp_path, "a.xml", text).boxes, expected)


def test_youtube_vis(tmp_path):
    masks = [{"size": [3, 4], "counts": [4, 2, 6]}, None, [[2, 0, 4, 0, 4, 2, 2, 2]]]
    document = {
        "videos": [{"id": number, "height": 3, "width": 4, "length": 3} for number in (5, 6)],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"video_id": 6, "category_id": 1, "segmentations": masks}],
    }
    with pytest.raises(ValueError, match=r"2 videos.*video_id="):
        read(tmp_path, "a.json", json.dumps(document))
    assert len(read_tubes(tmp_path / "a.json", video_id=5)) == 0
    tubes = read_tubes(tmp_path / "a.json", video_id=6)
    np.testing.assert_array_equal(tubes.boxes, [[[1, 1, 2, 3], NONE, [2, 0, 4, 2]]])
    assert tubes.mask(0).sum(axis=(1, 2)).tolist() == [2, 0, 4]


def test_yolo_from_a_tracker(tmp_path):
    (tmp_path / "clip_1.txt").write_text("0 0.5 0.5 0.5 0.5 0.9 7\r\n\r\n")
    (tmp_path / "clip_2.txt").write_text("0 0,25 0,5 0,5 1 0,7 7\n")
    (tmp_path / "classes.txt").write_text("cat\n")
    with pytest.raises(ValueError, match="frame_shape="):
        read_tubes(tmp_path)
    with pytest.raises(ValueError, match="from 0 or from 1"):
        read_tubes(tmp_path, frame_shape=(20, 40))
    tubes = read_tubes(tmp_path, frame_shape=(20, 40), first_frame=1)
    assert (tubes.boxes.tolist(), tubes.names) == ([[[10, 5, 30, 15], [0, 0, 20, 20]]], ("cat",))
    assert tubes.scores == pytest.approx([0.8])


def test_yolo_beside_its_frames(tmp_path):
    for stem in ("a", "b", "c"):
        Image.new("RGB", (40, 20)).save(tmp_path / f"{stem}.png")
    (tmp_path / "b.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    np.testing.assert_array_equal(read_tubes(tmp_path, video=tmp_path).boxes, [[NONE, [10, 5, 30, 15], NONE]])
    (tmp_path / "c.txt").write_text("0 0.5 0.5 0.5 0.5\n0 0.1 0.1 0.1 0.1\n")
    with pytest.raises(ValueError, match=r"c\.txt, line 2.*its own id"):
        read_tubes(tmp_path, video=tmp_path)
