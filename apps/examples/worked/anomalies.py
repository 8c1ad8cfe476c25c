"""Ranks the rows of anomaly_cardio.csv by free energy, beside an isolation forest."""

# mypy: disable-error-code="import-not-found, import-untyped"

import io
import json

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from workbench import Workbench, choose, show, workbench

SETTINGS = [
    f"--visible {unit} --hidden {n}"
    for unit in ("gaussian", "gaussian:learn_sigma=true")
    for n in (4, 12)
]


def train(bench: Workbench, rows: pd.DataFrame, others: pd.DataFrame, flags: str) -> None:
    rows.to_csv(bench.folder / "train.csv", index=False)
    others.to_csv(bench.folder / "others.csv", index=False)
    bench.rbm(f"train train.csv --ignore label -o model.rbm {flags}")


def surprise(bench: Workbench, rows: pd.DataFrame, flags: str) -> float:
    """Minus the log-likelihood of a quarter of the rows, which needs no labels."""
    rest, validation = train_test_split(rows, test_size=0.25, random_state=0)
    train(bench, rest, validation, flags)
    return -float(json.loads(bench.rbm("eval model.rbm others.csv --json"))["log_likelihood"])


def by_rbm(bench: Workbench, rows: pd.DataFrame, test: pd.DataFrame, flags: str) -> float:
    train(bench, rows, test, flags)
    scores = pd.read_csv(io.StringIO(bench.rbm("score model.rbm others.csv")))
    return float(roc_auc_score(scores["label"], scores["free_energy"]))


def by_forest(rows: pd.DataFrame, test: pd.DataFrame) -> float:
    forest = IsolationForest(random_state=0).fit(rows.drop(columns="label"))
    return float(roc_auc_score(test["label"], -forest.score_samples(test.drop(columns="label"))))


def main() -> None:
    with workbench(__doc__) as bench:
        table = pd.read_csv(bench.data)
        splits = [
            train_test_split(table, test_size=0.4, stratify=table["label"], random_state=seed)
            for seed in range(3)
        ]
        flags = choose(SETTINGS, lambda flags: surprise(bench, splits[0][0], flags))
        results: dict[str, list[str]] = {}
        for clean in (False, True):
            pairs = [(rows[rows["label"] == 0] if clean else rows, test) for rows, test in splits]
            for name, found in {
                "IsolationForest": [by_forest(*pair) for pair in pairs],
                "rbm, no flags": [by_rbm(bench, *pair, "") for pair in pairs],
                f"rbm `{flags}`": [by_rbm(bench, *pair, flags) for pair in pairs],
            }.items():
                results.setdefault(name, []).append(
                    f"{np.mean(found):.3f} ± {np.std(found, ddof=1):.3f}"
                )
        show(
            ["Method", "AUC, trained with outliers", "AUC, trained without"],
            [[name, *cells] for name, cells in results.items()],
        )


if __name__ == "__main__":
    main()
