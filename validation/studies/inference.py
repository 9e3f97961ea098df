"""Power, error rates and coverage of the tests and intervals.

python -m validation.studies.inference simulated [NAMES]   # docs/inference.md's tables, or some of their rows
python -m validation.studies.inference peers               # needs knockpy
python -m validation.studies.inference stored              # the office and the pin cell
python -m validation.studies.inference planted FILE RESPONSE N_INPUTS
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from numpy.random import RandomState
from scipy import special

import pyglmsens as gs
from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.study.inference.inputs import input_tests
from pyglmsens.study.inference.multiplicity import holm
from pyglmsens.study.inference.terms import term_intervals
from validation.benchmarks.workloads import markdown
from validation.studies.dependent_runs import DESIGNS

app = typer.Typer()


@dataclass(frozen=True)
class Case:
    X: Floats
    y: Any
    is_true: Bools  # by input
    slopes: Floats | None = None  # if the truth is a plane
    options: dict[str, Any] = field(default_factory=dict)


def chain(random: RandomState, n: int, p: int, correlation: float) -> Floats:
    """Return standard normal inputs, each with this correlation to the one before."""
    X = random.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X


def _survival(random: RandomState, signal: Floats, _: Floats) -> Floats:
    event = random.exponential(np.exp(-signal))
    end = random.exponential(3, len(signal))
    return np.column_stack([np.minimum(event, end), event < end])


# Each takes the signal and an inert input.
RESPONSES: dict[str, Callable[[RandomState, Floats, Floats], Any]] = {
    "normal": lambda random, signal, _: random.normal(signal),
    "heavy": lambda random, signal, _: signal + random.standard_t(3, len(signal)) / np.sqrt(3),
    "uneven": lambda random, signal, inert: random.normal(signal, np.exp(0.5 * inert + 0.3 * signal) / 1.5),
    "binomial": lambda random, signal, _: random.rand(len(signal)) < special.expit(signal),
    "poisson": lambda random, signal, _: random.poisson(np.exp(signal + 0.5)),
    "cox": _survival,
}


def plane(
    n: int, p: int, size: float, random: RandomState, *, correlation: float = 0, count: int = 8, kind: str = "normal"
) -> Case:
    X = chain(random, n, p, correlation)
    slopes = np.zeros(p)
    slopes[random.permutation(p)[:count]] = size * random.choice([-1, 1], count)
    y = RESPONSES[kind](random, X @ slopes, X[:, np.flatnonzero(slopes == 0)[0]])
    family = kind if kind in ("binomial", "poisson", "cox") else None
    return Case(X, y, slopes != 0, slopes, {"degree": 1, "family": family})


def in_blocks(design: str, random: RandomState) -> Case:
    X, blocks = DESIGNS[design](random)
    slopes = np.zeros(X.shape[1])
    slopes[:3] = 2, 1.5, 1
    y = X @ slopes + random.normal(0, 0.3, blocks.max() + 1)[blocks] + random.normal(0, 0.1, len(X))
    return Case(X, y, slopes != 0, slopes, {"degree": 1})


def _first(count: int, X: Floats, y: Floats, **options: Any) -> Case:
    return Case(X, y, np.arange(X.shape[1]) < count, options=options)


def product_only(random: RandomState, **options: Any) -> Case:
    """The second and third inputs have no effect on average."""
    X = random.uniform(-1, 1, (100, 20))
    return _first(3, X, X[:, 0] + 2 * X[:, 1] * X[:, 2] + 0.3 * random.standard_t(3, 100) / np.sqrt(3), **options)


def friedman(random: RandomState) -> Case:
    """Friedman's function, with correlated inputs and noise that grows with the response."""
    X = special.ndtr(chain(random, 100, 15, 0.5))
    a, b, c, d, e = X[:, :5].T
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return _first(5, X, random.normal(y, 0.05 * np.abs(y)))


