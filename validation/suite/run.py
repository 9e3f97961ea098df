"""Native against R on many data sets, with one report: python -m validation.suite.run --help"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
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
from validation import simulate
from validation.suite.cases import OPTIONS, SHAPES, Case, make_case
from validation.suite.family_cases import family_cases

_NUMERIC = "lambda sequence|coefficients|CV curve|CV standard error"


def simulated_cases() -> Iterator[Case]:
    for seed, (shape, choice) in enumerate(product(SHAPES, OPTIONS), 1000):
        yield make_case(shape, choice, seed=seed)
    variations = ({"tuning": "glmnet"}, {"tuning": "paper", "n_boot": 1}, {"gamma": 0.5}, {"gamma": 2}, {"nfolds": 4})
    for seed, (shape, choice, options) in enumerate(product(SHAPES, ("defaults", "weights"), variations), 2000):
        case = make_case(shape, choice, seed=seed)
        name, value = next(iter(options.items()))
        yield replace(case, name=f"{case}, {name} {value}", options=case.options | options)
    for seed, (n, noise) in enumerate(product((40, 60, 90, 150), (0, 2e-5, 2e-4)), 3000):
        data = simulate.second_order(n, seed, inputs=10, noise=noise)
        yield Case(f"second order, {n} runs, noise {noise}", data.X, data.y, {}, seed)
    for name, data in {
        "second order, 23 inputs": simulate.second_order(150, 1),
        "spectra": simulate.spectra(60, 400, 2),
        "pure noise": simulate.sparse_linear(50, 120, 0, 0.5, 3),
        "one input": simulate.sparse_linear(40, 1, 1, 0.8, 4),
        "seven rows": simulate.sparse_linear(7, 4, 2, 0.9, 5),
    }.items():
        yield Case(name, data.X, data.y, {"n_boot": 2}, 4000)


def packaged_cases() -> Iterator[Case]:
    """Real data that scikit-learn and statsmodels ship."""
    from sklearn import datasets
    from statsmodels import datasets as textbook

    yield Case("diabetes", *datasets.load_diabetes(return_X_y=True, as_frame=True), {}, 1)
    X, responses = datasets.load_linnerud(return_X_y=True, as_frame=True)
    yield from (Case(f"linnerud, {name}", X, responses[name], {}, 1) for name in responses)
    for name in ("wine", "breast_cancer", "iris"):
        X = getattr(datasets, f"load_{name}")(as_frame=True).data
        yield Case(f"{name}, {X.columns[0]}", X.iloc[:, 1:], X.iloc[:, 0], {}, 1)
    for name in ("longley", "stackloss", "ccard", "copper", "engel", "scotland", "statecrime", "committee", "fair"):
        data = getattr(textbook, name).load_pandas()
        yield Case(name, data.exog, data.endog, {}, 1)


def folder_cases(folder: Path) -> Iterator[Case]:
    """Every CSV file, with its last numeric column as the response."""
    for path in sorted(folder.glob("*.csv")):
        table = gs.read_table(path)
        response = table.select_dtypes("number").columns[-1]
        yield Case(f"{path.name}, {response}", table, response, {}, 1)


@dataclass(frozen=True)
class Outcome:
    checks: pd.DataFrame
    shape: tuple[int, ...]
    family: str
    resamples: int
    versions: dict[str, str]


def run_case(case: Case, n_boot: int) -> Outcome:
    with warnings.catch_warnings(action="ignore", category=gs.FitWarning):
        result = gs.validate(case.X, case.y, seed=case.seed, n_jobs=1, **({"n_boot": n_boot} | case.options))
    resamples = result.native.ranking.n_boot if result.native.ranking else 0
    return Outcome(
        result.checks, result.task.problem.X.shape, result.task.problem.family.name, resamples, result.versions
    )


def _worst(verdicts: pd.Series) -> str:
    return next(verdict for verdict in ("FAIL", "near-tie", "pass") if (verdicts == verdict).any())


def _largest(checks: pd.DataFrame, prefix: str) -> float:
    """The largest numerical difference, apart from those that follow from a near-tie and are listed as such."""
    return checks.difference[checks.check.str.match(f"{prefix}.*({_NUMERIC})") & (checks.verdict != "near-tie")].max()


def _text(table: pd.DataFrame) -> Table:
    return {name: [number(v, 2) if isinstance(v, float) else str(v) for v in cells] for name, cells in table.items()}


def summarise(outcomes: dict[str, Outcome]) -> dict[str, Any]:
    checks = pd.concat({name: outcome.checks for name, outcome in outcomes.items()}, names=["case"]).reset_index()
    by_case, by_check = checks.groupby("case", sort=False), checks.groupby("check", sort=False)
    cases = pd.DataFrame(
        {
            "size": {name: " x ".join(map(str, outcome.shape)) for name, outcome in outcomes.items()},
            "family": {name: outcome.family for name, outcome in outcomes.items()},
            "glmnet": {name: _largest(rows, "glmnet") for name, rows in by_case},
            "adaptive": {name: _largest(rows, "adaptive") for name, rows in by_case},
            "verdict": by_case.verdict.agg(_worst),
        }
    ).rename_axis("case")
    totals = by_check.agg(
        **{
            "largest difference": ("difference", "max"),
            "near-ties": ("verdict", lambda verdicts: int((verdicts == "near-tie").sum())),
            "failures": ("passed", lambda passed: int((~passed).sum())),
            "verdict": ("verdict", _worst),
        }
    )
    resamples = sum(outcome.resamples for outcome in outcomes.values())
    differing = int(checks.difference[checks.check == "ranking: selected sets"].sum())
    choices = checks[checks.check.str.contains(r"lambda\.")]
    failed = int((cases.verdict == "FAIL").sum())
    return {
        "passed": not failed,
        "verdict": f"FAILED: {failed} of {len(cases)} cases." if failed else f"PASSED: all {len(cases)} cases.",
        "figures": [
            *(
                f"{family}, {len(own)} cases: cv_glmnet differs by at most {own.glmnet.max():.1e}"
                + (f", and the adaptive Lasso by {own.adaptive.max():.1e}." if own.adaptive.notna().any() else ".")
                for family, own in cases.groupby("family", sort=False)
            ),
            f"{(choices.verdict == 'pass').sum()} of {len(choices)} choices of lambda are the same.",
            f"{resamples - differing} of {resamples} resamples select the same set.",
            f"{(cases.verdict == 'near-tie').sum()} cases hold a near-tie.",
        ],
        "checks": _text(totals.reset_index()),
        "exceptions": _text(
            checks.loc[checks.verdict != "pass", ["case", "check", "difference", "gap", "verdict", "detail"]]
        ),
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
    """Validate on simulated and real data sets. The exit status is 1 if any check fails."""
    cases = [*simulated_cases(), *family_cases(), *packaged_cases()][::every] + (
        list(folder_cases(folder)) if folder else []
    )
    running = Parallel(n_jobs, return_as="generator")(delayed(run_case)(case, n_boot) for case in cases)
    outcomes = {}
    for case, outcome in zip(cases, running, strict=True):
        outcomes[case.name] = outcome
        print(f"{len(outcomes):3}/{len(cases)} {_worst(outcome.checks.verdict):8} {case}", flush=True)
    summary = summarise(outcomes)
    page = TEMPLATES.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    with written_whole(report) as scratch:
        scratch.write_text(page.render(**summary, tolerances=tolerances), "utf-8")
    print(summary["verdict"], *summary["figures"], f"Wrote {report}", sep="\n")
    raise typer.Exit(0 if summary["passed"] else 1)


if __name__ == "__main__":
    typer.run(main)
