"""Zheng and McClarren's tables and plots, from the stored runs: python -m validation.studies.pin_cell.study"""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from pyglmsens.datasets import triga
from pyglmsens.methods.names import METHODS
from pyglmsens.present.plots.canvas import BLUE, RED
from pyglmsens.surrogate.terms import significant
from validation.benchmarks.workloads import markdown
from validation.studies.pin_cell import differences

_RESOLVED = 3  # standard errors
_TUNED_ON = 700  # the default's penalties for higher terms were chosen on this many of the reference's first runs
_OPTIONS = {"degree": 2, "interactions": True, "nominal": triga.NOMINAL, "n_boot": 0, "seed": 1}
_METHODS = {"default": {}, "R users' recipe": {"tuning": "glmnet"}}
_METHODS |= {name: {"method": name} for name in METHODS if name != "adaptive_lasso"}
_ALIKE = "default, all terms alike"


def reference(study: gs.Study) -> pd.DataFrame:
    """Return least squares on all terms, with standard errors, and which terms it resolves from 0."""
    errors = study.diagnostics().full.table.std_error / study.y_nominal
    table = study.coefficients.join(errors)
    return table.assign(resolved=table.estimate.abs() > _RESOLVED * table.std_error)


def estimates(runs: int, model: gs.Study) -> dict[str, tuple[float, Floats]]:
    """Return each method's k at the nominal inputs, and its relative coefficients."""
    data = gs.datasets.pin_cell(runs=runs)
    studies = {name: gs.analyze(data.X, data.y, **_OPTIONS, **options) for name, options in _METHODS.items()}
    found = {name: (study.value_at_centre, study.formula.estimates) for name, study in studies.items()}
    plain = gs.adaptive_lasso(model.terms_as_estimated(data.X.to_numpy()), data.y, seed=1)
    found = {"default": found["default"], _ALIKE: (plain.intercept, plain.beta)} | found
    return {name: (level, slopes / level) for name, (level, slopes) in found.items()}


def positives(estimate: Floats, truth: pd.DataFrame, kind: str) -> str:
    """Count the significant terms that the reference confirms, and those that it neither resolves nor allows."""
    picked = significant(estimate, truth.kind) & (truth.kind == kind)
    refuted = ~truth.resolved & ((estimate - truth.estimate).abs() > _RESOLVED * truth.std_error)
    return f"{(picked & truth.resolved & truth.significant).sum()} / {(picked & refuted).sum()}"


def draw(found: dict[str, tuple[float, Floats]], truth: pd.DataFrame, kind: str) -> Figure:
    figure = Figure((11, 7.5), layout="constrained")
    chosen = (truth.kind == kind).to_numpy()
    numbers = np.flatnonzero(chosen) + 1
    sizes = truth.estimate[chosen]
    panels = figure.subplots(4, 3, sharex=True, sharey=True)
    for ax, name in zip(panels.flat, _METHODS, strict=True):
        estimate = found[name][1][chosen]
        top = 1.6 * sizes.abs().max()
        ax.vlines(numbers, 0, sizes.where(truth.resolved[chosen], 0), color=RED, linewidth=1.2)
        ax.plot(numbers, np.where(estimate == 0, np.nan, estimate), ".", color=BLUE, markersize=4)
        beyond = (np.abs(estimate) > top).sum()
        ax.set_title(name + f" ({beyond} off the scale)" * bool(beyond), fontsize=10)
        ax.set_ylim(-top, top)
    figure.supxlabel(f"Term. Lines: the {kind} terms that the reference resolves. Dots: estimates from 299 runs")
    return figure


def main(figures: Annotated[Path, typer.Option(help="The folder for the figures.")] = Path("docs/figures")) -> None:
    data = gs.datasets.pin_cell()
    model = gs.analyze(data.X, data.y, method="ols", **_OPTIONS)
    truth = reference(model)
    print(data.description, f"Nominal k {model.y_nominal:.4f}; leave-one-out error {model.cv_rmse:.4f}.\n")
    counts = truth.assign(both=truth.resolved & truth.significant).groupby("kind", sort=False)
    print(markdown(counts.agg({"estimate": "size", "resolved": "sum", "both": "sum", "std_error": "mean"}), 2))
    checked = differences.coefficients().join(truth[["estimate", "std_error"]], rsuffix=" of the reference")
    print(markdown(checked))

    found = {runs: estimates(runs, model) for runs in triga.SMALL_RUNS}
    unseen = model.terms_as_estimated(data.X.to_numpy()[_TUNED_ON:])
    noise = np.square(pd.read_csv(triga.outputs(triga.REFERENCE_RUNS)).k_sd[_TUNED_ON:]).mean()

    def error(level: float, estimate: Floats) -> str:
        return f"{1e5 * np.sqrt(np.square(level * (1 + unseen @ estimate) - data.y[_TUNED_ON:]).mean() - noise):.0f}"

    scores = {
        "Interactions": lambda _, estimate: positives(estimate, truth, "interaction"),
        "Squares": lambda _, estimate: positives(estimate, truth, "quadratic"),
        "Error in k, pcm": error,
    }
    for title, score in scores.items():
        cells = {f"{runs} runs": {name: score(*fit) for name, fit in fits.items()} for runs, fits in found.items()}
        print(markdown(pd.DataFrame(cells).rename_axis(title)))
    figures.mkdir(exist_ok=True)
    for kind in ("interaction", "quadratic"):
        draw(found[299], truth, kind).savefig(figures / f"pin-cell-{kind}.png", dpi=80)


if __name__ == "__main__":
    typer.run(main)
