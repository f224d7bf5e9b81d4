"""From an audit, through a reviewer's decisions, to a mended copy."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import make_classification

from tests.conftest import table

MARKUP = "<img src=x onerror=alert(1)>"
CASES = (
    "id;size;label\r\n"
    '007;1,50;"cat"\r\n'
    "008;1,6;cat\r\n"
    "009;;\r\n"
    "-x;1,70;dog\r\n"
    "011;8,0;dog\r\n"
    "012;8,10;=fox\r\n"
)


def apply(cli, review, cases=CASES, *options, status=0):
    Path("in.csv").write_bytes(cases.encode())
    Path("review.csv").write_text(review)
    return cli("apply", "in.csv", "review.csv", "-o", "out.csv", *options, status=status)


def test_only_the_decided_cells_change(cli):
    review = (
        "Decision,ID,suggested\nRelabel,'-x,cat\ndelete,8,\n keep ,011,cat\n,012,cat\n'=fox,007,\n"
    )
    out = apply(cli, review, CASES, "--id", "id").out
    mended = CASES.replace("008;1,6;cat\r\n", "").replace("70;dog", "70;cat")
    assert Path("out.csv").read_bytes() == mended.replace('"cat"', '"=fox"').encode()
    assert Path("in.csv").read_bytes() == CASES.encode()
    assert "Relabelled 2, deleted 1 and confirmed 1" in out
    assert "--test" in out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (",99,,,delete", "no labelled case with the id '99'"),
        ("2,,,,delete", "no labelled case at the row '2'"),
        (",008,,cow,relabel", "no label 'cow'"),
        (",008,,,dgo", "Did you mean 'dog'"),
        (",008,,,relabel", "put its new label"),
        (",008,dog,,delete", "this case has 'cat'"),
        (",007,,,delete", "another decision at line 2"),
    ],
)
def test_a_fault_names_its_row_and_nothing_is_written(cli, line, words):
    review = f"row,id,label,suggested,decision\n0,007,cat,dog,keep\n{line}\n"
    error = apply(cli, review, CASES, "--id", "id", status=2).err
    assert "review.csv, line 3: " in error
    assert words in error
    assert not Path("out.csv").exists()


def test_the_files_in_the_wrong_order_or_as_the_output_are_refused(cli):
    assert "needs a column 'decision'" in apply(cli, CASES, status=2).err
    assert "is the input" in apply(cli, "id,decision\n", CASES, "-o", "review.csv", status=2).err


def test_a_label_that_is_a_decision_is_never_taken_for_a_label(cli):
    cases = "x,label\n1,keep\n2,keep\n8,drop\n9,drop\n"
    assert "is a label too" in apply(cli, "row,decision\n0,drop\n", cases, status=2).err
    out = apply(cli, "row,suggested,decision\n2,keep,keep\n3,keep,relabel\n", cases).out
    assert Path("out.csv").read_text() == cases.replace("9,drop", "9,keep")
    assert "read as a decision" in out


def test_a_number_is_written_in_the_style_of_the_file(cli):
    cases = "x;y\n1;1,5\n2;2,5\n3;99,5\n4;4,5\n"
    apply(cli, "row;label;decision\n2;99,5;3,25\n", cases, "--task", "regression")
    assert Path("out.csv").read_text() == cases.replace("99,5", "3,25")


def test_a_workbook_is_reviewed_and_applied(cli):
    frame = table(120, class_sep=2.0, flip_y=0.1)
    frame.to_csv("in.csv", index=False)
    document = cli("audit", "in.csv", "-o", "suspects.xlsx", "--json").json
    assert "is empty" in cli("apply", "in.csv", "suspects.xlsx", "-o", "same.csv").out
    assert Path("same.csv").read_bytes() == Path("in.csv").read_bytes()

    book = openpyxl.load_workbook("suspects.xlsx")
    head, first, second, third, *_ = book.active.rows
    assert head[-1].value == "decision"
    first[-1].value, second[-1].value, third[5].value = "relabel", "delete", "typed over"
    book.save("suspects.xlsx")
    assert "At row 4 (1 in all)" in cli("apply", "in.csv", "suspects.xlsx", "-o", "out.csv").out
    relabelled, deleted = document["cases"][:2]
    frame.loc[relabelled["row"], "label"] = relabelled["suggested"]
    assert pd.read_csv("out.csv").equals(frame.drop(deleted["row"]).reset_index(drop=True))


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_changed_case_base_is_matched_by_id_or_refused(cli, has_ids):
    frame = table(60).iloc[:, int(not has_ids) :]
    frame.to_csv("in.csv", index=False)
    cli("audit", "in.csv", "-o", "suspects.csv")
    suspects = pd.read_csv("suspects.csv")
    suspects[suspects["row"] == 5].assign(decision="delete").to_csv("review.csv")
    frame[::-1].to_csv("in.csv", index=False)
    run = cli("apply", "in.csv", "review.csv", "-o", "out.csv", status=0 if has_ids else 2)
    if has_ids:
        assert set(frame["id"]) - set(pd.read_csv("out.csv")["id"]) == {"c5"}
    else:
        assert "not the file that was audited" in run.err


def test_decisions_made_on_the_page_are_applied(cli, chromium):
    from playwright.sync_api import expect, sync_playwright

    frame = table(150, n_classes=3, class_sep=2.0, flip_y=0.1)
    frame["label"] = frame["label"].replace({"bad": MARKUP, "odd": "=\"é', x"})
    frame.loc[150] = ["copy", *frame.iloc[0, 1:]]
    frame.to_csv("in.csv", index=False)
    first, second = cli("audit", "in.csv", "--report", "audit.html", "--json").json["cases"][:2]
    third_label = (set(frame["label"]) - {second["label"], second["suggested"]}).pop()
    address = Path("audit.html").absolute().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, heard = browser.new_page(viewport={"width": 375, "height": 800}), []
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda each: heard.append(getattr(each, "url", each)))
        page.goto(address)
        against = page.locator("article").first.locator(".against .label")
        expect(against).to_have_text([first["suggested"]] * 3)
        menus = page.locator("#suspects select")
        menus.nth(0).select_option("relabel")
        menus.nth(1).focus()
        menus.nth(1).select_option(label=third_label)
        page.reload()
        expect(menus.nth(0)).to_have_value("relabel")
        expect(menus.nth(1).locator(":checked")).to_have_text(third_label)
        page.fill("#search", "copy")
        expect(menus.first).to_be_hidden()
        page.locator("#duplicates").get_by_label("Decision on copy").select_option("delete")
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as("reviewed.csv")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert set(heard) == {address}
    cli("apply", "in.csv", "reviewed.csv", "-o", "out.csv")
    frame.loc[[first["row"], second["row"]], "label"] = first["suggested"], third_label
    assert pd.read_csv("out.csv").equals(frame[:150])


def test_the_page_is_paged_and_fits_a_laptop(cli, chromium):
    from playwright.sync_api import expect, sync_playwright

    X, y = make_classification(400, 10, flip_y=0.25, class_sep=3, random_state=0)
    frame = pd.DataFrame(X).add_prefix("average_monthly_balance_in_quarter_").assign(label=y)
    frame.to_csv("in.csv", index=False)
    flagged = cli("audit", "in.csv", "--report", "audit.html", "--json").json["flagged"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(Path("audit.html").absolute().as_uri())
        expect(page.locator("article:visible")).to_have_count(20)
        overflows = "all => all.some(each => each.scrollWidth > each.clientWidth)"
        assert not page.locator(".scroll").evaluate_all(overflows)
        while page.locator("#next").is_enabled():
            page.click("#next")
        expect(page.locator("article:visible")).to_have_count((flagged - 1) % 20 + 1)
        expect(page.locator("article").last).to_be_visible()


def test_the_page_for_a_numeric_target_shows_the_neighbours(cli):
    frame = pd.DataFrame({"x": range(0, 120, 3), "z": 1.5, "y": [at / 4 for at in range(40)]})
    frame.loc[20, "y"] = 500.5
    frame.to_csv("in.csv", index=False)
    cli("audit", "in.csv", "--task", "regression", "--weight", "x=1", "--report", "audit.html")
    assert Path("audit.html").read_text(encoding="utf-8").count('<tr class="against">') == 5


def test_texts_are_shown_shortened_beside_their_vectors(cli):
    frame = table(100, class_sep=2.0, flip_y=0.1)
    texts = [f"customer {at} asks " + "about this\nand that " * 30 for at in range(100)]
    vectors = frame[list("abcd")].to_numpy().tolist()
    pd.DataFrame({"text": texts, "vector": vectors, "label": frame["label"]}).to_json(
        "in.jsonl", orient="records", lines=True
    )
    document = cli("audit", "in.jsonl", "--report", "audit.html", "--json").json
    first = document["cases"][0]
    assert first["text"].startswith(f"customer {first['row']} asks about this and that")
    assert first["nearest_text"].startswith(f"customer {first['neighbours'][0]} asks")
    assert len(first["text"]) == 120
    assert first["text"][:100] in Path("audit.html").read_text(encoding="utf-8")
    assert document["warnings"] == []
