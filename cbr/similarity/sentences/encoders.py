"""Running a sentence model: by sentence-transformers, or by ONNX Runtime, with no PyTorch."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from cbr.arrays import Singles
from cbr.errors import InputError, install_command
from cbr.runtime.threads import thread_count
from cbr.similarity.sentences.files import ModelFiles

Encoder = Callable[[list[str], str], Singles]  # Of some texts, and their prompt.

_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_ONNX_MODULES = {"Transformer", "Pooling", "Normalize"}
_MOST_TOKENS = 512
_TEXTS_AT_ONCE = 32


def has_torch() -> bool:
    """Say whether sentence-transformers is installed."""
    return find_spec("sentence_transformers") is not None


def check_installed() -> None:
    """Refuse if neither way of running a model is installed."""
    if not (has_torch() or _has_onnx()):
        raise InputError(
            "Embedding text needs the extra 'onnx', or 'text', which runs more models and brings "
            f"PyTorch. {install_command('onnx')}"
        )


def loaded(files: ModelFiles) -> Encoder:
    """Load a model. ONNX serves if PyTorch is missing, or the model is an export for ONNX."""
    files.check_has_no_code()
    try:
        prefers_onnx = _has_onnx() and not (has_torch() and files.path("modules.json"))
        if prefers_onnx and (graph := next(filter(None, map(files.path, _ONNX_FILES)), None)):
            return _by_onnx(files, graph)
        if not has_torch():
            raise ValueError(f"it has no {_ONNX_FILES[0]}, so it needs the extra 'text'")
        return _by_torch(files)
    except Exception as error:  # Each of several libraries fails in its own way.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot load the sentence model {files.name!r}: {reason}. Check its name and the "
            "connection, or give --model a folder that holds it."
        ) from error


def _has_onnx() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


def _by_torch(files: ModelFiles) -> Encoder:
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    torch.set_num_threads(min(torch.get_num_threads(), thread_count()))
    model = SentenceTransformer(files.name, revision=files.revision, trust_remote_code=False)

    def encode(texts: list[str], prompt: str) -> Singles:
        vectors = model.encode(texts, prompt=prompt or None, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    return encode


def _by_onnx(files: ModelFiles, graph: Path) -> Encoder:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
    tokenizer, (takes_the_first, normalises) = _tokenizer(files), _pooling(files)

    def encode_few(texts: list[str]) -> Singles:
        tokens = tokenizer.encode_batch(texts)
        inputs = {
            "input_ids": np.array([each.ids for each in tokens], np.int64),
            "attention_mask": np.array([each.attention_mask for each in tokens], np.int64),
            "token_type_ids": np.array([each.type_ids for each in tokens], np.int64),
        }
        states = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
        by_token, mask = states[0], inputs["attention_mask"][:, :, None]
        vectors = by_token[:, 0] if takes_the_first else (by_token * mask).sum(1) / mask.sum(1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if normalises else vectors

    def encode(texts: list[str], prompt: str) -> Singles:
        prompted, step = [prompt + text for text in texts], _TEXTS_AT_ONCE
        parts = [encode_few(prompted[at : at + step]) for at in range(0, len(texts), step)]
        return np.vstack(parts, dtype=np.float32)

    return encode


def _tokenizer(files: ModelFiles) -> Any:
    from tokenizers import Tokenizer

    if (path := files.path("tokenizer.json")) is None:
        raise ValueError("it has no tokenizer.json")
    tokenizer, own = Tokenizer.from_file(str(path)), files.settings("tokenizer_config.json") or {}
    longest = (files.settings("sentence_bert_config.json") or {}).get("max_seq_length")
    tokenizer.enable_truncation(longest or min(own.get("model_max_length", np.inf), _MOST_TOKENS))
    tokenizer.enable_padding(pad_id=(files.settings("config.json") or {}).get("pad_token_id") or 0)
    return tokenizer


def _pooling(files: ModelFiles) -> tuple[bool, bool]:
    """Say whether a vector is its text's first token's, and whether it is given length 1.

    A model that does not say gets the mean of its tokens, as in sentence-transformers.
    """
    modules = files.settings("modules.json")
    if modules is None:
        return False, True
    folders = {each["type"].rpartition(".")[2]: each["path"] for each in modules}
    pooling = files.settings(f"{folders.get('Pooling')}/config.json") or {}
    flags = [name for name, is_on in pooling.items() if name.startswith("pooling_mode_") and is_on]
    mode = " ".join(flags) or pooling.get("pooling_mode")  # The older form, or the newer.
    takes_the_first = mode in ("pooling_mode_cls_token", "cls")
    takes_the_mean = mode in ("pooling_mode_mean_tokens", "mean")
    if not (folders.keys() <= _ONNX_MODULES and (takes_the_first or takes_the_mean)):
        raise ValueError("it has layers that only the extra 'text' can run")
    return takes_the_first, "Normalize" in folders
