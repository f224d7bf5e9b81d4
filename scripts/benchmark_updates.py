"""Score the Maintainer on streams and over a year without drift, and time it beside river."""

from pathlib import Path

from studies import output as io
from studies import updating
from studies.wrong_labels import HALVES, half_of

from cbr.solutions import CLASSIFICATION


def main() -> None:
    parser = io.study_parser(__doc__, "updates")
    io.add_data_options(parser)
    add = parser.add_argument
    add("study", choices=["streams", "year", "speed", "length"])
    add(
        "--streams", type=Path, default=Path("streams"), metavar="FOLDER", help="CSV, in time order"
    )
    add("--half", choices=HALVES, default="odd", help="the constants were set on the even families")
    add("--attributes", type=int, nargs="+", default=[3, 10, 20, 50, 100])
    add("--lengths", type=int, nargs="+", default=[10_000, 30_000, 100_000])
    options = parser.parse_args()
    output = io.Output(options.out)
    if options.study == "streams":
        updating.run_streams(output, options.streams)
    elif options.study == "year":
        sets = half_of(io.datasets_of(options, CLASSIFICATION), options.half)
        updating.run_year(output, sets, options.seed, io.workers_of(options))
    elif options.study == "speed":
        updating.run_speed(output, options.attributes, options.seed)
    else:
        updating.run_length(output, options.lengths, attributes=10, seed=options.seed)


if __name__ == "__main__":
    io.run_script(main)
