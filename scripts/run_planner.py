"""Evaluate the meta-miner: on maintenance workflows, and on its own microarray task."""

from studies import datasets
from studies import output as io
from studies.microarray import run_microarrays
from studies.workflows import run_workflows

from cbr.solutions import CLASSIFICATION
from metacase.retain.datasets import from_paths

STUDIES = ("workflows", "microarrays")


def main() -> None:
    parser = io.study_parser(__doc__, "planner")
    io.add_data_options(parser)
    parser.add_argument("--microarrays", nargs="+", metavar="FOLDER", help="default: generated")
    parser.add_argument("--study", action="append", choices=STUDIES, help="default: both")
    parser.add_argument("--splits", type=int, default=1, choices=(1, 2, 3), help="for workflows")
    options = parser.parse_args()
    output, workers = io.Output(options.out), io.workers_of(options)
    if "workflows" in (options.study or STUDIES):
        sets = io.datasets_of(options, CLASSIFICATION)
        run_workflows(output, sets, options.splits, options.seed, workers)
    if "microarrays" in (options.study or STUDIES):
        wide = from_paths(options.microarrays or []) or datasets.generated_wide()
        run_microarrays(output, wide, options.seed, workers)


if __name__ == "__main__":
    io.run_script(main)
