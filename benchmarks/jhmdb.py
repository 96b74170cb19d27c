"""What a search on a few clips of J-HMDB gains on the others, over the pipeline that it starts from.

Clips that are cut from one source video are always held out together.
"""

import argparse
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from common import data_dir, middle_frames, take
from sklearn.base import clone
from sklearn.model_selection import GroupShuffleSplit

from skstp.datasets import load_jhmdb
from skstp.metrics import bao_by_video
from skstp.model_selection import VideoObjective, pipeline_space, run_study
from skstp.model_selection.fitting import fit_clone
from skstp.presets.recipes import make_pipeline


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def predict_boxes(pipe, videos):
    """Return each video's tubes without their masks, which would keep all superpixels in memory."""
    return [replace(pipe.predict([video])[0], masks=None) for video in videos]


def search_once(pipe, videos, tubes, groups, options, seed):
    """Search on a few source videos. Return the gain there, and the held-out clips' BAO before and after."""
    train, test = next(GroupShuffleSplit(1, train_size=options.sources, random_state=seed).split(videos, groups=groups))
    X, y, sources = (take(column, train) for column in (videos, tubes, groups))
    objective = VideoObjective(pipe, X, y, pipeline_space(pipe), cv=2, groups=sources)
    study = run_study(objective, options.trials, random_state=seed)
    held_out = []
    for parameters in ({}, study.best_params):
        fitted = fit_clone(clone(pipe).set_params(**parameters), videos, tubes, groups, train)
        held_out.append(np.concatenate(bao_by_video(take(tubes, test), predict_boxes(fitted, take(videos, test)))))
    return study.best_value - study.trials[0].value, *held_out, np.array(take(groups, test))


def standard_error(gains, groups):
    """Return that of the mean gain, counting the clips of one source as a single draw."""
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
    return np.sqrt(len(residuals) * residuals.var(ddof=1)) / len(gains)


def search_rows(pipes, data, options):
    """Yield a row for each preset and seed, and one with the mean and the standard deviation over seeds."""
    videos, tubes = middle_frames(data, options.frames)
    for preset, pipe in pipes.items():
        pipe, means = clone(pipe).set_params(propose__n_proposals=options.proposals), []
        for seed in range(options.seeds):
            promised, before, after, groups = search_once(pipe, videos, tubes, data.groups, options, seed)
            gains = after - before
            means.append([promised, before.mean(), after.mean(), gains.mean()])
            quartiles = " / ".join(f"{gain:+.3f}" for gain in np.percentile(gains, [25, 50, 75]))
            gain = f"{gains.mean():+.3f} ± {standard_error(gains, groups):.3f}"
            yield (
                f"`{preset}`",
                seed,
                f"{promised:+.3f}",
                f"{before.mean():.3f}",
                f"{after.mean():.3f}",
                gain,
                quartiles,
            )
        if options.seeds > 1:
            spread = zip(np.mean(means, axis=0), np.std(means, axis=0, ddof=1), strict=True)
            yield f"`{preset}`", "mean (SD)", *(f"{mean:.3f} ({deviation:.3f})" for mean, deviation in spread), ""


def search(pipes, data, options):
    print(
        f"mBAO at {options.proposals} proposals on the middle {options.frames} frames. Each seed draws "
        f"{options.sources} source videos for {options.trials} trials and the final fit, and holds out the others."
    )
    header = ["preset", "seed", "gain in the search", "held out, start", "held out, tuned", "gain ± standard error"]
    print_table([*header, "quartiles of the clips' gains"], search_rows(pipes, data, options))


def main(options):
    data = load_jhmdb(data_dir() / "jhmdb", missing="skip")
    if options.every > 1:
        data = load_jhmdb(data_dir() / "jhmdb", names=data.names[:: options.every])
    print(f"{len(data.names)} clips of {len(set(data.groups))} source videos")
    with TemporaryDirectory() as scratch:
        pipes = {name: make_pipeline(name) for name in options.presets}
        for pipe in pipes.values():
            pipe.set_params(supervoxels__memory=options.cache or scratch)
        search(pipes, data, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--presets", nargs="+", default=["paper", "default"])
    parser.add_argument("--cache", help="a folder that keeps the pixel work for later runs")
    parser.add_argument("--every", type=int, default=1, help="take only every n-th clip")
    parser.add_argument("--frames", type=int, default=12, help="the frames from the middle of each clip")
    parser.add_argument("--sources", type=int, default=12, help="the source videos to search on")
    parser.add_argument("--trials", type=int, default=15, help="the trials of each search")
    parser.add_argument("--seeds", type=int, default=3, help="how many searches, each on other videos")
    parser.add_argument("--proposals", type=int, default=10, help="the tubes that are scored")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    main(parser.parse_args())
