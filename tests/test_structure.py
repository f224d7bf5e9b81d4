"""The rules of the code's layout."""

import ast
from graphlib import TopologicalSorter

import pytest

import metacbr
from cbr.reasoners.kinds import BY_KEY
from cbr.reasoners.reasoning import Reasoner
from cbr.solutions import EVERY_TASK, Solutions
from metacase.objectives import Objective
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


def names_in(node):
    """Return the names, attributes and literals that an expression is directly made of."""
    parts = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
    if isinstance(node, ast.BinOp):
        parts = [node.left, node.right]
    names = {getattr(each, "id", None) or getattr(each, "attr", None) for each in parts}
    return names | {repr(each.value) for each in parts if isinstance(each, ast.Constant)}


def questions_in(tree):
    """Yield each comparison, ``isinstance`` and ``case``, with the names in it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            sides = node.args[1:]
        elif isinstance(node, ast.MatchValue | ast.MatchClass):
            sides = [getattr(node, "value", None) or node.cls]
        else:
            continue
        yield node, set().union(*map(names_in, sides))


def kinds_of(base):
    return {name for kind in base.__subclasses__() for name in (kind.__name__, *kinds_of(kind))}


# For each type: where its kinds may be told apart, and the names by which that could be done.
TYPES = {
    "solutions": (
        "cbr.solutions",
        {
            *kinds_of(Solutions),
            *map(repr, EVERY_TASK),
            "CLASSIFICATION",
            "REGRESSION",
            "SOLUTIONS",
            "RETRIEVAL",
        },
    ),
    "reasoner": ("cbr.reasoners", {*kinds_of(Reasoner), *map(repr, BY_KEY)}),
    "objective": ("metacase.objectives", kinds_of(Objective)),
    "editor": ("maintenance.editors.compact", {"Compact", "COMPACT", "FAIR_COMPACT", "'compact'"}),
}


@pytest.mark.parametrize("type_name", TYPES)
def test_only_a_types_own_modules_ask_which_kind_it_is(type_name):
    home, kinds = TYPES[type_name]
    asking = [
        (module, ast.unparse(node))
        for module, tree in TREES.items()
        if not module.startswith((home, "scripts"))
        for node, names in questions_in(tree)
        if names & kinds
    ]
    assert not asking


@pytest.mark.parametrize(
    "question",
    ["cases.task == REGRESSION", "task in ('regression', x)", "isinstance(s, A | Classes)"],
)
def test_such_questions_are_seen(question):
    [(_, names)] = questions_in(ast.parse(question))
    assert names & TYPES["solutions"][1]
