import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from skstp import Tubes, follow, load_pipeline
from skstp.cli import main
from skstp.io import read_tubes, write_tubes
from tests.folders import contents
from tests.review.reviews import content_of, kept, save


@pytest.fixture(scope="module")
def proposed(clips, tmp_path_factory):
    folder = shutil.copytree(clips, tmp_path_factory.mktemp("proposed"), dirs_exist_ok=True)
    quick = ["--preset", "fast", "-n", "6", "-j", "1", "--no-page", "--overlay", "none"]
    assert main(["propose", str(folder / "videos"), "-o", str(folder / "results"), *quick]) == 0
    return folder / "results"


@pytest.fixture(autouse=True)
def _results(proposed, _in_a_folder_with_clips):
    shutil.copytree(proposed, "results")


def tubes_of(name):
    return read_tubes(f"results/{name}/proposals.tubes")


def review(name, *entries):
    Path("reviews").mkdir(exist_ok=True)
    return save(Path(f"reviews/{name}-review.json"), content_of(tubes_of(name), *entries))


def whole(tube_id, name):
    return kept(tube_id, (tube_id, 0, 11), name=name)


@pytest.mark.parametrize("format", ["skstp", "csv", "mot", "coco", "cvat", "yolo"])
def test_formats_convert_into_each_other(cli, format):
    (path,) = cli(f"export results/a -f {format} -o out --json").json["files"]
    assert cli(f"export {path} -o back.csv --video clip.mp4").code == 0
    np.testing.assert_allclose(read_tubes("back.csv").boxes, tubes_of("a").boxes, atol=0.01)


def test_tubes_are_chosen_by_id_score_and_frame(cli):
    tubes = tubes_of("a")
    least = np.sort(tubes.scores)[2]
    for choice, expected in (
        ("--tubes '4, 0-1'", tubes[[0, 1, 4]]),
        ("--tubes auto", tubes[tubes.primary]),
        (f"--min-score {least}", tubes[tubes.scores >= least]),
        ("--stride 5", tubes[:, ::5]),
    ):
        assert cli(f"export results/a/proposals.tubes {choice} --name cat -o out.tubes --overwrite").code == 0
        found = read_tubes("out.tubes")
        assert (found.ids.tolist(), set(found.names)) == (expected.ids.tolist(), {"cat"})
        np.testing.assert_array_equal(found.boxes, expected.boxes)


def test_the_tolerance_and_the_shapes_reach_cvat(cli):
    def n_keyframes(choice, tag="box"):
        assert cli(f"export results/a -o a.xml --overwrite {choice}").code == 0
        return len(ElementTree.parse("a.xml").findall(f"track/{tag}[@keyframe='1'][@outside='0']"))

    assert n_keyframes("--tolerance 0.5") < n_keyframes("") < n_keyframes("--shapes masks", "mask")


def test_a_review_is_applied_and_its_drawn_boxes_are_followed(cli):
    box = read_tubes("labels/a.csv").boxes[0, 4].tolist()
    path = review("a", whole(2, "cat"), kept(50, name="dog", boxes={4: box}))
    assert cli(f"export results/a --review {path} -f yolo -o dataset --preset fast -j 1").code == 0
    found = read_tubes("dataset", video="clip.mp4")
    assert (found.ids.tolist(), found.names, found.boxes[1, 4].tolist()) == ([2, 50], ("cat", "dog"), box)
    assert (found.present[1].sum() > 6, len(list(Path("dataset/images/train").iterdir()))) == (True, 12)


def test_exported_tubes_get_a_page_for_another_review(cli):
    for name in "abc":
        review(name, whole(0, "cat"), whole(3, "dog"))
    assert cli("export results --review reviews --page -o second").code == 0
    for name in "abc":
        content = content_of(read_tubes(f"second/{name}.tubes"), whole(3, "fox"))
        assert content["results"] in Path(f"second/{name}.html").read_text("utf-8")
        save(Path(f"reviews/{name}-review (1).json"), content)
    assert cli("export second --video videos --review reviews -f csv -o third").code == 0
    assert read_tubes("third/b.csv").names == ("fox",)


def test_many_videos_become_one_dataset_that_fits_a_pipeline(cli):
    for name, label in zip("abc", ("fox", "cat", "dog"), strict=True):
        review(name, whole(0, label))
    result = cli("export results --review reviews -f yolo -o dataset --val b --shapes polygons --json").json
    assert [(each["name"], each["split"], each["tubes"]) for each in result["videos"]] == [
        ("a", "train", 1),
        ("b", "val", 1),
        ("c", "train", 1),
    ]
    assert yaml.safe_load(Path("dataset/data.yaml").read_text())["names"] == ["cat", "dog", "fox"]
    Path("videos/b.mp4").rename("videos/renamed.mp4")
    assert cli("export dataset --video videos -f csv -o again").code == 0
    assert read_tubes("again/renamed.csv").names == ("cat",)
    assert cli("tune videos --labels dataset --trials 0 --preset paper -o fitted -j 1").code == 0


def test_the_files_of_many_videos_share_their_classes(cli):
    for name, label in zip("ab", ("fox", "cat"), strict=True):
        review(name, whole(0, label))
    assert "no review of 1 of the 3 results" in cli("export results --review reviews -f coco -o out").err
    assert "left out 1" in cli("export results --review reviews -f coco -o out --skip-missing").err
    documents = [json.loads(path.read_text()) for path in sorted(Path("out").glob("?.json"))]
    assert [[entry["name"] for entry in each["categories"]] for each in documents] == [["cat", "fox"]] * 2
    assert [each["annotations"][0]["category_id"] for each in documents] == [2, 1]


