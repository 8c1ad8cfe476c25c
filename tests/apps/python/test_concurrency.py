"""Threads, processes and signals."""

import multiprocessing
import os
import signal
import threading

import joblib
import numpy as np
import pytest

from rbmkit import RBM

ROWS = np.random.default_rng(0).random((400, 100)) < 0.3
PATIENCE = 120  # seconds; reached only by a failure


def train(seed):
    """Large enough to use both threads."""
    return RBM(200, n_iter=2, batch_size=400, threads=2, random_state=seed).fit(ROWS)


def same_as_here(models):
    return all(
        np.array_equal(rbm.components_, train(i).components_) for i, rbm in enumerate(models)
    )


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_joblib(backend):
    assert same_as_here(joblib.Parallel(2, backend=backend)(map(joblib.delayed(train), [0, 1])))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_after_use():
    train(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert same_as_here(pool.map_async(train, range(4)).get(PATIENCE))


def test_ctrl_c_stops_training_and_leaves_a_checkpoint(bars, tmp_path):
    """The thread that interrupts can only run if training has let go of the GIL."""
    finished = threading.Event()

    def interrupt_once_started():
        while not finished.wait(0.01):
            if any(tmp_path.glob("snapshot.*")):
                return os.kill(os.getpid(), signal.SIGINT)

    options = {"checkpoint": tmp_path / "checkpoint", "snapshots": tmp_path / "snapshot"}
    rbm = RBM(4, n_iter=10**7, options=options)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=interrupt_once_started)
    thread.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            rbm.fit(bars)
    finally:
        finished.set()
        thread.join()
        signal.signal(signal.SIGINT, earlier)
    assert RBM.load(tmp_path / "checkpoint").components_.shape == (4, 16)
    assert not hasattr(rbm, "components_")
