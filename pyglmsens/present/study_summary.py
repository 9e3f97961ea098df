"""A study as it is printed."""

import numpy as np
import pandas as pd

from pyglmsens.adaptive.ranking import frequency_cells
from pyglmsens.base.summary import Summary, Table, number
from pyglmsens.base.words import counted
from pyglmsens.present import findings
from pyglmsens.study.study import Study


def _heading(study: Study, table: pd.DataFrame) -> list[str]:
    selected = f"{table.selected.sum()} of {counted(len(table), 'input')} selected"
    return [
        f"{study.response}: {selected} ({counted(study.n_runs, 'run')}, seed {study.seed})",
        findings.model_in_words(study),
        findings.error_in_words(study),
    ]


def _largest_terms(study: Study, most: int) -> Table:
    """Show the significant terms of each kind, sharing the rows among the kinds."""
    table = study.coefficients
    table = table[table.significant].sort_values("effect", key=np.abs, ascending=False, kind="stable")
    place_in_kind = table.groupby("kind").cumcount().to_numpy()
    table = table.iloc[np.sort(np.argsort(place_in_kind, kind="stable")[:most])]
    cells = {"term": list(table.index), "kind": list(table.kind)}
    for name in ("estimate", "effect"):
        cells[name] = [number(value) for value in table[name]]
    if "frequency" in table:
        cells["frequency"] = [f"{value:.2f}" for value in table.frequency]
    return cells


def summarise(study: Study, most: int) -> Summary:
    table = study.table
    shown, hidden = table.iloc[:most], table.iloc[most:]
    inputs = {"input": list(shown.index), "effect": [number(effect) if effect else "-" for effect in shown.effect]}
    legend = [f"effect: {findings.effect_meaning(study)}."]
    if not findings.is_plane(study):
        inputs["direction"] = list(shown.direction.where(shown.selected, "-"))
    if study.ranking is not None:
        inputs["frequency"] = frequency_cells(shown)
        resamples = counted(study.ranking.n_boot, "resample")
        legend.append(f"frequency: the share of {resamples} whose adaptive Lasso selects it.")
    if len(hidden):
        legend.append(
            f"Not shown: {counted(len(hidden), 'lower-ranked input')}, {hidden.selected.sum()} of them selected."
        )
    tables = [inputs]
    if study.search is None and (study.y_nominal is not None or not study.terms.are_the_columns):
        tables.append(_largest_terms(study, most))
    if study.y_nominal is not None:
        legend.append(f"estimate: relative to the nominal inputs and {study.response} = {number(study.y_nominal, 6)}.")
    return Summary(_heading(study, table), tables, (*legend, *study.notes, *findings.cautions(study), *study.advice))