def test_class_numbers_stay_in_the_files_of_many_videos(cli):
    for name, label in zip("abc", "737", strict=True):
        review(name, whole(0, label))
    assert cli("export results --review reviews -f coco -o out").code == 0
    assert [json.loads(Path(f"out/{name}.json").read_text())["annotations"][0]["category_id"] for name in "ab"] == [
        7,
        3,
    ]


def test_a_review_of_other_results_and_two_of_the_same_are_refused(cli):
    path = review("a", whole(0, "cat"))
    assert "review of other results" in cli(f"export results/b --review {path} -o b.csv").err
    path.rename("reviews/a-review (1).json")
    review("a", whole(1, "cat"))
    assert "reviews of the same results" in cli("export results/a --review reviews -o a.csv").err
    assert not list(Path().glob("*.csv"))


def test_videos_that_moved_are_found_by_their_content(cli):
    Path("videos").rename("moved")
    assert "as --video" in cli("export results -f davis -o out").err
    assert "no images" in cli("export results/a -f yolo -o labels-only").err
    assert "does not hold the video" in cli("export results/b -f yolo -o out --video clip.mp4").err
    assert "several tubes for each object" in cli("export results -f davis -o out --video moved").err
    assert len(list(Path("out/JPEGImages/480p").glob("*/*.jpg"))) == 36


def test_videos_of_one_name_keep_apart(cli):
    for folder, name in (("day1", "a"), ("day2", "b")):
        Path("all", folder).mkdir(parents=True)
        shutil.copy(f"videos/{name}.mp4", f"all/{folder}/cam.mp4")
        Path(f"runs/{folder}").mkdir(parents=True)
        Path(f"results/{name}").rename(f"runs/{folder}/cam")
    assert cli("export runs --video all -f csv -o out --json").json["files"] == [
        str(Path("out", day, "cam.csv")) for day in ("day1", "day2")
    ]
    names = [each["name"] for each in cli("export runs/day1 runs/day2 --video all -f yolo -o ds --json").json["videos"]]
    assert len(set(names)) == 2


def test_a_folder_of_labels_becomes_a_dataset(cli):
    assert cli("export labels --video videos -f yolo -o dataset").code == 0
    np.testing.assert_allclose(read_tubes("dataset", video="videos/b.mp4").boxes, read_tubes("labels/b.csv").boxes)


def test_tubes_of_another_video_are_refused(cli):
    write_tubes(Tubes(np.ones((40, 4))), "long.tubes")
    assert "goes on to frame 39" in cli("export long.tubes --video clip.mp4 -o a.json").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("results/a", "give one of skstp"),
        ("results/a -f yolo -o a.xml", "name of a cvat file"),
        ("results -o a.xml", "there are 3 videos"),
        ("results -f csv --tubes 1", "ids are those of one video"),
        ("results/a -o a.csv --tubes 1,77", "no tube with the id 77"),
        ("results/a -o a.csv --tubes 5-2", "give ids as in"),
        ("results/a -o a.csv --tolerance 0.1", "needs --format cvat"),
        ("results/a -o a.csv --shapes masks", "holds boxes"),
        ("results -f yolo --val z", "--val names 'z'"),
        ("labels/a.csv -o a.txt --min-score 0.5", "have no scores"),
        ("labels/a.csv -o a.xml", "Pass --video"),
        ("labels/a.csv -o labels/a.csv --overwrite", "read as input"),
        ("labels --video videos -f csv -o labels --overwrite", "read as input"),
        ("results/a -f yolo -o results --overwrite", "read as input"),
        ("results/a -o labels/b.csv", "exists"),
        ("labels -f mot", "Name the files"),
        ("nothing -f csv", "no file or folder"),
    ],
)
def test_what_is_refused_changes_nothing(cli, arguments, message):
    before = contents(".")
    outcome = cli(f"export {arguments}")
    assert (outcome.code > 0, message in outcome.err, contents(".") == before) == (True, True, True), outcome.err


@pytest.mark.parametrize(("labelled", "expected"), [([1, 3, 5, 7, 9], [1, 5, 9]), ([1, 2, 9, 11], [1, 9])])
def test_the_stride_counts_the_frames_that_were_labelled(cli, labelled, expected):
    Path("some.csv").write_text("frame,x0,y0,x1,y1\n" + "".join(f"{frame},1,2,30,40\n" for frame in labelled))
    assert cli("export some.csv --video clip.mp4 --stride 2 -f yolo -o dataset --val 0").code == 0
    assert sorted(int(path.stem[-2:]) for path in Path("dataset/images/train").iterdir()) == expected


@pytest.mark.parametrize(
    ("box", "option", "is_cached"),
    [
        ([30, 20, 60, 50], "", True),
        ([0, 0, 15, 9], "", False),
        ([30, 20, 60, 50], "--set supervoxels__n_superpixels=80", False),
    ],
)
def test_drawn_boxes_are_followed_with_the_crop_and_the_settings_of_the_run(cli, box, option, is_cached):
    shared = "--preset fast --cache cache -j 1"
    own = "--crop 20,10,120,90 --set supervoxels__n_superpixels=90 -n 3 --no-page --overlay none"
    assert cli(f"propose clip.mp4 -o results/part {shared} {own}").code == 0
    pipe = load_pipeline("fast").set_params(supervoxels__n_superpixels=90, supervoxels__memory="cache")
    follow("clip.mp4", Tubes([[30, 20, 60, 50]]), pipe, crop=(20, 10, 120, 90))
    path, before = review("part", kept(50, boxes={4: box})), contents("cache")
    assert cli(f"export results/part --review {path} -o out.csv {shared} {option}")[::2] == (0, "")
    assert (contents("cache") == before, read_tubes("out.csv").present.sum() > 1) == (is_cached, True)
