"""Time pyglmsens beside R's glmnet and scikit-learn: python -m validation.benchmark --help"""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rpy2 import robjects
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from pyglmsens.core.arrays import Floats
from validation.simulate import sparse_linear


@dataclass(frozen=True)
class Workload:
    name: str
    n: int
    p: int
    nonzero: int
    r2: float
    correlation: float = 0.0
    uniform: bool = False
    squares: bool = False

    def data(self, seed: int, stretch: float) -> tuple[Floats, Floats]:
        n, p = round(self.n * stretch), round(self.p / stretch)
        drawn = sparse_linear(n, p, self.nonzero, self.r2, seed, correlation=self.correlation, uniform=self.uniform)
        if not self.squares:
            return drawn.X, drawn.y
        X = drawn.X.copy()
        X[:, p - p // 2 :] = (X[:, : p // 2] ** 2 - 1) / 0.8**0.5
        return X, drawn.y + (X - drawn.X) @ drawn.beta


WORKLOADS = [
    *(Workload("Building", n, 1106, 120, 0.97, uniform=True) for n in (200, 800, 1600, 6000)),
    Workload("With squares", 2500, 2212, 130, 0.97, uniform=True, squares=True),
    Workload("Pin cell", 299, 299, 40, 0.99, uniform=True),
    Workload("Small", 100, 20, 5, 0.8),
    Workload("Tall", 100_000, 200, 30, 0.8),
    Workload("Correlation 0.9", 1000, 500, 20, 0.8, correlation=0.9),
    Workload("Wide", 200, 20_000, 20, 0.8),
]


def fastest(runs: dict[str, Callable[[], Any]], seconds: float) -> dict[str, float]:
    """Return each call's best wall time, taking turns until each has had ``seconds`` or 30 runs."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    while due := [name for name, spent in times.items() if sum(spent) < seconds and len(spent) < 30]:
        for name in due:
            start = time.perf_counter()
            runs[name]()
            times[name].append(time.perf_counter() - start)
    return {name: min(spent) for name, spent in times.items()}


def in_r(X: Floats, y: Floats) -> tuple[Any, Any]:
    return robjects.r.matrix(robjects.FloatVector(X.ravel(order="F")), nrow=len(X)), robjects.FloatVector(y)


def time_cross_validation(X: Floats, y: Floats, seed: int, seconds: float) -> tuple[dict[str, float], float]:
    r_data, ours = in_r(X, y), gs.cv_glmnet(X, y, seed=seed)
    peer = LassoCV(alphas=ours.lambdas, cv=PredefinedSplit(ours.foldid))
    standardised, r_curves = (X - X.mean(axis=0)) / X.std(axis=0), []
    runs = {
        "ours": lambda: gs.cv_glmnet(X, y, seed=seed, n_jobs=1),
        "threads": lambda: gs.cv_glmnet(X, y, seed=seed),
        "R": lambda: r_curves.append(np.array(robjects.r["cross_validate"](*r_data, seed))),
        "LassoCV": lambda: peer.fit(standardised, y),
    }
    return fastest(runs, seconds), float(np.abs(ours.cvm / r_curves[0] - 1).max())


def time_ranking(X: Floats, y: Floats, seed: int, seconds: float) -> dict[str, float]:
    """Return times per resample."""
    # R's time per resample does not depend on their number, so it gets fewer of the slow ones.
    r_data, counts = in_r(X, y), {"ours": 20, "threads": 20, "R": 20 if X.size < 300_000 else 3}
    runs = {
        "ours": lambda: gs.stable_ranking(X, y, n_boot=counts["ours"], seed=seed, n_jobs=1),
        "threads": lambda: gs.stable_ranking(X, y, n_boot=counts["threads"], seed=seed),
        "R": lambda: robjects.r["bootstrap_loop"](*r_data, seed, counts["R"]),
    }
    return {name: spent / counts[name] for name, spent in fastest(runs, seconds).items()}


def main(
    seed: int = 1,
    stretch: Annotated[float, typer.Option(help="Multiply rows and divide columns by this, for other shapes.")] = 1.0,
    only: Annotated[str, typer.Option(help="Run the workloads whose label contains this.")] = "",
    cv: bool = True,
    ranking: bool = True,
    seconds: Annotated[float, typer.Option(help="Repeat each call for this long and keep its best time.")] = 1.5,
) -> None:
    """Print Markdown tables of seconds and speed-ups. R and scikit-learn get one thread."""
    robjects.r.source(str(Path(__file__).with_suffix(".R")))
    warnings.filterwarnings("ignore", module="sklearn")
    warm_up = sparse_linear(50, 10, 3, 0.8, 0)
    gs.stable_ranking(warm_up.X, warm_up.y, n_boot=1)
    tables = {"cv_glmnet": cv, "stable_ranking, per resample": ranking}
    for title in (title for title, wanted in tables.items() if wanted):
        extra = ["LassoCV", "Against LassoCV", "cvm differs by"] if title == "cv_glmnet" else []
        header = [title, "One thread", "R", "Against R", "Gain from threads", *extra]
        print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
        ratios = []
        for workload in WORKLOADS:
            label = f"{workload.name}, {round(workload.n * stretch)} x {round(workload.p / stretch)}"
            if only.lower() not in label.lower():
                continue
            X, y = workload.data(seed, stretch)
            with threadpool_limits(1):
                if extra:
                    t, difference = time_cross_validation(X, y, seed, seconds)
                    more = [f"{t['LassoCV']:.3g}", f"{t['LassoCV'] / t['ours']:.1f}x", f"{difference:.0e}"]
                else:
                    t, more = time_ranking(X, y, seed, seconds), []
            ratios.append(t["R"] / t["ours"])
            gain = t["ours"] / t["threads"]
            cells = [label, f"{t['ours']:.3g}", f"{t['R']:.3g}", f"{ratios[-1]:.1f}x", f"{gain:.2f}x", *more]
            print("| " + " | ".join(cells) + " |", flush=True)
        print(f"\nAgainst R: geometric mean {np.exp(np.log(ratios).mean()):.1f}x, least {min(ratios):.1f}x.")


if __name__ == "__main__":
    typer.run(main)
