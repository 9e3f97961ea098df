"""The share of the variance that each surrogate leaves unexplained on fresh runs.

python -m validation.benchmarks.surrogates.accuracy --folder DATA --cache CACHE [--set-aside]
"""

import time
import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from validation.benchmarks.surrogates.indices import worst_total_error
from validation.benchmarks.surrogates.peers import PEERS, peer_result
from validation.benchmarks.surrogates.problems import (
    DESIGNS,
    LEAST_UNEXPLAINED,
    SET_ASIDE,
    TUNED_ON,
    Function,
    Problem,
)

WELL_EXPLAINED = 0.01  # the unexplained share below which the Sobol' indices are checked


def one_design(problem: Problem, design: int, folder: Path, cache: Path) -> dict[str, float]:
    split = problem.split(design, folder)
    started = time.process_time()
    study = gs.analyze(split.X, split.y, seed=design, n_boot=0, n_jobs=1)
    seconds = time.process_time() - started
    plane = gs.analyze(split.X, split.y, degree=1, seed=design, n_boot=0, n_jobs=1)
    with warnings.catch_warnings(action="ignore", category=gs.FitWarning):  # some fresh runs lie far outside
        ours = split.unexplained(study.predict(split.fresh_X))
        row = {"plane": split.unexplained(plane.predict(split.fresh_X)), "ours": ours}
    # The reported error is that of noisy runs, and the fresh ones have no noise.
    reported = max(study.cv_rmse**2 / np.var(split.fresh_y), LEAST_UNEXPLAINED)
    row |= {"reported": reported / (ours + split.noise_share), "seconds": seconds, "index error": np.nan}
    if isinstance(problem, Function) and min(ours, 1 - study.cv_r2) < WELL_EXPLAINED:
        row["index error"] = worst_total_error(study, problem)
    return row | {peer: peer_result(peer, problem, design, folder, cache)["unexplained"] for peer in PEERS}


def one_problem(problem: Problem, folder: Path, cache: Path) -> pd.Series:
    """Return geometric means over the designs, but the worst error of any index."""
    designs = pd.DataFrame([one_design(problem, design, folder, cache) for design in DESIGNS])
    row = designs.drop(columns="index error").apply(gmean)
    row["index error"] = designs["index error"].max()
    row["gain"] = row[list(PEERS)].min() / row["ours"]
    return row


def main(
    folder: Annotated[Path, typer.Option(help="Holds the files of pyMAISE, named as in problems.py.")],
    cache: Annotated[Path, typer.Option(help="Where the peers' results are kept between runs.")],
    set_aside: Annotated[bool, typer.Option(help="Run the problems that are never tuned to.")] = False,
) -> None:
    shown = ["plane", *PEERS, "ours", "gain", "reported", "index error", "seconds"]
    print("| Problem | Runs | " + " | ".join(shown) + " |")
    rows = []
    with threadpool_limits(1):
        for problem in SET_ASIDE if set_aside else TUNED_ON:
            rows.append(one_problem(problem, folder, cache))
            cells = " | ".join(f"{rows[-1][name]:.2g}" for name in shown)
            print(f"| {problem.name} | {problem.runs} | {cells} |", flush=True)
    table = pd.DataFrame(rows)
    for rival in ("plane", *PEERS):
        print(f"{gmean(table[rival] / table.ours):.3g} times less unexplained than {rival}")
    print(f"{gmean(table.gain):.3g} times less than the best peer of each row, and at worst {table.gain.min():.2g}")
    print(f"The reported error is {gmean(table.reported):.2f} of the true one")
    print(f"No total Sobol' index is more than {table['index error'].max():.3f} from the truth")


if __name__ == "__main__":
    typer.run(main)
