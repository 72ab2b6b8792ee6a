"""Recover a face or a line of text from a handful of pixels, with scikit-learn estimators."""

import sys

import lazy_loader

from ._moved import MovedModules

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that the command line's help needs no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.append(MovedModules())
