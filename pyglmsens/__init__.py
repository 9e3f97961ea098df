"""Which of a simulator's inputs matter, by how much and how surely, with the numbers of R's glmnet."""

import lazy_loader

__version__ = "0.2.0"

# __init__.pyi lists the public names. Loading each on first use keeps the command line's --help quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
