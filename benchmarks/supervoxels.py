"""The supervoxel benchmark on Xiph, beside the figures published for GBH and SWA.

python benchmarks/supervoxels.py [--only balanced] [--plot curves.png]
"""

import argparse
import time

import numpy as np
from common import data_dir

from skstp import SupervoxelSegmenter
from skstp.datasets import load_xiph
from skstp.io import read_video
from skstp.metrics import supervoxel_curves
from skstp.presets.recipes import make_pipeline

COUNTS = (200, 350, 500, 700, 900)
# Xu and Corso, CVPR 2012: accuracy, undersegmentation and boundary recall by the number of supervoxels.
PUBLISHED = {
    "GBH, published": {200: (0.747, 13.7, 0.765), 500: (0.827, 6.8, 0.830), 900: (0.848, 4.9, 0.861)},
    "SWA, published": {200: (0.713, 21.8, np.nan), 500: (0.799, 10.1, np.nan), 900: (0.822, 6.9, np.nan)},
}
MEASURES = ("accuracy", "undersegmentation", "boundary recall", "boundary precision", "explained variation", "duration")
DIGITS = (3, 2, 3, 3, 3, 1)


def segmenters():
    return {
        "balanced": SupervoxelSegmenter(linkage="balanced"),
        "average": make_pipeline("paper")["supervoxels"],
        "average, no penalty": make_pipeline("paper")["supervoxels"].set_params(alpha_dis=None),
    }


def show(name, by_count):
    for count, scores in by_count.items():
        cells = [
            "" if np.isnan(score) else f"{score:.{digits}f}" for score, digits in zip(scores, DIGITS, strict=False)
        ]
        print(f"| {name} | {count} | {' | '.join(cells + [''] * (len(DIGITS) - len(cells)))} |", flush=True)


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.4), layout="constrained")
    for index, axes in enumerate(figure.subplots(1, 3)):
        for name, by_count in results.items():
            style = "s--" if name in PUBLISHED else "o-"
            axes.plot(list(by_count), [scores[index] for scores in by_count.values()], style, label=name)
        axes.set(xlabel="supervoxels", title=f"3D {MEASURES[index]}", yscale="log" if index == 1 else "linear")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=list(segmenters()))
    parser.add_argument("--plot", help="a picture to write the curves to")
    args = parser.parse_args()

    data = load_xiph(data_dir() / "xiph")
    videos, truths = [read_video(video) for video in data.videos], [np.asarray(labels) for labels in data.labels]
    print(f"| method | supervoxels | {' | '.join(MEASURES)} |")
    results, costs = {}, {}
    for name, segmenter in segmenters().items():
        if args.only not in (None, name):
            continue
        segmenter.transform([videos[0][:3]])  # compile
        start = time.perf_counter()
        hierarchies = segmenter.transform(videos)
        costs[name] = (time.perf_counter() - start) / sum(map(len, videos))
        results[name] = dict(zip(COUNTS, np.transpose(supervoxel_curves(truths, hierarchies, COUNTS)[1:]), strict=True))
        show(name, results[name])
    for name, by_count in PUBLISHED.items():
        show(name, by_count)
    for name, seconds in costs.items():
        print(f"{name}: {1000 * seconds:.1f} ms a frame on one core")
    if args.plot:
        plot(results | PUBLISHED, args.plot)


if __name__ == "__main__":
    main()
