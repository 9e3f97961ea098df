"""The result of a comparison with R."""

import platform
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyglmsens import __version__
from pyglmsens.base.output import FilePath
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import counted
from pyglmsens.problem.tasks import CVTask
from pyglmsens.results.cv import CVResult
from pyglmsens.verify.sides import Side
from pyglmsens.verify.verdict import PASS, Check, outcome_of, verdict_in_words


def python_versions() -> dict[str, str]:
    import numba

    libraries = {"NumPy": np.__version__, "numba": numba.__version__, "pandas": pd.__version__}
    return {"pyglmsens": __version__, "Python": platform.python_version(), **libraries}


def measure_in_words(check: Check) -> str:
    """Say what a check measures and, if a choice differs, how far apart the alternatives were."""
    has_gap = check.verdict != PASS and check.gap is not None
    return f"{check.detail} The gap is {number(check.gap or 0.0, 2)}." if has_gap else check.detail


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Result):
    """The native engine beside R's glmnet.

    Attributes
    ----------
    outcome : "passed", "failed" or "inconclusive"
        It is inconclusive if nothing failed but something could not be compared, as when R did not converge.
    passed : bool
        Whether the outcome is ``"passed"``.
    verdict : str
        The outcome in words, with its cause, the threshold, and what R did not check.
    checks : DataFrame
        A row for each check: ``difference``, ``tolerance``, ``verdict``, ``passed``, any ``gap``, and ``detail``.
    left_out : tuple of str
        What R did not check.
    native, r
        What each side found: ``.cv``, ``.adaptive`` and ``.ranking``, and the ``.seconds`` that each took.
    r_default : CVResult or None
        Where the sides can be compared only at the optimum, as for Cox: what a plain call of ``cv.glmnet`` gives.
    versions : dict

    Examples
    --------
    >>> import pyglmsens as gs  # needs R
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 40, seed=1)
    >>> result = gs.validate(X, X.a**2 - X.b, n_boot=0, seed=1)
    >>> result.outcome, result.left_out[0], result.checks.verdict["glmnet: coefficients"]
    ('passed', 'the ranking', 'pass')
    """

    findings: tuple[Check, ...]
    left_out_of_checks: tuple[str, ...]
    left_out_of_model: tuple[str, ...] = ()
    native: Side
    r: Side
    r_default: CVResult | None
    task: CVTask
    versions: dict[str, str]
    response: str = "y"
    notes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    @property
    def seed(self) -> int:
        return self.task.plan.seed

    @property
    def left_out(self) -> tuple[str, ...]:
        return (*self.left_out_of_checks, *self.left_out_of_model)

    @property
    def outcome(self) -> str:
        return outcome_of(self.findings)

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def verdict(self) -> str:
        return verdict_in_words(self.findings, self.versions["glmnet"], self.task.options.thresh, self.left_out)

    @property
    def checks(self) -> pd.DataFrame:
        rows = {
            check.name: {
                "difference": float(check.difference),
                "tolerance": check.tolerance,
                "verdict": check.verdict,
                "passed": check.passed,
                "gap": np.nan if check.gap is None or check.verdict == PASS else check.gap,
                "detail": check.detail,
            }
            for check in self.findings
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("check")

    def report(self, path: FilePath) -> Path:
        """Write a self-contained HTML report.

        Parameters
        ----------
        path : str or Path

        Returns
        -------
        Path

        Examples
        --------
        >>> import pyglmsens as gs  # needs R
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
        >>> gs.validate(X, X.a**2, n_boot=0, seed=1).report("validation.html").name
        'validation.html'
        """
        from pyglmsens.present.reports import write_report

        return write_report(self, path)

    def summary(self) -> Summary:
        problem = self.task.problem
        size = f"{problem.n_rows} rows, {counted(problem.n_columns, 'column')}"
        scope = f"{self.response}: {problem.family.name} family, {size}, seed {self.seed}"
        table = {
            "check": [check.name for check in self.findings],
            "difference": [number(check.difference, 2) for check in self.findings],
            "tolerance": [number(check.tolerance, 2) for check in self.findings],
            "verdict": [check.verdict for check in self.findings],
        }
        remarks = [
            f"{check.name} ({check.verdict}, by {number(check.difference, 2)}). {measure_in_words(check)}"
            for check in self.findings
            if check.verdict != PASS
        ]
        return Summary([self.verdict, scope], [table], (*remarks, *self.notes))
