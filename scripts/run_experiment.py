"""The meta-CBR experiments. With no arguments they run offline, on bundled and generated data.

talk: the three experiments of Bridge's talk. selection: how well recommend and maintain choose.
budget: whether --max-loss keeps its promise. editors: every editor's deletion, accuracy and time.
"""

from studies import output as io
from studies.budget import run_budget
from studies.catalogue import run_catalogue
from studies.selection import run_selection
from studies.splits import bare_editors
from studies.talk import run_talk

from cbr.targets import CLASSIFICATION
from metacase.candidates import TALK_EDITORS, catalogue
from metacase.retain.learning import Protocol, learn_from
from metacase.retain.store import resolve

STUDIES = ("talk", "selection", "budget", "editors")


def main() -> None:
    parser = io.study_parser(__doc__, "experiment")
    io.add_data_options(parser)
    parser.add_argument("--study", action="append", choices=STUDIES, help="default: talk")
    parser.add_argument(
        "--editor",
        "--editors",
        action="extend",
        nargs="+",
        help=f"default: {' '.join(TALK_EDITORS)}",
    )
    parser.add_argument("--splits", type=int, default=10, help="for the talk's protocol")
    parser.add_argument("--max-rows", type=int, default=1000, help="for the talk's protocol")
    parser.add_argument("--meta", help="a meta-case base, or 'shipped' (default: learn one)")
    options = parser.parse_args()
    sets, workers = io.datasets_of(options, CLASSIFICATION), io.workers_of(options)
    output, studies, seed = io.Output(options.out), options.study or ["talk"], options.seed
    pool = bare_editors(options.editor or TALK_EDITORS, seed)
    if "talk" in studies:
        run_talk(output, sets, pool, Protocol(options.splits, options.max_rows, 3, seed), workers)
    if studies == ["talk"]:
        return
    path = options.meta or output.folder / "meta.json"
    if options.meta is None:
        names = [*pool, *catalogue(CLASSIFICATION, 3)]
        learn_from(sets, path, names, CLASSIFICATION, Protocol(seed=seed), workers)
    if "editors" in studies:
        run_catalogue(output, resolve(path, CLASSIFICATION))
    if "budget" in studies:
        run_budget(output, sets, resolve(path, CLASSIFICATION), seed, workers)
    if "selection" in studies:
        run_selection(output, sets, list(pool), resolve(path, CLASSIFICATION), seed, workers)


if __name__ == "__main__":
    io.run_script(main)
