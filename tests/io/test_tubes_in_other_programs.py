"""Each format, as a reader that we did not write sees it."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import motmetrics
import numpy as np
import pandas as pd
import pytest
import supervision
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from skstp.io import read_tubes, write_dataset, write_tubes
from skstp.io.formats.coco.encoding import encode
from skstp.masks.patches import patch_of
from skstp.masks.runs import RunLengthMask, text_to_runs
from tests.io.samples import NAMES, SHAPE, assert_same, two_objects

pytestmark = pytest.mark.filterwarnings("ignore:::pycocotools", "ignore:::motmetrics", "ignore:The video's length")
TUBES = two_objects()
BOXES = {(index, frame): TUBES.boxes[index, frame].tolist() for index, frame in np.argwhere(TUBES.present).tolist()}
VIDEO = np.arange(0, 250, 50, np.uint8)[:, None, None] * np.ones(SHAPE, np.uint8)


def corners(x, y, width, height):
    return [x, y, x + width, y + height]


def assert_boxes_and_names(tubes, atol=0.01):
    np.testing.assert_allclose(tubes.boxes, TUBES.boxes, atol=atol)
    assert tubes.names == TUBES.names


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
        assert encode(patch_of(mask[None], 0, (0, 0, *mask.shape[::-1])), mask.shape) == (text, mask.sum())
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
import json, sys, datumaro, numpy
dataset = datumaro.Dataset.import_from(sys.argv[1], "cvat")
labels = dataset.categories()[datumaro.AnnotationType.label]
print(json.dumps([
    [box.attributes["track_id"], item.attributes["frame"], box.points, labels[box.label].name]
    for item in dataset for box in item.annotations if not box.attributes["outside"]
]))
dataset.export("out", "coco_instances")

names, image = [label.name for label in labels], datumaro.Image.from_numpy(numpy.zeros((24, 40, 3), "uint8"))
def export(folder, format, shapes, name="frame_{:06d}".format):
    splits = ["train", "val" if "yolo" in format else "train"] * 3
    items = [
        datumaro.DatasetItem(name(t), subset=splits[t], media=image, annotations=shapes(t), attributes={"frame": t})
        for t in range(5)
    ]
    datumaro.Dataset.from_iterable(items, categories=names).export(folder, format)
def boxes(t):
    found = (box for item in dataset if item.attributes["frame"] == t for box in item.annotations)
    return [box for box in found if not box.attributes["outside"]]
def masks(t):
    pairs = enumerate(numpy.load("masks.npy")[:, t])
    return [datumaro.Mask(mask, label=label, id=label + 1) for label, mask in pairs if mask.any()]
export("mot", "mot_seq_gt", boxes, lambda t: str(t + 1))
export("yolo", "yolo", boxes)
export("yolo_ultralytics", "yolo_ultralytics", boxes)
export("masks", "coco_instances", masks)
"""


def test_datumaro_reads_cvat_and_we_read_its_exports(tmp_path):
    if not (python := os.environ.get("SKSTP_DATUMARO_PYTHON")):
        pytest.skip("set SKSTP_DATUMARO_PYTHON to a Python that has Datumaro")
    write_tubes(replace(TUBES, reaches_end=False), tmp_path / "a.xml")
    np.save(tmp_path / "masks.npy", [TUBES.mask(0), TUBES.mask(1)])
    run = subprocess.run([python, "-c", DATUMARO, tmp_path / "a.xml"], capture_output=True, cwd=tmp_path, text=True)
    assert run.returncode == 0, run.stderr
    rows = json.loads(run.stdout)
    assert {(index, frame): box for index, frame, box, _ in rows} == BOXES
    assert {index: name for index, _, _, name in rows} == dict(enumerate(NAMES))
    np.testing.assert_array_equal(read_tubes(next((tmp_path / "out").rglob("*.json"))).boxes, TUBES.boxes)
    for written in ("mot/gt/gt.txt", "yolo", "yolo_ultralytics"):
        assert_boxes_and_names(read_tubes(tmp_path / written, frame_shape=SHAPE))
    masks = read_tubes(next((tmp_path / "masks").rglob("*.json")))
    np.testing.assert_array_equal([masks.mask(0), masks.mask(1)], [TUBES.mask(0), TUBES.mask(1)])


DATUMARO_OUTLINES = """
import json, datumaro
def found(path, format):
    return [
        [item.subset, item.id, shape.label, type(shape).__name__, [round(float(side), 2) for side in shape.get_bbox()]]
        for item in datumaro.Dataset.import_from(path, format)
        for shape in item.annotations if not shape.attributes.get("outside")
    ]
print(json.dumps([found("a.xml", "cvat"), found("yolo", "yolo")]))
"""


