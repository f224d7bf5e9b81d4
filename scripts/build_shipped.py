"""Build the meta-case bases that ship with the package, from folders of public data sets."""

from pathlib import Path

from studies import output as io
from studies.shipped import build, embeddings_in

from cbr.solutions import CLASSIFICATION, SCALAR_TASKS
from metacase.base.store import SHIPPED
from metacase.retain import datasets


def main() -> None:
    parser = io.study_parser(__doc__, "shipped")
    parser.add_argument("data", type=Path, help="holds classification/, regression/, embeddings/")
    parser.add_argument("--task", action="append", choices=SCALAR_TASKS, help="default: both")
    parser.add_argument("--only", choices=["editors", "tuning"], help="default: both")
    options = parser.parse_args()
    output = io.Output(options.out)
    for task in options.task or SCALAR_TASKS:
        sets = datasets.from_paths([options.data / task], task=task)
        if task == CLASSIFICATION:
            sets += embeddings_in(options.data / "embeddings")
        parts = [options.only] if options.only else ["tuning", "editors"]
        build(output, sets, task, parts, SHIPPED, io.workers_of(options))


if __name__ == "__main__":
    io.run_script(main)
