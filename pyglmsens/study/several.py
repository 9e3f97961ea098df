"""The studies of several responses, such as a time series or a field."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath
from pyglmsens.base.summary import Summary
from pyglmsens.problem.columns import distinct_name
from pyglmsens.study.study import Study
from pyglmsens.tables.export import write_tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _column_of(study: Study, column: str) -> pd.Series:
    if column in study.by_input:  # which spares the resamples
        return study.by_input[column]
    return study.table[column].reindex(study.by_input.index)


class Studies(dict[str, Study]):
    """A study for each response by name, and what they say together.

    Attributes
    ----------
    table : DataFrame
        A row for each input, best first. ``share`` is its share of the responses' summed variance, which suits a field
        or a series in one unit. ``mean_share`` counts every response alike, which suits different units.
        ``matters_to`` counts the responses that it matters to. A column for each response follows, with the input's
        share of that one; or outside the gaussian family, where there are no shares, its effect.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> runs = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    >>> runs = runs.assign(early=runs.a, late=3 * runs.b)
    >>> studies = gs.analyze(runs, ["early", "late"], n_boot=0, seed=1)
    >>> studies.table.loc["b", ["share", "mean_share", "early", "late"]].round(1).tolist()
    [0.9, 0.5, 0.0, 1.0]
    >>> studies["late"].table.index[0]
    'b'
    """

    @property
    def has_shares(self) -> bool:
        return all(study.problem.family.supports_variance_shares for study in self.values())

    @property
    def constant(self) -> list[str]:
        """The responses that have one value, and so no variance to share."""
        return [name for name, study in self.items() if np.ptp(study.problem.y) == 0]

    @property
    def sources(self) -> tuple[str, ...]:
        return next(iter(self.values())).sources

    def by_response(self, column: str) -> pd.DataFrame:
        """Return one column of every study's table, as inputs by responses.

        Parameters
        ----------
        column : str
            Such as ``"share"`` or ``"p_value"``.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import pyglmsens as gs
        >>> runs = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
        >>> studies = gs.analyze(runs.assign(early=runs.a, late=3 * runs.b), ["early", "late"], n_boot=0, seed=1)
        >>> studies.by_response("direction").late.to_dict()
        {'a': 'none', 'b': 'rises'}
        """
        return pd.DataFrame({name: _column_of(study, column) for name, study in self.items()})

    @property
    def table(self) -> pd.DataFrame:
        each = self.by_response("share" if self.has_shares else "effect")
        together = pd.DataFrame({"matters_to": self.by_response("matters").sum(axis=1)})
        if self.has_shares:
            spreads = np.array([study.problem.response_scale() for study in self.values()])
            variances = np.square(spreads / (spreads.max() or 1.0))
            together.insert(0, "share", each @ variances / (variances.sum() or 1.0))
            together.insert(1, "mean_share", each.drop(columns=self.constant).mean(axis=1).fillna(0.0))
        taken = set(together.columns)
        table = together.join(each.rename(columns=lambda name: distinct_name(name, taken)))
        return table.sort_values("mean_share" if self.has_shares else "matters_to", ascending=False, kind="stable")

    def plot(self, *, ax: "Axes | None" = None, top: int = 7) -> "Axes":
        """Draw the leading inputs' shares along the responses, as ``gs.plots.plot_responses`` does.

        Parameters
        ----------
        ax : Axes, optional
        top : int
            How many inputs have a colour of their own.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import pyglmsens as gs
        >>> runs = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
        >>> studies = gs.analyze(runs.assign(early=runs.a, late=3 * runs.b), ["early", "late"], n_boot=0, seed=1)
        >>> ax = studies.plot()
        """
        from pyglmsens.present.plots import plot_responses

        return plot_responses(self, ax=ax, top=top)

    def require_shares(self) -> None:
        if not self.has_shares:
            raise InputError("Shares of the variance need gaussian responses. Use .table, which has the effects.")

    def report(self, path: FilePath, *, title: str | None = None) -> Path:
        """Write one self-contained HTML report on all the responses.

        Parameters
        ----------
        path : str or Path
        title : str, optional

        Returns
        -------
        Path

        Examples
        --------
        >>> import pyglmsens as gs
        >>> runs = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
        >>> studies = gs.analyze(runs.assign(early=runs.a, late=3 * runs.b), ["early", "late"], n_boot=0, seed=1)
        >>> studies.report("all.html", title="The tank").name
        'all.html'
        """
        from pyglmsens.present.reports import write_joint_report

        return write_joint_report(self, path, title)

    def export(self, path: FilePath) -> Path:
        """Write ``.table`` to a CSV file, or with each response's quality of fit to an xlsx workbook.

        Parameters
        ----------
        path : str or Path
            Ends with .csv or .xlsx.

        Returns
        -------
        Path

        Examples
        --------
        >>> import pyglmsens as gs
        >>> runs = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
        >>> studies = gs.analyze(runs.assign(early=runs.a, late=3 * runs.b), ["early", "late"], n_boot=0, seed=1)
        >>> studies.export("all.csv").name
        'all.csv'
        """
        quality = pd.DataFrame([study.quality for study in self.values()]).set_index("response")
        return write_tables({"inputs": self.table, "responses": quality}, path, self.sources)

    def summary(self, most: int = 12) -> Summary:
        from pyglmsens.present.joint_report import summarise

        return summarise(self, most)

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
