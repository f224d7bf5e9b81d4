"""Make some labels wrong, in three ways, and see whether audit or cleanlab finds them better."""

from pathlib import Path

from studies import output as io
from studies.accepting import run_accepting
from studies.wrong_labels import HALVES, Design, from_vectors, half_of, run_wrong_labels

from cbr.solutions import CLASSIFICATION


def main() -> None:
    parser = io.study_parser(__doc__, "audit")
    io.add_data_options(parser)
    add = parser.add_argument
    add("--vectors", type=Path, metavar="FOLDER", help="npz files, in place of other data")
    add("--half", choices=HALVES, default="odd", help="the constants were set on the even families")
    add("--rates", type=float, nargs="+", default=[3, 10], help="percentages of wrong labels")
    add("--max-rows", type=int, default=1000)
    options = parser.parse_args()
    if options.vectors:
        sets = [from_vectors(path) for path in sorted(options.vectors.glob("*.npz"))]
    else:
        sets = io.datasets_of(options, CLASSIFICATION)
    design = Design(max_rows=options.max_rows, rates=tuple(options.rates), seed=options.seed)
    output, workers = io.Output(options.out), io.workers_of(options)
    for study in [run_wrong_labels] if options.vectors else [run_wrong_labels, run_accepting]:
        study(output, half_of(sets, options.half), design, workers)


if __name__ == "__main__":
    io.run_script(main)
