"""The mark of tests that run the real networks."""

from importlib.util import find_spec

import pytest

needs_extra = pytest.mark.skipif(not (find_spec("torch") and find_spec("transformers")), reason="needs skstp[detect]")
