"""The uniform entropy slice (Xu, Whitt and Corso, ICCV 2013): criteria, objective, solvers and `UESFlattener`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
