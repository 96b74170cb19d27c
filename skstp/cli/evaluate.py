"""``skstp evaluate``"""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, cast

import typer

import skstp
from skstp.cli import labelled, options
from skstp.cli.console import print_result, table
from skstp.cli.pictures import PAGE
from skstp.cli.progress import progress_bars
from skstp.io.outputs import OutputFolder

if TYPE_CHECKING:
    from skstp.tubes import Tubes

_THRESHOLD_HELP = "The overlap above which CorLoc counts an object as found."
_PROPOSALS_HELP = "The number of tubes of a video, or auto for one for each object."


class Scored(NamedTuple):
    """A video's tubes, and the J and F of its objects if both sides have masks."""

    tubes: "Tubes"
    mask_scores: Any


def _score_masks(truth: "Tubes", tubes: "Tubes", n_proposals: int | str) -> Any:
    from skstp.metrics.segmentation import DAVIS_PROPOSALS

    if not truth.masks or tubes.masks is None:
        return None
    return skstp.metrics.mask_scores_by_video([truth], [tubes], None if n_proposals == "auto" else DAVIS_PROPOSALS)[0]


def _propose(pipe: Any, video: Any, n_frames: int) -> "Tubes":
    """Return the tubes that ``skstp propose --no-split-shots`` gives."""
    from skstp.proposals.base import Proposer
    from skstp.shots.proposing import WINDOW

    if n_frames <= WINDOW:  # These are the same tubes, from the pixel work that a fit has cached.
        return cast("Tubes", pipe.predict([video])[0])
    proposer = next(step for step in pipe if isinstance(step, Proposer))
    return skstp.propose(video, proposer.n_proposals, pipe, proposer.random_state, split_shots=False)


def _score(pipe: Any, video: Any, truth: Any, name: str, n_proposals: int | str) -> Scored:
    from skstp.tubes import check_truth

    with progress_bars(name):
        tubes = _propose(pipe, video, truth.n_frames)
    (truth,) = check_truth([truth], [name], [tubes.n_frames])  # now, not at the end
    # Masks would keep every video's superpixels in memory.
    return Scored(replace(tubes, masks=None), _score_masks(truth, tubes, n_proposals))


def _predict(
    pipe: Any, data: Any, folds: list[tuple[Any, Any]], n_proposals: int | str, n_jobs: int
) -> dict[int, Scored]:
    """Predict each test video, after fitting on the training videos of its fold if there are any."""
    from skstp.cli.workers import all_side_by_side
    from skstp.model_selection.fitting import fit_clone
    from skstp.proposals.detector_sources import check_detection_files

    check_detection_files(pipe, data.videos)
    predictions: dict[int, Scored] = {}
    for number, (train, test) in enumerate(folds, 1):
        fitted = pipe
        if len(train):
            with progress_bars(f"fitting fold {number} of {len(folds)}"):
                fitted = fit_clone(pipe, data.videos, data.tubes, data.groups, train)
        tasks = [partial(_score, fitted, data.videos[i], data.tubes[i], data.names[i], n_proposals) for i in test]
        names = [data.names[index] for index in test]
        scored = all_side_by_side(tasks, names, options.jobs_across_videos(pipe, n_jobs))
        predictions.update(zip(test, scored, strict=True))
    return dict(sorted(predictions.items()))


def _without_nan(scores: Any) -> list[float | None]:
    return [None if isnan(score) else score for score in scores.tolist()]


def _measure_proposals(data: Any, threshold: float) -> tuple[dict[str, Any], list[str]]:
    """Return mBAO and CorLoc as JSON, and as lines to print."""
    from skstp.plot.report import round_counts

    curves = skstp.metrics.bao_curves(data.tubes, data.found, round_counts(data.found), threshold=threshold)
    scores = list(zip(*(column.tolist() for column in curves), strict=True))
    by_class = skstp.metrics.class_table(data.tubes, data.found, data.classes, threshold=threshold)
    result = {
        "scores": [{"proposals": count, "mbao": mbao, "corloc": corloc} for count, mbao, corloc in scores],
        "classes": [row._asdict() for row in by_class],
        "bao": dict(
            zip(data.names, map(_without_nan, skstp.metrics.bao_by_video(data.tubes, data.found)), strict=True)
        ),
        "ids": {name: truth.ids.tolist() for name, truth in zip(data.names, data.tubes, strict=True)},
    }
    lines = table(["video" if data.classes == data.names else "class", "objects", "mBAO", "CorLoc"], by_class)
    return result, [*lines, "", *table(["proposals", "mBAO", "CorLoc"], scores)]


