"""The command ``predict``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pyglmsens as gs
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, tell


@flags.with_flag_groups
def predict(
    *,
    model: Annotated[Path, Argument(help="A file from analyze --save.", show_default=False)],
    file: Annotated[Path, Argument(help="A table with a column for each input.", show_default=False)],
    out: Annotated[Path | None, Option(help="Write to this .csv or .xlsx file, not to standard output.")] = None,
    reading: flags.ReadingFlags,
) -> None:
    """Predict new runs with a saved model. The table comes back with one more column."""
    from pyglmsens.problem.columns import distinct_name
    from pyglmsens.tables.export import csv_text

    check_outputs([out], [model, file], tables=[out])
    predictor = gs.load(model)
    table = gs.read_table(file, **asdict(reading))
    name = distinct_name(f"predicted {predictor.quantity}", set(table.columns))
    table = table.assign(**{name: predictor.predict(table)}).reset_index(drop=True)
    if out:
        tell(f"Wrote {gs.write_table(table, out)}")
    else:
        print(csv_text(table), end="")
