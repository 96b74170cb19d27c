import subprocess
import sys


def test_a_kernel_with_nowhere_to_be_cached_still_runs():
    # Numba finds no folder for a function with no file, just as for one in a read-only installation and home.
    script = "from skstp.runtime.jit import kernel\nexec('def twice(x): return 2 * x')\nprint(kernel(twice)(21))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "42\n"
