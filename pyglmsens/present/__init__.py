"""Results as people and programs read them."""

import lazy_loader

# gs.plots loads matplotlib, so it waits until it is asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["plots"])
