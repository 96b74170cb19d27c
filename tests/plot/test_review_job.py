"""The whole job with no code: propose, review in a browser, export, and read the export with other programs."""

import shlex
from pathlib import Path

import numpy as np
import supervision
from pycocotools.coco import COCO

from skstp.cli import main
from skstp.datasets import make_moving_objects
from skstp.plot import write_tubes_video
from skstp.tubes import box_iou
from tests.plot.browsing import ReviewPage


def test_from_a_video_to_labels_that_other_programs_read(visit, tmp_path, monkeypatch):
    data = make_moving_objects(1, n_frames=12, n_objects=2, random_state=0)
    cat, dog = data.tubes[0].boxes
    monkeypatch.chdir(tmp_path)
    write_tubes_video(data.tubes[0], "yard.mp4", data.videos[0], top=0)
    assert main(shlex.split("propose yard.mp4 -o results -n 20 --preset fast --overlay none -j 1")) == 0

    page = ReviewPage(visit(path := tmp_path / "results/index.html"), path)
    page.click(*cat[0].reshape(2, 2).mean(axis=0).tolist())
    page.keyboard.type("cat\n")
    (cat_id,) = page.drawn(".kept")
    page.go_to(9)
    page.button("End here").click()
    page.go_to(5)
    page.button("Redraw box").click()
    page.drag(*cat[5].tolist())
    page.button("Draw a missed object").click()
    page.drag(*dog[5].tolist())
    page.keyboard.type("dog\n")
    page.page.reload()
    page.save_file()

    monkeypatch.chdir("results")
    program, *arguments = shlex.split(page["#saved .command"].text_content())
    assert (program, main([*arguments, "--preset", "fast", "-j", "1"])) == ("skstp", 0)
    assert main(shlex.split("export . --review yard-review.json -o coco.json --preset fast -j 1")) == 0

    coco = COCO("coco.json")
    found = {"cat": np.full((12, 4), np.nan), "dog": np.full((12, 4), np.nan)}
    frames = {image: frame for frame, image in enumerate(sorted(coco.imgs))}
    for annotation in coco.anns.values():
        x, y, width, height = annotation["bbox"]
        name = coco.cats[annotation["category_id"]]["name"]
        found[name][frames[annotation["image_id"]]] = x, y, x + width, y + height
        assert annotation["track_id"] == {"cat": cat_id, "dog": 20}[name]
        assert coco.annToMask(annotation).sum() > 0.3 * width * height
    np.testing.assert_array_equal([found["cat"][5], found["dog"][5]], [cat[5], dog[5]])
    assert np.isnan(found["cat"][:, 0]).tolist() == [False] * 10 + [True] * 2
    assert box_iou(found["cat"], cat)[:10].mean() > 0.7 < box_iou(found["dog"], dog).mean()

    (images,) = {image.parent for image in Path("skstp-export/images").rglob("*.jpg")}
    labels = Path("skstp-export/labels", *images.parts[2:])
    yolo = supervision.DetectionDataset.from_yolo(str(images), str(labels), "skstp-export/data.yaml")
    assert (yolo.classes, len(yolo)) == (["cat", "dog"], 12)
    drawn = yolo.annotations[sorted(yolo.image_paths)[5]]
    np.testing.assert_allclose(drawn.xyxy[drawn.class_id.argsort()], [cat[5], dog[5]], atol=0.1)
