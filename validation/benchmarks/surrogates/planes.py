"""What the search costs where a plane is enough, or where there is nothing to find.

python -m validation.benchmarks.surrogates.planes --folder DATA
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from scipy.stats import gmean

import pyglmsens as gs
from pyglmsens import datasets
from validation.benchmarks.surrogates.problems import DESIGNS, Split

NOISE_SHAPES = ((30, 5), (100, 10), (200, 10), (100, 200))  # runs by inputs
NOISE_SETS = 10


def _at_random(X: pd.DataFrame, y: pd.Series, runs: int, design: int) -> Split:
    rows = np.random.default_rng(design).permutation(len(X))
    given = rows[:runs]
    fresh = rows[runs:]
    return Split(X.iloc[given], y.to_numpy()[given], X.iloc[fresh], y.to_numpy()[fresh], ())


def problems(folder: Path) -> Iterator[tuple[str, list[Split]]]:
    pin_cell = datasets.pin_cell()
    for runs in (100, 299):
        yield "pin cell", [_at_random(pin_cell.X, pin_cell.y, runs, design) for design in DESIGNS]
    riboflavin = pd.concat([pd.read_csv(folder / f"riboflavin_part{part}.csv") for part in (1, 2)], axis=1)
    for name, table, runs in (
        ("pwr_lattice_k", pd.read_csv(folder / "pwr_lattice_k.csv"), 100),
        ("eyedata", pd.read_csv(folder / "eyedata.csv"), 90),
        ("riboflavin", riboflavin, 55),
    ):
        yield name, [_at_random(table.iloc[:, :-1], table.iloc[:, -1], runs, design) for design in DESIGNS]
    office = datasets.building()
    yield "office", [_at_random(office.X, office.y, 600, design) for design in DESIGNS]


def unexplained(splits: list[Split], **options: Any) -> float:
    shares = []
    for design, split in zip(DESIGNS, splits, strict=True):
        study = gs.analyze(split.X, split.y, seed=design, n_boot=0, **options)
        shares.append(np.mean((study.predict(split.fresh_X) - split.fresh_y) ** 2) / np.var(split.fresh_y))
    return float(gmean(shares))


def on_noise(runs: int, inputs: int) -> str:
    studies = []
    for seed in range(1, NOISE_SETS + 1):
        stream = np.random.default_rng([runs, inputs, seed])
        X = stream.uniform(1, 2, (runs, inputs))
        studies.append(gs.analyze(X, stream.normal(10, 1, runs), seed=seed, n_boot=0))
    curved = sum(study.surrogate.slopes is None for study in studies)
    selected = np.mean([len(study.surrogate.used_inputs) for study in studies])
    explained = max(study.cv_r2 for study in studies)
    return f"| {runs} | {inputs} | {curved} of {NOISE_SETS} | {selected:.1f} | {explained:.2f} |"


def main(folder: Annotated[Path, typer.Option(help="Holds pwr_lattice_k, eyedata and riboflavin as CSV.")]) -> None:
    warnings.simplefilter("ignore", gs.FitWarning)  # some fresh runs lie far outside
    print("| Problem | Runs | degree=1 | Default | degree=2 with interactions |")
    for name, splits in problems(folder):
        quadratic = f"{unexplained(splits, degree=2, interactions=True):.3g}" if name == "pin cell" else ""
        shares = f"{unexplained(splits, degree=1):.3g} | {unexplained(splits):.3g} | {quadratic}"
        print(f"| {name} | {len(splits[0].y)} | {shares} |", flush=True)
    print("| Runs of noise | Inputs | Not a plane | Mean selected | Highest reported R2 |")
    for runs, inputs in NOISE_SHAPES:
        print(on_noise(runs, inputs), flush=True)


if __name__ == "__main__":
    typer.run(main)
