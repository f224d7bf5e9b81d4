"""Two rules, over every format: a kept record is the one given, and no deleted one stays.

Outputs are read back with each format's usual library, and not with ours.
"""

import gzip
import io
import json
import zipfile
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import metacbr
from cbr.files import Records
from cbr.runtime.archive import archive_bytes, opened_archive

SIZE = 24
AWKWARD = [
    "a, b",
    'say "no"',
    "it's",
    "Zürich 東京",
    "two\nlines",
    "{x} 5%",
    "no",
    "1.10",
    "a: b #c",
]


def cases(seed, first=0):
    """Return records in which ``mark`` and ``note`` tell each from all the others."""
    random, numbers = np.random.default_rng(seed), np.arange(first, first + SIZE)
    labels = random.permutation(["low", "high"] * (SIZE // 2))
    return pd.DataFrame(
        {
            "id": 1_745_000_000_000_000_001 + numbers,
            "mark": [f"MARK{n:03}X" for n in numbers],
            "note": [f"{random.choice(AWKWARD)} NOTE{n:03}X" for n in numbers],
            "zip": [f"{each:05}" for each in random.integers(1, 4, SIZE)],
            "x": random.normal(labels == "high").round(6),
            "n": random.integers(-9, 9, SIZE),
            "label": labels,
        }
    )


def save_arff(frame, path):
    kinds = {"id": "STRING", "note": "STRING", "x": "REAL", "n": "INTEGER"}
    attributes = [(name, kinds.get(name) or sorted(set(frame[name]))) for name in frame]
    data = frame.astype({"id": str}).to_numpy().tolist()
    path.write_text(arff.dumps({"relation": "r", "attributes": attributes, "data": data}), "utf-8")


def save_npz(frame, path):
    np.savez(path, **{name: np.array(each.tolist()) for name, each in frame.items()})


def keyed(frame):
    return frame.astype({"id": str}).set_index("id").to_dict("index")


def dumped(dump, **options):
    return lambda document, path: path.write_text(dump(document, **options), "utf-8")


as_json, as_yaml = dumped(json.dumps, indent=2), dumped(yaml.safe_dump, sort_keys=False)
SAVERS = {
    "in.csv": lambda frame, path: frame.to_csv(path, index=False),
    "in.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "in.xlsx": lambda frame, path: frame.astype({"id": str}).to_excel(path, index=False),
    "in.parquet": lambda frame, path: frame.to_parquet(path),
    "coded.parquet": lambda frame, path: (
        frame.astype({"mark": "category", "label": "category"})
        .set_index("id")
        .to_parquet(path, row_group_size=7)
    ),
    "in.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "list.json": lambda frame, path: as_json(frame.to_dict("records"), path),
    "keyed.json": lambda frame, path: as_json(keyed(frame), path),
    "list.yaml": lambda frame, path: as_yaml(frame.to_dict("records"), path),
    "keyed.yaml": lambda frame, path: as_yaml(keyed(frame), path),
    "in.arff": save_arff,
    "in.npz": save_npz,
}
OUTPUTS = [".csv", ".tsv.gz", ".xlsx", ".parquet", ".jsonl", ".json", ".yaml", ".arff", ".npz"]
READING = {"id": "id", "target": "label", "ignore": ["mark", "note"], "nominal": ["zip"]}
FLAGS = ["--id=id", "--target=label", "--ignore=mark,note", "--nominal=zip"]


def read_back(path):
    """Return a file as its usual library reads it."""
    name = path.name
    if name.endswith((".csv", ".tsv.gz")):
        return pd.read_csv(path, dtype=str, sep="," if name.endswith(".csv") else "\t")
    if name.endswith(".xlsx"):
        return pd.read_excel(path, dtype=object)
    if name.endswith(".parquet"):
        frame = pd.read_parquet(path)
        return frame.reset_index() if frame.index.name else frame
    if name.endswith(".npz"):
        return pd.DataFrame(dict(np.load(path)))
    text = path.read_text("utf-8")
    if name.endswith(".arff"):
        document = arff.loads(text)
        return pd.DataFrame(document["data"], None, dict(document["attributes"]), dtype=object)
    if name.endswith(".jsonl"):
        return pd.DataFrame(map(json.loads, text.splitlines()))
    document = json.loads(text) if name.endswith(".json") else yaml.safe_load(text)
    if isinstance(document, dict):
        document = [{"id": key, **record} for key, record in document.items()]
    return pd.DataFrame(document)


def unpacked(content):
    """Return all that a file holds, with nothing compressed or in wide characters."""
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
    if content.startswith(b"PAR1"):
        file, sink = pq.ParquetFile(io.BytesIO(content)), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, file.schema_arrow) as stream:
            for group in range(file.num_row_groups):
                stream.write_table(file.read_row_group(group))
        return content + sink.getvalue().to_pybytes()
    return content


def marks_in(path):
    content = unpacked(Path(path).read_bytes())
    return {
        n
        for n in range(3 * SIZE)
        for word in (b"MARK", b"NOTE")
        if b"%b%03dX" % (word, n) in content
    }


def check(path, expected):
    """The file holds exactly these records, and no mark of any other."""
    found = read_back(Path(path))[list(expected)]
    found = found.astype({"x": float, "n": int}).astype(str).to_dict("list")
    assert found == expected.astype(str).to_dict("list")
    assert marks_in(path) == {int(each[4:7]) for each in expected["mark"]}


def given(folder, name, seed, first=0):
    frame, path = cases(seed, first), folder / f"{first} {name}"
    SAVERS[name](frame, path)
    return frame, path


def some(seed, size=SIZE):
    return np.flatnonzero(np.random.default_rng(seed).random(size) < 0.5)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(SAVERS)))
