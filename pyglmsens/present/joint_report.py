"""Several responses together: as printed, and as one report."""

from functools import partial

import pandas as pd

from pyglmsens.base.notes import Kind, without
from pyglmsens.base.summary import Summary, Table, number, percent
from pyglmsens.base.words import counted, in_words, listed
from pyglmsens.present import findings
from pyglmsens.present.findings import share_in_words
from pyglmsens.study.several import Studies
from pyglmsens.study.study import Study

_NAMED = 3
_LISTED = 40


def _inputs_table(studies: Studies, most: int) -> Table:
    table = studies.table.head(most)
    cells = {"input": list(table.index)}
    if studies.has_shares:
        shares = studies.by_response("share").loc[table.index]
        cells["mean share"] = [share_in_words(share) for share in table.mean_share]
        cells["of the summed variance"] = [share_in_words(share) for share in table.share]
        cells["largest share"] = [
            f"{share_in_words(row.max())} of {row.idxmax()}" if row.any() else "-" for _, row in shares.iterrows()
        ]
    cells["matters to"] = [f"{count} of {len(studies)}" for count in table.matters_to]
    return cells


def _leaders(table: pd.DataFrame) -> str:
    shown = findings.largest_first(table[table.matters]).head(_NAMED)
    parts = [
        f"{name} ({row.direction})"
        if "share" not in row or pd.isna(row.share)
        else f"{name} ({share_in_words(row.share)}, {row.direction})"
        for name, row in shown.iterrows()
    ]
    return ", ".join(parts) or "none"


def _responses_table(studies: Studies) -> Table:
    return {
        "response": list(studies),
        "runs": [str(study.n_runs) for study in studies.values()],
        "explained": [percent(max(study.cv_r2, 0.0)) for study in studies.values()],
        "typical miss": ["-" if pd.isna(study.cv_rmse) else number(study.cv_rmse, 3) for study in studies.values()],
        "what matters most": [_leaders(study.by_input) for study in studies.values()],
    }


def _varying(studies: Studies) -> dict[str, Study]:
    constant = studies.constant
    return {name: study for name, study in studies.items() if name not in constant}


def _quality(studies: Studies) -> str:
    explained = pd.Series({name: max(study.cv_r2, 0.0) for name, study in (_varying(studies) or studies).items()})
    return (
        f"In runs that they were not fitted to, the models explain from {percent(explained.min())} "
        f"({explained.idxmin()}) to {percent(explained.max())} ({explained.idxmax()})."
    )


def _legend(studies: Studies) -> list[str]:
    if not studies.has_shares:
        return []
    return [
        "The mean share counts every response alike. The share of the summed variance counts most those that vary "
        "most, and has a meaning only if all have the same unit."
    ]


def summarise(studies: Studies, most: int) -> Summary:
    first = next(iter(studies.values()))
    table = studies.table
    mattering = f"{(table.matters_to > 0).sum()} of {counted(len(table), 'input')} matter to some"
    heading = [f"{counted(len(studies), 'response')}: {mattering} (seed {first.seed})", _quality(studies)]
    more = [f"Not shown: {counted(len(table) - most, 'lower-ranked input')}."] if len(table) > most else []
    return Summary(heading, [_inputs_table(studies, most)], (*_legend(studies), *more, *_notes(studies)))


def _notes(studies: Studies) -> list[str]:
    notes = dict.fromkeys(note for study in studies.values() for note in without(study.notes, Kind.AS_ASKED))
    found: list[str] = list(notes)
    if studies.constant:
        found.append(f"The same in every run, so not counted: {listed(studies.constant)}.")
    if poor := [name for name, study in _varying(studies).items() if findings.fits_poorly(study)]:
        found.append(f"Much of the variance is unexplained for {listed(poor)}.")
    return found


def _what_matters(studies: Studies) -> list[str]:
    table = studies.table
    mattering = table[table.matters_to > 0]
    if mattering.empty and any(map(findings.acts_only_together, studies.values())):
        return [findings.together_in_words("some responses")]
    if mattering.empty:
        return ["No input has an effect on any response that these runs can show."]
    leaders = list(mattering.index[:_NAMED])
    sentences = [f"{len(mattering)} of the {counted(len(table), 'input')} matter to at least one response."]
    if not studies.has_shares:
        return [*sentences, f"{in_words(leaders)} matter to the most."]
    named = [f"{name} ({share_in_words(table.mean_share[name])})" for name in leaders]
    sentences.append(f"On average over the responses, the largest parts of the variation come from {in_words(named)}.")
    fixable = set.intersection(*(set(study.can_fix(findings.FIXING_LOSS)) for study in studies.values()))
    return [*sentences, findings.fixing_in_words([name for name in table.index if name in fixable], "any response's")]


def joint_page(studies: Studies, title: str | None) -> str:
    # These load matplotlib, which a printed summary does without.
    from pyglmsens.present import study_report
    from pyglmsens.present.pages import TEMPLATES, picture
    from pyglmsens.present.plots.responses import plot_responses

    first = next(iter(studies.values()))
    pictures = []
    if studies.has_shares:
        caption = "Each input's share of each response's variance. Where inputs interact, shares add up to over 100%."
        pictures.append(picture(caption, partial(plot_responses, studies), 3.8))
    return TEMPLATES.get_template("responses.html").render(
        title=title or f"Sensitivity of {counted(len(studies), 'response')}",
        n_inputs=first.problem.inputs.count,
        n_responses=len(studies),
        matters=[*_what_matters(studies), _quality(studies)],
        pictures=pictures,
        inputs=_inputs_table(studies, _LISTED),
        legend=" ".join(_legend(studies)),
        responses=_responses_table(studies),
        ranges=study_report.distributions_table(first, list(studies.table.index)),
        notes=_notes(studies),
        failures=study_report.failures_table(max(studies.values(), key=lambda study: len(study.failed_runs))),
        calls=study_report.reproducing_calls(first, list(studies)),
        record=study_report.record(first, None),
    )
