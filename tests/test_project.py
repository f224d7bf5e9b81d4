"""The public names and the examples in the docs."""

import re
import shlex
import shutil

import pytest

import metacbr
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_public_names_are_those_in_the_reference():
    reference = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `metacbr\.(\w+)", reference, re.MULTILINE)) == metacbr.__all__
    assert all(getattr(metacbr, name).__doc__ for name in metacbr.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, cli, tmp_path):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists()
    if "import cbrkit" in text:
        pytest.importorskip("cbrkit")
    runpy_demo = (ROOT / "examples" / "write_cases.py").read_text()
    exec(runpy_demo, {"__name__": "__main__"})
    (tmp_path / "my-files").mkdir()
    shutil.copy(ROOT / "tests" / "reference" / "editors" / "inputs" / "blobs150.csv", "my-files")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else []:
            if line.startswith("metacbr ") and not re.search(
                r"[A-Z]{4,}|unanimous", line.partition("#")[0]
            ):
                arguments = shlex.split(line, comments=True)[1:]
                cli(*arguments, *["--force"] * (arguments[0] in ("maintain", "audit")))
