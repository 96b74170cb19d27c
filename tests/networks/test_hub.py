import json
import sys
from types import SimpleNamespace

import pytest

from skstp.networks import hub
from skstp.networks.hub import CONFIG, WEIGHTS, find_model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "require_extra", lambda: None)
    (tmp_path / CONFIG).write_text(json.dumps({"model_type": "detr"}))
    (tmp_path / WEIGHTS).touch()
    return tmp_path


@pytest.fixture
def fake_hub(folder, monkeypatch):
    """Stands in for the hub's client. It has one model, and lists the files that were fetched."""

    def metadata(name, timeout):
        if max(timeout, client.constants.HF_HUB_ETAG_TIMEOUT) > 2**31 / 1000:
            raise OverflowError("timeout is too large")
        if name != "maker/model":
            raise OSError("404 Not Found\nRequest ID: 1")
        return SimpleNamespace(size=166_587_896)

    client = SimpleNamespace(
        fetched=[],
        constants=SimpleNamespace(HF_HUB_CACHE="the-cache", HF_HUB_ETAG_TIMEOUT=1_500_000_000),
        try_to_load_from_cache=lambda name, file: str(folder / file) if file in client.fetched else None,
        hf_hub_url=lambda name, file: name,
        get_hf_file_metadata=metadata,
        hf_hub_download=lambda name, file: client.fetched.append(file) or str(folder / file),
    )
    monkeypatch.setitem(sys.modules, "huggingface_hub", client)
    return client


def test_only_the_first_use_downloads_and_it_says_what_and_how_much(fake_hub, folder, caplog):
    assert [find_model("maker/model", "detr") for _ in range(2)] == [folder] * 2
    assert sorted(fake_hub.fetched) == [CONFIG, WEIGHTS]
    (message,) = caplog.messages
    assert "maker/model (167 MB)" in message


def test_a_folder_needs_no_hub(fake_hub, folder):
    assert find_model(folder, "detr") == find_model(str(folder), "detr") == folder
    assert not fake_hub.fetched


def test_a_model_that_cannot_be_fetched_says_what_to_do(fake_hub):
    with pytest.raises(FileNotFoundError, match=r"maker/typo .*\(404 Not Found\).*or give a folder"):
        find_model("maker/typo", "detr")


def test_pickled_weights_are_not_loaded(folder):
    (folder / WEIGHTS).rename(folder / "pytorch_model.bin")
    with pytest.raises(FileNotFoundError, match=r"has no model\.safetensors"):
        find_model(folder, "detr")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{"model_type": "bert"}', "type 'bert'. Give one of the type 'detr'"),
        ('{"model_type": "detr", "transformers_weights": "adapter_model.bin"}', "could load code"),
        ('{"model_type": "detr", "quantization_config": {"quant_method": "fp8"}}', "could load code"),
        ('{"model_type": "de', "no configuration"),
        ("[]", "no configuration"),
    ],
)
def test_other_configurations_are_refused(folder, config, message):
    (folder / CONFIG).write_text(config)
    with pytest.raises(ValueError, match=message):
        find_model(folder, "detr")
