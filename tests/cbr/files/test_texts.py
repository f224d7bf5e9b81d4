"""A column of text, embedded by a real sentence model."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr.similarity import sentences
from cbr.similarity.sentences import encoders, model
from cbr.similarity.sentences.files import ModelFiles
from tests.cbr.files.saving import saved

ASKED = {
    "weather": ["will it rain in {}", "how hot is it in {} today", "is there snow in {} this week"],
    "travel": ["book me a flight to {}", "when is the next train to {}", "I need a ticket to {}"],
    "food": ["where can I eat pizza in {}", "find a cheap restaurant in {}", "best sushi in {}"],
}
TOWNS = ["Paris", "Oslo", "Lima", "Cairo", "Osaka", "Perth"]
FRAME = pd.DataFrame(
    [(form.format(town), label) for label in ASKED for form in ASKED[label] for town in TOWNS],
    columns=["text", "label"],
)
NEW = {"Do I need an umbrella tomorrow?": "weather", "Where do they serve good noodles?": "food"}


@pytest.fixture(scope="module")
def encoder():
    """The default model, as its own library loads it."""
    try:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(sentences.DEFAULT_MODEL)
    except (ImportError, OSError):
        if os.environ.get("METACBR_NEEDS_MODEL"):
            raise
        pytest.skip("needs the extra 'text', and its default model from the Hugging Face Hub")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("METACBR_CACHE", str(tmp_path / "cache"))
    return saved(tmp_path, "in.csv", FRAME.to_csv(index=False))


def test_without_the_option_free_text_is_pointed_out(cli, path):
    assert "Give --text text" in cli("audit", path, status=2).err
    rows = "".join(f"'{text}',{label}\n" for text, label in FRAME.to_numpy())
    head = f"@attribute said string\n@attribute c {{{','.join(ASKED)}}}\n@data\n"
    assert "--text said" in cli("audit", saved(path.parent, "f.arff", head + rows), status=2).err
    FRAME[["label", "text"]].to_csv("last.csv", index=False)
    assert "is free text" in cli("audit", "last.csv", status=2).err
    FRAME.assign(fold=np.arange(len(FRAME)) % 2).to_csv("more.csv", index=False)
    assert "Most of this file is the free text in 'text'" in (
        cli("audit", "more.csv", "--target", "label").out
    )


def test_a_name_among_many_attributes_is_not_the_substance(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((54, 5)), columns=list("abcde"))
    file = metacbr.load(saved(tmp_path, "in.csv", frame.join(FRAME).to_csv(index=False)))
    assert not file.summary["cautions"]


def test_a_missing_library_or_folder_is_named(path, monkeypatch):
    monkeypatch.setattr(encoders, "find_spec", lambda name: name)
    with pytest.raises(metacbr.InputError, match=r"no sentence model in '\./gone'"):
        metacbr.read(path, text="text", model="./gone")
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    with pytest.raises(metacbr.InputError, match=r'clone .* pip install "\.\[onnx\]"'):
        metacbr.read(path, text="text")


def test_the_vectors_are_the_models_and_are_cached(encoder, path, monkeypatch):
    cases = metacbr.read(path, text="text")
    np.testing.assert_allclose(cases.values, encoder.encode(list(FRAME["text"])), atol=1e-5)
    assert (cases.metric, list(cases.texts)) == ("cosine", list(FRAME["text"]))
    monkeypatch.setattr(model, "_loaded", pytest.fail)
    np.testing.assert_equal(metacbr.read(path, text="text").values, cases.values)


def test_the_cache_is_private_and_loses_a_retracted_text(encoder, cli, path):
    vectors = metacbr.read(path, text="text").values
    (cache,) = (path.parent / "cache").iterdir()
    assert os.name == "nt" or cache.stat().st_mode & 0o077 == 0
    cli("update", "state", path, "--text", "text", "--keep", 9, "-o", "kept.csv")
    cli("update", "state", "--retract", "1:2", "-o", "kept.csv")
    assert [each[-32:].tobytes() in cache.read_bytes() for each in vectors[:2]] == [False, True]


def test_a_damaged_cache_is_passed_over(encoder, path):
    before = metacbr.read(path, text="text").values
    next((path.parent / "cache").iterdir()).write_text("not a database" * 99)
    with pytest.warns(UserWarning, match="not cached"):
        np.testing.assert_allclose(metacbr.read(path, text="text").values, before, atol=1e-5)


def test_a_saved_reasoner_answers_raw_texts(encoder, cli, path):
    outputs = ["-o", "kept.csv", "--save", "router", "--reasons", "why.csv", "--report", "r.html"]
    run = cli("maintain", path, "--text", "text", "--editor", "cnn", "-k", "1", *outputs)
    assert f"embedded by {sentences.DEFAULT_MODEL}" in run.out
    assert set((path.parent / "kept.csv").read_text().splitlines()) < set(
        path.read_text().splitlines()
    )
    assert set(pd.read_csv("why.csv")["text"]) < set(FRAME["text"])
    assert pd.read_csv("why.csv")["text"][0] in (path.parent / "r.html").read_text("utf-8")
    router = metacbr.load_reasoner("router")
    assert list(router.predict(list(NEW))) == list(NEW.values())
    assert list(router.predict(pd.DataFrame({"text": list(NEW)}))) == list(NEW.values())
    assert set(router.neighbours(next(iter(NEW)))["text"]) < set(FRAME["text"])
    pd.DataFrame({"text": list(NEW)}).to_csv("new.csv", index=False)
    cli("predict", "router", "new.csv", "-o", "answers.csv")
    assert dict(pd.read_csv("answers.csv").to_numpy()) == NEW


def test_a_model_from_a_folder_must_stay_the_same(encoder, cli, path):
    encoder.save("model")
    options = ["--text=text", "--model=model", "--editor=none", "--save=router"]
    cli("maintain", path, "-o", "kept.csv", *options)
    (path.parent / "model").rename("moved")
    assert "no sentence model in" in cli("predict", "router", path, "-o", "a.csv", status=2).err
    cli("predict", "router", path, "-o", "a.csv", "--model", "moved")
    assert pd.read_csv("a.csv")["predicted"].equals(FRAME["label"])
    other = type(encoder)("moved")
    next(other.parameters()).data.mul_(-1)
    other.save("trained")
    run = cli("predict", "router", path, "-o", "b.csv", "--model", "trained", status=2)
    assert "gives other vectors" in run.err


def test_a_saved_reasoner_keeps_its_model_after_a_new_commit(encoder, path, tmp_path, monkeypatch):
    from huggingface_hub import constants

    metacbr.KNNClassifier().fit(metacbr.read(path, text="text")).save(tmp_path / "router")
    snapshot = ModelFiles.found(sentences.DEFAULT_MODEL, None).path("config.json").parent
    repository = shutil.copytree(
        snapshot.parents[1],
        tmp_path / "hub" / snapshot.parents[1].name,
        ignore=shutil.ignore_patterns("blobs"),
    )
    other = type(encoder)(str(snapshot))
    next(other.parameters()).data.mul_(-1)
    other.save(str(repository / "snapshots" / ("f" * 40)))
    (repository / "refs" / "main").write_text("f" * 40)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    assert ModelFiles.found(sentences.DEFAULT_MODEL, None).revision == "f" * 40
    router = metacbr.load_reasoner(tmp_path / "router")
    assert router.cases_.schema.vectors[0].model.revision == snapshot.name
    assert list(router.predict(list(NEW))) == list(NEW.values())


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("modules.json", [{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]),
        ("2_Dense/config.json", {"activation_function": "own.Module"}),
        ("router_config.json", {"types": {"query_0": "own.Module"}}),
    ],
)
def test_a_models_own_code_is_never_run(path, tmp_path, monkeypatch, name, settings):
    monkeypatch.setattr(encoders, "find_spec", lambda name: name)
    folder = tmp_path / "model"
    (folder / "2_Dense").mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    (folder / name).write_text(json.dumps(settings))
    with pytest.raises(metacbr.InputError, match=r"its own code, 'own\.Module'"):
        metacbr.read(path, text="text", model=folder)


@pytest.mark.parametrize(
    ("name", "prompts", "expected"),
    [
        ("multilingual-e5-large", {}, "query: "),
        ("multilingual-e5-large-instruct", {}, ""),
        ("both", {"query": "q: ", "document": "d: "}, "q: "),
        ("tasks", {"query": "q: ", "document": "d: ", "Classification": "c: "}, "c: "),
        ("search", {"query": "To search for passages: ", "document": ""}, ""),
    ],
)
def test_the_prompt_that_a_model_asks_for(tmp_path, name, prompts, expected):
    (folder := tmp_path / name).mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": prompts}))
    assert ModelFiles.found(str(folder), None).prompt() == expected


def test_cases_and_queries_get_the_prompt(encoder, path, tmp_path):
    encoder.save(str(tmp_path / "e5-small"))
    cases = metacbr.read(path, text="text", model=tmp_path / "e5-small")
    metacbr.KNNClassifier().fit(cases).save(tmp_path / "router")
    expected = encoder.encode([f"query: {text}" for text in FRAME["text"]])
    np.testing.assert_allclose(cases.values, expected, atol=1e-5)
    queries = metacbr.load_reasoner(tmp_path / "router").cases_.encode(FRAME["text"])
    np.testing.assert_allclose(queries, expected, atol=1e-5)


def test_onnx_needs_no_pytorch_and_gives_the_same_vectors(encoder, cli, path, monkeypatch):
    pytest.importorskip("onnxruntime")
    cli("maintain", path, "--text=text", "--editor=none", "-o", "k.csv", "--save", "by_torch")
    monkeypatch.setattr(encoders, "has_torch", lambda: False)
    cases = metacbr.read(path, text="text")
    np.testing.assert_allclose(cases.values, encoder.encode(list(FRAME["text"])), atol=1e-5)
    router = metacbr.load_reasoner("by_torch", model=model.DEFAULT_ONNX_MODEL)
    assert list(router.predict(list(NEW))) == list(NEW.values())


def letters(texts):
    return [[text.count(letter) for letter in "abcdefghiklmnoprstuwy"] for text in texts]


def test_a_model_may_be_any_function(path, tmp_path):
    cases, texts = metacbr.read(path, text="text", model=letters), list(FRAME["text"])
    np.testing.assert_equal(cases.values, letters(texts))
    metacbr.KNNClassifier(1).fit(cases).save(saved := tmp_path / "router")
    assert list(metacbr.load_reasoner(saved, model=letters).predict(texts)) == list(cases.labels)
    assert list(metacbr.load_reasoner(saved).predict(letters(texts))) == list(cases.labels)
    with pytest.raises(metacbr.InputError, match="load_reasoner as model="):
        metacbr.load_reasoner(saved).predict(texts)
    with pytest.raises(metacbr.InputError, match="gives other vectors"):
        metacbr.load_reasoner(saved, model=lambda texts: np.flip(letters(texts))).predict(texts)
    with pytest.raises(metacbr.InputError, match="a vector of finite numbers for each text"):
        metacbr.read(path, text="text", model=lambda texts: [1.0, 2.0])
