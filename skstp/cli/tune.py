"""``skstp tune``"""

from enum import StrEnum
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer

import skstp
from skstp.cli import labelled, options
from skstp.cli.console import print_result, table
from skstp.cli.progress import progress_bars
from skstp.io.outputs import OutputFolder
from skstp.runtime.progress import report

PIPELINE, STUDY = "pipeline.skstp", "study.db"
_PROPOSALS_HELP = "The number of tubes to score. By default auto for hota and idf1, 20 for j-and-f, and else 100."


class Score(StrEnum):
    BAO = "bao"
    CORLOC = "corloc"
    HOTA = "hota"
    IDF1 = "idf1"
    J_AND_F = "j-and-f"
    HIERARCHY = "hierarchy"


def _scorer(score: Score) -> Any:
    """Return the scorer of the tubes that the pipeline is set to make."""
    if score == Score.HIERARCHY:
        return skstp.metrics.hierarchy_scorer
    return getattr(skstp.metrics, f"make_{score.name.lower()}_scorer")(None)


def _usual_count(score: Score) -> int | str:
    """Return the number of tubes that a measure is meant for."""
    return getattr(getattr(skstp.metrics, f"{score.name.lower()}_scorer"), "n_proposals", None) or 100


def _search(pipe: Any, data: Any, score: Score, cv: str, fixed: set[str], n_trials: int, path: Path, seed: int) -> Any:
    """Run or resume the study, over the parameters that the user has not set."""
    try:
        import optuna
    except ModuleNotFoundError:
        raise ModuleNotFoundError("The search needs Optuna: install skstp with its extra, as '.[tune]'.") from None
    from sklearn.pipeline import Pipeline

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    selection = skstp.model_selection
    if score == Score.HIERARCHY:  # nothing is learned, so no video need be held out
        everything = list(range(len(data.videos)))
        pipe = Pipeline(list(takewhile(lambda step: step[0] != "pairs", pipe.steps)))  # with the slice, if it has one
        space, folds = selection.weight_space(step="supervoxels"), [(everything,) * 2]
    else:
        space, folds = selection.pipeline_space(pipe), labelled.splits(data, cv, seed)
    space = {name: values for name, values in space.items() if name not in fixed}
    objective = selection.VideoObjective(
        pipe, data.videos, data.tubes, space, scoring=_scorer(score), cv=folds, groups=data.groups
    )
    report("trials", 0, n_trials)
    advance = [lambda study, _: report("trials", selection.count_finished(study), n_trials)]
    return selection.run_study(objective, n_trials, storage=path, random_state=seed, callbacks=advance)


def tune(
    source: labelled.Data,
    labels: labelled.Labels = None,
    label_format: labelled.LabelFormat = None,
    first_frame: labelled.FirstFrame = None,
    video_id: labelled.VideoId = None,
    dataset: labelled.DatasetName = None,
    skip_missing: labelled.SkipMissing = False,
    output: options.Output = Path("skstp-tune"),
    trials: Annotated[int, typer.Option(min=0, metavar="N", help="The trials in all. 0 only fits.")] = 30,
    score: Annotated[Score, typer.Option(help="What to maximise. hierarchy tunes only the nine weights.")] = Score.BAO,
    cv: Annotated[str, typer.Option(metavar="N|SPLIT", help="N folds, or a split such as leave-one-out.")] = "3",
    n_proposals: Annotated[Any, options.proposals_option(_PROPOSALS_HELP)] = None,
    preset: options.Preset = "default",
    settings: options.Settings = None,
    cache: options.Cache = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Search parameters, and fit a pipeline on labelled videos.

    The first trial is the preset itself. The best setting is fitted on all the videos, and saved for --preset. Each
    trial is saved when it is done: run the same command again to go on.

    \b
    Examples:
      skstp tune videos/ --labels labels/ -o fitted --trials 0
      skstp tune ~/data/DAVIS --dataset davis -o tuned --trials 100
      skstp tune ~/data/MOT15 --dataset mot -o streets --score hota
      skstp propose clip.mp4 --preset tuned/pipeline.skstp
    """
    from tempfile import TemporaryDirectory

    from sklearn.base import clone

    from skstp.model_selection.fitting import fit_clone

    data = labelled.load(
        source, dataset, labels, skip_missing, format=label_format, first_frame=first_frame, video_id=video_id
    )
    if score == Score.J_AND_F and (
        plain := [n for n, t in zip(data.names, data.tubes, strict=True) if t and not t.masks]
    ):
        raise ValueError(f"J and F need masks, and the labels of {plain[0]} have boxes only. Choose another --score.")
    n_proposals = n_proposals or _usual_count(score)
    # The preset is no input here, since the command may renew the pipeline that it starts from.
    folder = OutputFolder(output, "tune", [PIPELINE], overwrite, [*data.videos, labels], moves_unrecorded=True)
    result: dict[str, Any] = {"trials": [], "best": None}
    with TemporaryDirectory(prefix="skstp-") as scratch, progress_bars(source):
        shared = {"memory": cache or scratch, "n_jobs": jobs, "n_proposals": n_proposals, "random_state": seed}
        pipe = options.configure(clone(skstp.load_pipeline(preset)), settings, **shared)
        folder.check()  # The search takes no lock, so that several commands can share its study.
        if trials:
            fixed = set(options.parse_settings(settings))
            study = _search(pipe, data, score, cv, fixed, trials, output / STUDY, seed)
            complete = [trial for trial in study.trials if trial.state.name == "COMPLETE"]
            result["trials"] = [{"number": t.number, "score": t.value, "parameters": t.params} for t in complete]
            result["best"] = max(result["trials"], key=lambda trial: trial["score"])
            pipe.set_params(**result["best"]["parameters"])
        pipe = fit_clone(pipe, data.videos, data.tubes, data.groups, range(len(data.videos)))
    with folder.writing(wait=True) as new:
        skstp.save_pipeline(options.configure(pipe, memory=None, n_jobs=None), new / PIPELINE)

    result["files"] = [str(output / name) for name in [PIPELINE, *[STUDY] * (trials > 0)]]
    lines = []
    if trials:
        ranked = sorted(result["trials"], key=lambda trial: -trial["score"])[:5]
        lines += [*table(["best trials", score], ((trial["number"], trial["score"]) for trial in ranked)), ""]
        lines += [*table(["parameter", "best value"], result["best"]["parameters"].items()), ""]
    print_result(as_json, result, [*lines, f"Use it with --preset {output / PIPELINE}"])
