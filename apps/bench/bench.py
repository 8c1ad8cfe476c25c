"""Times rbmkit and its peers in alternation, and prints Markdown tables of median ratios."""

import argparse
import os
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import inputs
import peers
import sklearn
import torch
from command import Job
from workloads import MOST_REPEATS, Race, Workloads, timed

PARTS = ("main", "other", "scaling", "memory", "reading")
SHORT_RACE_SECONDS = 30  # quick rows are the noisiest, so they are repeated for this long


def best_multiply_adds_per_second() -> float:
    size = 3072
    a, b, out = torch.rand(size, size), torch.rand(size, size), torch.empty(size, size)
    return size**3 / min(timed(torch.mm, a, b, out=out)() for _ in range(5))


def print_setting(work: Workloads, rate: float) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    simd = Job(work.program, ["plugins"], "").result().get("simd", "")
    version = subprocess.check_output([work.program, "--version"], text=True).strip()
    print(f"{processor[1] if processor else platform.machine()}, {simd}", end=", ")
    print(f"{len(os.sched_getaffinity(0))} cores, best sgemm {2 * rate / 1e9:.0f} GFLOP/s")
    blas = "with" if "BLAS_INFO=mkl" in torch.__config__.show() else "without"
    print(f"{version}, PyTorch {torch.__version__} {blas} MKL, scikit-learn {sklearn.__version__}")
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        print(f"OPENBLAS_CORETYPE is {forced}, which may slow dense products on either side.")
    print(f"{work.images}: {len(work.bits):,} rows, {work.bits.mean():.0%} of pixels on")


def print_races(races: Iterable[Race], repeats: int, only: str, rate: float) -> None:
    print("\n| Work | rbmkit | Against | Its time | Ratio (range) | Target | Dense floor |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for race in races:
        if not re.search(only, race.name):
            continue
        ours: list[float] = []
        theirs: list[float] = []
        start = time.perf_counter()
        for done in range(race.most_repeats):
            if done >= repeats and time.perf_counter() - start > SHORT_RACE_SECONDS:
                break
            ours.append(race.job.seconds())
            theirs.append(race.rival())
            time.sleep(0.3)  # until the peer's idle threads stop spinning
        ratios = [slow / fast for fast, slow in zip(ours, theirs, strict=True)]
        target = f"{race.must:g}×{'' if median(ratios) >= race.must else ', missed'}"
        cells = (
            race.name,
            f"{median(ours):.3g} s",
            race.against,
            f"{median(theirs):.3g} s",
            f"**{median(ratios):.2f}×** ({min(ratios):.2f}–{max(ratios):.2f})",
            target if race.must else "",
            f"{race.products / rate:.3g} s" if race.products else "",
        )
        print("|", " | ".join(cells), "|", flush=True)


def print_memory(work: Workloads) -> None:
    print("\n| Training on the images | Peak resident memory |\n|---|--:|")
    defaults = work.train(work.images).having("--hidden", peers.HIDDEN, "--epochs", 1)
    many_chains = defaults.having("--estimator", "acd:l=100")
    for name, job in (("Default options", defaults), ("`acd:l=100`", many_chains)):
        print(f"| {name} | {job.peak_megabytes():.0f} MB |", flush=True)


def print_reading(work: Workloads, repeats: int) -> None:
    print("\n| CSV of | Reading speed (range) |\n|---|--:|")
    for name, rates in work.csv_rates(repeats):
        print(f"| {name} | {median(rates):.0f} MB/s ({min(rates):.0f}–{max(rates):.0f}) |")


def main() -> None:
    parser = argparse.ArgumentParser("./run bench", description=__doc__)
    parser.add_argument("images", nargs="?", type=Path, default=inputs.FASHION, help="an IDX file")
    parser.add_argument("--model", type=Path, help="for AIS; by default one is trained")
    parser.add_argument("--alignment", type=Path, help="aligned FASTA; by default a random one")
    parser.add_argument("--repeats", type=int, default=3, help="the fewest pairs of runs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for path in (args.images, args.model, args.alignment):
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    if not 1 <= args.repeats <= MOST_REPEATS:
        parser.error(f"--repeats must be from 1 to {MOST_REPEATS}")

    with tempfile.TemporaryDirectory() as folder:
        work = Workloads(args.build.resolve(), Path(folder), args.images, args.model)
        peers.cd_epoch(work.binary.values[:1000])  # starts the thread pool and the BLAS
        rate = best_multiply_adds_per_second()
        print_setting(work, rate)
        if "main" in args.parts:
            print_races(work.main, args.repeats, args.only, rate)
        if "other" in args.parts:
            print_races(work.other_races(args.alignment), args.repeats, args.only, rate)
        if "scaling" in args.parts:
            races = [*work.scaling_races(), work.outside_race()]
            print_races(races, args.repeats, args.only, rate)
        if "memory" in args.parts:
            print_memory(work)
        if "reading" in args.parts:
            print_reading(work, args.repeats)


if __name__ == "__main__":
    main()
