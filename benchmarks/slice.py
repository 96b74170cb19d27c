"""The uniform entropy slice on GBH's hierarchies of SegTrack.

python benchmarks/slice.py quality   the slice against a single level with as many supervoxels
python benchmarks/slice.py solvers   the tree solver against the exact one: time and energy
"""

import argparse
import time

import numpy as np
from common import data_dir
from PIL import Image

from skstp import UESFlattener
from skstp.datasets import load_segtrack
from skstp.flatten.exact_solver import solve_exactly
from skstp.flatten.tree_solver import solve_on_tree
from skstp.io import read_hierarchy
from skstp.metrics import supervoxel_curves, supervoxel_scores

SIGMAS = (1, 10, 100)
SIZE = (240, 160)  # at which GBH was run


def segtrack_levels():
    """Yield the name, video, tubes and GBH levels of each video of SegTrack version 1."""
    data = load_segtrack(data_dir() / "segtrack_v2", version=1)
    for name, video, tubes in zip(data.names, data.videos, data.tubes, strict=True):
        with np.load(data_dir() / "hierarchies/gbh_segtrack" / f"{name}.npz") as stored:
            yield name, video, tubes, list(stored["levels"][:, stored["leaves"]])


def shrunk_hierarchies():
    for name, video, tubes, levels in segtrack_levels():
        frames = np.stack([Image.fromarray(frame).resize(SIZE, Image.Resampling.BOX) for frame in video.frames()])
        yield name, read_hierarchy(levels, video=frames), tubes


def row(name, sigma, base, ours):
    """Format accuracy, undersegmentation, recall and precision as the poster does."""
    cells = [
        f"{b * scale:.{digits}f} / {o * scale:.{digits}f}"
        for b, o, scale, digits in zip(base[1:5], ours[1:5], (100, 1, 100, 100), (1, 1, 1, 2), strict=True)
    ]
    return f"| {name} | {sigma} | {ours[0]:.0f} | {' | '.join(cells)} |"


def quality(flattener):
    print("| video | sigma | supervoxels | accuracy % | undersegmentation | recall % | precision % |  (level / slice)")
    results = {sigma: {} for sigma in SIGMAS}
    for name, hierarchy, truth in shrunk_hierarchies():
        for sigma in SIGMAS:
            ours = supervoxel_scores(truth, flattener.set_params(sigma=sigma).transform([hierarchy])[0])
            results[sigma][name] = np.ravel(supervoxel_curves([truth], [hierarchy], [ours.n_supervoxels])), ours
    for sigma, by_video in results.items():
        for name, pair in (by_video | {"**mean**": np.mean(list(by_video.values()), axis=0)}).items():
            print(row(name, sigma, *pair))


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def solvers(flattener):
    dancers = data_dir() / "hierarchies/dancers"
    hierarchies = {name: hierarchy for name, hierarchy, _ in shrunk_hierarchies()}
    hierarchies["dancers"] = read_hierarchy(dancers, video=dancers / "frames_png")
    solve_on_tree(flattener.formulate(hierarchies["girl"])[1])  # compile
    print("| video | sigma | nodes | criterion and program, s | tree, s | exact, s | gap | tree above exact |")
    for name, hierarchy in hierarchies.items():
        (_, problem), setup = timed(flattener.formulate, hierarchy)
        for sigma in SIGMAS:
            weighted = problem.weighted(sigma)
            fast, fast_time = timed(solve_on_tree, weighted)
            (best, gap), exact_time = timed(solve_exactly, weighted, flattener.time_limit)
            excess = weighted.energy(fast) / weighted.energy(best) - 1
            print(
                f"| {name} | {sigma} | {len(fast)} | {setup:.2f} | {fast_time:.3f} | {exact_time:.1f} | {gap:.2%} "
                f"| {excess:.3%} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "solvers"])
    parser.add_argument("--criterion", default="motion")
    parser.add_argument("--pairs", default="touching")
    parser.add_argument("--keep-camera", action="store_true", help="bin the flow as it is, as the authors do")
    parser.add_argument("--time-limit", type=float, default=180)
    args = parser.parse_args()
    solver = {"solver": "exact", "time_limit": args.time_limit} if args.measure == "solvers" else {}
    {"quality": quality, "solvers": solvers}[args.measure](
        UESFlattener(args.criterion, pairs=args.pairs, compensate_camera=not args.keep_camera, **solver)
    )
