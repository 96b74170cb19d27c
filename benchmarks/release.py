"""A trial of a search, the first run's compilation and the use of two cores, beside an earlier release.

python benchmarks/release.py CHECKOUT [trial] [compilation] [cores]
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from command import CHECKOUT, least, python, row
from common import data_dir
from speed import diving

# It prints the least seconds of a trial for each parameter, once a first trial has filled the cache.
TRIALS = """
import sys, time, warnings, skstp
from sklearn.base import clone
warnings.simplefilter("ignore")
data = skstp.datasets.load_davis(sys.argv[1])
X, y = data.videos[:27:3], data.tubes[:27:3]
pipe = skstp.load_pipeline("default").set_params(supervoxels__memory=sys.argv[2])

def trial(**parameters):
    start = time.perf_counter()
    skstp.metrics.bao_scorer(clone(pipe).set_params(**parameters).fit(X[:6], y[:6]), X[6:], y[6:])
    return time.perf_counter() - start

trial()
seeds = next(name for name in pipe.get_params() if name.endswith("n_seeds"))
for name, values in [("supervoxels__alpha_flow", (1, 5)), (seeds, (19, 20)), ("propose__random_state", (1, 2))]:
    print(min(trial(**{name: value}) for value in values))
"""
PROPOSE = """
import sys, time, skstp
def run():
    start = time.perf_counter()
    skstp.propose(sys.argv[1], 1000, n_jobs=-1, stop=55)
    return time.perf_counter() - start
print(min(run() for _ in range(int(sys.argv[2]))))
"""


def trial(scratch, release):
    runs = (python("-c", TRIALS, data_dir() / "davis", scratch, checkout=each) for each in (release, CHECKOUT))
    changes = "a weight", "the tracker's seeds", "the seed of the training"
    for change, *seconds in zip(changes, *(map(float, run.output.split()) for run in runs), strict=True):
        row(f"a trial that changes {change}, the release over this", *seconds)


def compilation(scratch, release):
    def first_run(video, checkout):
        with TemporaryDirectory(dir=scratch) as kernels, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=kernels):
            return float(python("-c", PROPOSE, video, 1, checkout=checkout).output)

    for camera, video in {"travelling": diving(), "still": data_dir() / "mot15/PETS09-S2L1/PETS09-S2L1.mp4"}.items():
        seconds = (first_run(video, checkout) for checkout in (release, CHECKOUT))
        row(f"a first `propose` with a {camera} camera, the release over this", *seconds)


def cores(_, release):
    for name, checkout in {"the release": release, "this": CHECKOUT}.items():
        jobs = (
            lambda n=n, own=checkout: float(python("-c", PROPOSE, diving(), 6, n_cores=n, checkout=own).output)
            for n in (1, 2)
        )
        row(f"`propose` of {name}, one core over two", *least(2, *jobs))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (trial, compilation, cores)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("release", type=lambda text: Path(text).absolute(), help="a checkout of an earlier release")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="all, by default")
    arguments = parser.parse_args()
    for name in arguments.measures or measures:
        with TemporaryDirectory() as folder:
            measures[name](Path(folder), arguments.release)
