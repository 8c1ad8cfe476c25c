import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np


def test_the_density_study_prints_its_table(root, bars, tmp_path):
    (tmp_path / "density").mkdir()
    for split in ("train", "valid", "test"):
        with gzip.open(tmp_path / f"density/nltcs.{split}.data.gz", "wt") as file:
            np.savetxt(file, np.tile(bars, (10, 1)), fmt="%d", delimiter=",")
    rbm = Path(os.environ["RBM_LIBRARY"]).parents[1] / "bin/rbm"
    study = [sys.executable, "-B", root / "apps/examples/studies/density.py", tmp_path]
    size = ["--sets", "nltcs", "--hidden", "8", "--updates", "1000"]
    table = subprocess.check_output([*study, "-o", tmp_path, "--rbm", rbm, *size], text=True)
    validation, test = table.splitlines()[2].split(" | ")[2:4]
    assert test.startswith(f"{validation} ± ")  # the splits hold the same rows
    assert -11 < float(validation) < -2.76
