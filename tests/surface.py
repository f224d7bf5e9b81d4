"""What a program can rely on: names, arguments, attributes, flags and JSON keys.

``python -m tests.surface FILE`` records them for a release, but for the ``attributes``. Those are
copied in from the release's user docs, since only the documented ones are promised.
"""

import contextlib
import inspect
import io
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

import metacbr
from metacbr.cli import main
from metacbr.cli.arguments import make_parser
from tests.conftest import table


def signatures():
    """Return each parameter's name and whether it can be given by position or left out."""
    return {
        name: [
            [each.name, each.kind.name, each.default is not each.empty]
            for each in inspect.signature(getattr(metacbr, name)).parameters.values()
        ]
        for name in metacbr.__all__
        if name != "InputError"
    }


def flags():
    """Return each command's flags, with the values that those with a choice accept."""
    commands = next(each for each in make_parser()._actions if each.dest == "command").choices
    return {
        name: {
            flag: list(action.choices or [])
            for action in command._actions
            for flag in action.option_strings
        }
        for name, command in commands.items()
    }


def keys_of(value, path=""):
    if path.endswith("/features"):  # Which ones are measured depends on the meta-case base.
        return set()
    if isinstance(value, dict):
        return {f"{path}/{key}" for key in value}.union(
            *(keys_of(each, f"{path}/{key}") for key, each in value.items())
        )
    if isinstance(value, list):
        return set().union(*(keys_of(each, path) for each in value))
    return set()


def json_keys(folder):
    file, out, saved = folder / "in.csv", folder / "out.csv", folder / "saved.npz"
    frame = table(80)
    pd.concat([frame, frame[:1].assign(id="copy")]).to_csv(file, index=False)
    table(40, 1).to_csv(folder / "test.csv", index=False)
    (folder / "reviewed.csv").write_text("id,decision\nc1,delete\n")
    maintain = ["maintain", file, "-o", out, "--force"]
    commands = {
        "describe": ["describe", file],
        "recommend": ["recommend", file],
        "recommend --plan": ["recommend", file, "--plan"],
        "maintain": [*maintain, "--editor", "enn", "--editor", "rc", "--pin", "c1,c2,c3,c4"],
        "maintain --save": [*maintain, "--editor", "enn", "--save", saved],
        "predict": ["predict", saved, file, "-o", folder / "answers.csv"],
        "evaluate": ["evaluate", saved, "--test", folder / "test.csv"],
        "update": ["update", folder / "state", file, "-o", folder / "served.csv", "--keep", 20],
        "maintain --max-loss": [*maintain, "--max-loss", "5", "--editor", "icf"],
        "audit": ["audit", file, "-o", folder / "suspects.csv"],
        "learn": ["learn", file, "-o", folder / "meta.json", "--editor", "enn", "--jobs", 1],
        "apply": ["apply", file, folder / "reviewed.csv", "-o", folder / "mended.csv"],
        "compare": ["compare", file, "--editor", "enn", "cnn", "--splits", 1, "--jobs", 1],
        "editors": ["editors"],
    }
    keys = {}
    for name, arguments in commands.items():
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main([*map(str, arguments), "--json"])
        keys[name] = sorted(keys_of(json.loads(printed.getvalue())))
    return keys


def things(folder):
    """Return what the functions return. A table stands for its columns."""
    table(80).to_csv(folder / "cases.csv", index=False)
    file = metacbr.load(folder / "cases.csv")
    result = metacbr.maintain(file.cases, ["icf", "cnn"])
    learned = metacbr.learn(file.path, folder / "learned.json", "enn", splits=1)
    return {
        "file": file,
        "cases": file.cases,
        "result": result,
        "evidence": result.evidence,
        "recommendation": result.recommendation,
        "report": metacbr.report(result),
        "learned": learned,
        "comparison": metacbr.compare({"a": file.cases}, ["enn", "cnn"], splits=1),
        "maintainer": metacbr.Maintainer(keep=20).partial_fit(file.cases.values, file.cases.labels),
        "editor": metacbr.get_editor("compact").fit(file.cases),
        "auto": metacbr.AutoEditor(editors="icf").fit(file.cases),
        "classifier": metacbr.KNNClassifier().fit(file.cases),
        "competence": metacbr.Competence(file.cases),
        "trials": result.trials,
        "ranking": result.recommendation.ranking,
        "reasons": result.reasons(),
        "audit": metacbr.audit(file.cases),
        "duplicates": metacbr.duplicates(file.cases),
        "describe": metacbr.describe(file.cases, "N3"),
        "editors": metacbr.list_editors().T,
        "measures": metacbr.list_measures().T,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        surface = {
            "signatures": signatures(),
            "flags": flags(),
            "json": json_keys(Path(name)),
        }
    lines = [
        f"{json.dumps(kind)}: {{\n"
        + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in part.items())
        + "\n}"
        for kind, part in surface.items()
    ]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
