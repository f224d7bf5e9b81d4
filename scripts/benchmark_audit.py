"""Flip 3% and 10% of the labels, and see whether audit or cleanlab finds them better."""

from studies import output as io
from studies.wrong_labels import run_wrong_labels

from cbr.targets import CLASSIFICATION


def main() -> None:
    parser = io.study_parser(__doc__, "audit")
    io.add_data_options(parser)
    parser.add_argument("--max-rows", type=int, default=2000)
    options = parser.parse_args()
    sets, workers = io.datasets_of(options, CLASSIFICATION), io.workers_of(options)
    run_wrong_labels(io.Output(options.out), sets, options.max_rows, options.seed, workers)


if __name__ == "__main__":
    io.run_script(main)
