"""Fit time = c * rows^a * attributes^b for our editors and for ten scikit-learn models."""

import argparse

from studies import output as io
from studies.exponents import time_editors, time_models

from cbr.solutions import CLASSIFICATION
from maintenance.registry import EDITORS, default_editors
from metacase.candidates import catalogue

# Smaller case bases are searched in other ways, which would bend the fit.
_ROWS = [3000, 6000, 12_000]
_FEW_ROWS = [1200, 2400, 4800]  # Some of the slow editors take no more.
_MANY_ROWS = [7000, 14_000, 28_000]  # With fewer, faithful searches in other ways.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="editors or measures (default: every editor)")
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--attributes", type=int, nargs="+")
    parser.add_argument("--only", choices=["editors", "models"])
    parser.add_argument("--out", default="results/exponents", help="folder for the results")
    options = parser.parse_args()
    slow = sorted(EDITORS.everything().keys() - default_editors().keys())
    output, names = io.Output(options.out), options.names or [*catalogue(CLASSIFICATION, 1), *slow]
    if options.only != "models":
        usual = dict.fromkeys(slow, _FEW_ROWS) | {"faithful": _MANY_ROWS}
        rows = {name: options.rows or usual.get(name, _ROWS) for name in names}
        time_editors(output, rows, options.attributes or [10, 40])
    if options.only != "editors" and not options.names:
        time_models(output, options.rows or [250, 500, 1000, 2000], options.attributes or [5, 40])


if __name__ == "__main__":
    io.run_script(main)
