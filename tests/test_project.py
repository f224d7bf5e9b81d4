"""The public names and the examples in the docs."""

import doctest
import re
import runpy
import shlex
import shutil

import pytest

import metacbr
from tests.conftest import ROOT, ROUNDS_AS_STORED

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def test_the_public_names_are_those_in_the_reference():
    reference = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `metacbr\.(\w+)", reference, re.MULTILINE)) == metacbr.__all__
    assert all(getattr(metacbr, name).__doc__ for name in metacbr.__all__)


def blocks_of(page, *languages):
    pattern = rf"^```({'|'.join(languages)})\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands_in(code):
    """Yield the arguments of our commands, but for those with a PLACEHOLDER or a plug-in."""
    for line in code.splitlines():
        if line.startswith("metacbr ") and not re.search(
            r"[A-Z]{4,}|unanimous", line.split("#")[0]
        ):
            arguments = shlex.split(line, comments=True)[1:]
            yield [*arguments, *["--force"] * (arguments[0] in ("maintain", "audit"))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", readme, re.MULTILINE)
    assert sorted(listed) == sorted(name_of(page) for page in PAGES[2:])


def examples():
    """Yield each page, and how many cases it is run on. One that shows no output needs few."""
    for page in PAGES:
        if blocks_of(page, "text") or "[500:]" in page.read_text(encoding="utf-8"):
            yield pytest.param(page, None, id=name_of(page))
        elif blocks_of(page, "python", "sh"):
            yield pytest.param(page, 120, id=f"{name_of(page)} on a few cases")
            yield pytest.param(page, None, id=name_of(page), marks=pytest.mark.slow)


@pytest.mark.parametrize(("page", "cases"), list(examples()))
def test_the_examples_run_and_print_what_the_page_shows(page, cases, cli, capsys, tmp_path):
    """A block of ``text`` is output, in which ``...`` stands for anything."""
    if "import cbrkit" in page.read_text(encoding="utf-8"):
        pytest.importorskip("cbrkit")
    runpy.run_path(ROOT / "examples" / "write_cases.py", run_name="__main__")
    for path in tmp_path.glob("*.csv") if cases else []:
        path.write_text("".join(path.read_text().splitlines(keepends=True)[: cases + 1]))
    (tmp_path / "my-files").mkdir()
    shutil.copy(ROOT / "tests" / "reference" / "editors" / "inputs" / "blobs150.csv", "my-files")
    names, printed = {"__name__": "example"}, []
    for language, code in blocks_of(page, "python", "sh"):
        if language == "python":
            exec(code, names)
            printed.append(" ".join(capsys.readouterr().out.split()))
        else:
            printed += [cli(*arguments).out for arguments in commands_in(code)]
    for _, shown in blocks_of(page, "text"):
        if not ROUNDS_AS_STORED:
            pytest.skip("the examples ran, but their output was made with other arithmetic")
        parts = [" ".join(each.split()) for each in shown.split("...")]
        pattern = ".*".join(map(re.escape, parts))
        assert any(re.search(pattern, each) for each in printed), "\n".join(printed)


def test_the_example_in_the_packages_docstring():
    assert doctest.testmod(metacbr) == (0, 4)
