"""Results as plain records, for JSON."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd

from pyglmsens import __version__
from pyglmsens.present.findings import cautions
from pyglmsens.study.study import Study

if TYPE_CHECKING:
    from pyglmsens.study.comparison import Comparison
    from pyglmsens.verify.validation import Validation


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows with its index first, and None for what JSON cannot hold."""
    table = table.reset_index(drop=table.index.names == [None]).replace([float("inf"), float("-inf")], float("nan"))
    return table.astype(object).where(table.notna(), None).to_dict("records")


def study_record(study: Study, validation: "Validation | None" = None) -> dict[str, Any]:
    table = study.table
    return {
        "version": __version__,
        "response": study.response,
        "method": study.fit.method,
        "seed": study.seed,
        "n_runs": study.n_runs,
        "n_blocks": study.problem.n_blocks,
        "n_failed_runs": len(study.failed_runs),
        "n_boot": study.ranking.n_boot if study.ranking else 0,
        "family": study.problem.family.name,
        "cv_error": study.cv_error,
        "cv_rmse": study.cv_rmse if study.problem.family.is_least_squares else None,
        "cv_r2": study.cv_r2,
        "value_at_centre": study.value_at_centre,
        "y_nominal": study.y_nominal,
        "ranking": rows_of(table if study.ranking else table.assign(frequency=None)),
        "coefficients": rows_of(study.coefficients),
        "advice": list(study.advice),
        "notes": [*study.notes, *cautions(study)],
    } | (
        {
            "validation": {
                "passed": validation.passed,
                "outcome": validation.outcome,
                "verdict": validation.verdict,
                "checks": rows_of(validation.checks),
            }
        }
        if validation
        else {}
    )


def as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2, allow_nan=False)


def validation_record(result: "Validation") -> dict[str, Any]:
    return {
        "passed": result.passed,
        "outcome": result.outcome,
        "verdict": result.verdict,
        "response": result.response,
        "seed": result.seed,
        "n_rows": result.task.problem.n_rows,
        "n_columns": result.task.problem.n_columns,
        "data_sha256": result.task.problem.fingerprint(),
        "checks": rows_of(result.checks),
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
