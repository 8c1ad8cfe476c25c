"""Test log-likelihoods on the binary density benchmarks. The size and the penalty are
chosen on the validation split; the test split is read once, for the winner."""

import argparse
import gzip

from lab import DENSITY_SETS, Json, Lab, arguments, print_table

PENALTIES: list[Json] = [{}, {"l1": 3e-4}, {"l1": 2e-3}, {"l1": 6e-3}, {"l2": 1e-2}]
BATCH_SIZE = 100


def trial(lab: Lab, size: argparse.Namespace, name: str, options: Json) -> Json:
    data = lab.density(name, "train")
    rows = gzip.decompress(data.read_bytes()).count(b"\n")
    run = lab.train(
        data,
        batch_size=BATCH_SIZE,
        epochs=max(1, size.updates * BATCH_SIZE // rows),
        validation=lab.density(name, "valid"),
        validation_metric="likelihood",
        validation_steps=size.search_steps,
        log_entries=1,
        **options,
    )
    return {
        "options": options,
        "model": run["model"],
        "score": run["history"][-1]["validation"],
    }


def search(lab: Lab, size: argparse.Namespace, name: str) -> Json:
    """The penalty at the middle size, then the size with that penalty."""

    def best(candidates: list[Json]) -> Json:
        return max(
            (trial(lab, size, name, each) for each in candidates),
            key=lambda t: t["score"],
        )

    middle = size.hidden[len(size.hidden) // 2]
    penalised = best([{"hidden": middle, **penalty} for penalty in PENALTIES])["options"]
    return best([{**penalised, "hidden": hidden} for hidden in size.hidden])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", choices=DENSITY_SETS, default=DENSITY_SETS)
    parser.add_argument("--hidden", type=int, nargs="+", default=[32, 96, 256])
    parser.add_argument("--updates", type=int, default=10000, help="in each training run")
    parser.add_argument("--search-steps", type=int, default=4000, help="AIS, on validation")
    parser.add_argument("--ais-steps", type=int, default=14500, help="AIS, on test")
    size = parser.parse_args()
    lab = Lab(size)

    def row(name: str) -> list[str]:
        winner = search(lab, size, name)
        test = lab.evaluate(winner["model"], lab.density(name, "test"), ais_steps=size.ais_steps)
        annealed = test["method"] == "ais"
        return [
            name,
            ", ".join(f"{key} {value:g}" for key, value in winner["options"].items()),
            f"{winner['score']:.2f}",
            f"{test['log_likelihood']:.2f} ± {test['log_likelihood_se']:.2f}",
            f"{test['reverse_log_likelihood']:.2f}" if annealed else "exact",
            f"{test['effective_samples']:.0f}" if annealed else "",
        ]

    header = ["Set", "Chosen", "Validation", "Test", "Reverse AIS", "Effective samples"]
    print_table(header, lab.map(row, size.sets))


if __name__ == "__main__":
    main()
