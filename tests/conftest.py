import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")
os.environ["MPLBACKEND"] = "agg"  # no test opens a window, in this process or in those that it starts


@pytest.fixture(scope="session")
def data_dir():
    if "SKSTP_DATA" not in os.environ:
        pytest.skip("set SKSTP_DATA to the folder of the real benchmarks")
    return Path(os.environ["SKSTP_DATA"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
