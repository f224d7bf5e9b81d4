"""The report, as text and in a browser."""

import hashlib
import io
import json
from contextlib import chdir, redirect_stdout

import matplotlib
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine

import metacbr
from metacbr.cli import main
from metacbr.rendering import page as report_page
from metacbr.rendering.plain_words import measures_in_words
from tests.conftest import table

MARKUP = "<img src=x onerror=alert(1)></script></svg>$\\frac$"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The document and the report of one run, which these tests only read."""
    folder = tmp_path_factory.mktemp("report")
    frame = table(300, class_sep=2).replace({"good": MARKUP})
    frame.assign(id=frame["id"] + "<b>").to_csv(folder / "in.csv", index=False)
    with chdir(folder), redirect_stdout(io.StringIO()) as printed:
        main(
            [
                "maintain",
                "in.csv",
                "-o",
                "out.csv",
                "--report",
                "report.html",
                "--seed",
                "7",
                "--json",
            ]
        )
    return json.loads(printed.getvalue()), folder / "report.html"


def test_the_page_records_the_run(written):
    document, path = written
    text = path.read_text(encoding="utf-8")
    assert f"<h1>Kept {document['cases_after']} of 300 cases" in text
    assert f"This run applied <b>{document['editor']}</b>" in text
    assert hashlib.sha256(path.with_name("in.csv").read_bytes()).hexdigest() in text
    assert "<dt>seed<dd>7" in text
    assert "<img src=x" not in text


def test_the_page_opens_in_plain_words(written):
    document, path = written
    opening = path.read_text(encoding="utf-8").partition("<header>")[2].partition("</header>")[0]
    assert "accuracy" in opening
    assert [each for each in (document["editor"], "--", "heom", "AUC") if each in opening] == []


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser(written, width, chromium):
    from playwright.sync_api import expect, sync_playwright

    document, path = written
    deleted = [row for row in range(300) if row not in document["kept"]]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, heard = browser.new_page(viewport={"width": width, "height": 800}), []
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda each: heard.append(getattr(each, "url", each)))
        page.goto(path.as_uri())
        expect(page.locator("#count")).to_have_text(f"{len(deleted)} of {len(deleted)} cases")
        page.fill("#search", f"c{deleted[-1]}<b>")
        expect(page.locator("#deleted tbody td").first).to_have_text(f"c{deleted[-1]}<b>")
        page.fill("#search", "onerror")
        expect(page.locator("#deleted tbody")).to_contain_text(MARKUP)
        page.fill("#search", "nothing like this")
        expect(page.locator("#deleted tbody tr")).to_have_count(0)
        assert page.locator("img, #deleted b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert heard == [path.as_uri()]


def test_t2_counts_the_whole_case_base_and_not_a_sample():
    frame = table(1200)
    cases = metacbr.CaseBase(frame[list("abcd")], frame["label"])
    rows = measures_in_words(metacbr.maintain(cases, "enn", aggressive=True))
    assert {row["key"]: row["value"] for row in rows}["T2"] == "300"


def test_from_python_and_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "_MOST_PACKED_BYTES", 2000)
    result = metacbr.maintain(
        metacbr.CaseBase(*load_diabetes(return_X_y=True), task="regression"), "icf"
    )
    report = metacbr.report(result, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html
    assert "it lists the first" in report.html
    assert report._repr_html_().startswith('<iframe srcdoc="&lt;!doctype')
    assert list(report.figures) == ["frontier", "profile", "map"]


@pytest.mark.parametrize("setting", [{"text.usetex": True}, {"svg.image_inline": False}], ids=str)
def test_the_users_settings_for_matplotlib_do_not_change_the_page(setting):
    result = metacbr.maintain(metacbr.CaseBase(*load_wine(return_X_y=True)), "icf")
    with matplotlib.rc_context(setting):
        page = metacbr.report(result).html
    assert page == metacbr.report(result).html


def test_a_large_case_base_has_its_first_deleted_cases_explained(monkeypatch):
    result = metacbr.maintain(metacbr.CaseBase(*load_wine(return_X_y=True)), "icf")
    monkeypatch.setattr(report_page, "_MOST_STEPS", 0)
    pd.testing.assert_frame_equal(report_page._reasons(result), result.reasons()[:100])
    assert "Of the first 100" in metacbr.report(result).html
