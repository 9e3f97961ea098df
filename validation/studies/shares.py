"""How often the intervals of Sobol' indices and of probabilities hold the truth, and errors against closed forms.

    python -m validation.studies.shares coverage
    python -m validation.studies.shares closed-forms

The first needs the `benchmark` extra. Its truths come from the functions themselves, by SciPy's estimator.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import typer
from scipy import stats

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from validation.benchmarks.surrogates.problems import NOISE, SET_ASIDE, TUNED_ON, Function
from validation.benchmarks.workloads import markdown

_TOO_SLOW = "SolarCell"  # it solves an equation at each point, so its truth would take hours
FUNCTIONS = [one for one in (*TUNED_ON, *SET_ASIDE) if isinstance(one, Function) and one.function != _TOO_SLOW]
PROBABILITIES = (0.1, 0.05, 0.02, 0.01, 0.005)
_REPEATS = 6  # of the reference, which show its own error
_POINTS = 2**15
_REFERENCE_ERRORS = 3  # an interval that comes within so many of the reference's standard errors holds it
_ACTIVE = 0.01  # the total index from which an input counts as one that matters
_WELL_FITTED = 0.99
_LOSS = 0.01
_ROUNDING = 1e-8

app = typer.Typer()


class Truth(NamedTuple):
    indices: Floats  # (first and total, inputs)
    errors: Floats
    limits: Floats  # those that the response passes with each of the probabilities


def distributions(function: Function) -> gs.InputSpace:
    def frozen(marginal: Any) -> Any:
        class Wrapped(stats.rv_continuous):
            def _ppf(self, shares: Floats) -> Floats:
                return marginal.icdf(shares)

            def _cdf(self, values: Floats) -> Floats:
                return marginal.cdf(values)

            def _stats(self) -> tuple[float, None, None, None]:
                return self.ppf((np.arange(_POINTS) + 0.5) / _POINTS).mean(), None, None, None

        return Wrapped(a=marginal.lower, b=marginal.upper)()

    given = [*map(frozen, function.simulator().prob_input.marginals), *[stats.uniform()] * function.inert]
    return gs.InputSpace({f"x{j + 1}": distribution for j, distribution in enumerate(given)})


@cache
def truth(function: Function) -> Truth:
    simulator = function.simulator()
    count = simulator.input_dimension
    noise = NOISE if function.noisy else 0.0
    random = np.random.default_rng(0)
    repeats = []
    responses = []
    for _ in range(_REPEATS):
        halves = np.hsplit(stats.qmc.Sobol(2 * count, rng=random).random(_POINTS), 2)
        a, b = (function.runs_at(half)[0].to_numpy() for half in halves)
        mixed = [simulator(np.where(np.arange(count) == j, b, a)) for j in range(count)]
        values = {"f_A": simulator(a)[None], "f_B": simulator(b)[None], "f_AB": np.array(mixed)[:, None]}
        responses += [values["f_A"].flatten(), values["f_B"].flatten()]
        found = stats.sobol_indices(func=values, n=_POINTS)
        repeats.append(np.pad([found.first_order, found.total_order], [(0, 0), (0, function.inert)]) / (1 + noise**2))
    y = np.concatenate(responses)
    y += noise * y.std() * random.standard_normal(len(y))
    errors = np.std(repeats, axis=0, ddof=1) / np.sqrt(_REPEATS)
    return Truth(np.mean(repeats, axis=0), errors, np.quantile(y, 1 - np.array(PROBABILITIES)))


def fit(function: Function, design: int, **options: Any) -> gs.Study:
    runs = function.split(design, Path())
    return gs.analyze(runs.X, runs.y, n_boot=0, seed=design, n_jobs=1, **options)


def judge_indices(study: gs.Study, space: gs.InputSpace | None, known: Truth) -> pd.DataFrame:
    """Return a row for each first-order and total index."""
    table = study.sobol(space)
    parts = []
    for kind, value, error in zip(("first", "total"), known.indices, known.errors, strict=True):
        lower = table[f"{kind}_lower"]
        upper = table[f"{kind}_upper"]
        slack = _REFERENCE_ERRORS * error
        columns = {
            "kind": kind,
            "active": known.indices[1] >= _ACTIVE,
            "covered": (lower - slack <= value) & (value <= upper + slack),
            "width": upper - lower,
            "miss": (table[kind] - value).abs(),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts).assign(explained=study.cv_r2)


def judge_probabilities(study: gs.Study, space: gs.InputSpace, known: Truth) -> pd.DataFrame:
    output = study.propagate(space)
    table = pd.DataFrame(map(output.exceedance, known.limits)).assign(probability=PROBABILITIES)
    return table.assign(covered=table.probability.between(table.lower, table.upper), explained=study.cv_r2)


def true_loss(study: gs.Study, space: gs.InputSpace, function: Function) -> float:
    """Return what the function loses when the inputs that the study names are fixed, or NaN if it names none."""
    fixed = study.can_fix(_LOSS, inputs=space)
    simulator = function.simulator()
    X = gs.sample(space.among(space.names[: simulator.input_dimension]), _POINTS // 4, method="sobol", seed=1)
    y = simulator(X.to_numpy())
    held = X.assign(**{name: space.nominal[name] for name in X.columns.intersection(fixed)})
    return np.mean((simulator(held.to_numpy()) - y) ** 2) / y.var() if fixed else np.nan


def summary_of_indices(found: pd.DataFrame) -> pd.Series:
    well = found[found.explained >= _WELL_FITTED]
    totals = well[well.kind == "total"]
    return pd.Series(
        {
            "Sets": str(found.set.nunique()),
            "Covered: all indices": found.covered.mean(),
            "Covered: inputs with a total index of 0.01 or more": found.covered[found.active].mean(),
            "Sets with 99% explained": str(well.set.nunique()),
            "There, covered: those inputs": well.covered[well.active].mean(),
            "There, median width: those inputs": well.width[well.active].median(),
            "There, largest error of a total index": totals.miss.max(),
            "There, sets with such an error over 0.02": str(totals.set[totals.miss > 0.02].nunique()),
        }
    )


def summary_of_probabilities(found: pd.DataFrame) -> pd.DataFrame:
    found = found.assign(ratio=found.estimate / found.probability, span=(found.upper - found.lower) / found.probability)
    by_probability = found.groupby("probability", sort=False)
    well = found[found.explained >= _WELL_FITTED].groupby("probability", sort=False)
    rest = found[found.explained < _WELL_FITTED].groupby("probability", sort=False)
    columns = {
        "Covered": by_probability.covered.mean(),
        "Median estimate over truth": by_probability.ratio.median(),
        "Median width over truth: 99% explained": well.span.median(),
        "The same: other sets": rest.span.median(),
    }
    return pd.DataFrame(columns).rename_axis("True probability")


@app.command()
def coverage(designs: int = 4, first_design: int = 5, degree: int | None = None) -> None:
    """Fit each of the surrogate benchmark's functions on several designs. The method was tuned on the first four."""
    warnings.simplefilter("ignore", gs.FitWarning)
    indices: dict[str, list[pd.DataFrame]] = {"Given distributions": [], "From the runs": []}
    probabilities = []
    losses = []
    for function in FUNCTIONS:
        space = distributions(function)
        for design in range(first_design, first_design + designs):
            study = fit(function, design, degree=degree)
            for own, given in zip(indices.values(), (space, None), strict=True):
                own.append(judge_indices(study, given, truth(function)).assign(set=f"{function.name} {design}"))
            probabilities.append(judge_probabilities(study, space, truth(function)))
            losses.append(true_loss(study, space, function))
    summaries = {name: summary_of_indices(pd.concat(own, ignore_index=True)) for name, own in indices.items()}
    print(markdown(pd.DataFrame(summaries).rename_axis("Sobol' indices")))
    print(markdown(summary_of_probabilities(pd.concat(probabilities))))
    promised = pd.Series(losses).dropna()
    print(f"can_fix({_LOSS}) names inputs in {len(promised)} sets. The true loss is at most {promised.max():.2g}.")


