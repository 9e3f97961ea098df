"""Compare with cv.glmnet at its defaults, in the families that reweight: python -m validation.benchmarks.real_data

The real data come from R's packages datasets, survival and MASS. The simulated ones try each option, tall and wide.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from scipy import sparse

import pyglmsens as gs
from pyglmsens.base.arrays import Floats
from validation.suite import family_cases

SAME = 1e-8  # relative to the largest coefficient, or to each error
_SEED = 1

# By family: the package and data set, the response as an R expression, and any columns to leave out.
REAL: dict[str, list[tuple[str, ...]]] = {
    "binomial": [
        ("MASS::Pima.tr", "type"),
        ("MASS::Pima.te", "type"),
        ("MASS::biopsy", "class", "ID"),
        ("MASS::birthwt", "low", "bwt"),
        ("MASS::crabs", "sex", "index"),
        ("MASS::cats", "Sex"),
        ("MASS::bacteria", "y", "ID"),
        ("MASS::Melanoma", "ulcer"),
        ("MASS::Boston", "chas"),
        ("MASS::survey", "Sex"),
        ("MASS::shuttle", "use"),
        ("MASS::synth.tr", "yc"),
        ("MASS::UScrime", "So"),
        ("datasets::mtcars", "am"),
        ("datasets::infert", "case"),
        ("datasets::esoph", "cbind(ncontrols, ncases)"),
        ("survival::lung", "status"),
        ("survival::gbsg", "status", "pid"),
        ("survival::pbc", "hepato", "id"),
        ("survival::nwtco", "rel", "seqno"),
    ],
    "poisson": [
        ("MASS::quine", "Days"),
        ("MASS::epil", "y", "subject"),
        ("MASS::Insurance", "Claims"),
        ("MASS::ships", "incidents"),
        ("MASS::Traffic", "y"),
        ("MASS::housing", "Freq"),
        ("MASS::snails", "Deaths"),
        ("MASS::cpus", "perf", "name"),
        ("datasets::warpbreaks", "breaks"),
        ("datasets::InsectSprays", "count"),
        ("datasets::quakes", "stations"),
        ("datasets::airquality", "Ozone"),
        ("datasets::Seatbelts", "VanKilled"),
        ("survival::gbsg", "nodes", "pid"),
        ("survival::solder", "skips"),
    ],
    "multinomial": [
        ("datasets::iris", "Species"),
        ("datasets::mtcars", "cyl"),
        ("datasets::airquality", "Month"),
        ("datasets::ChickWeight", "Diet", "Chick"),
        ("MASS::fgl", "type"),
        ("MASS::survey", "Exer"),
        ("MASS::cabbages", "Date"),
        ("survival::veteran", "celltype"),
        ("survival::pbc", "stage", "id"),
        ("survival::gbsg", "grade", "pid"),
    ],
    "mgaussian": [
        ("datasets::mtcars", "cbind(mpg, qsec)"),
        ("datasets::swiss", "cbind(Fertility, Infant.Mortality)"),
        ("datasets::iris", "cbind(Sepal.Length, Sepal.Width)"),
        ("datasets::longley", "cbind(Employed, Unemployed)"),
        ("datasets::LifeCycleSavings", "cbind(sr, ddpi)"),
        ("MASS::Boston", "cbind(medv, nox, crim)"),
        ("MASS::UScereal", "cbind(calories, fat)"),
    ],
}
VARIANTS = {name: options for name, options in family_cases.VARIANTS.items() if options["family"] in REAL}
SHAPES = {"tall": (120, 12), "wide": (60, 330)}
OPTIONS = ("plain", "weights", "offset", "factors", "limits", "sparse", "elastic net", "ridge", "raw")


@dataclass(frozen=True)
class Case:
    name: str
    X: Floats
    y: Floats
    options: dict[str, Any] = field(default_factory=dict)
    is_sparse: bool = False


@dataclass(frozen=True)
class Agreement:
    differing: tuple[str, ...]  # among the things that must be equal
    coefficients: float
    curve: float

    @property
    def holds(self) -> bool:
        return not self.differing and max(self.coefficients, self.curve) < SAME


@cache
def _in_r() -> Any:
    from rpy2 import robjects

    scope = robjects.r["new.env"]()
    robjects.r.source(str(Path(__file__).with_suffix(".R")), local=scope)
    return scope


def _to_r(value: Any) -> Any:
    from rpy2 import robjects

    if np.ndim(value) == 0:
        return value
    vector = robjects.FloatVector(np.ravel(value, order="F"))
    return robjects.r.matrix(vector, nrow=len(value)) if np.ndim(value) == 2 else vector


def real_cases() -> Iterator[Case]:
    from rpy2 import robjects

    for label, options in VARIANTS.items():
        for source, response, *left_out in REAL[options["family"]]:
            X, y = _in_r()["real_data"](*source.split("::"), response, robjects.StrVector(left_out))
            yield Case(f"{label}, {source}, {response}", np.array(X), np.array(y), options)


def simulated_case(variant: str, shape: str, option: str) -> Case:
    n, p = SHAPES[shape]
    random = np.random.RandomState(len(variant + shape + option))
    X = (random.randn(n, p) + random.randn(n, 1) / 2 + 1) * (random.rand(n, p) < 0.6)
    signal = (X[:, :4] - 0.6) @ random.randn(4, 3) / 2
    responses = {
        "binomial": 1.0 * (signal[:, 0] + random.logistic(size=n) > 0),
        "poisson": 1.0 * random.poisson(np.exp(signal[:, 0] / 2)),
        "multinomial": 1.0 * (signal + random.gumbel(size=(n, 3))).argmax(axis=1),
        "mgaussian": signal + random.randn(n, 3),
    }
    family = VARIANTS[variant]["family"]
    has_several = family in ("multinomial", "mgaussian")
    options: dict[str, dict[str, Any]] = {
        "weights": {"weights": random.uniform(0.2, 3, n)},
        "offset": {"offset": random.randn(*((n, 3) if has_several else (n,))) / 2},
        "factors": {"penalty_factor": np.append([0, np.inf], random.uniform(0.5, 2, p - 2))},
        "limits": {"lower_limits": -0.2, "upper_limits": 0.3},
        "elastic net": {"alpha": 0.4},
        "ridge": {"alpha": 0.0},
        "raw": {"intercept": False, "standardize": False},
    }
    chosen = VARIANTS[variant] | options.get(option, {}) | {"nfolds": 4, "nlambda": 30}
    return Case(f"{variant}, {shape}, {option}", X, responses[family], chosen, is_sparse=option == "sparse")


def compare(case: Case) -> Agreement:
    from rpy2 import robjects

    arguments = robjects.ListVector({name.replace("_", "."): _to_r(value) for name, value in case.options.items()})
    found = _in_r()["cross_validated"](_to_r(case.X), _to_r(case.y), arguments, case.is_sparse, _SEED)
    theirs = {name: np.array(value) for name, value in found.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gs.FitWarning)
        X = sparse.csc_array(case.X) if case.is_sparse else case.X
        ours = gs.cv_glmnet(X, case.y, seed=_SEED, n_jobs=1, **case.options)
    if len(ours.lambdas) != len(theirs["lambdas"]):
        return Agreement(("length",), np.inf, np.inf)
    equal = {
        "passes": ours.fit.npasses == theirs["passes"][0],
        "choices": [ours.index_min + 1, ours.index_1se + 1] == list(theirs["index"]),
        "printed path": str(ours.fit).startswith(theirs["printed_path"][0]),
        "printed choices": str(ours).startswith(theirs["printed_cv"][0]),
    }
    scales = case.X.std(axis=0)[:, None]
    effects = theirs["beta"].reshape(ours.fit.beta.shape) * scales
    return Agreement(
        differing=tuple(name for name, holds in equal.items() if not holds),
        coefficients=float(np.abs(ours.fit.beta * scales - effects).max() / np.abs(effects).max()),
        curve=float(np.abs(ours.cvm / theirs["cvm"] - 1).max()),
    )


def main(only: Annotated[str, typer.Option(help="Run the cases whose name contains this.")] = "") -> None:
    """Print each case that differs from R, and then how many agree."""
    simulated = (simulated_case(v, shape, option) for v in VARIANTS for shape in SHAPES for option in OPTIONS)
    print("| Case | Differs in | Coefficients | Curve |\n|---|---|---|---|")
    totals = []
    for kind, cases in (("real", real_cases()), ("simulated", simulated)):
        found = {case.name: compare(case) for case in cases if only in case.name}
        for name, one in found.items():
            if not one.holds:
                print(f"| {name} | {', '.join(one.differing)} | {one.coefficients:.0e} | {one.curve:.0e} |", flush=True)
        totals.append(f"{sum(one.holds for one in found.values())} of {len(found)} {kind} cases")
    print(f"\n{' and '.join(totals)} agree in everything, to {SAME:g}.")


if __name__ == "__main__":
    typer.run(main)
