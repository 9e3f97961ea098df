"""Inputs and responses that come in two tables."""

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.tables.labels import has_label_name, is_label


def joined(table: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
    """Put each run's outputs beside its inputs."""
    own = {name.casefold(): name for name in table.columns}
    numbering = [name for name in outputs.columns if is_label(outputs[name]) or has_label_name(name)]
    outputs = outputs.rename(columns={name: own.get(name.casefold(), name) for name in numbering})
    shared = [name for name in table.columns if name in outputs.columns]
    key = next((own[name.casefold()] for name in numbering if name.casefold() in own), None)
    if key is None and (
        unsorted := [n for n in numbering if outputs[n].dtype.kind in "iuf" and not outputs[n].is_monotonic_increasing]
    ):
        raise InputError(f"The responses are not in the order of '{unsorted[0]}'. Give the inputs that column too.")
    if key:
        if outputs[key].duplicated().any() or table[key].duplicated().any() or not outputs[key].isin(table[key]).all():
            raise InputError(f"A value of '{key}' is repeated, or the responses have one that the inputs lack.")
        outputs = outputs.set_index(key, drop=False).reindex(table[key])
    elif len(outputs) != len(table):
        # In a file of one column, a failed run is an empty line.
        lines = range(outputs.index[0], outputs.index[-1] + 1) if outputs.index.name == "line" else []
        if len(lines) != len(table):
            raise InputError(
                f"There are {len(table)} rows of inputs but {len(outputs)} of responses. Give both a run number, or "
                "write NA for each failed run."
            )
        outputs = outputs.reindex(lines)
    outputs = outputs.set_axis(table.index)
    for name in shared:
        if not ((outputs[name] == table[name]) | outputs[name].isna()).all():
            raise InputError(f"Both tables have a column '{name}', with other values. Rename one, or align the rows.")
    return pd.concat([table, outputs.drop(columns=shared)], axis=1)