class ClosedForm(NamedTuple):
    name: str
    inputs: gs.InputSpace
    simulator: Callable[[pd.DataFrame], pd.Series]
    shares: Floats
    groups: dict[str, list[str]] | None = None  # if given, the shares are their first-order and total indices


def _normal(correlation: Floats) -> gs.InputSpace:
    return gs.InputSpace.normal(dict.fromkeys("abc", 0.0), correlation)


def _closed_forms() -> Iterator[ClosedForm]:
    for rho in (-0.5, 0.9):
        inputs = _normal(np.array([[1, 0, 0], [0, 1, rho], [0, rho, 1]]))
        shares = np.array([1, 1 + rho, 1 + rho]) / (3 + 2 * rho)
        yield ClosedForm(f"Shapley: a + b + c; b and c correlated {rho}", inputs, lambda X: X.a + X.b + X.c, shares)
    # Var E[y | S] is 1, 0, r^2 for a, b, c; 1 + r^2, 1, 1 + r^2 for ab, ac, bc; and 2 for all.
    rho = 0.8
    inputs = _normal(np.array([[1, 0, rho], [0, 1, 0], [rho, 0, 1]]))
    shares = np.array([1 - rho**2 / 3, 1 / 2 + rho**2 / 6, 1 / 2 + rho**2 / 6]) / 2
    yield ClosedForm(f"Shapley: a + b c; a and c correlated {rho}", inputs, lambda X: X.a + X.b * X.c, shares)

    def ishigami(X: pd.DataFrame) -> pd.Series:
        return np.sin(X.a) * (1 + 0.1 * X.c**4) + 7 * np.sin(X.b) ** 2

    inputs = gs.InputSpace(dict.fromkeys("abc", (-np.pi, np.pi)))
    parts = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
    a, b, ac = parts / parts.sum()
    yield ClosedForm("Shapley: Ishigami", inputs, ishigami, np.array([a + ac / 2, b, ac / 2]))
    groups = {"ac": ["a", "c"], "bc": ["b", "c"]}
    yield ClosedForm("Groups: Ishigami", inputs, ishigami, np.array([[a + ac, a + ac], [b, b + ac]]), groups)

    # In a product of independent factors, a set's first-order part is the product of its mean squares, less 1.
    spreads = np.array([0.5, 0.4, 0.3, 0.2])
    inputs = gs.InputSpace(dict(zip("abcd", map(stats.lognorm, spreads), strict=True)))
    first = np.expm1([spreads[:2] @ spreads[:2], spreads[2:] @ spreads[2:]]) / np.expm1(spreads @ spreads)
    shares = np.column_stack([first, 1 - first[::-1]])
    groups = {"ab": ["a", "b"], "cd": ["c", "d"]}
    yield ClosedForm("Groups: a product of four lognormals", inputs, lambda X: X.prod(axis=1), shares, groups)


