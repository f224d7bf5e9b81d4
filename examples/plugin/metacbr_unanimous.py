"""An example plug-in for metacbr."""

import numpy as np

import metacbr


class Unanimous(metacbr.Editor):
    """Delete the cases that none of their neighbours agrees with."""

    concepts = ("noise", "vote", "single_pass")

    def __init__(self, k: int = 3) -> None:
        self.k = k

    def select(self, cases: metacbr.CaseBase) -> np.ndarray:
        neighbours = cases.neighbours(self.k)
        return (cases.labels[neighbours] == cases.labels[:, None]).any(axis=1)
