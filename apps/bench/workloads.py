"""What is timed. Each race pairs a job of the command with the same work done another way."""

import ctypes
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import inputs
import numpy as np
import peers
from command import Job
from inputs import Rows

AIS_STEPS = 2000
MOST_REPEATS = 11
SOURCE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Race:
    name: str
    job: Job
    against: str
    rival: Callable[[], float]
    must: float = 1
    products: float = 0  # multiply-adds in the dense form of the work
    most_repeats: int = MOST_REPEATS


def timed(work: Callable[..., object], *arguments: object, **named: object) -> Callable[[], float]:
    def seconds() -> float:
        start = time.perf_counter()
        work(*arguments, **named)
        return time.perf_counter() - start

    return seconds


class Workloads:
    def __init__(self, build: Path, folder: Path, images: Path, model: Path | None) -> None:
        self.build, self.folder, self.images = build, folder, images
        self.program = build / "bin" / "rbm"
        self.pixels = inputs.read_images(images)
        self.bits = (self.pixels > 127).astype(np.uint8)
        self.binary = inputs.saved(folder / "binary.npy", self.bits)
        self.few = inputs.saved(folder / "few.npy", self.bits[:200])
        self.model = model or self.trained("wide", peers.HIDDEN, 5)
        self.main = list(self.main_races())

    def train(self, data: Path, output: str = "model") -> Job:
        words = ["train", data, "-o", self.folder / output, "--checkpoint", ""]
        return Job(self.program, words, "train_seconds")

    def trained(self, name: str, hidden: int, epochs: int) -> Path:
        self.train(self.binary.path, name).having("--hidden", hidden, "--epochs", epochs).result()
        return self.folder / name

    def sgd_epoch(
        self,
        data: Path,
        estimator: str = "cd:k=1",
        hidden: int = peers.HIDDEN,
        batch: int = peers.BATCH,
        rate: float = peers.RATE,
    ) -> Job:
        return self.train(data).having(
            *(
                "--epochs",
                1,
                "--hidden",
                hidden,
                "--batch-size",
                batch,
                "--estimator",
                estimator,
            ),
            *("--optimizer", "sgd", "--learning-rate", rate, "--no-centering"),
        )

    def evaluate(self, model: Path, *words: object) -> Job:
        words = ("eval", model, self.few.path, "--no-reverse", *words)
        return Job(self.program, words, "compute_seconds")

    def ais(self) -> Job:
        return self.evaluate(self.model, "--method", "ais", "--ais-steps", AIS_STEPS)

    def long_chains(self) -> Job:
        return self.sgd_epoch(self.few.path, "pcd:k=100,chains=2000")

    def cd1_race(
        self,
        name: str,
        rows: Rows,
        hidden: int = peers.HIDDEN,
        batch: int = peers.BATCH,
    ) -> Race:
        job = self.sgd_epoch(rows.path, hidden=hidden, batch=batch)
        rival = timed(peers.cd_epoch, rows.values, hidden=hidden, batch=batch)
        most_repeats = 1 if rows.values.numel() > 2e8 else MOST_REPEATS
        products = 5 * rows.values.numel() * hidden
        return Race(name, job, "PyTorch", rival, products=products, most_repeats=most_repeats)

    def main_races(self) -> Iterator[Race]:
        data, epoch = self.binary.values, partial(self.sgd_epoch, self.binary.path)
        product = data.numel() * peers.HIDDEN
        rival = timed(peers.sklearn_epoch, data)
        yield Race("PCD-1 epoch", epoch("pcd:k=1"), "scikit-learn", rival, 5, 6 * product)
        yield Race(
            "CD-1 epoch",
            epoch(),
            "PyTorch",
            timed(peers.cd_epoch, data),
            3,
            5 * product,
        )
        rival = timed(peers.cd_epoch, data, k=10)
        yield Race("CD-10 epoch", epoch("cd:k=10"), "PyTorch", rival, 4, 23 * product)
        rival = timed(peers.cd_epoch, data, chains=10)
        yield Race("ACD-1-10 epoch", epoch("acd:k=1,l=10"), "PyTorch", rival, 4, 32 * product)

        pixels = self.pixels.astype(np.float32)
        grey = (pixels - pixels.mean(0)) / np.maximum(pixels.std(0), 1)
        real = inputs.saved(self.folder / "real.npy", grey)
        job = self.sgd_epoch(real.path, rate=peers.GAUSSIAN_RATE)
        job = job.having("--visible", "gaussian", "--no-standardize")
        rival = timed(peers.cd_epoch, real.values, gaussian=True)
        yield Race("Gaussian CD-1 epoch", job, "PyTorch", rival, 1.3, 5 * product)

        model = inputs.read_model(self.model)
        rival = timed(peers.ais, self.few.values, *model, AIS_STEPS)
        products = 2 * AIS_STEPS * peers.AIS_CHAINS * model[0].numel()
        yield Race("AIS, 100 chains, 2,000 steps", self.ais(), "PyTorch", rival, 4, products)

        narrow = self.trained("narrow", 20, 2)
        job = self.evaluate(narrow, "--method", "exact")

        def exact() -> float:
            start = time.perf_counter()
            log_z = peers.exact(*inputs.read_model(narrow))
            seconds = time.perf_counter() - start
            if abs(log_z - job.result()["log_z"]) > 1e-4:
                raise SystemExit(f"PyTorch's log Z of {log_z} differs from rbmkit's.")
            return seconds

        yield Race("Exact log Z, 20 hidden", job, "PyTorch, float64", exact, 20)

    def other_races(self, alignment: Path | None) -> Iterator[Race]:
        def rows(values: np.typing.NDArray[np.generic]) -> Rows:
            return inputs.saved(self.folder / "other.npy", values.astype(np.uint8))

        job = self.train(self.binary.path).having("--hidden", peers.HIDDEN, "--epochs", 1)
        rival = timed(peers.pcd_epoch, self.binary.values, 5, 100, True)
        yield Race("Default options (PCD-5, Adam, centring)", job, "PyTorch", rival)
        if inputs.FASHION.exists():
            fashion = inputs.read_images(inputs.FASHION) > 127
            yield self.cd1_race("CD-1, Fashion-MNIST", rows(fashion))
        yield self.cd1_race("CD-1, inverted images", rows(1 - self.bits))
        yield self.cd1_race("CD-1, batch 10, 20,000 rows", rows(self.bits[:20000]), batch=10)
        yield self.cd1_race("CD-1, batch 2,000", self.binary, batch=2000)
        rival = timed(peers.pcd_epoch, self.few.values, 100, 2000, False)
        yield Race("PCD-100, 2,000 chains, 2 updates", self.long_chains(), "PyTorch", rival)
        random = np.random.default_rng(0)
        small = rows(random.random((60000, 12)) < 0.5)
        yield self.cd1_race("CD-1, 12 × 10, batch 10", small, hidden=10, batch=10)
        wide = rows(random.random((2000, 40000), np.float32) < 0.13)
        yield self.cd1_race("CD-1, 40,000 × 200, 2,000 rows", wide, hidden=200)
        yield self.cd1_race("CD-1, ten times the rows", rows(np.tile(self.bits, (10, 1))))

        family = inputs.read_alignment(alignment, self.folder)
        job = self.sgd_epoch(family.path).having("--sequence-identity", 0)
        rival = timed(peers.cd_epoch, family.values, states=len(inputs.RESIDUES))
        name = f"Categorical CD-1, {family.path.name}"
        yield Race(name, job, "PyTorch", rival, 3, 5 * family.values.numel() * peers.HIDDEN)

    def scaling_races(self) -> Iterator[Race]:
        for race in self.main:
            one, two = (race.job.having("--threads", count) for count in (1, 2))
            yield Race(f"{race.name}, 2 threads", two, "1 thread", one.seconds, 1.7)
        # What the machine itself gains from its second core, with nothing shared and no waiting.
        one = self.sgd_epoch(self.binary.path).having("--threads", 1)
        yield Race("Two CD-1 epochs side by side", replace(one, copies=2), "one", one.seconds, 0)
        if not shutil.which("mpirun") or not (self.build / "lib" / "rbm_mpi.so").exists():
            print("Skipping the rows for 2 ranks: this build has no MPI.")
            return
        for name, job, must in (
            ("PCD-100, 2,000 chains, 2 updates", self.long_chains(), 1.8),
            ("AIS, 100 chains", self.ais(), 1.8),
            ("CD-1 epoch", self.sgd_epoch(self.binary.path), 0),
        ):
            one, two = (job.having("--threads", 1, ranks=count) for count in (1, 2))
            yield Race(f"{name}, 2 ranks", two, "1 rank", one.seconds, must)

    def outside_race(self) -> Race:
        """CD compiled by a bare compiler call on the public headers, against the built-in one."""
        plugin = self.folder / "outside.so"
        source = SOURCE / "plugins" / "estimators" / "cd" / "cd.cpp"
        flags = ["-std=c++20", "-O2", "-shared", "-fPIC", f"-I{SOURCE}/core/include"]
        subprocess.run(["c++", *flags, str(source), "-o", str(plugin)], check=True)
        job = self.sgd_epoch(self.binary.path)
        outside = job.having("--plugin-path", plugin)
        return Race("CD-1, plugin built outside the tree", outside, "built in", job.seconds, 0)

    def csv_rates(self, repeats: int) -> Iterator[tuple[str, list[float]]]:
        """Megabytes per second through rbm_data_read, on one thread."""
        library = ctypes.CDLL(str(self.build / "lib" / "librbm.so"))
        context, table, path = (
            ctypes.c_void_p(),
            ctypes.c_void_p(),
            self.folder / "table.csv",
        )
        library.rbm_context_create(None, ctypes.byref(context))

        def read() -> None:
            if library.rbm_data_read(context, bytes(path), None, ctypes.byref(table)) != 0:
                raise SystemExit(f"{path} could not be read.")
            library.rbm_data_destroy(table)

        reals = np.random.default_rng(0).normal(size=(100000, 40))
        for name, values, form in (
            ("reals", reals, "%.7g"),
            ("0/1", self.bits[:20000], "%d"),
        ):
            np.savetxt(path, values, form, ",")
            yield (
                name,
                [path.stat().st_size / 1e6 / timed(read)() for _ in range(repeats)],
            )
        library.rbm_context_destroy(context)
