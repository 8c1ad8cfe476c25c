"""Redraws the three figures of Ma & Wang 2016, "Average Contrastive Divergence for Training
Restricted Boltzmann Machines". Needs matplotlib, and MNIST's IDX files in DATA/mnist."""

import argparse
import random
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from lab import Json, Lab, arguments, print_table

PLAIN_SGD: Json = {"optimizer": "sgd", "centering": False}
ITERATIONS = 10
WEIGHT_SCALES = (0.01, 1.0)
COLLAPSED = 10  # effective samples of 100

AVERAGED = {"ACD-1-2": "acd:k=1,l=2", "ACD-1-10": "acd:k=1,l=10"}
SMALL_FIGURES = {
    1: {"CD-1": "cd:k=1", "CD-10": "cd:k=10", "CD-20": "cd:k=20", **AVERAGED},
    2: {f"PCD-{k}": f"pcd:k={k},chains=10" for k in (1, 10, 20)} | AVERAGED,
}


def mnist_estimators(rate: float) -> dict[str, str]:
    return {
        "CD-1": "cd:k=1",
        "CD-10": "cd:k=10",
        "PCD": "pcd:k=1,chains=100",
        "FPCD": f"fpcd:k=1,chains=100,fast_rate={rate}",
        "ACD-1-10": "acd:k=1,l=10",
    }


def random_rows(lab: Lab, seed: int) -> Path:
    bits = random.Random(seed)
    path = lab.runs / f"random_{seed}.csv"
    path.write_text("".join(",".join(f"{bits.getrandbits(12):012b}") + "\n" for _ in range(100)))
    return path


def gradient_errors(lab: Lab, estimator: str, scale: float, seed: int) -> list[float]:
    run = lab.train(
        random_rows(lab, seed),
        estimator=estimator,
        hidden=10,
        batch_size=10,
        epochs=1,
        learning_rate=0.01,
        zero_biases=True,
        weight_scale=scale,
        gradient_error=True,
        log_entries=ITERATIONS,
        seed=seed,
        **PLAIN_SGD,
    )
    return [entry["gradient_error"] for entry in run["history"]]


def small_figure(lab: Lab, number: int, seeds: int) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    table = {name: [name] for name in SMALL_FIGURES[number]}
    for panel, scale in zip(panels, WEIGHT_SCALES, strict=True):
        for name, estimator in SMALL_FIGURES[number].items():
            runs = [gradient_errors(lab, estimator, scale, seed) for seed in range(seeds)]
            curve = [statistics.mean(errors) for errors in zip(*runs, strict=True)]
            panel.plot(range(1, ITERATIONS + 1), curve, ".-", label=name)
            means = [statistics.mean(run) for run in runs]
            error = statistics.stdev(means) / seeds**0.5
            table[name].append(f"{statistics.mean(means):.3f} ± {error:.3f}")
        panel.set(title=f"Initial weights of deviation {scale:g}", xlabel="Iteration")
        panel.set_ylim(bottom=0)
    panels[0].set_ylabel(f"Squared error, mean of {seeds} runs")
    panels[1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    save(figure, lab, number)
    print_table([f"Figure {number}", *(f"Weights {s:g}" for s in WEIGHT_SCALES)], table.values())


def train_mnist(lab: Lab, name: str, rate: float, steps: int, options: Json) -> Json:
    return lab.train(
        lab.data / "mnist/train-images-idx3-ubyte.gz",
        estimator=mnist_estimators(rate)[name],
        hidden=500,
        batch_size=100,
        learning_rate=rate,
        schedule="linear",
        validation_metric="ais",
        validation_steps=steps,
        **PLAIN_SGD,
        **options,
    )


def search_and_train(lab: Lab, size: argparse.Namespace, name: str) -> Json:
    """Chooses the rate on a twelfth of the training rows held out, then trains on them all."""
    brief: Json = {
        "epochs": size.search_epochs,
        "validation_fraction": 1 / 12,
        "log_entries": 1,
    }
    search = {
        rate: train_mnist(lab, name, rate, size.curve_steps, brief)["history"][-1]
        for rate in size.rates
    }
    rate = max(search, key=lambda rate: search[rate]["validation"])

    # The test rows are only logged; nothing is chosen by them.
    test = lab.data / "mnist/t10k-images-idx3-ubyte.gz"
    full: Json = {"epochs": size.epochs, "validation": test, "log_entries": size.points}
    run = train_mnist(lab, name, rate, size.curve_steps, full)
    final = lab.evaluate(run["model"], test, ais_steps=size.ais_steps)
    return {
        "name": name,
        "search": search,
        "rate": rate,
        "curve": run["history"],
        "final": final,
    }


def flag(entry: Json) -> str:
    return "†" if entry["effective_samples"] < COLLAPSED else ""


def mnist_figure(lab: Lab, size: argparse.Namespace) -> None:
    results = lab.map(lambda name: search_and_train(lab, size, name), mnist_estimators(0))
    figure, panel = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
    searches, finals = [], []
    for result in results:
        name, final = result["name"], result["final"]
        points = [(entry["epoch"], entry["validation"]) for entry in result["curve"]]
        (line,) = panel.plot(*zip(*points, strict=True), label=name)
        for point, entry in zip(points, result["curve"], strict=True):
            face = "white" if flag(entry) else line.get_color()
            panel.plot(*point, "o", color=line.get_color(), markerfacecolor=face, markersize=5)

        tried = result["search"].values()
        searches.append([name, *(f"{each['validation']:.1f}{flag(each)}" for each in tried)])
        finals.append(
            [
                name,
                result["rate"],
                f"{final['log_likelihood']:.1f}{flag(final)}",
                f"{final['effective_samples']:.0f}",
                f"{final['reverse_log_likelihood']:.1f}",
                f"{final['pseudo_likelihood']:.1f}",
                f"{final['reconstruction_error']:.1f}",
            ]
        )
    panel.set(xlabel="Epoch", ylabel="Test log-likelihood by AIS (nats)")
    panel.set_title(f"Hollow points have under {COLLAPSED} effective samples of 100")
    panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    save(figure, lab, 3)
    print_table(["Held-out log-likelihood at rate", *map(str, size.rates)], searches)
    header = [
        "Figure 3",
        "Rate",
        "AIS",
        "Effective samples",
        "Reverse AIS",
        "Pseudo-likelihood",
    ]
    print_table([*header, "Reconstruction error"], finals)


def save(figure: plt.Figure, lab: Lab, number: int) -> None:
    figure.savefig(lab.output / f"ma_wang_{number}.svg", metadata={"Date": None})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--figures", type=int, nargs="+", choices=(1, 2, 3), default=[1, 2, 3])
    parser.add_argument("--seeds", type=int, default=30, help="runs behind figures 1 and 2")
    parser.add_argument("--rates", type=float, nargs="+", default=[0.02, 0.06, 0.2])
    parser.add_argument("--search-epochs", type=int, default=3, help="for each rate")
    parser.add_argument("--epochs", type=int, default=30, help="at the chosen rate")
    parser.add_argument("--points", type=int, default=6, help="on each curve of figure 3")
    parser.add_argument("--curve-steps", type=int, default=4000, help="AIS, search and curves")
    parser.add_argument("--ais-steps", type=int, default=14500, help="AIS, final models")
    size = parser.parse_args()
    if size.seeds < 2:
        parser.error("a standard error needs --seeds 2 or more")

    lab = Lab(size)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "rbmkit", "font.size": 9})
    for number in size.figures:
        if number in SMALL_FIGURES:
            small_figure(lab, number, size.seeds)
        else:
            mnist_figure(lab, size)


if __name__ == "__main__":
    main()