def judge_closed_form(study: gs.Study, case: ClosedForm, inputs: gs.InputSpace | None) -> tuple[float, float]:
    """Return the largest error, and the share of the intervals that hold the truth."""
    if case.groups is None:
        estimate, lower, upper = study.shapley(inputs).to_numpy().T
    else:
        table = study.sobol(inputs, groups=case.groups)
        estimate, lower, upper = (table[[f"first{end}", f"total{end}"]].to_numpy() for end in ("", "_lower", "_upper"))
    covered = (lower - _ROUNDING <= case.shares) & (case.shares <= upper + _ROUNDING)
    return np.abs(estimate - case.shares).max(), covered.mean()


@app.command()
def closed_forms(designs: int = 5, runs: int = 200) -> None:
    """Compare Shapley effects and the indices of groups with closed forms."""
    table = {}
    for case in _closed_forms():
        found = []
        for seed in range(1, designs + 1):
            X = gs.sample(case.inputs, runs, seed=seed)
            study = gs.analyze(X, case.simulator(X), n_boot=0, seed=seed, n_jobs=1)
            found.append([judge_closed_form(study, case, inputs) for inputs in (case.inputs, None)])
        misses, covered = np.transpose(found)
        table[case.name] = [f"{miss.max():.3f} / {own.mean():.0%}" for miss, own in zip(misses, covered, strict=True)]
    columns = ["Given distributions", "From the runs"]
    print(markdown(pd.DataFrame(table, index=columns).T.rename_axis("Largest error / covered")))


if __name__ == "__main__":
    app()
