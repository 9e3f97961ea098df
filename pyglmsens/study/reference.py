"""Reference values of a study's estimates, such as finite differences."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import as_numbers
from pyglmsens.surrogate.terms import Terms
from pyglmsens.tables.files import read_without_options
from pyglmsens.tables.names import find_columns


def reference_estimates(reference: Any, terms: Terms) -> Floats:
    """Return an estimate for each term from values by name, a table, a study or a file. Terms it omits are 0."""
    if isinstance(reference, str | PathLike):
        table = read_without_options(reference)
        [estimate] = find_columns("estimate", table, "give the reference's values")
        others = [name for name in table.columns if name != estimate]
        [term] = [name for name in others if name.casefold() == "term"] or others[:1] or [estimate]
        reference = pd.Series(as_numbers(table[estimate], "The reference's estimate"), table[term].astype(str))
    reference = getattr(reference, "coefficients", reference)
    if isinstance(reference, pd.DataFrame):
        reference = reference[checks.choice("estimate", "The reference's column", list(reference))]
    if isinstance(reference, np.ndarray | list) and len(reference) == len(terms):
        reference = pd.Series(reference, terms.names)
    reference = pd.Series(reference, dtype=float)
    if len(empty := reference.index[~np.isfinite(reference)]):
        raise InputError(f"The reference has no finite estimate for {listed(empty)}. Write 0, or leave the term out.")
    if reference.index.has_duplicates:
        raise InputError(f"The reference repeats {listed(reference.index[reference.index.duplicated()])}. Keep one.")
    if len(unknown := reference.index.difference(terms.names)):
        raise InputError(f"The reference has terms that the study lacks: {listed(unknown)}. Check the degree.")
    return reference.reindex(terms.names, fill_value=0.0).to_numpy()