def test_every_format_to_every_format(tmp_path, seed, name):
    frame, path = given(tmp_path, name, seed)
    file, kept = metacbr.load(path, **READING), some(seed)
    new = {kept[1]: "low" if frame["label"][kept[1]] == "high" else "high"}
    frame.loc[kept[1], "label"] = new[kept[1]]
    for suffix in OUTPUTS:
        output = tmp_path / f"out{suffix}"
        file.check_writable(output)
        output.write_bytes(file.render(kept, output, new))
        check(output, frame.iloc[kept])
        assert list(metacbr.load(output, **READING).cases.labels) == list(frame["label"][kept])


@pytest.mark.parametrize(("seed", "name"), list(enumerate(SAVERS)))
def test_several_files_are_joined_stored_and_written(tmp_path, seed, name):
    other = list(SAVERS)[(seed + 5) % len(SAVERS)]
    files = [
        given(tmp_path, each, seed + at, at * SIZE) for at, each in enumerate([name, name, other])
    ]
    records, frame = None, None
    for at, (new, path) in enumerate(files):
        batch = metacbr.load(path, **READING).records
        records = batch if records is None else records.joined(batch)
        frame = pd.concat([frame, new], ignore_index=True)
        kept = some(seed + at, len(frame))
        records, frame = records.take(kept), frame.iloc[kept].reset_index(drop=True)
        records, frame.loc[0, "label"] = records.relabelled({0: "high"}), "high"
        state = tmp_path / "state"
        state.write_bytes(archive_bytes("test", 1, records.stored()))
        assert marks_in(state) == {int(each[4:7]) for each in frame["mark"]}
        with opened_archive(state, "test", 1) as stored:
            records = Records.restored({"excerpts": stored["excerpts"]})
        for suffix in OUTPUTS if at == 2 else ["".join(path.suffixes)]:
            output = tmp_path / f"out{suffix}"
            records.check_writable(output)
            output.write_bytes(records.to_bytes(output))
            check(output, frame)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(SAVERS)))
def test_every_command_that_writes_records(cli, tmp_path, seed, name):
    frame, path = given(tmp_path, name, seed)
    own, other = "".join(path.suffixes), OUTPUTS[seed % len(OUTPUTS)]
    outputs = ["-o", f"kept{own}", "--removed", f"gone{other}", "--save", "saved"]
    kept = cli("maintain", path, *outputs, "--editor=enn", "--json", *FLAGS).json["kept"]
    check(f"kept{own}", frame.iloc[kept])
    check(f"gone{other}", frame.drop(kept))

    cli("predict", "saved", path, "-o", f"answers{own}")
    check(f"answers{own}", frame)
    assert set(read_back(Path(f"answers{own}"))["predicted"]) == {"low", "high"}

    decisions = {"id": frame["id"][[3, 5]], "decision": ["delete", "low"]}
    pd.DataFrame(decisions).to_csv("review.csv", index=False)
    cli("apply", path, "review.csv", "-o", f"mended{own}", *FLAGS)
    check(f"mended{own}", frame.assign(label=frame["label"].mask(frame.index == 5, "low")).drop(3))

    later, second = given(tmp_path, name, seed + 1, SIZE)
    cli("update", "state", path, "-o", f"served{own}", "--keep=100", *FLAGS)
    cli("update", "state", second, "-o", f"served{own}", "--retract", frame["id"][3])
    served = pd.concat([frame, later], ignore_index=True).drop(3)
    ids = set(read_back(Path(f"served{own}"))["id"].astype(str))
    check(f"served{own}", served[served["id"].astype(str).isin(ids)])
    assert len(ids) > 5
    assert marks_in("state") == set(served.index)