def _measure_objects(data: Any, n_proposals: int | str) -> tuple[dict[str, Any], list[str]]:
    """Return the measures that match tubes to objects one to one as JSON, and as lines to print."""
    from skstp.metrics.segmentation import DAVIS_PROPOSALS, pool_mask_scores

    tracking = skstp.metrics.tracking_scores(data.tubes, data.found)
    result = {"tracking": {"proposals": n_proposals, **tracking._asdict()}, "masks": None}
    lines = table(["proposals", "HOTA", "DetA", "AssA", "IDF1"], [[n_proposals, *tracking]])
    if n_proposals != "auto":
        lines.append("These count every spare tube as false. For one tube for each object, pass -n auto.")
    if by_video := [scores for scores in data.mask_scores if scores is not None]:
        count = n_proposals if isinstance(n_proposals, str) else min(n_proposals, DAVIS_PROPOSALS)
        masks = pool_mask_scores(by_video)
        result["masks"] = {"proposals": count, "videos": len(by_video), **masks._asdict()}
        lines += ["", *table(["proposals", "videos with masks", "J", "F", "J&F"], [[count, len(by_video), *masks]])]
    return result, lines


def _is_report(path: Path) -> bool:
    """Return whether a page bears this command's marks. Its name is too common to tell it from one of the user's."""
    return path.is_file() and all(mark in path.read_bytes() for mark in ("· skstp</title>".encode(), b'id="curves"'))


def evaluate(
    source: labelled.Data,
    labels: labelled.Labels = None,
    label_format: labelled.LabelFormat = None,
    first_frame: labelled.FirstFrame = None,
    video_id: labelled.VideoId = None,
    dataset: labelled.DatasetName = None,
    skip_missing: labelled.SkipMissing = False,
    output: options.Output = Path("skstp-evaluate"),
    n_proposals: Annotated[Any, options.proposals_option(_PROPOSALS_HELP)] = 1000,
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

    Prints mBAO, CorLoc, HOTA, IDF1 and, given masks, J and F. Writes a web page with curves and the worst objects.
    Without --cv the preset is scored as it was fitted, so use --cv on any data that it learned from.

    \b
    Examples:
      skstp evaluate clip.mp4 --labels clip.csv
      skstp evaluate videos/ --labels labels/ --preset tuned/pipeline.skstp
      skstp evaluate ~/data/ucf_sports --dataset ucf-sports --cv standard
      skstp evaluate ~/data/MOT15 --dataset mot -n auto
    """
    from tempfile import TemporaryDirectory

    from sklearn.utils import Bunch

    if cv is None:
        options.check_acts_without_fit(settings, "add --cv")
    data = labelled.load(
        source, dataset, labels, skip_missing, format=label_format, first_frame=first_frame, video_id=video_id
    )
    folds = [([], range(len(data.videos)))] if cv is None else labelled.splits(data, cv, seed)
    title = f"{Path(source).absolute().name}, preset {Path(preset).name}" + (f", fitted anew (--cv {cv})" if cv else "")
    with ExitStack() as stack:
        memory = cache or (stack.enter_context(TemporaryDirectory(prefix="skstp-")) if len(folds) > 1 else None)
        shared = {"memory": memory, "n_jobs": jobs, "n_proposals": n_proposals, "random_state": seed}
        pipe = options.configure(skstp.load_pipeline(preset), settings, **shared)
        n_proposals = options.parse_settings(settings).get("propose__n_proposals", n_proposals)
        inputs = [*data.videos, labels, preset]
        folder = OutputFolder(output, "evaluate", [PAGE], overwrite, inputs, moves_unrecorded=_is_report(output / PAGE))
        new = stack.enter_context(folder.writing())
        predictions = _predict(pipe, data, folds, n_proposals, jobs)
        tested = Bunch(**{key: [data[key][index] for index in predictions] for key in ("tubes", "names", "classes")})
        tested.found, tested.mask_scores = map(list, zip(*predictions.values(), strict=True))
        classes = None if tested.classes == tested.names else tested.classes
        skstp.plot.write_evaluation_page(
            tested.tubes,
            tested.found,
            new / PAGE,
            names=tested.names,
            classes=classes,
            threshold=threshold,
            title=title,
        )

    proposals, proposal_lines = _measure_proposals(tested, threshold)
    objects, object_lines = _measure_objects(tested, n_proposals)
    lines = [*proposal_lines, "", *object_lines, "", f"Open {output / PAGE} in a browser."]
    print_result(as_json, proposals | objects | {"files": [str(output / PAGE)]}, lines)
