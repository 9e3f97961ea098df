"""The runner's file: plain CSV, with a line added as each run ends.

Its columns are ``run``, the inputs, ``run_error``, the outputs and ``run_seconds``. The last is never empty, so a
line that a crash cut short is known by its lack.
"""

import pandas as pd

RUN = "run"
ERROR = "run_error"
SECONDS = "run_seconds"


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
    return whole, inputs
