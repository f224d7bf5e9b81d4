"""Count the copies and doubtful columns that are reported, and the planted ones that are found."""

from studies import output as io
from studies.cautions import run_cautions

from cbr.solutions import CLASSIFICATION, SCALAR_TASKS


def main() -> None:
    parser = io.study_parser(__doc__, "cautions")
    io.add_data_options(parser)
    parser.add_argument("--task", choices=SCALAR_TASKS, default=CLASSIFICATION)
    options = parser.parse_args()
    sets, workers = io.datasets_of(options, options.task), io.workers_of(options)
    run_cautions(io.Output(options.out), sets, options.seed, workers)


if __name__ == "__main__":
    io.run_script(main)
