"""Time pyglmsens beside R's glmnet and other solvers: python -m validation.benchmarks.gaussian --help"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure
from rpy2 import robjects
from threadpoolctl import threadpool_limits

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from pyglmsens.present.plots.canvas import BLUE, GREY, RED
from validation.benchmarks.against_peers import time_peers
from validation.benchmarks.workloads import WORKLOADS, drawn_workloads, fastest, markdown
from validation.simulate import sparse_linear

_ONE, _ALL = "Against R", "With all cores"


def in_r(X: Floats, y: Floats) -> tuple[Any, Any]:
    return robjects.r.matrix(robjects.FloatVector(X.ravel(order="F")), nrow=len(X)), robjects.FloatVector(y)


def _speed_ups(t: dict[str, float]) -> dict[str, float]:
    return {"Seconds": t["ours"], "R's seconds": t["R"], _ONE: t["R"] / t["ours"], _ALL: t["R"] / t["threads"]}


def floor(X: Floats, cv: gs.CVResult) -> float:
    """Return BLAS's time for the work that R's iterates cannot avoid.

    That is the product of each column that enters with every column, once for all folds, and in each sweep of each
    fit one read of the active columns' triangle.
    """
    path = cv.fit
    entered = np.logical_or.accumulate(path.beta != 0, axis=1)
    inside = X[:, entered[:, -1]]
    outside = X[:, ~entered[:, -1]]
    products = fastest({"products": lambda: (inside.T @ inside, inside.T @ outside)}, 0.1)["products"]
    triangles = {k: np.ones((size // 2, size)) for k, size in enumerate(entered.sum(axis=0)[::5])}
    reads = fastest({k: partial(np.dot, one, np.ones(one.shape[1])) for k, one in triangles.items()}, 0.002)
    return products + (cv.foldid.max() + 1) * path.npasses * float(np.mean(list(reads.values())))


def time_cross_validation(X: Floats, y: Floats, seed: int, seconds: float) -> dict[str, Any]:
    r_data = in_r(X, y)
    ours = gs.cv_glmnet(X, y, seed=seed)
    r_curves = []
    runs = {
        "ours": lambda: gs.cv_glmnet(X, y, seed=seed, n_jobs=1),
        "threads": lambda: gs.cv_glmnet(X, y, seed=seed),
        "R": lambda: r_curves.append(np.array(robjects.r["cross_validate"](*r_data, seed))),
    }
    t = fastest(runs, seconds)
    difference = f"{np.abs(ours.cvm / r_curves[0] - 1).max():.0e}"
    return _speed_ups(t) | {"Times the floor": t["ours"] / floor(X, ours), "cvm differs by": difference}


def time_ranking(X: Floats, y: Floats, seed: int, seconds: float) -> dict[str, Any]:
    """Return times per resample."""
    # The time per resample does not depend on their number, so there are fewer of the slow ones.
    ours, theirs = (20, 20) if X.size < 100_000 else (8, 2)
    r_data = in_r(X, y)
    counts = {"ours": ours, "threads": ours, "R": theirs}
    runs = {
        "ours": lambda: gs.stable_ranking(X, y, n_boot=ours, seed=seed, n_jobs=1),
        "threads": lambda: gs.stable_ranking(X, y, n_boot=ours, seed=seed),
        "R": lambda: robjects.r["bootstrap_loop"](*r_data, seed, theirs),
    }
    return _speed_ups({name: spent / counts[name] for name, spent in fastest(runs, seconds).items()})


def draw(tables: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure((2 + 3 * len(tables), 3.8), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    for ax, (title, table) in zip(panels, tables.items(), strict=True):
        labels = {_ONE: "One thread", _ALL: "All cores"} if _ONE in table else {}
        for column, colour in zip(labels or ("Cross-validation", "Single path"), (BLUE, RED), strict=True):
            ax.semilogx(table[column], table.index, "o", color=colour, label=labels.get(column, column))
        ax.axvline(1, color=GREY)
        ax.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
        ax.set(title=title, xlabel="Times as fast as " + ("R" if labels else "the closest peer"))
        ax.grid(alpha=0.3)
        ax.legend(fontsize=8, loc="upper right")
    panels[0].invert_yaxis()
    return figure


def main(
    seed: int = 1,
    stretch: Annotated[float, typer.Option(help="Multiply rows and divide columns by this, for other shapes.")] = 1.0,
    only: Annotated[str, typer.Option(help="Run the workloads whose label contains this.")] = "",
    drawn: Annotated[int, typer.Option(help="Use this many shapes drawn from the seed, not the fixed ones.")] = 0,
    cv: bool = True,
    ranking: bool = True,
    peers: Annotated[Path | None, typer.Option(help="A Python that has adelie, celer, glmstar and skglm.")] = None,
    seconds: Annotated[float, typer.Option(help="Repeat each call for this long and keep its best time.")] = 1.0,
    figure: Annotated[Path | None, typer.Option(help="Draw the speed-ups to this file.")] = None,
) -> None:
    """Print Markdown tables of seconds and speed-ups. R and the peers get one thread."""
    robjects.r.source(str(Path(__file__).with_suffix(".R")))
    warm_up = sparse_linear(50, 10, 3, 0.8, 0)
    gs.stable_ranking(warm_up.X, warm_up.y, n_boot=1)
    workloads = drawn_workloads(drawn, seed) if drawn else WORKLOADS
    labelled = {f"{one.name}, {round(one.n * stretch)} x {round(one.p / stretch)}": one for one in workloads}
    chosen = {label: one for label, one in labelled.items() if only.lower() in label.lower()}
    timers = {
        "cv_glmnet": cv and time_cross_validation,
        "stable_ranking, per resample": ranking and time_ranking,
        "Against the peers": peers and partial(time_peers, peers),
    }
    tables = {}
    for title, timer in timers.items():
        if timer:
            with threadpool_limits(1):
                rows = [timer(*one.data(seed, stretch), seed, seconds) for one in chosen.values()]
            table = tables[title] = pd.DataFrame(rows, pd.Index(chosen, name=title))
            speed_ups = table.filter([_ONE, _ALL, "Cross-validation", "Single path"])
            print(markdown(table))
            print("Geometric means:", np.exp(np.log(speed_ups).mean()).round(1).to_dict())
            print("Least:", speed_ups.min().round(1).to_dict(), end="\n\n", flush=True)
    if figure:
        draw(tables).savefig(figure, dpi=90)


if __name__ == "__main__":
    typer.run(main)
