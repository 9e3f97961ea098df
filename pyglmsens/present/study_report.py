"""The report of a study. It opens with what a manager needs, and leaves the statistics to ``appendix``."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.errors import InputError, collected_warnings
from pyglmsens.base.notes import Kind
from pyglmsens.base.summary import Table, number
from pyglmsens.base.words import counted, listed
from pyglmsens.present import appendix, calls, findings, plots
from pyglmsens.present.findings import share_in_words
from pyglmsens.present.pages import TEMPLATES, Captioned, Picture, picture
from pyglmsens.present.plots.canvas import height_for
from pyglmsens.present.plots.curves import curve_grid
from pyglmsens.present.validation_report import checks_table
from pyglmsens.study.study import Study
from pyglmsens.verify.validation import Validation, python_versions

_HEADLINE_ROWS = 8
_PLOTTED = 15
_MOST_REASONS = 12
_CURVE_HEIGHT = 2.6  # inches


def _intervals(shares: pd.DataFrame) -> list[str]:
    return [f"{row.lower:.1%} to {row.upper:.1%}" for row in shares.itertuples()]


def _headline(study: Study) -> Captioned | None:
    table = study.table
    mattering = findings.largest_first(table[table.matters])
    shown = mattering.head(_HEADLINE_ROWS)
    if shown.empty:
        return None
    cells: Table = {"input": list(shown.index)}
    caption = [f"The {len(shown)} largest of {len(mattering)}."] if len(shown) < len(mattering) else []
    if study.input_shares is None:
        cells["effect"] = [number(effect, 3) if effect else "-" for effect in shown.effect]
        caption.append(f"An effect is {findings.effect_meaning(study)}.")
    else:
        cells["share of the variation"] = [share_in_words(share) for share in shown.share]
        cells["95% interval"] = _intervals(study.input_shares.table.loc[shown.index])
    cells[f"as it rises, {findings.what_moves(study)}"] = [
        findings.direction_in_words(study, name, direction) for name, direction in shown.direction.items()
    ]
    cells["how sure"] = [findings.sureness_in_words(p_family) for p_family in shown.p_family]
    caption.append(
        "“Very sure” arises by chance in under one study in a hundred. "
        "Of all the inputs said to matter, at most one in ten is expected to be a false alarm."
    )
    return Captioned(cells, " ".join(caption))


def _size_pictures(study: Study) -> list[Picture]:
    count = len(study.surrogate.used_inputs)
    if count == 0 or study.problem.inputs.count == 1:
        return []
    if study.input_shares is None:
        caption = (
            "The largest effects, term by term. Bars to the right raise the response, and those to the left lower it."
        )
        rows = min(len(study.formula.used_terms), _PLOTTED)
        return [picture(caption, partial(plots.plot_tornado, study, top=_PLOTTED), height_for(rows))]
    caption = f"A share is {study.input_shares.meaning}. Lines are 95% intervals. "
    caption += "Their upper ends allow for the variation that the model leaves unexplained."
    shares = partial(plots.plot_shares, study.input_shares, top=_PLOTTED)
    return [picture(caption, shares, height_for(min(count, _PLOTTED) + 1) + 0.3)]


def _groups(study: Study) -> Captioned | None:
    if not study.groups or study.input_shares is None:
        return None
    table = study.shares().table.loc[list(study.groups)]
    cells = {
        "group": list(table.index),
        "inputs": [str(len(members)) for members in study.groups.values()],
        "share": [share_in_words(share) for share in table.share],
        "95% interval": _intervals(table),
    }
    return Captioned(cells, "The share of each group's inputs together.")


def _curve_pictures(study: Study) -> list[Picture]:
    if len(study.surrogate.used_inputs) == 0:
        return []
    curves = study.curves()
    grid = curve_grid(len(curves.names))
    caption = f"The mean of {curves.response} as each input moves through its range, with a 95% band."
    if curves.observed is not None:
        caption += " Dots are the runs, which scatter because the other inputs vary too."
    found = [picture(caption, partial(plots.plot_curves, curves), _CURVE_HEIGHT * grid[0] + 0.3, grid)]
    if curves.pair is not None:
        caption = (
            "The mean over the two inputs that act together most, or else the two leading ones. Dots are the runs."
        )
        found.append(picture(caption, partial(plots.plot_pair, curves), 4.2))
    return found


def _fit_pictures(study: Study) -> list[Picture]:
    if not study.problem.family.supports_variance_shares:
        return []
    caption = "Each run against its prediction by a model that never saw it"
    with suppress(InputError):  # an offset that has no distribution
        output = study.propagate()

        def both(ax: Any) -> None:
            plots.plot_distribution(output, ax=ax[0])
            plots.plot_predictions(study, ax=ax[1])

        return [
            picture(
                f"Left: how the response varies, in the model and in the runs. Right: {caption.lower()}.",
                both,
                3.5,
                (1, 2),
            )
        ]
    return [picture(f"{caption}.", partial(plots.plot_predictions, study))]


def distributions_table(study: Study, best_first: list[str]) -> Captioned:
    """Say how the leading inputs were taken to vary."""
    inputs = study.problem.inputs
    names = best_first[: appendix.LISTED]
    first = f"The first {len(names)} of {inputs.count} inputs. " if len(names) < inputs.count else ""
    space = study.distributions
    if space is not None and (described := [name for name in names if name in space.names]):
        summary = space.among(described).summary()
        caption = f"{first}Shares and probabilities hold for these distributions. {' '.join(summary.notes)}"
        return Captioned(dict(summary.tables[0]), caption)
    cells: Table = {"input": names, "range": [], "mean": [], "standard deviation": []}
    for name in names:
        position = inputs.names.index(name)
        x = study.problem.X[:, inputs.first_columns[position]]
        is_text = position in inputs.levels
        span = listed(sorted(inputs.levels[position]), 6) if is_text else f"{number(x.min())} to {number(x.max())}"
        cells["range"].append(span)
        cells["mean"].append("" if is_text else number(x.mean()))
        cells["standard deviation"].append("" if is_text else number(np.std(x), 3))
    return Captioned(
        cells, f"{first}Inputs are taken to vary as they did in the runs. The findings hold in these ranges."
    )


def failures_table(study: Study) -> Captioned | None:
    by_reason: dict[str, list[object]] = defaultdict(list)
    for label, reason in zip(study.failed_runs, study.failure_reasons, strict=True):
        by_reason[reason].append(label)
    if not by_reason:
        return None
    reasons = sorted(by_reason, key=lambda reason: -len(by_reason[reason]))[:_MOST_REASONS]
    cells = {
        "reason": reasons,
        "runs": [str(len(by_reason[reason])) for reason in reasons],
        "which": [listed(by_reason[reason], 12) for reason in reasons],
    }
    caption = f"{counted(len(study.failed_runs), 'run')} gave no {study.response}."
    if len(by_reason) > len(reasons):
        caption += f" These are the commonest of {len(by_reason)} reasons."
    return Captioned(cells, caption)


def reproducing_calls(study: Study, responses: Sequence[str]) -> list[str]:
    command = calls.command_line(study, responses)
    return [*([command] if command else []), calls.python_call(study, responses)]


def record(study: Study, validation: Validation | None) -> dict[str, object]:
    files = {"Data": ", ".join(Path(source).name for source in study.sources)} if study.sources else {}
    versions = validation.versions if validation else python_versions()
    return {**files, "Seed": study.seed, "Data (SHA-256)": study.problem.fingerprint(), **versions}


def study_page(study: Study, title: str | None, validation: Validation | None) -> str:
    diagnostics = study.diagnostics() if study.problem.family.supports_residual_checks else None
    with collected_warnings() as caught:
        sections = {
            "size_pictures": _size_pictures(study),
            "groups": _groups(study),
            "curve_pictures": _curve_pictures(study),
            "fit_pictures": _fit_pictures(study),
        }
    notes = [note for note in study.notes if note.kind not in (Kind.AS_ASKED, Kind.REDUNDANCY)]
    return TEMPLATES.get_template("study.html").render(
        title=title or f"Sensitivity of {study.response}",
        scope=f"{counted(study.n_runs, 'run')} of {counted(study.problem.inputs.count, 'input')}.",
        matters=findings.what_matters(study),
        headline=_headline(study),
        limits=findings.limits(study),
        **sections,
        ranges=distributions_table(study, list(study.table.index)),
        failures=failures_table(study),
        notes=list(dict.fromkeys([*notes, *map(str, caught)])),
        method=appendix.method(study),
        inputs=appendix.inputs_table(study),
        terms=appendix.terms_table(study),
        remarks=diagnostics.findings if diagnostics else (),
        least_squares=diagnostics and appendix.least_squares_table(diagnostics),
        appendix_pictures=appendix.pictures(study, diagnostics),
        validation=validation,
        checks=checks_table(validation) if validation else None,
        calls=reproducing_calls(study, [study.response]),
        record=record(study, validation),
    )