def noise_free(random: RandomState) -> Case:
    """No formula fits this exactly, so the residual is the model's own smooth error."""
    X = random.rand(80, 15)
    a, b, c, d = X[:, :4].T
    return _first(4, X, np.hypot(a - 0.3, b - 0.6) + np.sin(3 * c * (1 + a)) + 0.3 * d)


FOUR_PLANES = {
    "200 x 20, 0.25": partial(plane, 200, 20, 0.25),
    "100 x 200, 0.6": partial(plane, 100, 200, 0.6),
    "150 x 400, 0.5": partial(plane, 150, 400, 0.5),
    "150 x 200, 0.5, correlated": partial(plane, 150, 200, 0.5, correlation=0.6),
}
SETTINGS: dict[str, Callable[[RandomState], Case]] = {
    **FOUR_PLANES,
    "no effects": partial(plane, 60, 300, 0.0),
    "many weak": partial(plane, 150, 200, 0.25, correlation=0.6, count=20),
    "heavy tails": partial(plane, 150, 200, 0.5, kind="heavy"),
    "uneven noise": partial(plane, 150, 200, 0.5, kind="uneven"),
    "binomial": partial(plane, 300, 100, 0.8, count=5, kind="binomial"),
    "poisson": partial(plane, 200, 100, 0.3, count=5, kind="poisson"),
    "cox": partial(plane, 200, 100, 0.5, count=5, kind="cox"),
    **{design: partial(in_blocks, design) for design in DESIGNS},
    "product, plane": partial(product_only, degree=1),
    "product": product_only,
    "Friedman": friedman,
    "noise-free": noise_free,
}


def _rates(label: str, is_chosen: Bools, is_true: Bools) -> dict[str, float]:
    found = is_chosen[is_true].mean() if is_true.any() else np.nan
    return {f"found, {label}": found, f"false share, {label}": is_chosen[~is_true].sum() / max(is_chosen.sum(), 1)}


def judge(case: Case, study: gs.Study) -> dict[str, float]:
    tests = input_tests(study)
    is_sure = tests.p_family.to_numpy() < 0.05
    terms = term_intervals(study)
    # Without a true plane, only terms that hold an inert input have a known coefficient.
    holds_inert = np.append(~case.is_true, False)[study.terms.owners].any(axis=1)
    truth = 0.0 if case.slopes is None else case.slopes
    covers = ((terms.lower <= truth) & (truth <= terms.upper)).to_numpy()
    return {
        "found at 5%": is_sure[case.is_true].mean() if case.is_true.any() else np.nan,
        "sets with a false one": is_sure[~case.is_true].any(),
        **_rates("matters", tests.matters.to_numpy(), case.is_true),
        "cover, true": covers[case.is_true].mean() if case.slopes is not None and case.is_true.any() else np.nan,
        "cover, inert": covers[holds_inert].mean(),
    }


def _study(X: Any, y: Any, seed: int, **options: Any) -> gs.Study:
    return gs.analyze(X, y, n_boot=0, seed=seed, n_jobs=1, **options)


def measure(name: str, seeds: range) -> pd.Series:
    cases = ((seed, SETTINGS[name](RandomState(seed))) for seed in seeds)
    return pd.DataFrame([judge(case, _study(case.X, case.y, seed, **case.options)) for seed, case in cases]).mean()


def _print_percentages(rows: dict[str, pd.Series]) -> None:
    print(markdown(pd.DataFrame(rows).T.map(lambda share: "" if np.isnan(share) else f"{100 * share:.1f}")), flush=True)


@app.command()
def simulated(names: Annotated[list[str] | None, typer.Argument()] = None, sets: int = 100, first: int = 1000) -> None:
    _print_percentages({name: measure(name, range(first, first + sets)) for name in names or SETTINGS})


