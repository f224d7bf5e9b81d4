"""Embeddings in Parquet, JSON Lines, NumPy's files, CSV and frames."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import metacbr
from cbr.files import read_queries, source
from cbr.files.formats.parquet import batches, writing
from tests.cbr.files.saving import most_memory, saved, uses_in

SIZE, WIDTH = 60, 12
LABELS = np.array(["lost card", "refund", "übrig"])[np.arange(SIZE) % 3]
_RANDOM = np.random.default_rng(0)
X = (_RANDOM.normal(size=(SIZE, WIDTH)) + 4 * np.eye(WIDTH)[np.arange(SIZE) % 3]).astype("float32")
TEXTS = [f"what became of my order number {at}?" for at in range(SIZE)]
IDS = [f"q{at}" for at in range(SIZE)]
FRAME = pd.DataFrame({"id": IDS, "text": TEXTS, "label": LABELS, "embedding": list(X)})
LISTS = FRAME.assign(embedding=X.tolist())
KEPT = list(range(1, SIZE, 4))


def json_lines(frame):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in frame.to_dict("records"))


def as_bytes(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def with_vectors_as(type):
    table = pa.Table.from_pandas(FRAME, preserve_index=False)
    table = table.set_column(3, "embedding", table["embedding"].cast(type))
    return as_bytes(lambda stream: pq.write_table(table, stream, row_group_size=7))


WAYS = {
    "pandas.parquet": FRAME.to_parquet(),
    "indexed.parquet": FRAME.set_index("id").astype({"label": "category"}).to_parquet(),
    "polars.parquet": as_bytes(polars.DataFrame(LISTS.to_dict("list")).write_parquet),
    "fixed.parquet": with_vectors_as(pa.list_(pa.float32(), WIDTH)),
    "no ending": with_vectors_as(pa.large_list(pa.float64())),
    "lines.jsonl": json_lines(LISTS),
    "windows.json": "\ufeff" + json_lines(LISTS).replace("\n", "\r\n\r\n"),
    "packed.jsonl.gz": gzip.compress(json_lines(LISTS).encode()),
    "arrays.npz": as_bytes(np.savez_compressed, embedding=X, label=LABELS, id=IDS, text=TEXTS),
    "lists.csv": LISTS.to_csv(index=False),
    "printed.csv": FRAME.to_csv(index=False),
}


def assert_same_cases(cases, kept=slice(None)):
    np.testing.assert_allclose(cases.values, X[kept], atol=1e-6)  # numpy prints 8 places.
    assert (cases.values.dtype, cases.metric) == (np.float32, "cosine")
    assert list(cases.labels) == list(LABELS[kept])


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_gives_the_same_cases_and_gives_them_back(name, tmp_path):
    file = metacbr.load(saved(tmp_path, name, WAYS[name]))
    assert_same_cases(file.cases)
    assert (list(file.cases.ids), list(file.cases.texts)) == (IDS, TEXTS)
    assert "compared by cosine" in repr(file)
    assert not file.summary["cautions"]
    assert file.render(range(SIZE), name) == file.path.read_bytes()
    file.check_writable(f"out {name}")
    content = file.render(KEPT, f"out {name}", relabelled={5: "a new and longer label"})
    after = metacbr.read(saved(tmp_path, f"out {name}", content))
    np.testing.assert_equal(after.values, file.cases.values[KEPT])
    assert list(after.labels) == [LABELS[1], "a new and longer label", *LABELS[KEPT[2:]]]


@pytest.mark.parametrize("name", ["pandas.parquet", "lines.jsonl", "arrays.npz", "lists.csv"])
@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".npz", ".tsv", ".xlsx"])
def test_conversions_and_answers_keep_the_vectors(tmp_path, name, suffix):
    file = metacbr.load(saved(tmp_path, name, WAYS[name]))
    file.write(KEPT, tmp_path / f"out{suffix}")
    assert_same_cases(metacbr.read(tmp_path / f"out{suffix}"), KEPT)
    queries = read_queries(file.path, file.cases.table)
    np.testing.assert_equal(file.cases.encode(queries.coded), X)
    content = queries.records.with_columns({"predicted": LABELS[::-1]}, f"answers{suffix}")
    answers = metacbr.load(saved(tmp_path, f"answers{suffix}", content), "predicted").cases
    np.testing.assert_equal(answers.values, X)
    assert list(answers.labels) == list(LABELS[::-1])


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zstd"},
        {"compression": None, "store_schema": False, "use_compliant_nested_type": False},
        {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True},
    ],
)
def test_parquet_keeps_its_schema_and_metadata(tmp_path, monkeypatch, options):
    monkeypatch.setattr(batches, "_MOST_ROWS_AT_ONCE", 8)
    frame = FRAME.assign(
        when=pd.date_range("2024-01-01", periods=SIZE, tz="Europe/Paris"),
        tags=[["a", "b"][: at % 3] for at in range(SIZE)],
        source=[{"page": at, "file": None} for at in range(SIZE)],
        picture=[bytes([200 + at % 3]) for at in range(SIZE)],
        kind=pd.Categorical(LABELS, ordered=True),
    )
    table = pa.Table.from_pandas(frame.set_axis(np.arange(SIZE) * 3))
    table = table.append_column("price", pa.array(range(SIZE), pa.int8()).cast(pa.decimal128(9, 2)))
    table = table.replace_schema_metadata(table.schema.metadata | {b"model": b"ours"})
    pq.write_table(table, tmp_path / "in.parquet", **options)
    metacbr.load(tmp_path / "in.parquet").write(KEPT, tmp_path / "out.parquet")
    before, after = (pq.ParquetFile(tmp_path / f"{name}.parquet") for name in ("in", "out"))
    assert after.schema_arrow.equals(before.schema_arrow, check_metadata=True)
    assert after.schema.equals(before.schema)
    assert after.read().to_pylist() == before.read().take(KEPT).to_pylist()
    assert len({each.metadata.row_group(0).column(3).compression for each in (before, after)}) == 1


def test_json_lines_come_back_byte_for_byte(tmp_path):
    lines = [
        '{"v":[1, 2.50],"meta" : {"label":"a", "n":1E2}}\r\n',
        ' { "meta":{"label": "b\\u00e9"},\t"v":[0,1e0], "note": "}, \\"label\\": 1" }\n',
        '{"v":[2,4.5],"meta":{"label":"a"}}\n',
        '{"v":[3,1.5]}',
    ]
    file = metacbr.load(saved(tmp_path, "in.jsonl", "".join(lines)))
    assert (list(file.cases.labels), file.summary["target"]) == (["a", "bé", "a"], "meta.label")
    assert file.render([1, 3], "o.jsonl").decode() == lines[1] + lines[3]
    assert file.render([1, 3], "o.jsonl", {1: "a", 3: "a"}).decode() == (
        lines[1].replace("b\\u00e9", "a") + '{"v":[3,1.5], "meta": {"label": "a"}}'
    )


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_a_typed_table_reads_as_its_frame_does(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3, 4], "Int64"),
            "ok": [True, False, None, True],
            "colour": ["red", None, "red", "blue"],
            "day": pd.to_datetime(["2024-01-31", "2024-02-01", None, "2024-03-05"]),
            "y": [7, 9, 7, 9],
        }
    )
    as_json = frame.to_json(orient="records", lines=True, date_format="iso")
    content = as_json if suffix == ".jsonl" else frame.to_parquet()
    cases = metacbr.read(saved(tmp_path, f"in{suffix}", content))
    np.testing.assert_equal(cases.values, metacbr.CaseBase(frame.iloc[:, :4], frame["y"]).values)
    assert cases.labels.tolist() == [7, 9, 7, 9]
    assert metacbr.KNNClassifier(1).fit(cases).predict(frame).tolist() == [7, 9, 7, 9]


def test_the_training_arrays_of_an_archive_are_not_mixed_with_its_test_arrays(tmp_path):
    codes = np.arange(SIZE) % 3
    arrays = {"X_test": X[::-1], "y_test": codes[::-1], "X_train": X, "y_train": codes}
    np.savez(tmp_path / "in.npz", **arrays, names=LABELS[:3])
    file = metacbr.load(tmp_path / "in.npz")
    assert uses_in(file) == {"X_train": "vector", "y_train": "target"}
    after = np.load(io.BytesIO(file.render(KEPT, "out.npz")))
    kept = {"X_train": X[KEPT], "y_train": codes[KEPT], "names": LABELS[:3]}
    np.testing.assert_equal(dict(after), arrays | kept)
    test = read_queries(tmp_path / "in.npz", file.cases.table, labelled=True, sheet="X_test").coded
    np.testing.assert_equal((test.values, test.labels), (X[::-1], codes[::-1]))


@pytest.mark.parametrize("name", ["y.npy", "y.txt", "y.csv"])
def test_an_array_with_its_labels_in_another_file(cli, tmp_path, name):
    np.save("X.npy", X)
    np.save("y.npy", LABELS)
    saved(tmp_path, "y.txt", "\n".join(LABELS))
    FRAME[["text", "label"]].to_csv("y.csv", index=False)
    assert_same_cases(metacbr.read("X.npy", labels=name))
    run = cli("maintain", "X.npy", "--labels", name, "-o", "out.npz", "--editor=cnn", "--json")
    assert_same_cases(metacbr.read("out.npz"), run.json["kept"])
    assert ".npz" in cli("maintain", "X.npy", "--labels", name, "-o", "out.npy", status=2).err
    options = ["--labels", name, "-o", "o.npz", "--reasons", name, "--force"]
    assert "is the input" in cli("maintain", "X.npy", *options, status=2).err


def test_an_array_whose_last_column_is_the_label(tmp_path):
    array = np.column_stack([X, np.arange(SIZE) % 3])
    file = metacbr.load(saved(tmp_path, "in.npy", as_bytes(np.save, array)))
    assert (file.cases.values.shape, list(file.cases.classes)) == (X.shape, [0, 1, 2])
    assert file.render(KEPT, "out.npy") == as_bytes(np.save, array[KEPT])


def spoiled(cell):
    return LISTS.assign(embedding=[cell if at == 17 else row for at, row in enumerate(X.tolist())])


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ([0.5] * 11, "differ in length: {} has 11 numbers"),
        ([0.5] * 11 + [np.nan], "at {} has a missing, NaN or infinite"),
        ([0.5] * 11 + [None], "{} has (a missing|no list)"),
        ([0.5] * 11 + [1e39], "at {} has a missing, NaN or infinite"),
        (None, "{} has no list of numbers"),
        ([], "{} has no list of numbers"),
    ],
)
def test_a_faulty_vector_is_named_by_its_row(tmp_path, cell, fault):
    frame = spoiled(cell)
    for name, content, place in [
        ("f.parquet", frame.to_parquet(), r"row 17 \(counting from 0\)"),
        ("f.jsonl", json_lines(frame), "line 18"),
        ("f.csv", frame.to_csv(), "line 19"),
    ]:
        with pytest.raises(metacbr.InputError, match=fault.format(place)):
            metacbr.read(saved(tmp_path, name, content))
    with pytest.raises(metacbr.InputError, match=fault.format("row 17")):
        metacbr.CaseBase(frame[["embedding"]], LABELS)


def with_a_damaged_page():
    content = WAYS["fixed.parquet"]
    chunk = pq.read_metadata(io.BytesIO(content)).row_group(4).column(3)
    return content[: chunk.data_page_offset] + b"\xff" * 9 + content[chunk.data_page_offset + 9 :]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.parquet", WAYS["pandas.parquet"][:-50], "is damaged"),
        ("f.parquet", with_a_damaged_page(), r"damaged at or after row \d"),
        ("f.parquet", FRAME[:0].to_parquet(), "no cases"),
        ("f.parquet", FRAME.drop(columns="label").to_parquet(), "no column of labels"),
        ("f.jsonl", WAYS["lines.jsonl"][:-50], "Line 60 is not a whole JSON object"),
        ("f.npy", as_bytes(np.save, X), "--labels"),
        ("f.npy", as_bytes(np.save, X)[:-60], "ends in row 58"),
        ("f.npz", WAYS["arrays.npz"][:-50], "is damaged"),
        ("f.npz", as_bytes(np.savez, X=X, y=LABELS[1:]), "60 rows, and 'y' has 59"),
        ("f.npz", as_bytes(np.savez, X=X, y=LABELS.astype(object)), "Python objects"),
        ("f.npz", as_bytes(np.savez, X=X / (X[9, 2] != X).clip(1e-45), y=LABELS), "row 9 "),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_damaged_file_is_named(tmp_path, name, content, message):
    with pytest.raises(metacbr.InputError, match=message):
        metacbr.read(saved(tmp_path, name, content))


@pytest.mark.parametrize("name", ["fixed.parquet", "lines.jsonl", "plain.npz", "plain.npy"])
def test_garbled_bytes_give_cases_or_our_own_error(tmp_path, name):
    plain = {
        "plain.npz": as_bytes(np.savez, X=X[:6, :3], y=LABELS[:6]),
        "plain.npy": as_bytes(np.save, np.arange(24).reshape(6, 4) % 3),
        "lines.jsonl": json_lines(LISTS[:6]).encode(),
    }
    whole, random, outcomes = (WAYS | plain)[name], np.random.default_rng(0), set()
    for _ in range(80):
        content = bytearray(whole)
        content[random.integers(len(whole))] = random.choice(list(b'\0\x01\xff9",{}[(<'))
        try:
            metacbr.load(saved(tmp_path, name, bytes(content))).render([0, 1], name)
            outcomes.add("cases")
        except metacbr.InputError:
            outcomes.add("error")
    assert outcomes == {"cases", "error"}


def test_other_columns_are_compared_only_if_a_metric_is_named(tmp_path):
    frame = FRAME.assign(year=np.arange(SIZE) % 4, tokens=[[1] * (at + 1) for at in range(SIZE)])
    path = saved(tmp_path, "in.parquet", frame.to_parquet())
    with pytest.warns(UserWarning) as caught:
        assert_same_cases(metacbr.read(path))
    said = " ".join(str(each.message) for each in caught)
    assert "and not 'year'" in said
    assert "Left out: 'tokens'" in said
    cases = metacbr.load(path, metric="heom").cases
    np.testing.assert_equal(cases.values, np.column_stack([frame["year"], X]))
    assert list(metacbr.KNNClassifier(1).fit(cases).predict(frame)) == list(LABELS)


@pytest.mark.parametrize(
    "container",
    [
        FRAME[["embedding"]],
        LISTS["embedding"],
        LISTS[["embedding"]].astype(pd.ArrowDtype(pa.list_(pa.float32()))),
        polars.DataFrame({"embedding": X.tolist()}),
        polars.Series("embedding", X),
    ],
    ids=["arrays", "series", "arrow", "polars list", "polars array"],
)
def test_a_column_of_lists_in_a_frame_is_a_vector(container):
    cases = metacbr.CaseBase(container, LABELS, texts=TEXTS)
    assert_same_cases(cases)
    assert list(cases.take(np.array([4, 2])).texts) == [TEXTS[4], TEXTS[2]]
    reasoner = metacbr.KNNClassifier(1).fit(cases)
    for queries in (container, X, X.tolist(), FRAME):
        assert list(reasoner.predict(queries)) == list(LABELS)
    with pytest.raises(metacbr.InputError, match="vectors have 5 numbers"):
        reasoner.predict(X[:, :5])


def test_float32_gives_what_float64_gives():
    single, double = (metacbr.CaseBase(each, LABELS, "cosine") for each in (X, X.astype(float)))
    assert (single.values.dtype, double.values.dtype) == (np.float32, np.float64)
    assert not np.shares_memory(single.values, X)
    assert list(metacbr.maintain(single, "icf").kept) == list(metacbr.maintain(double, "icf").kept)
    pd.testing.assert_frame_equal(*(metacbr.describe(each, "all") for each in (single, double)))
    pd.testing.assert_frame_equal(metacbr.audit(single), metacbr.audit(double))


def test_a_large_file_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_MOST_BYTES_HELD", 0)
    monkeypatch.setattr(batches, "_BYTES_AT_ONCE", 2**19)
    monkeypatch.setattr(writing, "_ROW_GROUP_BYTES", 2**20)
    vectors = np.random.default_rng(0).random((20_000, 384), dtype=np.float32)
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 384)
    pq.write_table(pa.table({"v": lists, "y": np.arange(20_000) % 7}), tmp_path / "in.parquet")
    with most_memory(2 * vectors.nbytes):
        file = metacbr.load(tmp_path / "in.parquet")
        file.write(range(0, 20_000, 4), tmp_path / "out.parquet")
    np.testing.assert_equal(metacbr.read(tmp_path / "out.parquet").values, vectors[::4])
    FRAME.to_parquet(file.path)
    with pytest.raises(metacbr.InputError, match="has changed"):
        file.render([0], "out.parquet")


def test_too_many_numbers_are_refused_before_they_are_read(tmp_path):
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 1536)}
    content = as_bytes(np.lib.format.write_array_header_1_0, header)
    with pytest.raises(metacbr.InputError, match="limit of 800,000,000 numbers"):
        metacbr.read(saved(tmp_path, "in.npy", content))
