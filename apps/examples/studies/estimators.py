"""Ranks the estimators by exact validation log-likelihood, with the default optimiser and each at
its best rate."""

from lab import DENSITY_SETS, Json, Lab, arguments, print_table

CONTENDERS: dict[str, Json] = {
    **{
        spec: {"estimator": spec}
        for spec in (
            "cd:k=1",
            "acd:k=1,l=10",
            "cd:k=10",
            "pcd:k=1",
            "pcd:k=5",
            "fpcd:k=5",
        )
    },
    "pcd:k=1 with pt": {"estimator": "pcd:k=1", "sampler": "pt"},
}


def score(lab: Lab, name: str, options: Json) -> float:
    run = lab.train(lab.density(name, "train"), **options)
    result = lab.evaluate(run["model"], lab.density(name, "valid"), method="exact")
    return float(result["log_likelihood"])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--hidden", type=int, default=16)
    parser.add_argument("--rates", type=float, nargs="+", default=[0.001, 0.003, 0.01])
    size = parser.parse_args()
    lab = Lab(size)

    def row(title: str) -> list[str]:
        options = {**CONTENDERS[title], "hidden": size.hidden}
        best = [
            max(
                score(lab, name, {**options, "learning_rate": rate})
                for rate in size.rates
            )
            for name in DENSITY_SETS
        ]
        return [title, *(f"{value:.2f}" for value in best)]

    print_table(["Estimator", *DENSITY_SETS], lab.map(row, CONTENDERS))


if __name__ == "__main__":
    main()
