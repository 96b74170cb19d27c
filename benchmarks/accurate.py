"""The preset "accurate" beside "default", SAM 2 and DETR with ByteTrack: the tables of docs/accurate.md.

presets, ablation: quality, with pipelines that have not seen the video. sam, bytetrack: the quality of the baselines.
speed: the processor's time for a frame, on one thread and with no cache. engines: that of one pass of each network.
ByteTrack needs: pip install supervision && pip install --no-deps trackers, which would bring a second OpenCV.
"""

import argparse
import time
from copy import deepcopy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from held_out import add_options, cell, fold_pipelines, load_entries, print_row

import skstp
from skstp.detections.pretrained import SIZE, detect
from skstp.io import open_video, read_video
from skstp.metrics import hota, mask_scores
from skstp.networks.detr import DETR, Detr
from skstp.networks.sam import SAM, Sam
from skstp.tubes import box_iou

SEVERAL = ("bmx", "cheetah", "drift", "hummingbird", "monkeydog", "penguin")  # of SegTrack v2
TIMED = "horsejump-low", "TUD-Stadtmitte"
N_TIMED, N_WARM = 48, 8  # frames. SAM 2's time for a frame is steady once its seven memories are filled.
ABLATIONS = {
    "no `DetrSource`": {"propose__detector": "drop"},
    "no `MaskRefiner`": {"refine": "passthrough"},
    "a refiner with no detector": {"refine__detector": None},
}


@cache
def scenes(*datasets):
    chosen = [entry for entry in load_entries() if entry.dataset in datasets]
    return [entry for entry in chosen if entry.dataset != "segtrack_v2" or entry.name in SEVERAL]


def first_box(truth):
    return truth.boxes[0, 0]


def followed_overlap(scene, boxes):
    return box_iou(scene.tubes.boxes[0], boxes)[1:][scene.tubes.present[0, 1:]].mean()


def sampled_scores(truths, lists):
    """Return J and F on every fourth frame, which falls on and between keyframes in turn."""
    return mask_scores(*([tubes[:, 1:-1:4] for tubes in each] for each in (truths, lists)))


def print_quality(name, pipes, with_following=True):
    def found(entries, count):
        lists = [skstp.propose(entry.video, count, pipes[entry.fold], n_jobs=-1) for entry in entries]
        return [entry.tubes for entry in entries], lists

    first, several = (
        sampled_scores(*found(scenes("davis"), 1)),
        sampled_scores(*found(scenes("davis2017", "segtrack_v2"), 20)),
    )
    crowds = [hota(*found([entry], "auto")) for entry in scenes("mot15", "animals")]
    followed = [
        followed_overlap(entry, skstp.follow(entry.video, given, pipes[entry.fold], n_jobs=-1).boxes[0])
        for entry in (scenes("davis") if with_following else ())
        for given in [skstp.Tubes([first_box(entry.tubes)])]
    ]
    cells = (
        first[:2],
        several[0],
        np.mean(crowds[:-1]),
        crowds[:-1],
        crowds[-1],
        *[np.mean(followed or 0)] * with_following,
    )
    print_row(name, *map(cell, cells))


def default_pipelines(arguments):
    return fold_pipelines(arguments.preset, load_entries(), arguments.folder)


def presets(arguments):
    streets = " / ".join(entry.name for entry in scenes("mot15"))
    print_row("", "first tube: J / F", "several: J", "streets: HOTA", streets, "flies: HOTA", "follow")
    print_quality("default", pipes := default_pipelines(arguments))
    print_quality("accurate", list(map(skstp.add_networks, pipes)))


def ablation(arguments):
    for name, changes in ABLATIONS.items():
        pipes = [skstp.add_networks(pipe).set_params(**changes) for pipe in default_pipelines(arguments)]
        print_quality(name, pipes, with_following=False)


def sam_video(frames, box, size, precision):
    """Yield the masks of SAM 2's video model, as transformers runs it: on every frame, with all seven memories."""
    from transformers import Sam2VideoInferenceSession

    sam = Sam(SAM, size, "cpu", precision)
    model, (height, width) = deepcopy(sam.load().module), frames.shape[1:3]
    model.num_maskmem = model.config.num_maskmem
    session = Sam2VideoInferenceSession(dtype=sam.load().dtype)
    corners = sam.tensor(box.reshape(1, 1, 2, 2) * size / (width, height))
    prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(0), 0, prompt)
    session.obj_with_new_inputs = [0]
    for frame in frames:
        with sam.running():
            logits = model(session, frame=sam.pixels(frame, size, size)).pred_masks[0, 0].float().numpy()
        yield cv2.resize(logits, (width, height)) > 0


def sam(arguments):
    entries = scenes("davis")[:: arguments.every]
    masks = (list(sam_video(read_video(entry.video), first_box(entry.tubes), 512, "auto")) for entry in entries)
    found = list(map(skstp.Tubes.from_masks, masks))
    overlap = np.mean([followed_overlap(entry, tubes.boxes[0]) for entry, tubes in zip(entries, found, strict=True)])
    scores = sampled_scores([entry.tubes for entry in entries], found)
    print_row(f"SAM 2 at 512 pixels, on {len(entries)} videos", cell(scores[:2]), cell(overlap))


