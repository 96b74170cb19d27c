import json
from functools import partial

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone

import skstp
from skstp import DetectorSource
from skstp.cli import main
from skstp.metrics import hota
from tests.discs import SHAPE, detect_discs, film, mask_overlap
from tests.labelled_clips import write_labelled_clips

VIDEO, TRUTH = film((20, 30, 8, 0), (140, 62, -8, 0))
ROWS = [(t, row, *TRUTH.boxes[row, t].tolist()) for t in range(len(VIDEO)) for row in ((0, 1), (1, 0))[t % 2]]


def alone(detector, **parameters):
    return skstp.load_pipeline("fast").set_params(propose__sources=[("own", DetectorSource(detector, **parameters))])


def sorted_boxes(tubes):
    return tubes.boxes[np.argsort(np.nanmean(tubes.boxes[..., 1], axis=1))]


def write_mot(folder, rows=ROWS):
    lines = [f"{t + 1},-1,{x0 + 1},{y0 + 1},{x1 - x0},{y1 - y0},37.5,-1,-1,-1" for t, _, x0, y0, x1, y1 in rows]
    (folder / "det.txt").write_text("\n".join([*lines, "1,-1,1,70,20,20,-0.3,-1,-1,-1"]))
    return folder / "det.txt"


def write_coco(folder):
    document = {
        "images": [{"id": t, "file_name": f"frame_{t:06}.jpg"} for t in range(len(VIDEO))],
        "categories": [{"id": 7, "name": "disc"}],
        "annotations": [
            {"image_id": t, "category_id": 7, "bbox": [x0, y0, x1 - x0, y1 - y0], "score": 0.9}
            for t, _, x0, y0, x1, y1 in ROWS
        ],
    }
    (folder / "det.json").write_text(json.dumps(document))
    return folder / "det.json"


def write_yolo(folder):
    for t, _, *box in ROWS:
        low, high = np.reshape(box, (2, 2)) / SHAPE[::-1]
        with (folder / f"frame_{t:06}.txt").open("a") as file:
            print(0, *(low + high) / 2, *high - low, 0.9, file=file)
    (folder / "classes.txt").write_text("disc")
    return folder


def test_boxes_become_named_tubes_with_masks():
    def detect(frame):
        found = detect_discs(frame)
        frame[:] = 0  # which must reach nothing else
        return {"boxes": skstp.Tubes.from_masks(found["masks"][:, None]).boxes[:, 0], "names": found["names"]}

    tubes = skstp.propose(VIDEO, "auto", alone(detect))
    order = [tubes.names.index(name) for name in ("person", "car")]
    np.testing.assert_array_equal(tubes.boxes[order], TRUTH.boxes)
    assert min(mask_overlap(tubes.mask(row), TRUTH.mask(index)) for index, row in enumerate(order)) > 0.8


def test_masks_are_kept_on_keyframes_and_boxes_go_in_a_line_between():
    frames, (video, truth) = [], film((20, 30, 3, 0), (140, 62, -3, 0))
    tubes = skstp.propose(video, 5, alone(lambda frame: frames.append(1) or detect_discs(frame), spacing=4))
    assert len(frames) == len([0, 4, 8, 12, 13])
    np.testing.assert_allclose(sorted_boxes(tubes), truth.boxes)
    np.testing.assert_array_equal(tubes.mask(tubes.names.index("car"))[::4], truth.mask(1)[::4])


@pytest.mark.parametrize(("write", "names"), [(write_mot, None), (write_coco, "disc"), (write_yolo, "disc")])
def test_a_file_of_detections_needs_no_ids(tmp_path, write, names):
    tubes = skstp.propose(VIDEO, "auto", alone(write(tmp_path)))
    np.testing.assert_allclose(sorted_boxes(tubes), TRUTH.boxes, atol=0.01)
    assert tubes.names == (names and (names,) * 2)


def test_a_file_is_in_the_frames_and_pixels_of_the_whole_video(tmp_path):
    tubes = skstp.propose(VIDEO, "auto", alone(write_mot(tmp_path)), start=1, stride=2, crop=(4, 8, 158, 90), window=5)
    np.testing.assert_allclose(sorted_boxes(tubes), TRUTH.boxes[:, 1::2])


def test_a_file_that_changes_is_read_again(tmp_path):
    video, pipe = skstp.io.open_video(VIDEO), alone(write_mot(tmp_path))
    assert len(skstp.propose(video, "auto", pipe)) == 2
    write_mot(tmp_path, [row for row in ROWS if row[1]])
    assert len(skstp.propose(video, "auto", pipe)) == 1


def test_each_video_has_its_own_file_and_the_pipeline_can_be_saved(tmp_path):
    for name, rows in ("both", ROWS), ("one", [row for row in ROWS if row[1]]):
        Image.fromarray(VIDEO[0]).save(
            tmp_path / f"{name}.tif", append_images=[*map(Image.fromarray, VIDEO[1:])], save_all=True
        )
        write_mot(tmp_path, rows).rename(tmp_path / f"{name}.txt")
    videos = [tmp_path / "both.tif", tmp_path / "one.tif"]
    skstp.save_pipeline(alone(tmp_path / "{stem}.txt"), tmp_path / "saved.skstp")
    assert list(map(len, skstp.load_pipeline(tmp_path / "saved.skstp").predict(videos))) == [2, 1]
    with pytest.raises(ValueError, match=r"both\.txt would serve two videos.*\{stem\}"):
        alone(tmp_path / "both.txt").predict(videos)


