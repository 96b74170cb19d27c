"""``skstp export``"""

from skstp.cli.export.command import export

__all__ = ["export"]