def test_datumaro_reads_polygons_and_a_dataset_of_several_videos(tmp_path):
    if not (python := os.environ.get("SKSTP_DATUMARO_PYTHON")):
        pytest.skip("set SKSTP_DATUMARO_PYTHON to a Python that has Datumaro")
    write_tubes(TUBES, tmp_path / "a.xml", video=VIDEO, shapes="polygons")
    write_dataset([VIDEO, 255 - VIDEO], [TUBES, TUBES], tmp_path / "yolo", names="ab", val=["b"])
    run = subprocess.run([python, "-c", DATUMARO_OUTLINES], capture_output=True, cwd=tmp_path, text=True)
    assert run.returncode == 0, run.stderr
    polygons, boxes = json.loads(run.stdout)
    assert {(label, int(name[-6:])): corners(*box) for _, name, label, _, box in polygons} == BOXES
    assert {row[3] for row in polygons} == {"Polygon"}
    for split, video in (("train", "a"), ("val", "b")):
        found = {(label, name): corners(*box) for subset, name, label, _, box in boxes if subset == split}
        assert found == {(index, f"{video}_frame_{frame:06d}"): box for (index, frame), box in BOXES.items()}


def test_supervision_reads_the_polygons_of_a_dataset(tmp_path):
    write_dataset([VIDEO, 255 - VIDEO], [TUBES, TUBES], tmp_path, names="ab", val=["b"], shapes="polygons")
    places = (str(tmp_path / name) for name in ("images/val", "labels/val", "data.yaml"))
    found = {}
    for path, image, detections in supervision.DetectionDataset.from_yolo(*places, force_masks=True):
        frame = int(Path(path).stem.removeprefix("b_frame_"))
        assert abs(image.mean() - (255 - 50 * frame)) < 2
        for box, mask, kind in zip(detections.xyxy, detections.mask, detections.class_id, strict=True):
            found[kind, frame] = box.round().tolist()
            assert mask[TUBES.frame_mask(kind, frame)].all()
    assert found == BOXES


def test_pycocotools_reads_polygons(tmp_path):
    write_tubes(TUBES, tmp_path / "a.json", shapes="polygons")
    coco = COCO(tmp_path / "a.json")
    assert len(coco.anns) == len(BOXES)
    for entry in coco.anns.values():
        np.testing.assert_array_equal(coco.annToMask(entry), TUBES.frame_mask(entry["track_id"], entry["image_id"] - 1))


def detections(frame, **fields):
    found = np.flatnonzero(TUBES.present[:, frame])
    fields = {name: np.asarray(values)[found] for name, values in fields.items()}
    data = {"class_name": np.array(NAMES)[found]}
    return supervision.Detections(TUBES.boxes[found, frame], class_id=found, data=data, **fields)


@pytest.mark.parametrize(
    ("fields", "ids"), [({"tracker_id": [7, 12], "confidence": TUBES.scores}, [7, 12]), ({}, [0, 1])]
)
def test_we_read_the_csv_of_supervision(tmp_path, fields, ids):
    with supervision.CSVSink(str(tmp_path / "a.csv")) as sink:
        for frame in range(5):
            sink.append(detections(frame, **fields), {"frame_index": frame})
    assert_boxes_and_names(tubes := read_tubes(tmp_path / "a.csv"))
    assert tubes.ids.tolist() == ids
    np.testing.assert_array_equal(tubes.scores, fields.get("confidence", np.nan))


def test_we_read_the_datasets_of_supervision(tmp_path):
    paths = [str(tmp_path / f"clip-{frame + 1:03d}.png") for frame in range(5)]
    for path, pixels in zip(paths, VIDEO, strict=True):
        Image.fromarray(pixels).save(path)
    masks = np.array([TUBES.mask(0), TUBES.mask(1)])
    for kind, fields in {"boxes": lambda t: {}, "masks": lambda t: {"mask": masks[:, t]}}.items():
        found = {path: detections(frame, **fields(frame)) for frame, path in enumerate(paths)}
        dataset, folder = supervision.DetectionDataset(NAMES, paths, found), tmp_path / kind
        dataset.as_coco(annotations_path=str(folder / "a.json"))
        dataset.as_yolo(annotations_directory_path=str(folder / "labels"), data_yaml_path=str(folder / "data.yaml"))
        assert_boxes_and_names(read_tubes(folder / "a.json", video=paths))
        # Its polygons go through the outermost pixels, and so are up to one smaller.
        assert_boxes_and_names(read_tubes(folder, video=paths), atol=0.01 if kind == "boxes" else 1.01)


def test_we_read_youtube_vis_results_encoded_by_pycocotools(tmp_path):
    def encoded(mask):
        runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
        return runs | {"counts": runs["counts"].decode()}

    first, second = ([encoded(mask) for mask in TUBES.mask(index)] for index in range(2))
    first[2] = None  # Some programs write an absent object so, and others as an empty mask.
    results = [{"video_id": 1, "category_id": 4, "score": 0.5, "segmentations": masks} for masks in (first, second)]
    (tmp_path / "a.json").write_text(json.dumps(results))
    tubes = read_tubes(tmp_path / "a.json")
    assert_same(tubes, two_objects(names=["4", "4"], scores=[0.5, 0.5]))
