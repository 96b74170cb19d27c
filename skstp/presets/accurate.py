"""The preset ``"accurate"``, which is ``"default"`` with pretrained networks."""

from copy import deepcopy

from sklearn.pipeline import Pipeline

from skstp.proposals.detector_sources import DetrSource
from skstp.proposals.proposer import TubeProposer, named_sources
from skstp.refinement.refiner import MaskRefiner


def add_networks(pipeline: Pipeline) -> Pipeline:
    """Return a pipeline with a `DetrSource` named ``"detector"``, and a `MaskRefiner` as the step ``"refine"``.

    Neither learns anything, so a fitted pipeline stays fitted. ``"accurate"`` is this on ``"default"``. To train on
    your own videos, it is quickest to fit without the networks and add them afterwards.

    Parameters
    ----------
    pipeline : Pipeline
        One that ends in a `TubeProposer`. It is left unchanged.

    Examples
    --------
    >>> from skstp import load_pipeline
    >>> list(add_networks(load_pipeline("fast")).named_steps)
    ['supervoxels', 'pairs', 'merge', 'propose', 'refine']
    """
    if not (isinstance(pipeline, Pipeline) and isinstance(pipeline[-1], TubeProposer)):
        raise TypeError("add_networks takes a Pipeline that ends in a TubeProposer, such as load_pipeline('default').")
    pipe = deepcopy(pipeline)
    pipe[-1].set_params(sources=[*named_sources(pipe[-1]._part("sources")), ("detector", DetrSource())])
    pipe.steps.append(("refine", MaskRefiner()))
    return pipe


def parts_with_networks(pipeline: Pipeline) -> list[DetrSource | MaskRefiner]:
    return [part for part in pipeline.get_params().values() if isinstance(part, DetrSource | MaskRefiner)]


def load_networks(pipeline: Pipeline) -> None:
    """Load whatever networks a pipeline uses, so that a missing one is an error before any frame is read."""
    for part in parts_with_networks(pipeline):
        part._check_parameters()
        part._load()
