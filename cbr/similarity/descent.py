"""Stochastic gradient descent, for the similarities that are learned."""

from collections.abc import Callable

import numpy as np

from cbr.arrays import Array
from cbr.runtime.threads import stop_if_abandoned

_MOMENTUM, _MEMORY = 0.8, 0.95  # Adam's two rates of decay.


def adam(
    start: Array,
    slope_at: Callable[[Array], Array],
    *,
    steps: int,
    rate: float,
    floor: float = -np.inf,
) -> Array:
    """Minimise by Adam (Kingma & Ba 2015), with a rate that falls to a sixth by the last step.

    Unlike the original it has one scale for all the parameters. A scale for each would magnify the
    noise of the useless ones.
    """
    point, momentum, energy = start, np.zeros_like(start), 0.0
    for step in range(1, steps + 1):
        stop_if_abandoned()
        slope = slope_at(point)
        momentum += (1 - _MOMENTUM) * (slope - momentum)
        energy += (1 - _MEMORY) * (float(np.mean(slope**2)) - energy)
        scale = (1 - _MOMENTUM**step) * np.sqrt(energy / (1 - _MEMORY**step)) + 1e-12
        stride = float(rate * (1.2 - step / steps) / scale)
        point = np.maximum(point - stride * momentum, floor)
    return point
