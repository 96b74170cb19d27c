"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import skstp

LAYERS = """
    runtime
    superpixels table masks tubes hierarchy
    io
    pixels networks
    metrics
    supervoxels flatten
    learning
    prim
    foreground
    detections
    proposals
    refinement
    recognition
    datasets presets model_selection
    shots
    review
    plot
    cli __main__ __init__
"""
RANKS = {name: rank for rank, layer in enumerate(LAYERS.splitlines()) for name in layer.split()}


def imported_modules(node):
    """Yield what a module imports when it runs. Annotations may name anything."""
    if isinstance(node, ast.ImportFrom):
        yield node.module
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_modules(child)


def test_no_package_imports_from_a_later_one():
    root, faults = Path(skstp.__file__).parent, []
    for path in root.rglob("*.py"):
        own = RANKS[path.relative_to(root).parts[0].removesuffix(".py")]
        for module in imported_modules(ast.parse(path.read_text("utf-8"))):
            if module.startswith("skstp.") and RANKS[module.split(".")[1]] > own:
                faults.append(f"{path.relative_to(root)} imports {module}")
    assert not faults
