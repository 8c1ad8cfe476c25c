"""Generates sequences of a protein family, and compares their pair statistics with real ones."""

import gzip
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from workbench import show, workbench

ALPHABET = "-ACDEFGHIKLMNPQRSTVWY"
FLAGS = "--hidden 100 --epochs 25"
COUNT, STEPS = 10_000, 200

Sequences = NDArray[np.int64]
Floats = NDArray[np.float32]


def read(path: Path) -> Sequences:
    raw = path.read_bytes()
    text = (gzip.decompress(raw) if path.suffix == ".gz" else raw).decode()
    entries = ["".join(entry.splitlines()[1:]).upper() for entry in text.split("\n>")]
    return np.array([[max(ALPHABET.find(letter), 0) for letter in entry] for entry in entries])


def one_hot(sequences: Sequences) -> Floats:
    return np.eye(len(ALPHABET), dtype=np.float32)[sequences].reshape(len(sequences), -1)


def distances(some: Sequences, family: Sequences) -> Iterator[Floats]:
    """The number of sites that differ, for a few rows of `some` at a time against all `family`."""
    coded = one_hot(family).T
    for first in range(0, len(some), 500):
        yield some.shape[1] - one_hot(some[first : first + 500]) @ coded


def connected(sequences: Sequences, weights: Floats | None = None) -> Floats:
    """f(a at i, b at j) - f(a at i) f(b at j), for all sites i < j."""
    covariance = np.cov(one_hot(sequences), rowvar=False, aweights=weights, bias=True)
    site = np.arange(len(covariance)) // len(ALPHABET)
    return np.asarray(covariance[site[:, None] < site], dtype=np.float32)


def describe(nearest: Floats, weights: Floats | None = None) -> list[str]:
    mean, copies = np.average([nearest, nearest == 0], axis=1, weights=weights)
    return [f"{mean:.1f}", f"{copies:.1%}"]


def main() -> None:
    with workbench(__doc__) as bench:
        bench.rbm(f"train {shlex.quote(str(bench.data))} -o model.rbm {FLAGS}")
        bench.rbm(f"sample model.rbm -n {COUNT} --steps {STEPS} -o generated.fasta")
        family, generated = read(bench.data), read(bench.folder / "generated.fasta")

        # A sequence's second nearest in its own family is its nearest other one.
        alike, nearest_other = np.hstack(
            [
                [
                    (apart <= 0.2 * family.shape[1]).sum(axis=1),
                    np.partition(apart, 1, axis=1)[:, 1],
                ]
                for apart in distances(family, family)
            ]
        )
        weights = 1 / alike
        target = connected(family, weights)
        random, chances = np.random.default_rng(0), weights / weights.sum()
        independent = np.stack([random.choice(site, COUNT, p=chances) for site in family.T], axis=1)
        resampled = random.choice(family, COUNT, p=chances)

        def correlation(sequences: Sequences) -> float:
            return float(np.corrcoef(connected(sequences), target)[0, 1])

        rows = []
        for name, sequences in {
            "Independent sites": independent,
            "rbm": generated,
        }.items():
            nearest = np.hstack([part.min(axis=1) for part in distances(sequences[:2000], family)])
            rows.append([name, correlation(sequences), *describe(nearest)])
        rows.append(
            [
                "Real sequences",
                correlation(resampled),
                *describe(nearest_other, weights),
            ]
        )
        show(["Sequences", "Correlation", "Sites from the nearest", "Copies"], rows)


if __name__ == "__main__":
    main()
