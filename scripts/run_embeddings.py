"""Score maintain on embeddings, beside random samples, facility location and centroids."""

from pathlib import Path

from studies import output as io
from studies.embeddings import run_embeddings


def main() -> None:
    parser = io.study_parser(__doc__, "embeddings")
    about = "of .npz files with X_train, y_train, X_test and y_test"
    parser.add_argument("folder", type=Path, help=about)
    options = parser.parse_args()
    workers = io.workers_of(options)
    run_embeddings(io.Output(options.out), options.folder.absolute(), options.seed, workers)


if __name__ == "__main__":
    io.run_script(main)
