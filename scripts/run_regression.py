"""The three studies of Lorena et al. (2018), and maintenance of numeric solutions."""

from studies import output as io
from studies.budget import run_budget
from studies.meta_regression import run_meta_regression
from studies.numeric_maintenance import run_maintenance
from studies.svr_study import Grid, run_svr
from studies.synthetic import run_synthetic

from cbr.solutions import REGRESSION
from metacase.base.store import shipped

STUDIES = ("synthetic", "svr", "meta-regression", "maintenance", "budget")


def main() -> None:
    parser = io.study_parser(__doc__, "regression")
    io.add_data_options(parser)
    parser.add_argument("--study", action="append", choices=STUDIES, help="default: all")
    parser.add_argument("--draws", type=int, default=50, help="synthetic data sets of each kind")
    parser.add_argument(
        "--grid-step", type=int, help="1 is the full grid (default: 2, or 4 offline)"
    )
    parser.add_argument("--folds", type=int, default=10, help="for the SVR grid")
    parser.add_argument("--max-rows", type=int, default=500)
    parser.add_argument("--max-iterations", type=int, default=10_000, help="-1 sets no cap")
    options = parser.parse_args()
    sets, workers = io.datasets_of(options, REGRESSION), io.workers_of(options)
    output, studies, seed = io.Output(options.out), options.study or STUDIES, options.seed
    if "synthetic" in studies:
        run_synthetic(output, options.draws, seed, workers)
    if "svr" in studies:
        step = options.grid_step or (2 if options.data or options.openml else 4)
        grid = Grid(step, options.folds, options.max_rows, options.max_iterations, seed)
        run_svr(output, sets, grid, workers)
    if "meta-regression" in studies:
        run_meta_regression(output, sets, options.max_rows, seed, workers)
    if "maintenance" in studies:
        run_maintenance(output, sets, seed, workers)
    if "budget" in studies:
        run_budget(output, sets, shipped(REGRESSION), seed, workers)


if __name__ == "__main__":
    io.run_script(main)
