"""A study as it is printed."""

import numpy as np
import pandas as pd

from pyglmsens.base.summary import Summary, Table, number
from pyglmsens.base.words import counted
from pyglmsens.present import findings
from pyglmsens.study.study import Study


def _heading(study: Study, table: pd.DataFrame) -> list[str]:
    selected = f"{table.matters.sum()} of {counted(len(table), 'input')} shown to matter"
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


def _inputs_table(study: Study, shown: pd.DataFrame) -> tuple[Table, list[str]]:
    """Return the cells, and what each column means."""
    cells = {"input": list(shown.index)}
    legend = []
    if study.input_shares is not None:
        cells["share"] = [findings.share_in_words(share) for share in shown.share]
        legend.append(f"share: {study.input_shares.meaning}.")
    cells["direction"] = list(shown.direction.where(shown.selected, "-"))
    if not study.problem.family.is_least_squares:
        legend.append(f"direction: which way {findings.what_moves(study)} goes as the input rises.")
    cells["effect"] = [number(effect) if effect else "-" for effect in shown.effect]
    legend.append(f"effect: {findings.effect_meaning(study)}.")
    cells["p-value"] = [findings.p_in_words(p_value) for p_value in shown.p_value]
    cells["matters"] = ["yes" if matters else "-" for matters in shown.matters]
    legend.append("matters: the evidence is so strong that at most one such input in ten should be a false alarm.")
    if study.ranking is not None:
        cells["frequency"] = [f"{frequency:.2f}" for frequency in shown.frequency]
        legend.append(
            f"frequency: how often it was selected in {counted(study.ranking.n_boot, 'resample')} of the runs."
        )
    return cells, legend


def _groups_table(study: Study) -> Table:
    assert study.groups is not None
    shares = study.shares().table.share[list(study.groups)]
    return {"group": list(shares.index), "share": [findings.share_in_words(share) for share in shares]}


def _not_shown(hidden: pd.DataFrame) -> str:
    opening = f"Not shown: {counted(len(hidden), 'lower-ranked input')}"
    if hidden.matters.any():
        return f"{opening}, including {hidden.matters.sum()} shown to matter."
    return f"{opening}, with no clear effect."


def summarise(study: Study, most: int) -> Summary:
    table = findings.mattering_first(study.table)
    hidden = table.iloc[most:]
    inputs, legend = _inputs_table(study, table.iloc[:most])
    if len(hidden):
        legend.append(_not_shown(hidden))
    tables = [inputs]
    if study.groups and study.input_shares is not None:
        tables.append(_groups_table(study))
    if study.search is None and (study.y_nominal is not None or not study.terms.are_the_columns):
        tables.append(_largest_terms(study, most))
    if study.y_nominal is not None:
        legend.append(f"estimate: relative to the nominal inputs and {study.response} = {number(study.y_nominal, 6)}.")
    return Summary(_heading(study, table), tables, (*legend, *study.notes, *findings.cautions(study), *study.advice))
