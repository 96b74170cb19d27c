"""What the networks share: loading, the device and the precision, and the cache of their outputs."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np

from skstp.io.cache import Arrays, cached
from skstp.networks.hub import CONFIG, WEIGHTS, find_model
from skstp.runtime.estimator import Rule, one_of

type Memory = str | os.PathLike[str] | None
DEVICE = Rule(lambda value: isinstance(value, str), "'auto', or a device of PyTorch such as 'cpu' or 'cuda:0'")
PRECISION = one_of("auto", "float32", "bfloat16")
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # of ImageNet
_loading = threading.Lock()


class Loaded(NamedTuple):
    module: Any
    device: Any
    dtype: Any
    identity: str  # changes with whatever changes the outputs


def _choose_device(name: str) -> Any:
    import torch

    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:  # which one depends on the build of PyTorch
        cause = str(error).partition("\n")[0]
        raise ValueError(f"PyTorch cannot use device={name!r} ({cause}). Choose 'auto' or 'cpu'.") from None
    return device


def _choose_dtype(precision: str, device: Any) -> Any:
    import torch

    if precision == "auto":  # bfloat16 is slower than float32 on a processor that has to emulate it
        is_native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
        precision = "bfloat16" if is_native else "float32"
    return getattr(torch, precision)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the loader's progress bar, and its report, which `Network.read_weights` checks instead."""
    from transformers.utils import logging

    with ExitStack() as restore:
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


@lru_cache(4)
def _load(network: Network) -> Loaded:
    folder = find_model(network.model, network.model_type)
    device = _choose_device(network.device)
    dtype = _choose_dtype(network.precision, device)
    with _quiet():
        module = network.build(folder, dtype).to(device).eval()
    files = [(str(path.resolve()), path.stat().st_mtime_ns) for path in (folder / CONFIG, folder / WEIGHTS)]
    identity = files, network.size, device.type, dtype, version("torch"), version("transformers")
    return Loaded(module, device, dtype, repr(identity))


@dataclass(frozen=True)
class Network:
    """A handle on a pretrained network, which is loaded on first use and shared by equal handles."""

    model: str | os.PathLike[str]
    size: int
    device: str = "auto"
    precision: str = "auto"
    model_type: ClassVar[str]
    supported: ClassVar[str]  # the models that it can run, in words

    def build(self, folder: Path, dtype: Any) -> Any:
        """Return the module, with the bulk of its weights in ``dtype``."""
        raise NotImplementedError

    def read_weights(self, architecture: Any, folder: Path, config: Any, **options: Any) -> Any:
        """Return an ``architecture`` of transformers with the folder's weights."""
        from safetensors import SafetensorError

        try:
            # A configuration may name a kernel of the hub for its attention, which would be code.
            module, report = architecture.from_pretrained(
                folder,
                config=config,
                use_safetensors=True,
                attn_implementation=None,
                dtype="float32",
                output_loading_info=True,
                **options,
            )
        except (SafetensorError, OSError, RuntimeError) as error:
            raise ValueError(f"The weights in {folder} cannot be loaded ({error}). Copy them again.") from error
        if report["missing_keys"]:
            raise ValueError(
                f"{self.model} lacks weights such as {min(report['missing_keys'])}. Give {self.supported}."
            )
        if spare := [key for key in report["unexpected_keys"] if not key.endswith("num_batches_tracked")]:
            raise ValueError(
                f"{self.model} has weights such as {min(spare)}, which belong to a larger network than this one. "
                f"Give {self.supported}."
            )
        return module

    def load(self) -> Loaded:
        with _loading:
            return _load(self)

    @contextmanager
    def running(self) -> Iterator[Any]:
        """Yield the module, ready to run on one thread: results then do not depend on how many frames run at once."""
        module, device, dtype, _ = self.load()
        import torch

        with ExitStack() as stack:
            if (n_threads := torch.get_num_threads()) > 1:
                stack.callback(torch.set_num_threads, n_threads)
                torch.set_num_threads(1)
            stack.enter_context(torch.inference_mode())
            if dtype != torch.float32:
                stack.enter_context(torch.autocast(device.type, dtype))
            yield module

    def tensor(self, array: np.ndarray) -> Any:
        import torch

        return torch.tensor(array, dtype=torch.float32, device=self.load().device)

    def pixels(self, frame: np.ndarray, width: int, height: int) -> Any:
        """Return an RGB frame as a network's input (1, 3, height, width)."""
        method = cv2.INTER_AREA if frame.shape[0] >= height and frame.shape[1] >= width else cv2.INTER_LINEAR
        scaled = cv2.resize(frame, (width, height), interpolation=method)
        return self.tensor((scaled / np.float32(255) - _MEAN) / _STD)[None].permute(0, 3, 1, 2).to(self.load().dtype)

    def key(self, frame: np.ndarray) -> tuple[Any, ...]:
        """Return what identifies the output for a frame."""
        return self.load().identity, frame.shape, hashlib.sha256(np.ascontiguousarray(frame).data).hexdigest()

    def cached(self, frame: np.ndarray, memory: Memory, compute: Callable[[], Arrays]) -> Arrays:
        return cached(memory, lambda: self.key(frame), compute)
