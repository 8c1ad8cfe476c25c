import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbmkit import RBM

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def seeded():
    """An estimator without a random_state draws its seed from the global generator."""
    np.random.seed(0)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def bars():
    """Every 4 x 4 image of vertical bars: -2.77 nats at best, -11.09 for independent pixels."""
    return np.tile(np.array(list(itertools.product([0.0, 1.0], repeat=4))), 4)


@pytest.fixture(scope="session")
def fitted(bars):
    # PCD loses modes of these data for about one seed in ten, and rounding picks which.
    return RBM(8, estimator="exact", n_iter=1500, learning_rate=0.05, random_state=0).fit(bars)


@pytest.fixture(scope="session")
def animals():
    """Each kind has its own mass, colour and flight."""
    random = np.random.default_rng(0)
    kind = random.integers(3, size=300)
    return pd.DataFrame(
        {
            "id": [f"animal {row}" for row in range(len(kind))],
            "kind": pd.Categorical.from_codes(kind, ["wren", "crow", "émeu"]),
            "mass": random.normal(100 + 50 * kind, 5),
            "flies": kind < 2,
            "colour": np.array(["brown", "black", "grey"])[kind],
        },
        index=np.arange(len(kind)) * 2,
    )
