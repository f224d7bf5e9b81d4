"""The rules of the code's layout."""

import ast
from graphlib import TopologicalSorter

import pytest

import metacbr
from tests.conftest import ROOT

MAY_IMPORT = {
    "cbr": set(),
    "complexity": {"cbr"},
    "maintenance": {"cbr"},
    "metacase": {"cbr", "complexity", "maintenance"},
    "metacbr": {"cbr", "complexity", "maintenance", "metacase"},
    "scripts": {"cbr", "complexity", "maintenance", "metacase", "metacbr"},
}
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for package in MAY_IMPORT
    for path in (ROOT / package).rglob("*.py")
}
# The documented parts of other libraries that begin with an underscore.
OTHERS = {"_safe_indexing", "_replace", "_make", "_asdict", "_exit"}


def imports_of(tree):
    """Return the modules of ours that a module imports anywhere, in a function or for types."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            inside = (f"{node.module}.{each.name}" for each in node.names)
            names |= {name if name in TREES else node.module for name in inside}
    return {f"scripts.{name}" if name.startswith("studies") else name for name in names} & set(
        TREES
    )


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    trees = [tree for name, tree in TREES.items() if name.partition(".")[0] == package]
    imported = {name.partition(".")[0] for tree in trees for name in imports_of(tree)}
    assert imported <= {package, *MAY_IMPORT[package]}


def test_there_is_no_circle_of_imports():
    graph = {name: imports_of(tree) for name, tree in TREES.items()}
    graph["metacbr"] = set()  # It imports each public name only when that is first used.
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_no_module_uses_a_private_name_of_another():
    trespasses = []
    for module, tree in TREES.items():
        own, used = set(OTHERS), set()
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                own.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                own.add(node.id)
            elif isinstance(node, ast.Attribute):
                is_set_here = isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
                (own if is_set_here else used).add(node.attr)
            elif isinstance(node, ast.ImportFrom):
                used |= {each.name for each in node.names}
        private = {name for name in used - own if name[0] == "_" and not name.endswith("_")}
        trespasses += [(module, name) for name in private]
    assert not trespasses


def test_only_a_case_base_sets_its_fields():
    fields = set(vars(metacbr.CaseBase([[0], [1]], [0, 1]))) | set(vars(metacbr.CaseBase))
    setters = [
        (module, ast.unparse(node))
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
        if node.attr in fields and module not in ("cbr.cases.casebase", "cbr.solutions.base")
        if ast.unparse(node.value) not in ("self", "roles")  # Those of a file's columns.
    ]
    assert not setters
