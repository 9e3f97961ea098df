"""Native against R on many data sets, with one report: python -m validation.suite.run --help"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from joblib import Parallel, delayed

import pyglmsens as gs
from pyglmsens.base.output import written_whole
from pyglmsens.base.summary import Table, number
from pyglmsens.present.pages import TEMPLATES
from pyglmsens.verify import tolerances
from pyglmsens.verify.verdict import FAIL, INCONCLUSIVE, NEAR_TIE, PASS
from validation.suite.cases import Case
from validation.suite.selection import built_in_cases, folder_cases

_NUMERIC = "lambda sequence|coefficients|held-out predictions|CV curve|CV standard error"
_WORST_FIRST = (FAIL, INCONCLUSIVE, NEAR_TIE, PASS)
_EXIT_STATUS = {"passed": 0, "failed": 1, "inconclusive": 3}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    checks: pd.DataFrame
    verdict: str
    shape: tuple[int, ...]
    family: str
    resamples: int
    versions: dict[str, str]


def run_case(case: Case, n_boot: int) -> Outcome:
    with warnings.catch_warnings(action="ignore", category=gs.FitWarning):
        result = gs.validate(case.X, case.y, seed=case.seed, n_jobs=1, **({"n_boot": n_boot} | case.options))
    return Outcome(
        checks=result.checks,
        verdict=result.verdict,
        shape=result.task.problem.X.shape,
        family=result.task.problem.family.name,
        resamples=result.native.ranking.n_boot if result.native.ranking else 0,
        versions=result.versions,
    )


def _worst(verdicts: pd.Series) -> str:
    return next(verdict for verdict in _WORST_FIRST if (verdicts == verdict).any())


def _largest(checks: pd.DataFrame, name: str) -> float:
    """Return the largest numerical difference of the strict checks. Inconclusive ones are listed as such."""
    is_numeric = checks.check.str.fullmatch(f"{name}: ({_NUMERIC})")
    return checks.difference[is_numeric & (checks.verdict != INCONCLUSIVE)].max()


def _text(table: pd.DataFrame) -> Table:
    def shown(value: object) -> str:
        return number(value, 2) if isinstance(value, float) else str(value)

    return {name: [shown(value) for value in cells] for name, cells in table.items()}


def _by_case(outcomes: dict[str, Outcome], checks: pd.DataFrame) -> pd.DataFrame:
    groups = checks.groupby("case", sort=False)
    columns = {
        "size": {name: " x ".join(map(str, outcome.shape)) for name, outcome in outcomes.items()},
        "family": {name: outcome.family for name, outcome in outcomes.items()},
        "glmnet": {name: _largest(rows, "glmnet") for name, rows in groups},
        "adaptive": {name: _largest(rows, "adaptive stage .") for name, rows in groups},
        "verdict": groups.verdict.agg(_worst),
    }
    return pd.DataFrame(columns).rename_axis("case")


def _by_check(checks: pd.DataFrame) -> pd.DataFrame:
    groups = checks.groupby("check", sort=False)
    counts = pd.crosstab(checks.check, checks.verdict).reindex(columns=_WORST_FIRST[::-1], fill_value=0)
    table = groups.difference.max().to_frame("largest difference").join(counts)
    return table.assign(verdict=groups.verdict.agg(_worst))


def _figures(outcomes: dict[str, Outcome], checks: pd.DataFrame, cases: pd.DataFrame) -> list[str]:
    figures = []
    for family, own in cases.groupby("family", sort=False):
        adaptive = f", and the adaptive Lasso by {own.adaptive.max():.1e}" if own.adaptive.notna().any() else ""
        figures.append(f"{family}, {len(own)} cases: cv_glmnet differs by at most {own.glmnet.max():.1e}{adaptive}.")
    choices = checks[checks.check.str.contains(r"lambda\.")]
    resamples = sum(outcome.resamples for outcome in outcomes.values())
    differing = int(checks.difference[checks.check == "ranking: selected sets"].sum())
    return [
        *figures,
        f"{(choices.verdict == PASS).sum()} of {len(choices)} choices of lambda are the same.",
        f"{resamples - differing} of {resamples} resamples select the same set.",
        f"{(cases.verdict == NEAR_TIE).sum()} of the cases that pass hold a near-tie.",
    ]


def summarise(outcomes: dict[str, Outcome]) -> dict[str, Any]:
    checks = pd.concat({name: outcome.checks for name, outcome in outcomes.items()}, names=["case"]).reset_index()
    cases = _by_case(outcomes, checks)
    failed = int((cases.verdict == FAIL).sum())
    undecided = int((cases.verdict == INCONCLUSIVE).sum())
    outcome = {FAIL: "failed", INCONCLUSIVE: "inconclusive"}.get(_worst(cases.verdict), "passed")
    passed = len(cases) - failed - undecided
    exceptions = checks.loc[checks.verdict != PASS, ["case", "check", "difference", "gap", "verdict", "detail"]]
    return {
        "outcome": outcome,
        "verdict": f"{outcome.upper()}: {passed} cases pass, {undecided} are inconclusive and {failed} fail.",
        "figures": _figures(outcomes, checks, cases),
        "causes": [
            f"{name}. {outcomes[name].verdict}" for name in cases.index[cases.verdict.isin([FAIL, INCONCLUSIVE])]
        ],
        "checks": _text(_by_check(checks).reset_index()),
        "exceptions": _text(exceptions),
        "cases": _text(cases.reset_index()),
        "versions": next(iter(outcomes.values())).versions,
    }


def main(
    report: Annotated[Path, typer.Option(help="Where to write the report.")] = Path("validation-suite.html"),
    folder: Annotated[Path | None, typer.Option(help="Add each CSV file here; its last numeric column is y.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Run only every so-manyth built-in case.")] = 1,
    n_boot: Annotated[int, typer.Option(help="Resamples for each case.")] = 3,
    n_jobs: Annotated[int, typer.Option(help="Processes.")] = -1,
) -> None:
    """Validate on simulated and real data sets. The exit status is 1 if a case fails, else 3 if one is inconclusive."""
    cases = built_in_cases()[::every]
    if folder:
        cases += folder_cases(folder)
    running = Parallel(n_jobs, return_as="generator")(delayed(run_case)(case, n_boot) for case in cases)
    outcomes = {}
    for case, outcome in zip(cases, running, strict=True):
        outcomes[case.name] = outcome
        print(f"{len(outcomes):3}/{len(cases)} {_worst(outcome.checks.verdict):12} {case}", flush=True)
    summary = summarise(outcomes)
    page = TEMPLATES.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    with written_whole(report) as scratch:
        scratch.write_text(page.render(**summary, tolerances=tolerances), "utf-8")
    print(summary["verdict"], *summary["figures"], *summary["causes"], f"Wrote {report}", sep="\n")
    raise typer.Exit(_EXIT_STATUS[summary["outcome"]])


if __name__ == "__main__":
    typer.run(main)
