"""The preset "accurate" beside "default", SAM 2 and DETR with ByteTrack: the tables of docs/accurate.md.

presets, ablation: quality, with pipelines that have not seen the video. sam, bytetrack: the quality of the baselines.
speed: the processor's time for a frame, on one thread and with no cache. engines: that of one pass of each network.
--every thins DAVIS out for following, for SAM 2 and for the ablation. The presets' first tubes are of all its videos.
ByteTrack needs: pip install supervision && pip install --no-deps trackers, which would bring a second OpenCV.
"""

import argparse
import time
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from follow import given_boxes, overlaps
from held_out import add_options, cell, fold_pipelines, load_entries, print_row

import skstp
from skstp.detections.pretrained import SIZE, detect
from skstp.io import open_video, read_video
from skstp.metrics import hota, mask_scores
from skstp.networks.detr import DETR, Detr
from skstp.networks.sam import SAM, Sam

SEVERAL = ("bmx", "cheetah", "drift", "hummingbird", "monkeydog", "penguin")  # of SegTrack v2
TIMED = "horsejump-low", "TUD-Stadtmitte"
N_TIMED, N_WARM = 37, 7  # frames. SAM 2's time for a frame is steady once its seven memories are filled.
NO_REFINER = {"refine": "passthrough"}
ABLATIONS = {
    "`accurate`": {},
    "no `DetrSource`": {"propose__detector": "drop"},
    "no `MaskRefiner`": NO_REFINER,
    "a refiner with no detector": {"refine__detector": None},
}


@cache
def scenes(*datasets):
    chosen = [entry for entry in load_entries() if entry.dataset in datasets]
    return [entry for entry in chosen if entry.dataset != "segtrack_v2" or entry.name in SEVERAL]


def first_box(truth):
    return truth.boxes[0, 0]


def sampled_scores(entries, lists):
    """Return J and F on every fourth frame, which falls on and between keyframes in turn."""
    return mask_scores([entry.tubes[:, 1:-1:4] for entry in entries], [tubes[:, 1:-1:4] for tubes in lists])[:2]


def proposed(entries, count, pipes):
    return [skstp.propose(entry.video, count, pipes[entry.fold], n_jobs=-1) for entry in entries]


def mask_cells(pipes, every=1):
    singles, several = scenes("davis")[::every], scenes("davis2017", "segtrack_v2")
    first = sampled_scores(singles, proposed(singles, 1, pipes))
    return cell(first), cell(sampled_scores(several, proposed(several, 20, pipes))[0])


def hota_cell(entries, lists):
    """Return the mean, and after it each scene's own."""
    scores = [hota([entry.tubes], [tubes]) for entry, tubes in zip(entries, lists, strict=True)]
    return cell(np.mean(scores)) + (f" ({cell(scores)})" if len(scores) > 1 else "")


def crowd_cell(dataset, pipes):
    return hota_cell(scenes(dataset), proposed(scenes(dataset), "auto", pipes))


def followed_overlap(entries, lists, every=None):
    """Return the mean overlap of the boxes in the frames that were not given."""
    pairs = zip((entry.tubes for entry in entries), lists, strict=True)
    return np.mean([overlaps(truth, given_boxes(truth, every), tubes.boxes) for truth, tubes in pairs])


def first_box_cell(entries, lists):
    return cell([followed_overlap(entries, lists), *sampled_scores(entries, lists)])


def following_cells(entries, pipes):
    first, sparse = (
        [skstp.follow(entry.video, given_boxes(entry.tubes, every), pipes[entry.fold], n_jobs=-1) for entry in entries]
        for every in (None, 20)
    )
    return first_box_cell(entries, first), cell(followed_overlap(entries, sparse, 20))


def default_pipelines(arguments):
    return fold_pipelines(arguments.preset, load_entries(), arguments.folder)


def presets(arguments):
    streets = f"streets: HOTA ({' / '.join(entry.name for entry in scenes('mot15'))})"
    print_row("", "first tube: J / F", "several: J", streets, "flies", "first box: overlap / J / F", "every 20th box")
    plain, followed = default_pipelines(arguments), scenes("davis")[:: arguments.every]
    for name, pipes in ("`default`", plain), ("`accurate`", list(map(skstp.add_networks, plain))):
        crowds = crowd_cell("mot15", pipes), crowd_cell("animals", pipes)
        print_row(name, *mask_cells(pipes), *crowds, *following_cells(followed, pipes))


def ablation(arguments):
    """The refiner keeps the boxes of the detector's tracks, so the streets go without it."""
    print_row("", "first tube: J / F", "several: J", "streets: HOTA")
    plain = default_pipelines(arguments)
    for name, changes in ABLATIONS.items():
        pipes = [skstp.add_networks(pipe).set_params(**changes) for pipe in plain]
        masks, is_refiners = mask_cells(pipes, arguments.every), any(key.startswith("refine") for key in changes)
        print_row(name, *masks, "" if is_refiners else crowd_cell("mot15", [p.set_params(**NO_REFINER) for p in pipes]))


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
    print_row("SAM 2 at 512 pixels", *[""] * 4, first_box_cell(entries, list(map(skstp.Tubes.from_masks, masks))), "")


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
    found = [byte_track(entry.video, arguments.folder / "cache") for entry in scenes("mot15")]
    print_row("DETR and ByteTrack", "", "", hota_cell(scenes("mot15"), found), "", "", "")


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
        "`accurate`": (partial(skstp.propose, preset="accurate"), single),
        "`accurate`, one tube": (partial(skstp.propose, n_proposals=1, preset="accurate"), single),
        "`accurate`, one tube, in float32": (partial(skstp.propose, n_proposals=1, preset=plain), single),
        "`accurate`, following": (partial(skstp.follow, given=skstp.Tubes([box]), preset="accurate"), single),
        '`accurate`, `"auto"` on a street': (partial(skstp.propose, n_proposals="auto", preset="accurate"), crowd),
        "DETR and ByteTrack, on a street": (byte_track, crowd[:N_WARM]),
    }
    times = {}
    for offset, (name, (method, frames)) in enumerate(methods.items(), 1):
        method(frames[:2, offset:])  # loads the networks and the kernels
        times[name] = seconds(method, frames[:, :-offset]) / len(frames)  # DETR remembers frames, so each gets others
    for size, precision in (512, "auto"), (1024, "auto"), (1024, "float32"):
        masks = sam_video(single, box, size, precision)
        reference = [seconds(next, masks) for _ in range(N_WARM + 1)][-1]
        times[f"SAM 2 at {size} pixels{', in float32' * (precision == 'float32')}"] = reference
    print_row("", "seconds a frame", "times faster than the last")
    for name, each in times.items():
        print_row(name, cell(each), f"{reference / each:.0f}")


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
    parser.add_argument("--every", type=int, default=3, help="take every n-th video of DAVIS")
    add_options(parser)
    arguments = parser.parse_args()
    for name in arguments.measures:
        measures[name](arguments)
