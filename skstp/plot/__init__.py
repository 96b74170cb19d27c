"""Pictures of tubes, supervoxels and scores: on Matplotlib axes, as videos, and as web pages."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
