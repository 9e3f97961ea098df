"""Lin and Yu's tables and figures, from the stored runs: python -m validation.studies.building.study"""

import time
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from matplotlib import ticker
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.linear_model import orthogonal_mp

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from pyglmsens.present.plots.canvas import BLUE, COLOURS, GREY, RED
from validation.benchmarks.workloads import markdown

# The runs' order is random. The last 2000 judge, and training sets are those just before them: so up to 2200 runs
# none is among the first 3800, on which the default's settings were chosen.
_TRAINING = 6000
_TABLES = ((1, 1600), (2, 2500))  # the degree and runs of the paper's two tables
_SECONDS_A_RUN = 0.9  # EnergyPlus, on one core
_SIZES = (200, 400, 800, 1600, 2500, 4000, 6000)
_RANKED_SIZES = (200, 800)
_RANKED_SETS = 3
_METHODS = {
    "LS": {"method": "ols"},
    "OMP": {"method": "omp"},
    "Lasso": {"method": "lasso"},
    "Adaptive Lasso": {},
    "R users' recipe": {"tuning": "glmnet"},
}


def _mape(predicted: Floats, y: pd.Series) -> float:
    return 100 * np.abs(predicted / y[_TRAINING:] - 1).mean()


def errors(X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    rows = []
    for degree, n, (name, options) in product((1, 2), _SIZES, _METHODS.items()):
        train = slice(_TRAINING - n, _TRAINING)
        start = time.perf_counter()
        study = gs.analyze(X[train], y[train], degree=degree, n_boot=0, seed=1, **options)
        seconds = time.perf_counter() - start
        mape = _mape(study.predict(X[_TRAINING:]), y)
        rows.append((degree, n, name, mape, np.count_nonzero(study.fit.beta), seconds))
    return pd.DataFrame(rows, columns=["degree", "n", "method", "MAPE, %", "Terms selected", "Seconds"])


def variants(X: pd.DataFrame, y: pd.Series) -> None:
    """Print what two other settings of the adaptive Lasso give in the paper's two tables."""
    squares = np.hstack([X, (X - X.mean()) ** 2])
    for name, columns, n, gamma in (("gamma=0.5", X.to_numpy(), 1600, 0.5), ("all terms alike", squares, 2500, 1.0)):
        train = slice(_TRAINING - n, _TRAINING)
        fit = gs.adaptive_lasso(columns[train], y[train], gamma=gamma, seed=1)
        print(f"{name}, {n} runs: MAPE {_mape(fit.predict(columns[_TRAINING:]), y):.3f}, {len(fit.selected)} terms")


def _omp_scores(X: pd.DataFrame, y: pd.Series) -> Floats:
    """Rank by order of entry: the earlier a column enters, the more steps of the path hold it."""
    Z = ((X - X.mean()) / X.std()).to_numpy()
    centred = (y - y.mean()).to_numpy()
    path = orthogonal_mp(Z, centred, n_nonzero_coefs=min(X.shape) // 2, return_path=True)
    return (path != 0).sum(axis=1)


def roc_curves(X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """Average each ranking's curve over separate training sets."""
    # As in the paper, the truth is what both OMP and the adaptive Lasso select on all runs.
    truth = (gs.omp(X, y, seed=1).beta != 0) & (gs.adaptive_lasso(X, y, seed=1).beta != 0)
    print(f"The truth holds {truth.sum()} inputs. Least squares on all runs explains {gs.least_squares(X, y).r2:.2%}.")
    rates = np.linspace(0, 1, 201)
    curves = {}
    for n, k in product(_RANKED_SIZES, range(_RANKED_SETS)):
        rows = slice(len(y) - (k + 1) * n, len(y) - k * n)
        table = gs.stable_ranking(X[rows], y[rows], seed=1).table.loc[X.columns]
        # Inputs that no resample selects are tied, as are those that OMP never reaches.
        scores = {
            "Sadapt": np.where(table.frequency > 0, -table["rank"], -len(table) - 1),
            "OMP": _omp_scores(X[rows], y[rows]),
        }
        for name, score in scores.items():
            curves[n, name, k] = np.interp(rates, *metrics.roc_curve(truth, score)[:2])
    return pd.DataFrame(curves, index=rates).T.groupby(level=[0, 1]).mean().T


def draw_errors(table: pd.DataFrame) -> Figure:
    figure = Figure((11, 6.4), layout="constrained")
    axes = figure.subplots(2, 3, sharex=True, sharey="col")
    for row, (degree, title) in zip(axes, ((1, "Linear terms"), (2, "With squares")), strict=True):
        for ax, measure in zip(row, table.columns[3:], strict=True):
            for (name, own), colour in zip(
                table[table.degree == degree].groupby("method", sort=False), COLOURS, strict=False
            ):
                ax.loglog(own.n, own[measure], "o-", markersize=3, color=colour, label=name)
            ax.set(ylabel=measure, title=title, xlabel="Runs" if degree == 2 else "")
            ax.set_xticks(table.n.unique(), map(str, table.n.unique()), fontsize=8)
            ax.set_xticks([], minor=True)
            ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            ax.yaxis.set_major_formatter("{x:g}")
            ax.yaxis.set_minor_formatter("")
    axes[0, 0].legend(fontsize=8, frameon=False)
    return figure


def draw_roc(curves: pd.DataFrame) -> Figure:
    figure = Figure((8, 3.9), layout="constrained")
    for ax, n in zip(figure.subplots(1, 2), _RANKED_SIZES, strict=True):
        for name, colour in (("Sadapt", BLUE), ("OMP", RED)):
            ax.plot([0, *curves.index], [0, *curves[n, name]], color=colour, label=name)
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        ax.set(title=f"{n} runs", xlabel="False positive rate", ylabel="True positive rate")
        ax.legend(frameon=False, loc="lower right")
    return figure


def main(figures: Annotated[Path, typer.Option(help="The folder for the figures.")] = Path("docs/figures")) -> None:
    data = gs.datasets.building()
    years = pd.read_csv(Path(__file__).with_name("whole_years.csv")).energy_mwh
    ratio = data.y[: len(years)] / years
    print(data.description, f"Mean {data.y.mean():.0f} MWh, standard deviation {data.y.std():.0f}.")
    print(f"Four weeks over years: {ratio.mean():.4f} ± {ratio.std():.4f}, correlation {data.y.corr(years):.4f}")
    gs.analyze(data.X.iloc[:50, :5], data.y[:50], method="omp", n_boot=1)  # loads the engine before any timing
    table = errors(data.X, data.y)
    curves = roc_curves(data.X, data.y)
    for degree, n in _TABLES:
        print(f"Degree {degree}, {n} runs, which took {n * _SECONDS_A_RUN / 3600:.1f} core-hours to simulate")
        print(markdown(table[(table.degree == degree) & (table.n == n)].set_index("method").iloc[:, 2:]))
    print(table.pivot(index=["degree", "n"], columns="method", values="MAPE, %").round(3).to_string())
    variants(data.X, data.y)
    print(pd.DataFrame({"AUC": np.trapezoid(curves, curves.index, axis=0), "tpr at fpr 0.1": curves.iloc[20]}).round(3))
    figures.mkdir(exist_ok=True)
    draw_errors(table).savefig(figures / "building-errors.png", dpi=90)
    draw_roc(curves).savefig(figures / "building-roc.png", dpi=90)


if __name__ == "__main__":
    typer.run(main)
