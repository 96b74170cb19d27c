"""Find the objects in a video without knowing their classes."""

import lazy_loader

from skstp.runtime.display import HTML_RENDERERS as _HTML_RENDERERS

# The names are listed in __init__.pyi, and imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"

_HTML_RENDERERS["Tubes"] = "skstp.plot.notebook:tubes_html"