def byte_track(video, memory=None):
    """Return the people that DETR finds on every frame, at the preset's thresholds, linked by ByteTrack."""
    import supervision
    from trackers import ByteTrackTracker

    tracker, tracks = ByteTrackTracker(track_activation_threshold=0.97, high_conf_det_threshold=0.9), {}
    for frame, image in enumerate(open_video(video).frames()):
        found = detect(Detr(DETR, SIZE), image, memory).distinct(0.5, image.shape)
        found = found.take(found.names == "person")
        tracked = tracker.update(supervision.Detections(found.boxes, confidence=found.scores))
        tracked = tracked[tracked.tracker_id >= 0]
        for track, box in zip(tracked.tracker_id, tracked.xyxy, strict=True):
            tracks.setdefault(track, {})[frame] = box
    boxes = np.full((len(tracks), frame + 1, 4), np.nan)
    for row, track in zip(boxes, tracks.values(), strict=True):
        row[list(track)] = list(track.values())
    return skstp.Tubes(boxes)


def bytetrack(arguments):
    memory = arguments.folder / "cache"
    scores = [hota([entry.tubes], [byte_track(entry.video, memory)]) for entry in scenes("mot15")[:: arguments.every]]
    print_row("DETR and ByteTrack", cell(np.mean(scores)), cell(scores))


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def speed(arguments):
    clips = {entry.name: entry for entry in scenes("davis", "mot15") if entry.name in TIMED}
    single, crowd = (read_video(clips[name].video, stop=N_TIMED) for name in TIMED)
    box = first_box(clips[TIMED[0]].tubes)
    plain = skstp.load_pipeline("accurate").set_params(
        propose__detector__precision="float32", refine__precision="float32"
    )
    methods = {
        "default": lambda frames: skstp.propose(frames),
        "accurate": lambda frames: skstp.propose(frames, preset="accurate"),
        "accurate, one tube": lambda frames: skstp.propose(frames, 1, "accurate"),
        "accurate, in float32": lambda frames: skstp.propose(frames, preset=plain),
        "accurate, follow": lambda frames: skstp.follow(frames, skstp.Tubes([box]), "accurate"),
        "DETR and ByteTrack": byte_track,
    }
    print_row("seconds a frame", *TIMED)
    for offset, (name, method) in enumerate(methods.items(), 1):
        method(single[:4, offset:])  # loads the networks and the kernels
        # DETR remembers recent frames, so each method gets others.
        times = [
            seconds(method, frames[:, :-offset]) / len(frames) for frames in (single, crowd)[: 2 - ("follow" in name)]
        ]
        print_row(name, *map(cell, times))
    for size, precision in (512, "auto"), (1024, "auto"), (1024, "float32"):
        masks = sam_video(single, box, size, precision)
        times = [seconds(next, masks) for _ in range(N_WARM + 2)]
        print_row(f"SAM 2 at {size} pixels, {precision}", cell(np.mean(times[N_WARM:])))


class _Pass(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.module, self.is_sam = network.load().module, isinstance(network, Sam)

    def forward(self, pixels):
        if self.is_sam:
            return self.module.get_image_features(pixels).fpn_hidden_states[-1]
        return self.module.model(pixel_values=pixels).last_hidden_state


def engines(arguments):
    """Needs onnx and onnxruntime. The error is that of the network's last features, relative to float32's."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    frame, options = next(scenes("davis")[0].video.frames()), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    print_row("seconds (relative error)", "float32", "bfloat16", "int8", "ONNX Runtime", "ONNX Runtime, int8")
    for kind, model, sides in (Detr, DETR, (SIZE, 450)), (Sam, SAM, (448, 448)):
        full, half = (kind(model, sides[0], "cpu", precision) for precision in ("float32", "bfloat16"))
        pixels, plain = full.pixels(frame, *sides), _Pass(full).eval()

        def in_torch(network, module, sides=sides):
            with network.running():
                return module(network.pixels(frame, *sides)).float().numpy()

        small = torch.ao.quantization.quantize_dynamic(plain, {torch.nn.Linear})
        runs = [lambda pair=pair: in_torch(*pair) for pair in ((full, plain), (half, _Pass(half)), (full, small))]
        with TemporaryDirectory() as folder:
            paths = [Path(folder, "float32.onnx"), Path(folder, "int8.onnx")]
            torch.onnx.export(plain, (pixels,), paths[0], dynamo=False, input_names=["pixels"])
            quantize_dynamic(*paths, op_types_to_quantize=["MatMul"])
            sessions = [onnxruntime.InferenceSession(path, options) for path in paths]
        runs += [lambda each=each, feed=pixels: each.run(None, {"pixels": feed.numpy()})[0] for each in sessions]
        outputs = [run() for run in runs]
        errors = [np.linalg.norm(output - outputs[0]) / np.linalg.norm(outputs[0]) for output in outputs]
        print_row(model, *(f"{cell(seconds(run), 2)} ({error:.1%})" for run, error in zip(runs, errors, strict=True)))


if __name__ == "__main__":
    measures = {each.__name__: each for each in (presets, ablation, sam, bytetrack, speed, engines)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--every", type=int, default=1, help="give the baselines only every n-th video")
    add_options(parser)
    arguments = parser.parse_args()
    for name in arguments.measures:
        measures[name](arguments)
