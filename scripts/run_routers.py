"""Score routers that must also turn away queries that fit none of their labels."""

from pathlib import Path

from studies import output as io
from studies.routers import PARTS, run_routers


def main() -> None:
    parser = io.study_parser(__doc__, "routers")
    about = "of NAME.npz, with the vectors as 'text', and NAME.csv.gz, with 'part' and 'label'"
    parser.add_argument("folder", type=Path, help=about)
    parser.add_argument("--only", choices=list(PARTS), action="append", help="run just this part")
    options = parser.parse_args()
    run_routers(io.Output(options.out), options.folder, options.only or list(PARTS), options.seed)


if __name__ == "__main__":
    io.run_script(main)
