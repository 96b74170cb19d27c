"""The command line.

``--help`` must answer at once, so these modules import nothing heavy at their top. They reach the library through the
lazy names of `skstp`, or import within a function.
"""

from skstp.cli.app import main

__all__ = ["main"]
