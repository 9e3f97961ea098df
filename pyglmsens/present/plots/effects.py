"""Which inputs and terms matter, and by how much."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.errors import InputError
from pyglmsens.present.findings import quantity
from pyglmsens.present.plots import canvas
from pyglmsens.present.plots.canvas import BLUE, COLOURS, GREY, RED, SKY, checked, label
from pyglmsens.results.fit import Fit
from pyglmsens.study.reference import reference_estimates
from pyglmsens.study.stability import StableSelection
from pyglmsens.study.study import Study


def _fitted_quantity(study: Study) -> str:
    """Say what the formula's terms add up to."""
    return f"the logarithm of {study.response}" if study.formula.scale.is_log else quantity(study)


def _rows_for(names: pd.Index, top: int, noun: str, ax: Axes | None) -> tuple[Axes, Any]:
    ax = canvas.panel(ax, (6.8, canvas.height_for(min(top, len(names)))))
    canvas.count_title(ax, top, len(names), noun)
    return ax, canvas.name_rows(ax, names[:top])


@checked
def plot_ranking(ranking: Ranking | Study, *, ax: Axes | None = None, top: int = 25) -> Axes:
    """Draw the leading inputs' selection frequencies, with 95% Wilson intervals for the Monte Carlo error.

    Parameters
    ----------
    ranking : Ranking or Study
    ax : Axes, optional
    top : int
        The most rows to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> ax = gs.plots.plot_ranking(gs.stable_ranking(cell.X, cell.y, n_boot=10, seed=1))
    """
    found = ranking.ranking if isinstance(ranking, Study) else ranking
    if found is None:
        raise InputError("This study has no ranking. Analyse again with n_boot above 0.")
    table = found.table
    ax, rows = _rows_for(table.index, top, "inputs", ax)
    share = table.frequency.to_numpy()[:top]
    k = 1.96**2 / found.n_boot
    centre = (share + k / 2) / (1 + k)
    margin = np.sqrt(k * share * (1 - share) + k * k / 4) / (1 + k)
    ax.hlines(rows, centre - margin, centre + margin, color=SKY, linewidth=2)
    ax.plot(share, rows, "o", color=BLUE, markersize=5)
    ax.set(xlim=(-0.02, 1.02), xlabel=f"Share of {found.n_boot} resamples that select the input")
    ax.grid(axis="y", color="#EEEEEE")
    return ax


@checked
def plot_stability(selection: StableSelection, *, ax: Axes | None = None, top: int = 25) -> Axes:
    """Draw the leading inputs' frequencies against the threshold.

    Parameters
    ----------
    selection : StableSelection
    ax : Axes, optional
    top : int
        The most rows to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> ax = gs.plots.plot_stability(gs.stability_selection(cell.X, cell.y, n_pairs=5, seed=1))
    """
    table = selection.table
    ax, rows = _rows_for(table.index, top, "inputs", ax)
    ax.barh(rows, table.frequency.iloc[:top], color=list(np.where(table.selected.iloc[:top], BLUE, GREY)))
    ax.axvline(selection.threshold, color="black", linestyle="--", linewidth=0.9)
    ax.set(xlim=(0, 1.02), xlabel="Share of halves that select the input")
    return ax


@checked
def plot_tornado(result: Study | Fit, *, ax: Axes | None = None, top: int = 25) -> Axes:
    """Draw the largest effects of one standard deviation, term by term.

    Parameters
    ----------
    result : Study or Fit
    ax : Axes, optional
    top : int
        The most rows to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> study = gs.analyze(cell.X, cell.y, degree=1, n_boot=0, seed=1)
    >>> ax = gs.plots.plot_tornado(study, top=10)
    """
    fit = result.fit if isinstance(result, Study) else result
    response = _fitted_quantity(result) if isinstance(result, Study) else "y"
    effects = pd.Series(fit.effects, fit.inputs.column_names)
    effects = effects[effects != 0].sort_values(key=np.abs, ascending=False, kind="stable")
    ax, rows = _rows_for(effects.index, top, "selected terms", ax)
    ax.barh(rows, effects.iloc[:top], color=list(np.where(effects.iloc[:top] > 0, RED, BLUE)))
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"Change in {label(response, 48)} for one standard deviation")
    if effects.empty:
        ax.set_title("Nothing was selected", fontsize=9, loc="left")
    return ax


@checked
def plot_interactions(study: Study, *, ax: Axes | None = None, top: int = 23) -> Axes:
    """Map the effects of products of two columns, with squares on the diagonal, for those most involved.

    Parameters
    ----------
    study : Study
    ax : Axes, optional
    top : int
        The most columns to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> study = gs.analyze(cell.X, cell.y, degree=2, interactions=True, n_boot=0, seed=1)
    >>> ax = gs.plots.plot_interactions(study, top=8)
    """
    terms = study.terms
    second_order = terms.orders == 2
    if not second_order.any():
        raise InputError("This study has no second-order terms. Analyse again with interactions=True or degree=2.")
    columns = terms.columns[second_order]
    effects = study.fit.effects[second_order]
    pairs = np.column_stack([columns[:, 0], columns.max(axis=1)])  # a square has its column twice
    n_columns = study.problem.n_columns
    involvement = np.bincount(pairs.ravel(), np.repeat(np.abs(effects), 2), n_columns)
    alone = np.bincount(terms.columns[:, 0], np.abs(study.fit.effects) * (terms.orders == 1), n_columns)
    shown = np.sort(np.lexsort((-alone, -involvement))[:top])
    inside = np.isin(pairs, shown).all(axis=1)
    first, second = np.searchsorted(shown, pairs[inside]).T
    grid = np.zeros((len(shown), len(shown)))
    grid[first, second] = grid[second, first] = effects[inside]
    ax = canvas.panel(ax, (7, 6))
    reach = np.abs(grid).max() or 1.0
    image = ax.imshow(grid, cmap="RdBu_r", vmin=-reach, vmax=reach)
    names = [label(terms.inputs.column_names[j], 22) for j in shown]
    ax.set_xticks(range(len(shown)), names, rotation=90, fontsize=8)
    ax.set_yticks(range(len(shown)), names, fontsize=8)
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=f"Effect on {label(_fitted_quantity(study), 48)}")
    canvas.count_title(ax, len(shown), n_columns, "inputs")
    return ax


@checked
def plot_reference(study: Study, reference: Any, *, ax: Axes | None = None, kind: str | None = None) -> Axes:
    """Draw estimates against a reference, such as finite differences, for all terms or one ``kind``.

    Parameters
    ----------
    study : Study
    reference : values by term, a DataFrame, a Study or the path of a file
        Terms that it leaves out are 0.
    ax : Axes, optional
    kind : str, optional
        A kind in ``study.coefficients``, such as ``"interaction"``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> cell = gs.datasets.pin_cell(runs=50)
    >>> study = gs.analyze(cell.X, cell.y, degree=1, n_boot=0, seed=1)
    >>> ax = gs.plots.plot_reference(study, gs.analyze(cell.X, cell.y, method="ols", n_boot=0))
    """
    table = study.coefficients.assign(reference=reference_estimates(reference, study.terms))
    ax = canvas.panel(ax, (5, 4.6))
    for colour, (name, terms) in zip(COLOURS, table.groupby("kind", sort=False), strict=False):
        if kind in (None, name):
            ax.scatter(terms.reference, terms.estimate, s=14, color=colour, alpha=0.75, linewidths=0, label=name)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="Reference", ylabel="Estimate")
    ax.legend(fontsize=8, frameon=False)
    return ax
