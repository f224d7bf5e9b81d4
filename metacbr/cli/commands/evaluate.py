"""score a case file or a saved reasoner on test cases"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import choosing, common, testing
from metacbr.result_text import ROUTING_COLUMNS, figure_columns, span
from metacbr.terminal import MOST_ROWS, Document, table, wrapped


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="KEPT", help="any file of cases, or what `maintain --save` wrote")
    testing.add_test(add, "labelled cases with the same columns", required=True)
    add("--balanced", action="store_true", help="give the mean recall of the classes")
    choosing.add_class_weights(add)
    choosing.add_rule(parser)
    choosing.add_threshold(parser, can_choose=False)
    common.add_reading(parser)
    common.add_running(parser)


def run(options: Namespace) -> Document:
    from cbr.errors import whole_number
    from cbr.evaluation.routing import threshold_for
    from cbr.evaluation.scoring import ErrorCosts
    from cbr.evaluation.unseen import with_test_cases
    from cbr.reasoners.plain import PlainReasoner
    from cbr.reasoners.reasoning import Reasoner
    from cbr.reasoners.saved import SavedReasoner
    from cbr.runtime.archive import is_archive
    from metacase.revise.evidence import assessment
    from metacbr.documents import plain

    about = {}
    reasoner: Reasoner
    if is_archive(options.file):
        saved = metacbr.load_reasoner(options.file)
        _check_nothing_is_ignored(options, knows_target=bool(saved.cases_.schema.target.name))
        cases = saved.cases_
        reasoner = SavedReasoner(k=saved.k, vote=saved.vote, threshold=saved.decline_rule)
    else:
        file = testing.load_beside_test(options)
        least = -1 if options.threshold is None and options.out_of_scope else options.threshold
        threshold, k = (
            threshold_for(least, options.out_of_scope, None),
            whole_number("k", options.k),
        )
        reasoner = PlainReasoner(k=k, vote=options.vote, threshold=threshold)
        cases, about = file.cases, {"input": file.summary}
    weights = common.numbers_by_name(options.class_weight, "--class-weight", "LABEL")
    costs = ErrorCosts(options.balanced, weights)
    costs.check(cases)
    reasoner.check(cases)
    split = with_test_cases(cases, testing.read_test(options, cases))
    rule = {"similarity": cases.metric, "k": reasoner.k, "vote": reasoner.vote}
    return plain(about | {"cases": len(cases), **rule, **assessment(split, reasoner, costs)})


def lines(document: Document, options: Namespace) -> Iterator[str]:
    yield from wrapped(
        f"{document['cases']:,} cases, on {document['tested']:,} test cases, with k = "
        f"{document['k']} and vote = {document['vote']}, under {document['similarity']}"
    )
    row = document | {"interval": "{:.1f} to {:.1f}".format(*document["interval"])}
    yield from table([row], figure_columns(row, document["measure"]))
    if document["routing"]:
        yield from ["", *table([document["routing"]], ROUTING_COLUMNS)]
    if classes := [each | {"span": span(each["interval"])} for each in document["classes"]]:
        columns = {"label:class": "", "tested": "d", "recall": ".1f", "span:95% interval": "s"}
        yield from ["", *table(classes, columns, MOST_ROWS)]


def _check_nothing_is_ignored(options: Namespace, knows_target: bool) -> None:
    from cbr.errors import InputError

    parser = ArgumentParser()
    choosing.add_rule(parser)
    choosing.add_threshold(parser, can_choose=False)
    common.add_reading(parser)
    used = {*common.layout_of(options), None if knows_target else "target"}
    for name, default in vars(parser.parse_args([])).items():
        if getattr(options, name) != default and name not in used:
            raise InputError(
                f"A saved reasoner has its own settings. Leave out --{name.replace('_', '-')}."
            )
