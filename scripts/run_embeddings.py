"""Score maintain on embeddings.

twentieth: at that size, beside random samples, facility location and centroids. budget: whether the
default does harm.
"""

from pathlib import Path

from studies import output as io
from studies.budget import run_budget
from studies.embeddings import run_embeddings
from studies.shipped import embeddings_in

from cbr.solutions import CLASSIFICATION
from metacase.base.store import shipped


def main() -> None:
    parser = io.study_parser(__doc__, "embeddings")
    about = "of .npz files with X_train, y_train, X_test and y_test"
    parser.add_argument("folder", type=Path, help=about)
    parser.add_argument("--study", choices=["twentieth", "budget"], default="twentieth")
    options = parser.parse_args()
    output, workers = io.Output(options.out), io.workers_of(options)
    folder = options.folder.absolute()
    if options.study == "budget":
        run_budget(output, embeddings_in(folder), shipped(CLASSIFICATION), options.seed, workers)
    else:
        run_embeddings(output, folder, options.seed, workers)


if __name__ == "__main__":
    io.run_script(main)
