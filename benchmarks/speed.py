"""Time, on a quiet machine: the tables of docs/speed.md.

python benchmarks/speed.py presets     each preset against scikit-image's SLIC alone, on the UCF Sports clip
python benchmarks/speed.py stages      where "default" spends its time, against each stage's floor
python benchmarks/speed.py peers       our SLIC and linkage against scikit-image's, OpenCV's and Higra's
python benchmarks/speed.py growth      from 240p to 4K, and from 10 frames to 1000
python benchmarks/speed.py features    everything else, through the estimators, `propose` and the command line
"""

import argparse
import cProfile
import pstats
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import data_dir, load_labelled, run_contrib, write_back_and_forth
from skimage.segmentation import slic as skimage_slic
from sklearn.base import clone

import skstp
from skstp import datasets, io, metrics, plot
from skstp.pixels.slic import slic
from skstp.runtime.threads import single_threaded
from skstp.supervoxels.graph import Weights, paper_graph
from skstp.supervoxels.linkage import cluster


def diving():
    return data_dir() / "ucf_sports/native/Diving-Side/001/2538-5_70133.avi"


def seconds(work, repeats=3):
    """Return the least wall time of several runs. The first may compile."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def table(*headings):
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")


def presets(folder):
    frames = io.read_video(diving())
    with single_threaded():
        baseline = (
            seconds(lambda: [skimage_slic(frame, 1000) for frame in frames[::9]]) * len(frames) / len(frames[::9])
        )
    segmenter, weights = skstp.load_pipeline("paper")["supervoxels"].set_params(memory=folder), count(1)
    jobs = {f"`{name}`": lambda name=name: skstp.propose(diving(), 1000, name) for name in ("paper", "default", "fast")}
    jobs["`default`, two threads"] = lambda: skstp.propose(diving(), 1000, n_jobs=2)
    jobs["new weights on cached pixels"] = lambda: segmenter.set_params(alpha_flow=next(weights)).transform([diving()])
    table("", "seconds", "times faster")
    print(f"| scikit-image's SLIC alone | {baseline:.2f} | 1 |")
    for name, job in jobs.items():
        print(f"| {name} | {(taken := seconds(job, 5)):.2f} | {baseline / taken:.1f} |", flush=True)


def stages(_):
    """A floor is the time to copy once the bytes that a stage must read and write."""
    skstp.propose(diving(), 1000)
    profiles = [cProfile.Profile() for _ in range(5)]
    for profile in profiles:
        profile.runcall(skstp.propose, diving(), 1000)

    def spent(*functions):
        runs = [pstats.Stats(profile).stats.items() for profile in profiles]
        return min(
            sum(times[3] for (file, _, name), times in run if {name, f"{Path(file).stem}.{name}"} & {*functions})
            for run in runs
        )

    block = np.ones(2**26, np.uint8)
    per_byte = seconds(lambda: np.copyto(block[: 2**25], block[2**25 :])) / 2**25
    hierarchy = skstp.SupervoxelSegmenter().transform([diving()])[0]
    pixels, analysis = hierarchy.superpixels.maps.size, hierarchy.analysis
    graph = sum(array.nbytes for array in (*analysis.statistics, *analysis.spatial, *analysis.links))
    edges = len(analysis.spatial.pairs) + len(analysis.temporal.pairs)
    table("stage", "ms", "floor, ms")
    for name, functions, n_bytes in [
        ("decode, shrink, find cuts", ["windows.take"], 3 * (io.read_video(diving())[..., 0].size + pixels)),
        ("flow", ["estimate_flow"], (2 + 8) * pixels),
        ("SLIC", ["slic"], (3 + 2) * pixels),
        (
            "maps and statistics",
            ["sum_pixels", "frame._change", "fit_camera", "_edge_map", "_across_frames"],
            (3 + 8 + 2) * pixels,
        ),
        ("borders and links", ["borders", "link_frames"], (6 + 8 + 4) * pixels),
        ("linkage", ["link"], 32 * edges),
        ("pair features and merges", ["_extract", "_apply"], 2 * graph),
        ("objectness", ["objectness.transform"], graph),
        ("sources", ["sources.transform"], graph),
        (
            "pool and ranking",
            ["_ranked"],
            graph + 1000 * len(hierarchy.superpixels) // 8,
        ),
    ]:
        print(f"| {name} | {1000 * spent(*functions):.0f} | {1000 * n_bytes * per_byte:.1f} |")


def peers(_):
    import higra

    data = load_labelled(["davis"])
    frames = np.array([io.read_video(io.open_video(video, stop=1))[0] for video in data.videos])
    masks = [tubes.frame_mask(0, 0) for tubes in data.tubes]

    def wrong(labels, mask):
        inside, area = np.bincount(labels.ravel(), mask.ravel()), np.bincount(labels.ravel())
        return np.minimum(inside, area - inside).sum() / mask.sum()

    jobs = {
        "skstp": lambda: [slic(cv2.cvtColor(frame, cv2.COLOR_RGB2Lab), 1000, 10) for frame in frames],
        "scikit-image": lambda: [skimage_slic(frame, 1000) for frame in frames],
        "scikit-image, 5 iterations": lambda: [skimage_slic(frame, 1000, max_num_iter=5) for frame in frames],
    }
    with single_threaded():
        results = {name: (job(), seconds(job, 1)) for name, job in jobs.items()}
    theirs = run_contrib("slic", frames)
    results["OpenCV, 5 iterations"] = theirs["labels"], theirs["seconds"]
    table("SLIC", "ms a frame", "superpixels", "pixels on the wrong side, of the object's")
    for name, (labels, taken) in results.items():
        size, error = (
            np.mean([len(np.unique(each)) for each in labels]),
            np.mean(list(map(wrong, labels, masks, strict=True))),
        )
        print(f"| {name} | {1000 * taken / len(frames):.1f} | {size:.0f} | {error:.3f} |")

    segmenter = skstp.load_pipeline("paper")["supervoxels"]
    hierarchy = segmenter.transform([diving()])[0]
    edges = paper_graph(hierarchy.analysis, Weights(*(getattr(segmenter, name) for name in Weights._fields)))
    graph = higra.UndirectedGraph(len(hierarchy.superpixels))
    graph.add_edges(*edges.pairs.T.astype(int))
    table(f"average linkage of {len(edges.pairs)} edges", "seconds", "sum of the altitudes")
    for name, job in {
        "skstp": lambda: cluster(edges, hierarchy.superpixels.frames),
        "Higra": lambda: higra.binary_partition_tree_average_linkage(graph, edges.weights),
    }.items():
        print(f"| {name} | {seconds(job, 2):.2f} | {job()[1].sum():.0f} |")


def write_clip(path, height, n_frames):
    """Write a generated clip that plays forward and backward in turn."""
    frames = datasets.make_moving_objects(1, n_frames=30, frame_shape=(270, 480), n_objects=2, random_state=0).videos[0]
    size = height * 16 // 9 // 2 * 2, height
    write_back_and_forth(path, [cv2.resize(frame, size) for frame in frames], n_frames)
    return path


def command(*arguments):
    return lambda: subprocess.run(
        [sys.executable, "-m", "skstp", *map(str, arguments)], check=True, capture_output=True
    )


def growth(folder):
    pipe = skstp.load_pipeline()
    table("ms a frame", "decoding alone", "Pipeline", "`propose`", "`skstp propose`")
    for height, n_frames in [(240, 10), (240, 100), (240, 1000), (1080, 100), (2160, 100)]:
        path = write_clip(folder / f"{height}-{n_frames}.mp4", height, n_frames)
        jobs = [
            lambda path=path: sum(1 for _ in io.open_video(path).frames()),
            lambda path=path: pipe.predict([path]),
            lambda path=path: skstp.propose(path),
            command("propose", path, "-o", folder / path.stem, "--overwrite"),
        ]
        with single_threaded():
            times = [seconds(job, 2 * (n_frames < 100)) for job in jobs]
        print(f"| {height}p, {n_frames} frames |", *(f"{1000 * taken / n_frames:.1f} |" for taken in times), flush=True)


def features(folder):
    data, clip = datasets.load_davis(data_dir() / "davis", names=["bmx-bumps", "hike", "tennis"]), diving()
    video, truth = data.videos[1], data.tubes[1]
    pipe = skstp.load_pipeline().set_params(supervoxels__memory=folder)
    hierarchy, tubes = pipe[0].transform([video])[0], pipe.predict([video])[0]
    labels, small = hierarchy.labels(500), datasets.load_xiph(data_dir() / "xiph").videos[0]
    jobs = {
        "`skstp --help`": command("--help"),
        "`skstp propose` on one frame (start-up)": command(
            "propose", clip, "--stop", 1, "-o", folder / "a", "--overwrite"
        ),
        "`skstp propose`, with overlay and page": command("propose", clip, "-o", folder / "b", "--overwrite"),
        "`skstp segment`": command("segment", clip, "-o", folder / "c", "--overwrite"),
        "`load_pipeline`": skstp.load_pipeline,
        "`load_davis`, 30 videos": lambda: datasets.load_davis(data_dir() / "davis"),
        "`load_ucf101_24`": lambda: datasets.load_ucf101_24(data_dir() / "ucf101_24", missing="skip"),
        "segmenter": lambda: skstp.SupervoxelSegmenter().transform([video]),
        "segmenter, cached": lambda: pipe[0].transform([video]),
        f"balanced linkage, {len(io.read_video(small))} frames of 240×160": lambda: skstp.SupervoxelSegmenter(
            linkage="balanced"
        ).transform([small]),
        "`fit` on three videos, cached": lambda: clone(pipe).fit(data.videos, data.tubes),
        "`bao_scorer`, cached": lambda: metrics.bao_scorer(pipe, [video], [truth]),
        "`hierarchy_score`": lambda: metrics.hierarchy_score([truth], [hierarchy]),
        "`UESFlattener`, cached": lambda: skstp.UESFlattener().transform([hierarchy]),
        "`labels(500)`": lambda: hierarchy.labels(500),
        "`supervoxel_scores`": lambda: metrics.supervoxel_scores(truth, labels),
        "`mask(0)`": lambda: tubes.mask(0),
        "`write_hierarchy`": lambda: io.write_hierarchy(hierarchy, folder / "h.npz", overwrite=True),
        "overlay video": lambda: plot.write_tubes_video(tubes, folder / "overlay.mp4", overwrite=True),
        "HTML page": lambda: plot.write_tubes_page(tubes, folder / "page.html", overwrite=True),
    }
    for suffix in ("tubes", "csv", "xml", "json"):
        path = folder / f"tubes.{suffix}"
        jobs[f"`write_tubes`, 100 tubes as .{suffix}"] = lambda path=path: io.write_tubes(tubes, path, overwrite=True)
    table("job", "seconds")
    for name, job in jobs.items():
        with single_threaded():
            print(f"| {name} | {seconds(job, 1):.3f} |", flush=True)


if __name__ == "__main__":
    tables = {job.__name__: job for job in (presets, stages, peers, growth, features)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    with TemporaryDirectory() as scratch:
        tables[parser.parse_args().table](Path(scratch))
