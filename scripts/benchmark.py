"""Time metacbr beside pymfe, problexity, imbalanced-learn, scikit-learn and faiss."""

import argparse
from pathlib import Path

from studies import output as io
from studies.benchmark import awkward_shapes, races
from studies.large_benchmark import large_races


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=lambda name: Path(name).absolute(),
        help="the folder with classification/, microarray/ and embeddings/",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the generated rows")
    parser.add_argument("--only", choices=["races", "shapes", "large"])
    parser.add_argument("--out", default="results/benchmark", help="folder for the results")
    options = parser.parse_args()
    output = io.Output(options.out)
    if options.only in (None, "races"):
        title = "Wall time and peak memory; the ratio is our time over the peer's"
        output.table("races", title, races(options.data, options.scale), 3)
    if options.only in (None, "large"):
        output.table("large", "The whole job", large_races(options.data, options.scale), 2)
    if options.only in (None, "shapes"):
        output.table("shapes", "Awkward shapes", awkward_shapes(options.data, options.scale), 1)


if __name__ == "__main__":
    io.run_script(main)
