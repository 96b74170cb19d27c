"""Fitted pipelines as files that hold data only: a zip of one JSON document and plain arrays.

Our estimators and a few simple ones of scikit-learn's are stored by their parameters and fitted attributes, which any
release can read. Any other estimator goes through skops, and loads only if skops or the caller trusts its types.
"""

import io
import json
import os
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from skstp.io.atomic import atomic_path
from skstp.io.migrations import MIGRATIONS
from skstp.runtime.estimator import VideoEstimator

FORMAT, VERSION = "skstp-pipeline", 5
MAX_BYTES = 2**31
_LARGEST = 1e20
_MANIFEST = "pipeline.json"
_MODULES = {
    "Pipeline": "sklearn.pipeline",
    "LogisticRegression": "sklearn.linear_model",
    "StandardScaler": "sklearn.preprocessing",
    **dict.fromkeys(
        [
            "SupervoxelSegmenter",
            "UESFlattener",
            "PairFeatureExtractor",
            "MergeClassifier",
            "RandomPrimProposer",
            "TubeProposer",
            "ObjectnessEstimator",
            "ThresholdSource",
            "ForegroundTracker",
            "TemplateTracker",
            "RegionTracker",
            "PrimSource",
            "DetectorSource",
            "DetrSource",
            "TubeRanker",
            "MaskRefiner",
            "TubeFeatureExtractor",
            "BoostedTrees",
        ],
        "skstp",
    ),
}
# Where to cache and what to run on belongs to a machine; a file must not choose where we write.
_LOCAL_PARAMETERS = ("memory", "n_jobs", "device")


class UntrustedError(TypeError):
    """Carries the names of the types that the caller has not allowed."""


def _known_class(name: str) -> type[BaseEstimator]:
    return getattr(import_module(_MODULES[name]), name)


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode_estimator(estimator: BaseEstimator, members: dict[str, bytes]) -> dict[str, Any]:
    name = type(estimator).__name__
    if name not in _MODULES or type(estimator) is not _known_class(name):
        import skops.io

        members[member := f"{len(members)}.skops"] = skops.io.dumps(estimator)
        return {"skops": member}
    parameters = {key: value for key, value in estimator.get_params(deep=False).items() if key not in _LOCAL_PARAMETERS}
    if type(estimator).__module__.startswith("sklearn."):  # its defaults come and go between releases
        defaults = (Pipeline(None) if name == "Pipeline" else type(estimator)()).get_params(deep=False)
        parameters = {key: value for key, value in parameters.items() if repr(value) != repr(defaults[key])}
    state = {key: value for key, value in vars(estimator).items() if _is_fitted_attribute(key)}
    _check_estimator(estimator, state)  # what would be refused on loading is refused now
    return {
        "class": name,
        "parameters": {key: _encode(value, members, f"{name}({key}=)") for key, value in parameters.items()},
        "state": {key: _encode(value, members, f"{name}.{key}") for key, value in state.items()},
    }


def _encode(value: Any, members: dict[str, bytes], place: str) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [_encode(item, members, place) for item in value]}
    if isinstance(value, dict):
        return {"dict": _encode(list(value.items()), members, place)}
    if isinstance(value, np.ndarray) and value.dtype == object and all(isinstance(item, str) for item in value):
        return {"names": value.tolist()}
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        members[member := f"{len(members)}.npy"] = buffer.getvalue()
        return {"array": member}
    if isinstance(value, BaseEstimator):
        return _encode_estimator(value, members)
    raise TypeError(
        f"{place} is a {type(value).__name__}, and a saved pipeline holds data only. "
        "Set it to a name or a number before saving, and set it back with set_params after loading."
    )


