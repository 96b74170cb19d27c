"""Each format, as a reader that we did not write sees it."""

import json
import os
import subprocess
from pathlib import Path

import motmetrics
import numpy as np
import pandas as pd
import pytest
import supervision
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from skstp.io import read_tubes, write_tubes
from skstp.masks.runs import RunLengthMask, runs_to_text, text_to_runs, to_runs
from tests.io.samples import NAMES, SHAPE, two_objects

pytestmark = pytest.mark.filterwarnings("ignore:::pycocotools", "ignore:::motmetrics")
TUBES = two_objects()
BOXES = {(index, frame): TUBES.boxes[index, frame].tolist() for index, frame in np.argwhere(TUBES.present).tolist()}
VIDEO = np.arange(0, 250, 50, np.uint8)[:, None, None] * np.ones(SHAPE, np.uint8)


def corners(x, y, width, height):
    return [x, y, x + width, y + height]


def test_pandas_reads_csv(tmp_path):
    write_tubes(TUBES, tmp_path / "a.csv")
    rows = pd.read_csv(tmp_path / "a.csv").itertuples()
    assert {(row.tube, row.frame): [row.x0, row.y0, row.x1, row.y1] for row in rows} == BOXES


def test_motmetrics_reads_mot(tmp_path):
    write_tubes(TUBES, tmp_path / "a.txt")
    table = motmetrics.io.loadtxt(tmp_path / "a.txt", fmt="mot15-2D")
    assert {(tube - 1, frame - 1): corners(*row[:4]) for (frame, tube), *row in table.itertuples()} == BOXES


def test_pycocotools_reads_coco(tmp_path):
    write_tubes(TUBES, tmp_path / "a.json")
    coco, found = COCO(tmp_path / "a.json"), {}
    for entry in coco.anns.values():
        index, frame = key = entry["track_id"], coco.imgs[entry["image_id"]]["frame_id"]
        found[key] = corners(*entry["bbox"])
        np.testing.assert_array_equal(coco.annToMask(entry), TUBES.frame_mask(index, frame))
        assert coco_masks.toBbox(entry["segmentation"]).tolist() == entry["bbox"]
        assert coco_masks.area(entry["segmentation"]) == entry["area"]
        assert coco.cats[entry["category_id"]]["name"] == NAMES[index]
    assert found == BOXES


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8)))
def test_run_lengths_are_those_of_pycocotools(small):
    for mask in (small, small.repeat(300, axis=0).repeat(50, axis=1)):
        text = coco_masks.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
        assert runs_to_text(to_runs(mask)) == text
        np.testing.assert_array_equal(RunLengthMask([text_to_runs(text)], mask.shape)[0], mask)


def test_supervision_reads_yolo(tmp_path):
    write_tubes(TUBES, tmp_path, video=VIDEO)
    dataset = supervision.DetectionDataset.from_yolo(
        *(str(tmp_path / name) for name in ("images", "labels", "data.yaml"))
    )
    found = {}
    for path, image, detections in dataset:
        frame = int(Path(path).stem.removeprefix("frame_"))
        assert abs(image.mean() - 50 * frame) < 2
        for box, kind in zip(detections.xyxy, detections.class_id, strict=True):
            found[NAMES.index(dataset.classes[kind]), frame] = box.round(3).tolist()
    assert found == BOXES


DATUMARO = """
import json, sys, datumaro
dataset = datumaro.Dataset.import_from(sys.argv[1], "cvat")
labels = dataset.categories()[datumaro.AnnotationType.label]
print(json.dumps([
    [box.attributes["track_id"], item.attributes["frame"], box.points, labels[box.label].name]
    for item in dataset for box in item.annotations if not box.attributes["outside"]
]))
dataset.export(sys.argv[2], "coco_instances")
"""


def test_datumaro_reads_cvat_and_we_read_its_coco(tmp_path):
    if not (python := os.environ.get("SKSTP_DATUMARO_PYTHON")):
        pytest.skip("datumaro needs an older OpenCV: set SKSTP_DATUMARO_PYTHON to a Python that has it")
    write_tubes(TUBES, tmp_path / "a.xml")
    run = subprocess.run(
        [python, "-c", DATUMARO, tmp_path / "a.xml", tmp_path / "out"], capture_output=True, check=True
    )
    rows = json.loads(run.stdout)
    assert {(index, frame): box for index, frame, box, _ in rows} == BOXES
    assert {index: name for index, _, _, name in rows} == dict(enumerate(NAMES))
    np.testing.assert_array_equal(read_tubes(next((tmp_path / "out").rglob("*.json"))).boxes, TUBES.boxes)
