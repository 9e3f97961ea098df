"""The runner's file: plain CSV, with a line added as each run ends.

Its columns are ``run``, the inputs, ``run_error``, the outputs and ``run_seconds``. The last is never empty, so a
line that a crash cut short is known by its lack.
"""

import pandas as pd

from pyglmsens.base.words import collation_key
from pyglmsens.problem.columns import is_text

RUN = "run"
ERROR = "run_error"
SECONDS = "run_seconds"
MOST_MIXED_LEVELS = 10  # such as 1, 2 and auto; an input with more is numbers with a mistake among them


def split_journal(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]] | None:
    """If the runner made this table, return its whole runs in order and labelled by number, and its inputs."""
    names = list(table.columns)
    if not {RUN, ERROR, SECONDS} <= set(names):
        return None
    inputs = names[names.index(RUN) + 1 : names.index(ERROR)]
    # A retried run has two lines until the runner ends. Joined files repeat numbers with other inputs.
    whole = table[table[SECONDS].notna()].infer_objects().drop_duplicates([RUN, *inputs], keep="last")
    whole = whole.sort_values(RUN, kind="stable")
    if whole[RUN].is_unique:
        whole = whole.set_axis(pd.Index(whole[RUN], name=RUN))
    mixed = [name for name in inputs if _has_mixed_levels(whole[name])]
    return whole.assign(**{name: _as_levels(whole[name]) for name in mixed}), inputs


def _has_mixed_levels(column: pd.Series) -> bool:
    """The simulator took these values, so a word among a few numbers is a setting and no mistake."""
    if column.dtype.kind != "O" or is_text(column) or column.nunique() > MOST_MIXED_LEVELS:
        return False
    return bool(pd.to_numeric(column.dropna().astype(object), errors="coerce").isna().any())


def _as_levels(column: pd.Series) -> pd.Categorical:
    labels = column.map(lambda value: value if isinstance(value, str) else f"{value:.15g}", na_action="ignore")
    return pd.Categorical(labels, sorted(labels.dropna().unique(), key=collation_key))
