"""Advice from the meta-case base alone: the cycle without its trials."""

from dataclasses import replace

from cbr.cases.casebase import CaseBase
from maintenance.registry import EDITORS
from maintenance.usable import check_usable
from metacase.costs import effort, expected_seconds
from metacase.options import Options
from metacase.retrieve.advice import Recommendation
from metacase.retrieve.selectors import selector_for


def recommend(cases: CaseBase, options: Options) -> Recommendation:
    """Return the ranking, with each candidate's expected time."""
    check_usable(cases)
    options.check_against(cases)
    selector = selector_for(cases, options)
    advice = selector.rank(cases)
    recommendation = selector.recommendation(cases, advice)
    expected = (effort(each) * expected_seconds(each.build(), cases) for each in advice.candidates)
    seconds = [float(f"{each:.1g}") for each in expected]
    ranking = recommendation.ranking.assign(seconds=seconds)
    warnings = [*recommendation.warnings, *EDITORS.failures.values()]
    if untried := list(ranking["editor"][ranking["score"].isna()]):
        warnings.append(
            f"The meta-case base has no outcomes for {', '.join(untried)}. `maintain` tries such "
            "editors, and `learn` adds their outcomes."
        )
    recommendation = replace(recommendation, ranking=ranking, warnings=tuple(warnings))
    if recommendation.deletable is not None or not cases.solutions.are_scalar:
        return recommendation
    # The forecast is that for a run with no other objective.
    plain = Options(k=options.k, max_loss=options.max_loss, random_state=options.random_state)
    forecast = selector_for(cases, plain).rank(cases).forecast
    assert forecast is not None
    return replace(recommendation, deletable=forecast.deletable, likely_editor=forecast.editor)
