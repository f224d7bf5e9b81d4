"""Small seeded streams."""

import numpy as np
import pandas as pd


def halves(size, seed, flipped=False, noise=0.0):
    """Return points in a square, labelled by the side of its diagonal."""
    random = np.random.default_rng(seed)
    X = random.random((size, 2))
    return X, ((X[:, 0] > X[:, 1]) ^ flipped ^ (random.random(size) < noise)).astype(int)


def mixed(size, seed, colours=("red", "green"), first_id=0):
    """Return a frame with numbers, categories, gaps and ties, and its labels."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.random(size).round(1),
            "y": np.where(random.random(size) < 0.05, np.nan, random.random(size).round(1)),
            "colour": random.choice(colours, size),
        },
        index=[f"c{at}" for at in range(first_id, first_id + size)],
    )
    labels = np.where(frame["x"] > 0.5, "high", np.where(frame["colour"] == "red", "red", "low"))
    return frame, np.where(random.random(size) < 0.1, "low", labels)
