"""The meta-CBR experiments. With no arguments they run offline, on bundled and generated data.

talk: the three experiments of Bridge's talk. selection: how well recommend and maintain choose.
budget: whether the default does harm. deployment: what an aggressive run's kept file scores.
tuning: how well --tune chooses. editors: a comparison of editors, which with --meta and nothing
else reads that base's outcomes. An option that no chosen study uses is refused.
"""

from argparse import ArgumentParser, Namespace

from studies import output as io
from studies.budget import run_budget
from studies.catalogue import read_catalogue, run_catalogue
from studies.deployment import run_deployment
from studies.selection import run_selection
from studies.splits import SPLITS, bare_editors
from studies.talk import run_talk
from studies.tuning import run_tuning

from cbr.errors import InputError
from cbr.solutions import CLASSIFICATION
from metacase.base.store import resolve, resolve_for_tuning
from metacase.candidates import TALK_EDITORS, catalogue
from metacase.retain.learning import learn_from
from metacase.retain.scoring import Protocol

_TALK_SPLITS = 10
_FOR_ANY_RUN = {"data", "openml", "seed", "scheduler"}
# The options that each study uses. All use --out, and keep within --jobs.
STUDIES = {
    "talk": _FOR_ANY_RUN | {"editor", "splits", "max_rows"},
    "selection": _FOR_ANY_RUN | {"editor", "meta", "splits"},
    "deployment": _FOR_ANY_RUN | {"meta", "splits"},
    "budget": _FOR_ANY_RUN | {"meta"},
    "tuning": _FOR_ANY_RUN | {"meta", "splits"},
    "editors": _FOR_ANY_RUN | {"editor", "splits", "max_rows"},
}


def main() -> None:
    options = _parser().parse_args()
    studies = options.study or ["talk"]
    given = {name for name in set().union(*STUDIES.values()) if vars(options)[name] is not None}
    if options.scheduler is not None and options.jobs is not None:
        raise InputError("Give either --jobs or --scheduler: a cluster has its own workers.")
    if set(studies) == {"editors"} and given == {"meta"}:
        meta = resolve(options.meta, CLASSIFICATION)
        read_catalogue(io.Output(options.out), meta)
        return
    _refuse_the_unused(studies, given)
    _run(studies, options)


def _parser() -> ArgumentParser:
    parser = io.study_parser(__doc__, "experiment")
    parser.set_defaults(seed=None)
    io.add_data_options(parser)
    add = parser.add_argument
    add("--study", action="append", choices=list(STUDIES), help="default: talk")
    pool = f"default: {' '.join(TALK_EDITORS)}; for editors, all"
    add("--editor", "--editors", action="extend", nargs="+", help=pool)
    add(
        "--splits", type=int, help=f"default: {_TALK_SPLITS} for talk, 5 for editors, else {SPLITS}"
    )
    add("--max-rows", type=int, help="for talk and editors (default: 1000)")
    add("--meta", help="a meta-case base, or 'shipped' (default: learn one)")
    return parser


def _refuse_the_unused(studies: list[str], given: set[str]) -> None:
    used = set().union(*(STUDIES[name] for name in studies))
    if set(studies) - {"talk", "editors"} and "meta" not in given:
        used.add("editor")  # They join the meta-case base that is learned for it.
    if "editors" in studies and "meta" in given - used:
        raise InputError(
            f"With --meta the study of editors reads stored outcomes, so it cannot use "
            f"{_flags(given - {'meta'}) or 'another --study'}. Drop --meta to run the editors."
        )
    if given - used:
        raise InputError(
            f"No chosen study ({', '.join(studies)}) uses {_flags(given - used)}. Leave it out."
        )


def _flags(names: set[str]) -> str:
    return " or ".join(f"--{name.replace('_', '-')}" for name in sorted(names))


def _run(studies: list[str], options: Namespace) -> None:
    sets, workers = io.datasets_of(options, CLASSIFICATION), io.workers_of(options)
    output, seed = io.Output(options.out), options.seed or 0
    pool = bare_editors(options.editor or TALK_EDITORS, seed)
    sizes = {name: vars(options)[name] for name in ("splits", "max_rows")}
    settings = {name: size for name, size in sizes.items() if size is not None} | {"seed": seed}
    if "talk" in studies:
        run_talk(output, sets, pool, Protocol(**{"splits": _TALK_SPLITS} | settings), workers)
    if "editors" in studies:
        run_catalogue(output, sets, options.editor, Protocol(**settings), workers)
    if not set(studies) - {"talk", "editors"}:
        return
    path, count = options.meta or output.folder / "meta.json", options.splits or SPLITS
    if options.meta is None:
        names, protocol = [*pool, *catalogue(CLASSIFICATION, 3)], Protocol(seed=seed)
        learn_from(sets, path, names, CLASSIFICATION, protocol, workers, tune="tuning" in studies)
    meta = resolve(path, CLASSIFICATION)
    if "deployment" in studies:
        run_deployment(output, sets, meta, seed, count, workers)
    if "budget" in studies:
        run_budget(output, sets, meta, seed, workers)
    if "selection" in studies:
        run_selection(output, sets, list(pool), meta, seed, count, workers)
    if "tuning" in studies:
        meta = resolve_for_tuning(path, CLASSIFICATION, with_editors=False)
        run_tuning(output, sets, meta, seed, count, workers)


if __name__ == "__main__":
    io.run_script(main)