def test_the_command_refuses_one_file_for_a_folder_before_any_work(tmp_path, capsys):
    write_labelled_clips(tmp_path)
    skstp.save_pipeline(alone(write_mot(tmp_path)), tmp_path / "saved.skstp")
    common = str(tmp_path / "videos"), "--preset", str(tmp_path / "saved.skstp"), "-o", str(tmp_path / "out")
    for command in ["propose"], ["evaluate", "--labels", str(tmp_path / "labels")]:
        assert main([*command, *common]) == 1
        assert "would serve two videos" in capsys.readouterr().err
        assert not list(tmp_path.glob("out/*/*"))


def test_a_file_that_has_served_one_video_is_refused_for_another(tmp_path):
    pipe = alone(write_mot(tmp_path))
    assert len(skstp.propose(VIDEO, "auto", pipe)) == len(skstp.propose(VIDEO.copy(), "auto", pipe, stop=8)) == 2
    for _ in range(2):
        with pytest.raises(ValueError, match=r"det\.txt would serve two videos"):
            skstp.propose(VIDEO[:, ::-1], "auto", pipe)
    write_mot(tmp_path, [row for row in ROWS if row[1]])
    assert len(skstp.propose(VIDEO[:, ::-1], "auto", pipe)) == 1


def test_folders_of_frames_keep_their_dots_and_may_not_share_a_name(tmp_path):
    for folder, video in (tmp_path / "take.1", VIDEO), (tmp_path / "other" / "take.1", VIDEO[:, ::-1]):
        folder.mkdir(parents=True)
        for t, frame in enumerate(video):
            Image.fromarray(frame).save(folder / f"{t}.png")
    write_mot(tmp_path).rename(tmp_path / "take.1.txt")
    pipe = alone(tmp_path / "{stem}.txt")
    assert len(skstp.propose(tmp_path / "take.1", "auto", pipe)) == 2
    with pytest.raises(ValueError, match="would serve two videos"):
        skstp.propose(folder, "auto", pipe)


def log_and_detect(log, frame):
    with log.open("a") as file:
        file.write(".")
    return detect_discs(frame)


def test_a_function_is_cached_by_its_state_and_the_frames(tmp_path):
    def run(log, video=VIDEO, **parameters):
        pipe = alone(partial(log_and_detect, log), **parameters).set_params(supervoxels__memory=tmp_path / "cache")
        return skstp.propose(video, "auto", pipe), len(log.read_text()) / len(VIDEO)

    expected, log = skstp.propose(VIDEO, "auto", alone(detect_discs)), tmp_path / "log"
    for tubes, n_passes in run(log), run(log, min_score=0.8):
        assert (n_passes, tubes.names) == (1, expected.names)
        np.testing.assert_array_equal(tubes.boxes, expected.boxes)
        np.testing.assert_array_equal(tubes.mask(1), expected.mask(1))
    assert run(tmp_path / "other log")[1] == 1
    assert run(log, VIDEO[::-1])[1] == 2


def test_a_function_with_a_changing_state_is_called_on_every_run(tmp_path):
    for _ in range(2):
        left = list(TRUTH.boxes.swapaxes(0, 1))
        pipe = alone(lambda frame, left=left: left.pop(0)).set_params(supervoxels__memory=tmp_path)
        np.testing.assert_array_equal(sorted_boxes(skstp.propose(VIDEO, "auto", pipe)), TRUTH.boxes)
        assert not left


def test_a_missing_file_and_that_of_a_longer_video_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"det\.txt"):
        skstp.propose(VIDEO, 1, alone(tmp_path / "det.txt"))
    with pytest.raises(ValueError, match=r"det\.txt.* only 5 frames"):
        skstp.propose(VIDEO[:5], 1, alone(write_mot(tmp_path)))


@pytest.mark.parametrize("n_frames", [1, 2, 3])
def test_a_very_short_clip_has_its_objects(n_frames):
    np.testing.assert_array_equal(
        sorted_boxes(skstp.propose(VIDEO[:n_frames], 9, alone(detect_discs))), TRUTH.boxes[:, :n_frames]
    )


def test_a_detector_that_finds_nothing_changes_nothing():
    pipe = skstp.load_pipeline("fast")
    expected = skstp.propose(VIDEO, 20, pipe)
    pipe.set_params(propose__sources=[*pipe["propose"].sources, DetectorSource(lambda frame: [])])
    np.testing.assert_array_equal(skstp.propose(VIDEO, 20, pipe).boxes, expected.boxes)
    assert len(skstp.propose(VIDEO, 20, alone(lambda frame: []))) == 0


def test_beside_other_sources_each_object_leads_once_and_fewer_are_the_head_of_more():
    pipe = skstp.load_pipeline("fast")
    pipe.set_params(propose__sources=[*pipe["propose"].sources, DetectorSource(detect_discs)])
    head, one, many = (skstp.propose(VIDEO, count, pipe) for count in ("auto", 1, 30))
    assert hota([TRUTH], [head]) == pytest.approx(1)
    np.testing.assert_array_equal(many.boxes[:2], head.boxes)
    np.testing.assert_array_equal(many.boxes[:1], one.boxes)
    assert len(many) == 30


@pytest.mark.filterwarnings("ignore:.*at least two labelled videos")
def test_a_pipeline_with_only_a_detector_can_be_fitted_and_saved(tmp_path):
    pipe = clone(alone(write_mot(tmp_path))).fit([VIDEO], [TRUTH])
    skstp.save_pipeline(pipe, tmp_path / "saved.skstp")
    assert skstp.load_pipeline(tmp_path / "saved.skstp").score([VIDEO], [TRUTH]) == pytest.approx(1)
