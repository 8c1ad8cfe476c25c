"""Builds the plugin templates and examples against an installed prefix alone, and uses them.

Usage: installed.py CMAKE BUILD_DIRECTORY
"""

import json
import math
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
REFERENCE = SOURCE / "tests" / "reference"
ROWS = REFERENCE / "binary_12.csv"


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def independent_likelihood() -> float:
    """The best that a model of ROWS without weights can do."""
    rows = [line.split(",") for line in ROWS.read_text().split()]
    logs = (
        math.log(column.count(x) / len(rows)) for column in zip(*rows, strict=True) for x in column
    )
    return sum(logs) / len(rows)


def write_two_modes(model: Path, rows: Path) -> None:
    """A 6 x 4 model that favours all ones over all zeros, and data in the lesser mode."""
    weight = 2.2
    tensors = {
        "weights": ([6, 4], [weight] * 24),
        "visible.bias": ([6], [0.2 - 2 * weight] * 6),
        "hidden.bias": ([4], [-3 * weight] * 4),
    }
    header, data = {}, b""
    for name, (shape, values) in tensors.items():
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    model.write_bytes(struct.pack("<Q", len(text)) + text + data)
    rows.write_text("0,0,0,0,0,0\n" * 100)


class Installation:
    def __init__(self, cmake: Path, build: Path, root: Path) -> None:
        self.cmake, self.root, self.prefix = cmake, root, root / "prefix"
        self.rbm = self.prefix / "bin" / "rbm"
        run(cmake, "--install", build, "--prefix", self.prefix)

    def build_and_train(self, name: str, *flags: str) -> None:
        """The project's own test is the conformance suite."""
        project = self.root / name
        build = project / "build"
        prefix = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        run(self.cmake, "-S", project, "-B", build, prefix, "-DCMAKE_BUILD_TYPE=None")
        run(self.cmake, "--build", build)
        ctest = self.cmake.with_name("ctest")
        run(ctest, "--test-dir", build, "--output-on-failure", "--no-tests=error")

        model, found = project / "model.safetensors", f"--plugin-path={build}"
        run(
            self.rbm,
            "train",
            ROWS,
            "-o",
            model,
            "--hidden=4",
            "--epochs=300",
            found,
            *flags,
        )
        score = json.loads(run(self.rbm, "eval", model, ROWS, found, "--json"))["log_likelihood"]
        print(f"{name}: log-likelihood {score:.2f}")
        assert score > independent_likelihood() + 0.5

    def compare_with_cd(self, model: Path, rows: Path, repeats: int) -> tuple[float, float]:
        """The squared biases of coupled chains and of CD-10, in standard errors."""
        found = f"--plugin-path={self.root / 'coupled' / 'build'}"
        specs = ["--estimator=coupled:k=1,max_steps=100000", "--estimator=cd:k=10"]
        flags = [found, *specs, f"--repeats={repeats}", "--threads=1", "--json"]
        results: list[dict[str, Any]] = json.loads(run(self.rbm, "diagnose", model, rows, *flags))[
            "estimators"
        ]
        print(json.dumps(results))
        assert results[0]["metrics"]["stopping_time"] >= 2
        assert results[0]["metrics"]["truncated"] == 0
        coupled, cd = (r["bias_squared"] / r["bias_squared_se"] for r in results)
        return coupled, cd


def check(installation: Installation) -> None:
    root = installation.root
    flags = {
        "estimator": "--estimator",
        "sampler": "--sampler",
        "unit": "--hidden-type",
    }
    for kind, flag in flags.items():
        run(installation.rbm, "new-plugin", kind, f"my_{kind}", cwd=root)
        installation.build_and_train(f"my_{kind}", f"{flag}=my_{kind}")
    for folder, name in {"plugin_c": "plain_cd", "coupled": "coupled"}.items():
        shutil.copytree(SOURCE / "apps" / "examples" / folder, root / folder)
        installation.build_and_train(folder, f"--estimator={name}")

    strong = REFERENCE / "bernoulli_strong.safetensors"
    coupled, _ = installation.compare_with_cd(strong, ROWS, 2000)
    # The corrected squared bias is below zero only by noise, so only a high value is a fault.
    assert coupled < 3

    model, rows = root / "two_modes.safetensors", root / "zeros.csv"
    write_two_modes(model, rows)
    coupled, cd = installation.compare_with_cd(model, rows, 500)
    assert coupled < 3
    assert cd > 10


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Installation(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch)))
