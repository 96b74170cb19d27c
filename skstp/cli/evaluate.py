"""``skstp evaluate``"""

from contextlib import ExitStack
from dataclasses import replace
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import skstp
from skstp.cli import labelled, options
from skstp.cli.console import print_result, progress_bars, table
from skstp.cli.propose import PAGE
from skstp.runtime.progress import report

if TYPE_CHECKING:
    from skstp.tubes import Tubes

_THRESHOLD_HELP = "The overlap above which CorLoc counts an object as found."


def _predict(pipe: Any, data: Any, folds: list[tuple[Any, Any]]) -> dict[int, "Tubes"]:
    """Return the tubes of each test video, after fitting on the training videos of its fold if there are any."""
    from sklearn.base import clone

    from skstp.tubes import check_truth

    predictions: dict[int, Tubes] = {}
    total = sum(len(test) for _, test in folds)
    for train, test in folds:
        report("videos scored", len(predictions), total)
        if len(train):
            pipe = clone(pipe).fit([data.videos[index] for index in train], [data.tubes[index] for index in train])
        for index in test:
            (tubes,) = pipe.predict([data.videos[index]])
            check_truth([data.tubes[index]], [data.names[index]], [tubes.n_frames])  # now, not after the last video
            predictions[index] = replace(tubes, masks=None)  # masks would keep every video's superpixels in memory
            report("videos scored", len(predictions), total)
    return dict(sorted(predictions.items()))


def evaluate(
    source: labelled.Data,
    labels: labelled.Labels = None,
    label_format: labelled.LabelFormat = None,
    first_frame: labelled.FirstFrame = None,
    video_id: labelled.VideoId = None,
    dataset: labelled.DatasetName = None,
    skip_missing: labelled.SkipMissing = False,
    output: options.Output = Path("skstp-evaluate"),
    n_proposals: options.Proposals = 1000,
    preset: options.Preset = "default",
    cv: Annotated[
        str | None,
        typer.Option(
            metavar="N|SPLIT", help="Fit anew and score held-out videos: N folds, or a split such as standard."
        ),
    ] = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, metavar="X", help=_THRESHOLD_HELP)] = 0.5,
    settings: options.Settings = None,
    cache: options.Cache = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Score proposals against labels.

    Prints mBAO and CorLoc, and writes a web page with their curves and the worst objects. Without --cv the preset
    is scored as it was fitted, so use --cv on any data that it learned from.

    \b
    Examples:
      skstp evaluate clip.mp4 --labels clip.csv
      skstp evaluate videos/ --labels labels/ --preset tuned/pipeline.skstp
      skstp evaluate ~/data/ucf_sports --dataset ucf-sports --cv standard
    """
    from tempfile import TemporaryDirectory

    from skstp.plot.report import round_counts

    data = labelled.load(
        source, dataset, labels, skip_missing, format=label_format, first_frame=first_frame, video_id=video_id
    )
    folds = [([], range(len(data.videos)))] if cv is None else labelled.splits(data, cv, seed)
    with ExitStack() as stack:
        memory = cache or (stack.enter_context(TemporaryDirectory(prefix="skstp-")) if len(folds) > 1 else None)
        shared = {"memory": memory, "n_jobs": jobs, "n_proposals": n_proposals, "random_state": seed}
        pipe = options.configure(skstp.load_pipeline(preset), settings, **shared)
        options.prepare_output(output, [PAGE], overwrite)
        with progress_bars(source):
            predictions = _predict(pipe, data, folds)

    y_pred = list(predictions.values())
    y_true, names, classes = ([column[i] for i in predictions] for column in (data.tubes, data.names, data.classes))
    curves = skstp.metrics.bao_curves(y_true, y_pred, round_counts(y_pred), threshold=threshold)
    scores = list(zip(*(column.tolist() for column in curves), strict=True))
    by_class = skstp.metrics.class_table(y_true, y_pred, classes, threshold=threshold)
    skstp.plot.write_evaluation_page(
        y_true,
        y_pred,
        output / PAGE,
        names=names,
        classes=None if classes == names else classes,
        threshold=threshold,
        title=f"{Path(source).absolute().name}, preset {Path(preset).name}"
        + (f", fitted anew (--cv {cv})" if cv else ""),
        overwrite=overwrite,
    )
    by_video = skstp.metrics.bao_by_video(y_true, y_pred)
    result = {
        "scores": [{"proposals": count, "mbao": mbao, "corloc": corloc} for count, mbao, corloc in scores],
        "classes": [row._asdict() for row in by_class],
        "bao": {
            name: [None if isnan(x) else x for x in bao.tolist()] for name, bao in zip(names, by_video, strict=True)
        },
        "files": [str(output / PAGE)],
    }
    lines = table(["video" if classes == names else "class", "objects", "mBAO", "CorLoc"], by_class)
    lines += ["", *table(["proposals", "mBAO", "CorLoc"], scores), "", f"Open {output / PAGE} in a browser."]
    print_result(as_json, result, lines)
