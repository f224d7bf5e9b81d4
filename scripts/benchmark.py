"""Time metacbr beside pymfe, problexity, imbalanced-learn, scikit-learn and faiss."""

import argparse
from pathlib import Path

from studies import output as io
from studies.benchmark import awkward_shapes, races
from studies.large_benchmark import JOBS, whole_jobs

_PARTS = ["races", *JOBS, "shapes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=lambda name: Path(name).absolute(),
        help="the folder with classification/, microarray/ and embeddings/",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the generated rows")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=_PARTS,
        default=_PARTS,
        help="the parts to run; all but races and shapes are rows of the whole job",
    )
    parser.add_argument("--out", default="results/benchmark", help="folder for the results")
    options = parser.parse_args()
    output = io.Output(options.out)
    if "races" in options.only:
        title = "Wall time and peak memory; the ratio is our time over the peer's"
        output.table("races", title, races(options.scale), 3)
    if jobs := [name for name in JOBS if name in options.only]:
        output.table("jobs", "The whole job", whole_jobs(jobs, options.data, options.scale), 2)
    if "shapes" in options.only:
        output.table("shapes", "Awkward shapes", awkward_shapes(options.data, options.scale), 1)


if __name__ == "__main__":
    io.run_script(main)
