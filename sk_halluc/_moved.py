"""Lets pickle find the classes that joblib files of release 0.2 name by paths that are gone.

Later pickles hold no private path, so this table does not grow with further releases.
"""

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "sk_halluc.alignment": "sk_halluc.faces",
    "sk_halluc.alignment._aligner": "sk_halluc.faces",
    "sk_halluc.alignment._eyes": "sk_halluc.faces",
    "sk_halluc.alignment._registration": "sk_halluc.registration",
    "sk_halluc.imaging.sample": "sk_halluc._records",
    "sk_halluc.priors._appearance": "sk_halluc.priors.patches.appearance",
    "sk_halluc.priors._copying": "sk_halluc.priors.paper",
    "sk_halluc.priors._examples": "sk_halluc.priors.neighbors.examples",
    "sk_halluc.priors._mixture": "sk_halluc.priors.mixture.components",
    "sk_halluc.priors._neighbors": "sk_halluc.priors.neighbors.local_gaussian",
    "sk_halluc.priors._patch_mixture": "sk_halluc.priors.mixture",
}


class MovedModules:
    """An import hook that serves each old path as a module with the names of the new one."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(importlib.import_module(MOVED[module.__name__]))
        vars(module).update({name: value for name, value in names.items() if not name.startswith("_")})
