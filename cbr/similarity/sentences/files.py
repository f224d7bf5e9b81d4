"""The files of a sentence model, in a folder or on the Hugging Face Hub."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cbr.errors import InputError

_MAIN_FILES = ("config.json", "modules.json")
# Texts are compared with texts of their own kind. These prompts are for that, the best first.
_PROMPT_NAMES = ("classification", "sts", "sentence-similarity", "clustering", "query")
_DOCUMENT_PROMPT_NAMES = ("document", "passage", "corpus")
# Some models ask for a prompt only in their cards.
_PROMPTS_BY_NAME = {
    r"(^|[^a-z0-9])e5[-_](small|base|large)(?!.*instruct)": "query: ",
    r"nomic-embed-text": "classification: ",
}
_E5_CARD = 'Each input text should start with "query: "'


@dataclass(frozen=True, kw_only=True)
class ModelFiles:
    """One version of a model."""

    name: str
    revision: str | None  # None for a folder.
    version: str  # It changes whenever the files do.

    @staticmethod
    def name_of(given: str | os.PathLike[str]) -> str:
        """Return a model's name on the Hub, or the absolute path of its folder."""
        name = os.fspath(given)
        folder = Path(name).expanduser()
        if folder.is_dir() and any((folder / each).is_file() for each in _MAIN_FILES):
            return str(folder.resolve())
        if folder.exists() or folder.is_absolute() or name.startswith((".", "~")) or not name:
            raise InputError(
                f"There is no sentence model in {name!r}. Give --model the folder that "
                "sentence-transformers saved, or a name on the Hugging Face Hub."
            )
        return name

    @classmethod
    def found(cls, name: str, revision: str | None) -> Self:
        """Find a model. With no revision it is the one on this computer, or else the newest."""
        if Path(name := cls.name_of(name)).is_absolute():
            files = sorted(each for each in Path(name).rglob("*") if each.is_file())
            stamps = [(str(each), each.stat().st_size, each.stat().st_mtime_ns) for each in files]
            return cls(name=name, revision=None, version=repr(stamps))
        for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
            for file in _MAIN_FILES:
                if path := _from_hub(repository, file, revision):
                    commit = path.parent.name
                    return cls(name=repository, revision=commit, version=f"{repository} {commit}")
        raise InputError(
            f"Cannot load the sentence model {name!r}{f' at commit {revision}' if revision else ''}"
            ". Check its name and the connection, or give --model a folder that holds it."
        )

    def path(self, file: str) -> Path | None:
        """Return where one of its files is, once it is downloaded. None if it has no such file."""
        if self.revision is not None:
            return _from_hub(self.name, file, self.revision)
        return path if (path := Path(self.name, file)).is_file() else None

    def settings(self, file: str) -> Any:
        """Return what one of its JSON files holds, or None."""
        try:
            return json.loads(path.read_bytes()) if (path := self.path(file)) else None
        except ValueError as error:
            raise InputError(f"The model's {file} is damaged: {error}.") from error

    def prompt(self) -> str:
        """Return what the model asks to have before each text, if anything.

        A prompt for queries alone is for searching long documents, and is left out.
        """
        settings = self.settings("config_sentence_transformers.json") or {}
        prompts = {name.lower(): each for name, each in settings.get("prompts", {}).items() if each}
        if default := prompts.get(str(settings.get("default_prompt_name")).lower()):
            return default
        if prompts.keys().isdisjoint(_DOCUMENT_PROMPT_NAMES):
            prompts.pop("query", None)
        asked = [prompts[name] for name in _PROMPT_NAMES if name in prompts]
        called = Path(self.name).name.lower()
        asked += [each for name, each in _PROMPTS_BY_NAME.items() if re.search(name, called)]
        if (
            not asked
            and (card := self.path("README.md"))
            and _E5_CARD.encode() in card.read_bytes()
        ):
            return "query: "
        return asked[0] if asked else ""

    def check_has_no_code(self) -> None:
        """Refuse a model that names code of its own. sentence-transformers 5 runs a folder's."""
        modules = self.settings("modules.json") or []
        named = [each.get("type") for each in modules]
        if self.revision is None:
            for path in Path(self.name).rglob("*config.json"):
                named += _classes_in(self.settings(str(path)))
        for name in map(str, named):
            if not name.startswith(("sentence_transformers.", "torch.nn.")):
                raise InputError(
                    f"The model {self.name!r} needs its own code, {name!r}, which is never run. "
                    "Choose another, or load it yourself and give model= a function."
                )


def _classes_in(settings: Any) -> list[str]:
    """Return what the settings of a module ask to have imported."""
    if not isinstance(settings, dict):
        return []
    routes = settings.get("types")
    named = [settings.get("activation_function"), settings.get("tokenizer_class")]
    named += routes.values() if isinstance(routes, dict) else []
    return [each for each in named if isinstance(each, str) and "." in each]


def _from_hub(repository: str, file: str, revision: str | None) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        known = try_to_load_from_cache(repository, file, revision=revision)
        found = hf_hub_download(repository, file, revision=revision) if known is None else known
    except Exception:  # Each version has its own errors for a bad name, no file and no network.
        return None
    return Path(found) if isinstance(found, str) else None
