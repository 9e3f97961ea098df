"""Results as plain records, for JSON."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd

from pyglmsens import __version__
from pyglmsens.present.findings import cautions, model_in_words
from pyglmsens.study.study import Study

if TYPE_CHECKING:
    from pyglmsens.study.comparison import Comparison
    from pyglmsens.verify.validation import Validation


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows with its index first, and None for what JSON cannot hold."""
    table = table.reset_index(drop=table.index.names == [None]).replace([float("inf"), float("-inf")], float("nan"))
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _verdict_record(validation: "Validation") -> dict[str, Any]:
    return {
        "passed": validation.passed,
        "outcome": validation.outcome,
        "verdict": validation.verdict,
        "left_out": list(validation.left_out),
        "checks": rows_of(validation.checks),
    }


def study_record(study: Study, validation: "Validation | None" = None) -> dict[str, Any]:
    table = study.table
    record = {
        "version": __version__,
        **study.quality,
        "method": study.fit.method,
        "model": model_in_words(study),
        "is_log_scale": study.formula.scale.is_log,
        "n_boot": study.ranking.n_boot if study.ranking else 0,
        "value_at_centre": study.value_at_centre,
        "y_nominal": study.y_nominal,
        "share_kind": study.input_shares and study.input_shares.kind,
        "ranking": rows_of(table if study.ranking else table.assign(frequency=None)),
        "coefficients": rows_of(study.coefficients),
        "advice": list(study.advice),
        "notes": [*study.notes, *cautions(study)],
    }
    if study.groups and study.input_shares is not None:
        record["groups"] = rows_of(study.shares().table.loc[list(study.groups)])
    if validation is not None:
        record["validation"] = _verdict_record(validation)
    return record


def as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2, allow_nan=False)


def validation_record(result: "Validation") -> dict[str, Any]:
    return {
        **_verdict_record(result),
        "response": result.response,
        "seed": result.seed,
        "n_rows": result.task.problem.n_rows,
        "n_columns": result.task.problem.n_columns,
        "data_sha256": result.task.problem.fingerprint(),
        "seconds": {"native": result.native.seconds, "r": result.r.seconds},
        "versions": result.versions,
        "notes": list(result.notes),
    }


def comparison_record(result: "Comparison") -> dict[str, Any]:
    tables = {name: rows_of(getattr(result, name)) for name in ("table", "positives", "roc")}
    return {
        "response": result.response,
        "seed": result.seed,
        "more_runs": result.more_runs,
        **tables,
        "notes": list(result.notes),
    }