def _knockoffs(case: Case, correlation: float, seed: int) -> Bools:
    """Model-X knockoffs with the Lasso's statistic, which are told the inputs' true distribution."""
    import knockpy

    np.random.seed(seed)  # noqa: NPY002  (knockpy draws from the global stream)
    positions = np.arange(case.X.shape[1])
    covariance = correlation ** np.abs(positions[:, None] - positions)
    knockoffs = knockpy.KnockoffFilter(ksampler="gaussian", fstat="lasso", knockoff_kwargs={"method": "equicorrelated"})
    return knockoffs.forward(X=case.X, y=case.y, mu=0.0 * positions, Sigma=covariance, fdr=0.1) > 0


def _found_by_oracle(case: Case, correlation: float) -> float:
    """Return the power at a family-wise 5% of least squares on just the true inputs, and any neighbours of theirs."""
    is_fitted = np.convolve(case.is_true, [1, 1, 1], "same") > 0 if correlation else case.is_true
    p_values = np.ones(len(is_fitted))
    p_values[is_fitted] = gs.least_squares(case.X[:, is_fitted], case.y).table.p_value.iloc[1:]
    return float((holm(p_values)[case.is_true] < 0.05).mean())


@app.command()
def peers(sets: int = 100, first: int = 1000) -> None:
    for name, make in FOUR_PLANES.items():
        correlation = make.keywords.get("correlation", 0.0)
        rows = []
        for seed in range(first, first + sets):
            case = make(RandomState(seed))
            stable = gs.stability_selection(case.X, case.y, seed=seed, n_jobs=1)
            is_stable = stable.frequencies >= stable.threshold
            row = {"found at 5%, oracle": _found_by_oracle(case, correlation)}
            row |= _rates("knockoffs", _knockoffs(case, correlation, seed), case.is_true)
            rows.append(row | _rates("stability", is_stable, case.is_true))
        _print_percentages({name: pd.DataFrame(rows).mean()})


@app.command()
def stored() -> None:
    """Hold a few runs' results against least squares on many other runs of the same simulator."""
    office = gs.datasets.building()
    few = gs.datasets.pin_cell(runs=100)
    many = gs.datasets.pin_cell()
    pairs = {
        "office": ((office.X[:600], office.y[:600]), (office.X[600:], office.y[600:])),
        "pin cell": ((few.X, few.y), (many.X, many.y)),
    }
    for name, (runs, others) in pairs.items():
        study = _study(*runs, seed=1, degree=1)
        reference = gs.least_squares(*others).table.iloc[1:]
        tests = input_tests(study)
        terms = term_intervals(study)
        is_unconfirmed = reference.p_value > 0.05
        for label, chosen in {"family-wise 5%": tests.p_family < 0.05, "matters": tests.matters}.items():
            print(f"{name}, {label}: {chosen.sum()}, of which {(chosen & is_unconfirmed).sum()} have no slope there")
        print(f"{name}: {reference.estimate.between(terms.lower, terms.upper).mean():.1%} of intervals cover")


@app.command()
def planted(file: Path, response: str, n_inputs: int, runs: int = 150, sets: int = 20, degree: int = 0) -> None:
    """Add shuffled copies of a file's first columns, which are inert but have the real inputs' distributions."""
    table = pd.read_csv(file).dropna()
    rows = []
    for seed in range(sets):
        random = RandomState(seed)
        some = table.iloc[random.permutation(len(table))[:runs]].reset_index(drop=True)
        X = some.drop(columns=response).iloc[:, :n_inputs]
        copies = [X.iloc[random.permutation(len(X))].reset_index(drop=True).add_suffix(f" copy {k}") for k in range(3)]
        study = _study(pd.concat([X, *copies], axis=1), some[response], seed, degree=degree or "auto")
        tests = input_tests(study)
        is_real = tests.index.isin(X.columns)
        any_false = (tests.p_family[~is_real] < 0.05).any()
        rows.append({"sets with a false one": any_false, **_rates("matters", tests.matters.to_numpy(), is_real)})
    _print_percentages({f"{file.name}, {response}": pd.DataFrame(rows).mean()})


if __name__ == "__main__":
    app()
