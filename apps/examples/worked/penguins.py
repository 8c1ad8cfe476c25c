"""Hides a fifth of the cells of penguins.csv, and compares ways of filling them in."""

# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from workbench import Workbench, choose, show, workbench

LABELS = ["species", "island", "sex", "year"]
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
LEARNED_SIGMA = "--real-type gaussian:learn_sigma=true"
SETTINGS = [f"{LEARNED_SIGMA} --hidden {n} --epochs {e}" for n in (12, 40) for e in (400, 1000)]

Imputer = Callable[[pd.DataFrame], pd.DataFrame]


def by_column(table: pd.DataFrame) -> pd.DataFrame:
    return table.fillna(table[MEASURES].mean()).fillna(table[LABELS].mode().iloc[0])


def by_neighbours(neighbours: int, table: pd.DataFrame) -> pd.DataFrame:
    """KNNImputer on standardised measures and one-hot labels."""
    mean, deviation = table[MEASURES].mean(), table[MEASURES].std()
    parts = {"measures": (table[MEASURES] - mean) / deviation}
    for name in LABELS:
        parts[name] = pd.get_dummies(table[name], dtype=float).mask(table[name].isna())
    coded = pd.concat(parts, axis=1)
    coded[:] = KNNImputer(n_neighbors=neighbours).fit_transform(coded.to_numpy())
    filled = coded["measures"] * deviation + mean
    return filled.assign(**{name: coded[name].idxmax(axis=1) for name in LABELS})


def by_rbm(bench: Workbench, flags: str, table: pd.DataFrame) -> pd.DataFrame:
    table.to_csv(bench.folder / "gaps.csv", index=False)
    bench.rbm(f"train gaps.csv -o model.rbm {flags}")
    bench.rbm("impute model.rbm gaps.csv -o filled.csv")
    return pd.read_csv(bench.folder / "filled.csv", dtype={"year": str})


def hide(table: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def errors(imputer: Imputer, truth: pd.DataFrame, gaps: pd.DataFrame) -> tuple[float, float]:
    """Over the hidden cells: the measures' RMS error in deviations, and the labels' error rate."""
    filled, hidden = imputer(gaps), gaps.isna() & truth.notna()
    misses = ((filled[MEASURES] - truth[MEASURES]) / truth[MEASURES].std()).to_numpy()
    wrong = (filled[LABELS] != truth[LABELS]).to_numpy()
    return (
        float(np.sqrt(np.mean(misses[hidden[MEASURES].to_numpy()] ** 2))),
        float(wrong[hidden[LABELS].to_numpy()].mean()),
    )


def main() -> None:
    with workbench(__doc__) as bench:
        truth = pd.read_csv(bench.data, dtype={"year": str})
        trials = [hide(truth, 0.2, seed) for seed in range(3)]

        # Settings are chosen on further cells, hidden from what the first trial leaves.
        def loss(imputer: Imputer) -> float:
            return sum(errors(imputer, trials[0], hide(trials[0], 0.15, seed=100)))

        k = choose([5, 10, 20, 40, 80], lambda k: loss(partial(by_neighbours, k)))
        flags = choose(SETTINGS, lambda flags: loss(partial(by_rbm, bench, flags)))
        imputers: dict[str, Imputer] = {
            "Column means and modes": by_column,
            f"KNNImputer, {k} neighbours": partial(by_neighbours, k),
            "rbm, no flags": partial(by_rbm, bench, ""),
            f"rbm `{flags}`": partial(by_rbm, bench, flags),
        }
        rows = []
        for name, imputer in imputers.items():
            found = np.array([errors(imputer, truth, gaps) for gaps in trials])
            rows.append([name, *(f"{x.mean():.3f} ± {x.std(ddof=1):.3f}" for x in found.T)])
        show(["Method", "RMS error of measures", "Error rate of labels"], rows)


if __name__ == "__main__":
    main()