def _check_estimator(estimator: BaseEstimator, learned: dict[str, Any]) -> None:
    """Refuse what no fit can have made. Kernels check no bounds, and NaN would silently change the tubes."""
    parts = [(key, each) for key, value in learned.items() for each in (value if isinstance(value, tuple) else [value])]
    for key, value in parts:
        if isinstance(value, np.ndarray | float) and np.asarray(value).dtype != object and key != "classes_":
            array, name = np.asarray(value), f"{type(estimator).__name__}.{key}"
            if array.dtype.kind not in "iuf" or not (abs(array.astype(float)) < _LARGEST).all():
                raise ValueError(f"{name} holds something other than finite numbers of a plausible size")
    if isinstance(estimator, VideoEstimator):
        estimator._check_parameters()
        if learned:
            estimator._check_state()
    if isinstance(estimator, Pipeline) and len(dict(estimator.steps)) < len(estimator.steps):
        raise ValueError("two of its steps have one name")


def _decode(value: Any, archive: zipfile.ZipFile, trusted: list[str]) -> Any:
    match value:
        case {"list": items}:
            return [_decode(item, archive, trusted) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, archive, trusted) for item in items)
        case {"dict": items}:
            return dict(_decode(items, archive, trusted))
        case {"names": [*names]}:
            return np.fromiter(names, object, len(names))
        case {"array": member}:
            return np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
        case {"skops": member}:
            import skops.io

            data = archive.read(member)
            if unknown := sorted({*skops.io.get_untrusted_types(data=data)} - {*trusted}):
                raise UntrustedError(unknown)
            return skops.io.loads(data, trusted=trusted)
        case {"class": name, "parameters": parameters, "state": state}:
            kept = {key: item for key, item in parameters.items() if key not in _LOCAL_PARAMETERS}
            estimator = _known_class(name)(**{key: _decode(item, archive, trusted) for key, item in kept.items()})
            learned = {key: _decode(item, archive, trusted) for key, item in state.items() if _is_fitted_attribute(key)}
            vars(estimator).update(learned)
            _check_estimator(estimator, learned)
            return estimator
    return value


def save_pipeline(pipeline: Pipeline, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Save a pipeline to a file that `load_pipeline` opens without running any code from it.

    ``memory``, ``n_jobs`` and ``device`` are not saved, and callables cannot be. Of a network, only its name is saved.

    Parameters
    ----------
    pipeline : Pipeline
    path : path
        By custom it ends in ``.skstp``.
    overwrite : bool
        Whether to replace an existing file. A failed write leaves it as it was.
    """
    if not isinstance(pipeline, Pipeline):
        raise TypeError(f"Expected a Pipeline, got a {type(pipeline).__name__}. Of a search, save its best_estimator_.")
    members: dict[str, bytes] = {}
    manifest = {"format": FORMAT, "version": VERSION, "pipeline": _encode_estimator(pipeline, members)}
    members[_MANIFEST] = json.dumps(manifest, indent=1).encode()
    with atomic_path(path, overwrite=overwrite) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, data in members.items():  # with no date, so that equal pipelines give equal files
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def read_pipeline(path: Path, trusted: list[str]) -> Pipeline:
    """Return the pipeline in a file of `save_pipeline`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']!r}")
            if manifest["version"] not in range(1, VERSION + 1):
                raise ValueError(f"its format version {manifest['version']} needs a newer skstp")
            for migrate in MIGRATIONS[manifest["version"] - 1 :]:
                manifest = json.loads(json.dumps(manifest), object_hook=migrate)
            pipeline = _decode(manifest["pipeline"], archive, trusted)
            if not isinstance(pipeline, Pipeline):
                raise TypeError(f"it holds a {type(pipeline).__name__}")
    except PermissionError:
        raise
    except UntrustedError as error:
        raise ValueError(
            f"{path} holds types that are not known to be safe to load. If you trust whoever made it, "
            f"call skstp.load_pipeline with trusted={error.args[0]}."
        ) from None
    except Exception as error:  # damage surfaces as any of a dozen errors of zipfile, zlib, JSON and NumPy
        raise ValueError(
            f"Cannot load {path}: {error}. Give an undamaged file written by skstp.save_pipeline."
        ) from error
    return pipeline
