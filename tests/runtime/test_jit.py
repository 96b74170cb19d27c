import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skstp
from skstp.runtime.kernel_cache import kernel_sources

PACKAGE = Path(skstp.__file__).parent
# A tiny package that stands in for ours, around the real decorators.
FILES = {
    "skstp/__init__.py": "",
    "skstp/units.py": "UNIT = 1\n",
    "skstp/constants.py": "from skstp.units import UNIT\nOFFSET = 100 * UNIT\n",
    "skstp/public/__init__.py": "from skstp.constants import OFFSET as START\n",
    "skstp/pair.py": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: int\n    b: int\n",
    "skstp/helper.py": "from skstp.runtime.jit import piece\n@piece\ndef scale(x): return 2 * x\n",
    "skstp/words.py": "def greet(): return 'hello'\n",
    "skstp/total.py": (
        "from skstp.helper import scale\nfrom skstp.pair import Pair\nfrom skstp.public import START\n"
        "from skstp.runtime.jit import kernel\nfrom skstp.words import greet\n"
        "@kernel\ndef total(pair: Pair): return START + scale(pair.a)\n"
    ),
    "own.py": "import numba\nfrom skstp.total import total\n@numba.njit(cache=True)\ndef own(): return 0\n",
}
RUN = "from skstp.total import *\nprint(total(Pair(a=3, b=4)), len(total.stats.cache_hits))"


@pytest.fixture
def site(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "skstp/runtime").mkdir()
    for name in ("__init__.py", "jit.py", "kernel_cache.py"):
        shutil.copy(PACKAGE / "runtime" / name, tmp_path / "skstp/runtime")
    return tmp_path


def run(site, script=RUN, **settings):
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | settings
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=site, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_changed_helper_is_compiled_again_and_nothing_else_is(site):
    with_own = f"{RUN}\nfrom own import own\nprint(own(), len(own.stats.cache_hits))"
    assert run(site, with_own) == ["106", "0", "0", "0"]
    edit(site / "skstp/words.py", "hello", "good day")
    assert run(site, with_own) == ["106", "1", "0", "1"]
    edit(site / "skstp/helper.py", "2 * x", "3 * x")
    (site / "skstp/__pycache__/removed.kernel-9.py311.nbi").touch()
    assert run(site, with_own) == ["109", "0", "0", "1"]
    assert sorted(path.suffix for path in (site / "skstp").rglob("*.nb?")) == [".nbc", ".nbi"]


def test_changed_constants_and_named_tuples_are_compiled_again(site):
    assert run(site) == ["106", "0"]
    edit(site / "skstp/units.py", "1", "2")
    assert run(site) == ["206", "0"]
    edit(site / "skstp/pair.py", "a: int\n    b: int", "b: int\n    a: int")
    assert run(site) == ["206", "0"]


@pytest.mark.skipif(sys.platform != "linux", reason="The user's cache folder is set as on Linux.")
def test_an_installation_that_cannot_be_written_uses_the_home_folder_or_no_cache(site):
    blocker = site / "skstp/__pycache__"
    blocker.touch()  # A file in the folder's place stops even a user whom permissions do not.
    assert run(site, XDG_CACHE_HOME=str(blocker)) == ["106", "0"]
    assert run(site, XDG_CACHE_HOME=str(site / "home")) == ["106", "0"]
    assert run(site, XDG_CACHE_HOME=str(site / "home")) == ["106", "1"]


def test_kernels_run_as_python_when_the_compiler_is_off(site):
    assert run(site, "from skstp.total import *\nprint(total(Pair(3, 4)))", NUMBA_DISABLE_JIT="1") == ["106"]


def test_the_key_covers_every_kernel_of_ours_and_no_picture_or_command():
    modules = kernel_sources(PACKAGE)
    for path in PACKAGE.rglob("*.py"):
        if any(f"@{decorator}\n" in path.read_text("utf-8") for decorator in ("kernel", "vector_kernel", "piece")):
            assert path.read_bytes() in modules.values(), path
    assert "skstp.runtime.jit" in modules
    assert not [module for module in modules if module.startswith(("skstp.plot", "skstp.cli"))]
