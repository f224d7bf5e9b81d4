"""Fit time = c * rows^a * attributes^b for our editors and for ten scikit-learn models."""

import argparse

from cbr.targets import CLASSIFICATION
from metacase.pool import catalogue
from metacase.studies import output as io
from metacase.studies.exponents import time_editors, time_models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="editors or measures (default: every editor)")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 2000, 4000, 8000])
    parser.add_argument("--attributes", type=int, nargs="+", default=[5, 20, 60])
    parser.add_argument("--only", choices=["editors", "models"])
    parser.add_argument("--out", default="results/exponents", help="folder for the results")
    options = parser.parse_args()
    output, names = io.Output(options.out), options.names or catalogue(CLASSIFICATION, 1)
    if options.only != "models":
        time_editors(output, names, options.rows, options.attributes)
    if options.only != "editors" and not options.names:
        # These are far slower than the editors, so they get a quarter of the rows.
        time_models(output, [rows // 4 for rows in options.rows], options.attributes)


if __name__ == "__main__":
    io.run_script(main)
