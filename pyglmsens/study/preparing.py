"""From the runs of one response to checked problems, with and without their terms."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import pandas as pd

from pyglmsens.base.notes import Note
from pyglmsens.problem.columns import as_numbers
from pyglmsens.problem.dependence import dependence_notes
from pyglmsens.problem.preparation import prepared
from pyglmsens.problem.problem import Problem, check_problem
from pyglmsens.surrogate.listing import TermOptions, list_terms
from pyglmsens.surrogate.terms import Terms
from pyglmsens.tables.files import read_without_options
from pyglmsens.tables.names import Names, find_columns, find_names
from pyglmsens.tables.runs import Runs


@dataclass(frozen=True, eq=False)
class Prepared:
    """Checked runs and their terms. Responses that have the same runs share all of it but y."""

    problem: Problem
    options: TermOptions  # with any nominal values read
    terms: Terms
    expanded: Problem
    notes: tuple[Note, ...]

    @property
    def is_relative(self) -> bool:
        return self.options.nominal is not None

    def for_response(self, y: Any) -> "Prepared":
        return replace(self, problem=self.problem.for_response(y), expanded=self.expanded.for_response(y))


def _nominal_values(nominal: Any, problem: Problem) -> Any:
    """Read nominal values from a file of inputs, or one with only names and nominal values, or an InputSpace."""
    if isinstance(nominal, str | PathLike):
        table = read_without_options(nominal)
        if "distribution" not in table.columns.str.casefold():
            name, value = find_columns(["name", "nominal"], table, "give nominal values")
            return pd.Series(as_numbers(table[value], "nominal"), table[name].astype(str)).filter(problem.inputs.names)
        from pyglmsens.experiment.space import read_inputs  # scipy.stats is slow to load

        nominal = read_inputs(nominal)
    return nominal.nominal.filter(problem.inputs.names) if hasattr(nominal, "distributions") else nominal


def prepare(
    runs: Runs, options: TermOptions, *, family: str = "gaussian", always: Names | None = None, every_level: bool = True
) -> Prepared:
    checked = check_problem(runs.X, runs.y, weights=runs.weights, offset=runs.offset, family=family)
    forced = dict.fromkeys(find_names(always, checked.inputs.names, "keep always"), 0.0)
    problem = prepared(checked, blocks=runs.blocks, penalty_factor=forced or None, every_level=every_level)
    options = replace(options, nominal=_nominal_values(options.nominal, problem))
    terms = list_terms(problem, options)
    # A column for every level is a dependence of our own making, so it is sought without them.
    notes = (*problem.notes, *dependence_notes(checked))
    return Prepared(problem, options, terms, terms.expand(problem), notes)
