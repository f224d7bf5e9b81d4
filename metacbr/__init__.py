"""Case-base maintenance: a smaller, cleaner case base, with evidence that it still works.

>>> import metacbr
>>> from sklearn.datasets import load_wine
>>> result = metacbr.maintain(metacbr.CaseBase(*load_wine(return_X_y=True)), keep="10%")
>>> len(result.kept)
17

Every public name is here. Each is imported when it is first used, so ``import metacbr`` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from cbr.cases.casebase import CaseBase as CaseBase
    from cbr.errors import InputError as InputError
    from cbr.files import load as load
    from cbr.files import read as read
    from cbr.reasoners.classifier import KNNClassifier as KNNClassifier
    from cbr.reasoners.classifier import load_reasoner as load_reasoner
    from cbr.runtime.threads import limit_threads as limit_threads
    from cbr.search.competence import Competence as Competence
    from cbr.similarity.registry import register_similarity as register_similarity
    from complexity import complexity_profile as complexity_profile
    from complexity import list_measures as list_measures
    from complexity import register_measure as register_measure
    from maintenance.checks import check_editor as check_editor
    from maintenance.composition import Committee as Committee
    from maintenance.composition import Sequence as Sequence
    from maintenance.composition import get_editor as get_editor
    from maintenance.diagnosis.auditing import audit as audit
    from maintenance.diagnosis.auditing import conflicts as conflicts
    from maintenance.diagnosis.auditing import confusions as confusions
    from maintenance.diagnosis.auditing import duplicates as duplicates
    from maintenance.diagnosis.reasons import explain as explain
    from maintenance.editor import Editor as Editor
    from maintenance.registry import list_editors as list_editors
    from maintenance.registry import register_editor as register_editor
    from maintenance.sized import SizedEditor as SizedEditor
    from metacase.auto import AutoEditor as AutoEditor
    from metacase.costs import fit_cost as fit_cost
    from metacase.retain.learning import learn as learn
    from metacase.retrieve.svr import recommend_svr as recommend_svr
    from metacbr.comparing import compare as compare
    from metacbr.describing import describe as describe
    from metacbr.maintaining import maintain as maintain
    from metacbr.maintaining import recommend as recommend
    from metacbr.rendering import report as report
    from metacbr.updating.maintainer import Maintainer as Maintainer

_HOMES = {
    "cbr.cases.casebase": ["CaseBase"],
    "cbr.reasoners.classifier": ["KNNClassifier", "load_reasoner"],
    "cbr.search.competence": ["Competence"],
    "cbr.errors": ["InputError"],
    "cbr.files": ["load", "read"],
    "cbr.similarity.registry": ["register_similarity"],
    "cbr.runtime.threads": ["limit_threads"],
    "complexity": ["complexity_profile", "list_measures", "register_measure"],
    "maintenance.diagnosis.auditing": ["audit", "conflicts", "confusions", "duplicates"],
    "maintenance.checks": ["check_editor"],
    "maintenance.composition": ["Committee", "Sequence", "get_editor"],
    "maintenance.editor": ["Editor"],
    "maintenance.diagnosis.reasons": ["explain"],
    "maintenance.registry": ["list_editors", "register_editor"],
    "maintenance.sized": ["SizedEditor"],
    "metacbr.describing": ["describe"],
    "metacase.auto": ["AutoEditor"],
    "metacase.costs": ["fit_cost"],
    "metacbr.updating.maintainer": ["Maintainer"],
    "metacase.retain.learning": ["learn"],
    "metacbr.comparing": ["compare"],
    "metacbr.maintaining": ["maintain", "recommend"],
    "metacase.retrieve.svr": ["recommend_svr"],
    "metacbr.rendering": ["report"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'metacbr' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
