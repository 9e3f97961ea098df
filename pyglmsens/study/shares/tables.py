"""The tables of shares that users get, by input or by group."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import Inputs
from pyglmsens.study.shares.intervals import Bounded, Uncertainty, variance_inflation
from pyglmsens.study.shares.population import Population
from pyglmsens.study.shares.shapley import shapley_parts
from pyglmsens.study.shares.sobol import sobol_parts, split_cluster
from pyglmsens.tables.names import Names, find_names

Groups = Mapping[str, Names]
Rows = dict[str, Ints]  # the inputs that each row of a table stands for

_MEANINGS = {
    "total": "the part of the variance that involves the input, alone or with others (its total Sobol' index)",
    "shapley": "the input's part of the variance, split fairly among inputs that vary together (its Shapley effect)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Shares(Result):
    """Each input's share of the response's variance, of the kind that suits the inputs.

    Attributes
    ----------
    response : str
    table : DataFrame
        ``share`` and the ends of its 95% interval, ``lower`` and ``upper``, for each input or group.
    kind : "total" or "shapley"
        Total Sobol' indices if the inputs are independent, and else Shapley effects.
    meaning : str
        The same in words.
    unexplained : float
        The share that the fit does not explain. It could belong to any input, so it is in every upper end.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 60, seed=1)
    >>> shares = gs.analyze(X, 2 * X.a + X.b, degree=1, n_boot=0, seed=1).shares()
    >>> shares.kind, shares.table.share.round(1).tolist()
    ('total', [0.8, 0.2])
    """

    response: str
    table: pd.DataFrame
    kind: str
    unexplained: float

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.kind]

    def summary(self) -> Summary:
        table = self.table[self.table.share > 0].sort_values("share", ascending=False, kind="stable")
        shown = table.head(MOST_ROWS_SHOWN)
        cells = {
            "input": list(shown.index),
            "share": [f"{share:.1%}" for share in shown.share],
            "95% interval": [f"{row.lower:.1%} to {row.upper:.1%}" for row in shown.itertuples()],
        }
        notes = [f"{len(table) - len(shown)} smaller ones are in .table."] if len(table) > len(shown) else []
        notes.append(f"A share is {self.meaning}. The fit leaves {self.unexplained:.1%} unexplained.")
        return Summary([f"Shares of the variance of {self.response}"], [cells] if len(shown) else [], notes)


def rows_for(groups: Groups | None, inputs: Inputs) -> Rows:
    """Return a row for each group, and then for each input that is in none."""
    if groups is not None and not isinstance(groups, Mapping):
        raise InputError('groups must map each name to its inputs, as in {"walls": ["wall_*"]}.')
    position_of = {name: position for position, name in enumerate(inputs.names)}
    rows = {}
    for name, wanted in (groups or {}).items():
        members = find_names(wanted, inputs.names, f"put in the group '{name}'")
        if not members:
            raise InputError(f"The group '{name}' is empty. Name its inputs, or leave it out.")
        rows[str(name)] = np.array([position_of[member] for member in members])
    grouped = {position for members in rows.values() for position in members.tolist()}
    alone = {name: np.array([position]) for name, position in position_of.items() if position not in grouped}
    if twice := [f"'{name}'" for name in rows if name in alone]:
        raise InputError(f"{listed(twice)} names both a group and an input outside it. Rename the group.")
    return rows | alone


def _table(columns: Mapping[str, Floats], rows: Rows, unexplained: float) -> pd.DataFrame:
    table = pd.DataFrame(columns, index=pd.Index(list(rows), name="name"))
    table.attrs["unexplained"] = unexplained
    return table.rename_axis(columns=f"{100 * unexplained:.2g}% unexplained")


def _share_table(found: Bounded, rows: Rows) -> pd.DataFrame:
    return _table({"share": found.estimate, "lower": found.lower, "upper": found.upper}, rows, found.unexplained)


def _confounding(population: Population) -> Floats:
    """Given distributions may part inputs that the runs hold together, and whose effects they cannot tell apart."""
    if population.space is None:
        return np.ones(population.inputs.count)
    by_input = variance_inflation(population)
    by_input[population.dependence.members] = 1.0
    return by_input


def _inflation(population: Population, rows: Rows) -> Floats:
    """Return how many times the unexplained variance each row could hide."""
    by_input = _confounding(population)
    by_input[population.untried] = np.inf
    return np.array([by_input[members].max() for members in rows.values()])


def warn_of_aliases(population: Population) -> None:
    if confounded := list(compress(population.inputs.names, np.isinf(_confounding(population)))):
        warn(
            f"The runs cannot tell the effects of {listed(confounded)} apart, so results for distributions in which "
            "they are independent are arbitrary. Add runs that vary them separately, or give their correlations."
        )


def sobol_table(population: Population, rows: Rows) -> pd.DataFrame:
    parts = sobol_parts(population, list(rows.values()))
    uncertainty = Uncertainty(population, parts[0].variance)
    inflation = _inflation(population, rows)
    first, total = (uncertainty.bounded(found, inflation) for found in parts)
    columns = {
        "first": first.estimate,
        "total": total.estimate,
        "first_lower": first.lower,
        "first_upper": first.upper,
        "total_lower": total.lower,
        "total_upper": total.upper,
    }
    return _table(columns, rows, total.unexplained)


def shapley_table(population: Population, rows: Rows) -> pd.DataFrame:
    by_input = shapley_parts(population)
    found = by_input._replace(
        parts=np.array([by_input.parts[members].sum() for members in rows.values()]),
        errors=np.array([np.linalg.norm(by_input.errors[members]) for members in rows.values()]),
    )
    return _share_table(Uncertainty(population, found.variance).bounded(found, _inflation(population, rows)), rows)


def suitable_shares(population: Population, rows: Rows, response: str) -> Shares:
    """Return total Sobol' indices where they are defined, and Shapley effects otherwise."""
    sets = list(rows.values())
    if split_cluster(population, sets):
        kind = "shapley"
        table = shapley_table(population, rows)
    else:
        kind = "total"
        found = sobol_parts(population, sets, with_first=False)[1]
        table = _share_table(Uncertainty(population, found.variance).bounded(found, _inflation(population, rows)), rows)
    return Shares(response, table.rename_axis(columns=None), kind, table.attrs["unexplained"])
