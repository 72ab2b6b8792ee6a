import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sk_halluc

PACKAGE = Path(sk_halluc.__file__).parent
LAYERS = [
    ["_moved", "_base", "_validation", "_records", "imaging"],
    ["metrics", "_parallel", "network"],
    ["registration"],
    ["faces"],
    ["priors", "reconstruction"],
    ["io"],
    ["datasets"],
    ["persistence"],
    ["pipeline", "model_selection"],
    ["pretrained"],
    ["footage"],
    ["report"],
    ["cli"],
    ["__main__"],
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    """Yield each top-level part of the package that a file imports, inside functions too."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        for name in names:
            if name.startswith("sk_halluc.") and name.split(".")[1] in DEPTH:
                yield name.split(".")[1]


def test_imports_run_one_way_and_estimator_folders_stay_apart():
    edges = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), part)
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
        for part in imported_parts(path)
    }
    assert ("priors", "imaging") in edges
    assert [(user, used) for user, used in edges if user != used and DEPTH[used] >= max(DEPTH[user], 1)] == []


def test_heavy_libraries_load_only_when_needed():
    code = """
import sys, sk_halluc
assert "numpy" not in sys.modules
from sk_halluc import Burst, degrade, load_face_model, make_hallucinator, metrics, model_selection, save_model
load_face_model()
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=PACKAGE.parent)
    assert done.returncode == 0, done.stderr
    heavy = {
        "PIL",
        "av",
        "skimage",
        "matplotlib",
        "click",
        "jinja2",
        "tqdm",
        "dask",
        "distributed",
        "tifffile",
        "torch",
    }
    assert heavy & set(done.stdout.split()) == set()


@pytest.mark.parametrize("name", dir(sk_halluc))
def test_public_names_load_and_are_documented(name):
    assert getattr(sk_halluc, name).__doc__


def test_unknown_names_raise_attribute_error():
    assert not hasattr(sk_halluc, "nothing")
