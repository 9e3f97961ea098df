"""The sheets that a study's workbook has beyond its two main tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyglmsens.problem.problem import NONE
from pyglmsens.tables.export import LiveFormula

if TYPE_CHECKING:
    from pyglmsens.study.study import Study

_FIRST_ROW = 2  # below the header
_VALUE, _COEFFICIENT = "C", "D"  # columns of the sheet


def _formula_sheet(study: "Study") -> pd.DataFrame:
    """Lay the formula out so that the last cell follows whatever is typed beside the inputs."""
    formula = study.formula
    terms = formula.terms
    columns = np.setdiff1d(terms.columns[formula.used_terms], [NONE]).tolist()
    cells = {column: f"{_VALUE}{_FIRST_ROW + place}" for place, column in enumerate(columns)}
    rows: list[tuple[object, ...]] = [
        ("input", study.problem.inputs.column_names[column], study.centres[column], None) for column in columns
    ]
    first = _FIRST_ROW + len(rows)
    rows.append(("term", "(Intercept)", 1.0, formula.intercept))
    for term in formula.used_terms.tolist():
        product = "*".join(f"({factor.in_spreadsheet(cells[factor.column])})" for factor in terms.product(term))
        rows.append(("term", terms.names[term], LiveFormula(f"={product}"), formula.coefficients[term]))
    last = _FIRST_ROW + len(rows) - 1
    total = f"SUMPRODUCT({_VALUE}{first}:{_VALUE}{last},{_COEFFICIENT}{first}:{_COEFFICIENT}{last})"
    quantity = study.problem.family.quantity(study.response)
    if study.problem.offset is not None:
        quantity += ", less the offset"
    if study.surrogate is not formula:
        quantity += ", by the formula without kriging"
    rows.append(("result", quantity, LiveFormula(f"={formula.scale.in_spreadsheet(total)}"), None))
    return pd.DataFrame(rows, columns=["role", "name", "value", "coefficient"], dtype=object)


def further_sheets(study: "Study") -> dict[str, pd.DataFrame]:
    sheets = {"quality": pd.DataFrame([study.quality])}
    if study.input_shares is not None:
        sheets["shares"] = study.input_shares.table.sort_values("share", ascending=False, kind="stable")
        if study.groups:
            sheets["groups"] = study.shares().table.loc[list(study.groups)]
    return sheets | {"intervals": study.inference, "formula": _formula_sheet(study)}
