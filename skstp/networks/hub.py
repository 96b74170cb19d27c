"""Find a network's files: in a folder, in the local cache of the Hugging Face hub, or on the hub."""

import json
import logging
import os
from importlib import import_module
from pathlib import Path

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_CODE_SETTINGS = ("transformers_weights", "quantization_config")  # other files of weights, and kernels of the hub
_DAY = 86_400  # seconds


def require_extra() -> None:
    """Raise unless the libraries that run networks are installed."""
    try:
        for name in ("torch", "transformers"):  # transformers imports without PyTorch, and fails later
            import_module(name)
    except ImportError as error:
        raise ModuleNotFoundError(
            f"Pretrained networks need {error.name}. In your checkout of skstp, run: pip install '.[detect]'",
            name=error.name,
        ) from error


def _download(name: str) -> Path:
    """Return the folder of a model of the hub. One that was fetched before needs no connection."""
    import huggingface_hub as hub

    stored = [hub.try_to_load_from_cache(name, file) for file in (CONFIG, WEIGHTS)]
    if all(isinstance(path, str) for path in stored):
        return Path(str(stored[0])).parent
    # Mirrors of the hub ask for a timeout of decades, which overflows the client's wait for a connection.
    timeout = hub.constants.HF_HUB_ETAG_TIMEOUT = min(hub.constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    size = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS), timeout=timeout).size or 0
    logging.getLogger("skstp").warning(
        "Downloading %s (%d MB) from the Hugging Face hub into %s. This happens once.",
        name,
        round(size / 1e6),
        hub.constants.HF_HUB_CACHE,
    )
    hub.hf_hub_download(name, WEIGHTS)
    return Path(hub.hf_hub_download(name, CONFIG)).parent


def find_model(model: str | os.PathLike[str], model_type: str) -> Path:
    """Return the folder with the configuration and the weights of a model of that type."""
    require_extra()
    if not (folder := Path(model).expanduser()).is_dir():
        try:
            folder = _download(str(model))
        except Exception as error:  # the hub's client raises its own errors, and those of its HTTP library
            cause = str(error).strip().partition("\n")[0]
            raise FileNotFoundError(
                f"The network {model} is no folder, and could not be fetched from the Hugging Face hub ({cause}). "
                f"Check the name and the connection, or give a folder that holds its {CONFIG} and {WEIGHTS}."
            ) from error
    for file in (CONFIG, WEIGHTS):
        if not (folder / file).is_file():
            raise FileNotFoundError(
                f"{model} has no {file}. Give a folder with {CONFIG} and {WEIGHTS}, as save_pretrained writes them. "
                "Other formats of weights can run code, and are not loaded."
            )
    try:
        kind = (config := json.loads((folder / CONFIG).read_bytes()))["model_type"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{folder / CONFIG} is no configuration of a model ({error!r}). Copy it again.") from None
    if kind != model_type:
        raise ValueError(f"{model} is a model of the type {kind!r}. Give one of the type {model_type!r}.")
    if refused := [key for key in _CODE_SETTINGS if config.get(key)]:
        raise ValueError(f"{folder / CONFIG} sets {refused[0]}, which could load code. Give the plain model.")
    return folder
