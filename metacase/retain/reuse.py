"""What ``learn`` takes over from an existing base, and whether the plug-ins' code is as it was."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from cbr.runtime.plugins import code_digest
from complexity import plug_in_measures
from maintenance.editor import Editor, is_built_in, parts_of
from metacase.base.metacases import MetaCase
from metacase.candidates import Candidate

_EDITOR, _MEASURE = "editor", "measure"


def code_of(editor: Editor) -> list[object]:
    """Return the classes of an editor and its parts, and the values of their parameters."""
    inner = [each for part in parts_of(editor) for each in code_of(part)]
    return [type(editor), editor.get_params(deep=False), *inner]


def plug_in_code(candidates: Iterable[Candidate]) -> list[object]:
    """Return the code of those candidates that are not wholly built in."""
    editors = (candidate.build() for candidate in candidates)
    return [each for editor in editors if not is_built_in(editor) for each in code_of(editor)]


@dataclass(frozen=True)
class Versions:
    """A digest of the present code of each plug-in in a run."""

    editors: Mapping[Candidate, str]
    measures: Mapping[str, str]

    @classmethod
    def of(cls, candidates: Sequence[Candidate], task: str) -> "Versions":
        """Return those of some candidates, and of every registered measure."""
        code = {candidate: plug_in_code([candidate]) for candidate in candidates}
        return cls(
            editors={key: code_digest(*each) for key, each in code.items() if each},
            measures={key: code_digest(each) for key, each in plug_in_measures(task).items()},
        )

    def behind(self, candidates: Iterable[Candidate], measures: Iterable[str]) -> dict[str, str]:
        """Return the digests of the plug-ins among these, as a meta-case keeps them."""
        editors, measures = (each for each in candidates if each in self.editors), set(measures)
        return {f"{_EDITOR} {each.editor}": self.editors[each] for each in editors} | {
            f"{_MEASURE} {key}": digest for key, digest in self.measures.items() if key in measures
        }


@dataclass(frozen=True)
class Held:
    """What a base already holds of one case base."""

    candidates: Collection[Candidate] = ()
    features: Collection[str] = ()
    plug_ins: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, case: MetaCase) -> "Held":
        """Return the names in a meta-case, without the figures."""
        return cls(set(case.results), set(case.features), case.plug_ins)

    def outdated(self, versions: Versions) -> list[str]:
        """Return the plug-ins whose figures here are not known to be from their present code."""
        present = versions.behind(self.candidates, self.features)
        return [name for name, digest in present.items() if self.plug_ins.get(name) != digest]


def outdated_warnings(outdated: Iterable[str]) -> list[str]:
    """Return a warning for each plug-in, given its name once for each figure that was reused."""
    return [
        f"The code of the {name} has changed, or was not recorded, and its old figures were "
        f"reused in {count:,} meta-case{'s' * (count > 1)}. To compute them again, give --refresh "
        "(in Python, refresh=True)."
        for name, count in sorted(Counter(outdated).items())
    ]
