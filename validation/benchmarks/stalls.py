"""Look for small problems that stall or end badly: python -m validation.benchmarks.stalls

Each problem has 5 to 60 rows, and is awkward in some way: rare events, separation, ties, aliases or a response that
hardly varies. Each call must soon give a finite result, or an error that names its cause.
"""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import typer

import pyglmsens as gs
from pyglmsens.base.arrays import Floats

FAMILIES = ("gaussian", "binomial", "poisson", "cox", "multinomial", "mgaussian")
_WITH_ADAPTIVE_LASSO = FAMILIES[:4]
_RESAMPLES = 3


@dataclass(frozen=True)
class Outcome:
    call: str
    ending: str  # "finite", "warned", "refused" or "not finite"
    seconds: float


def _inputs(random: np.random.RandomState) -> Floats:
    shape = (random.randint(5, 61), random.choice([1, 2, 3, 4, 6, 10, 30, 80]))
    X = random.choice([random.rand, random.randn])(*shape)
    match random.randint(6):
        case 0:
            X = X.round()
        case 1:
            X[:, -1] = X[:, 0] + random.choice([0, 1e-8, 1e-3]) * X[:, -1]
        case 2:
            X = np.exp(3 * X)
    return X


def _response(family: str, X: Floats, random: np.random.RandomState) -> Any:
    n = len(X)
    signal = X[:, :3] @ random.randn(X[:, :3].shape[1], 3)
    signal = (signal - signal.mean(axis=0)) / (signal.std(axis=0) + 1e-12) * random.choice([0, 1, 3])
    noisy = signal + random.choice([0, 0, 0.1, 1]) * random.randn(n, 3)
    first = noisy[:, 0]
    match family:
        case "binomial":
            return first > np.quantile(first, random.choice([0.5, 0.8, 0.92]))
        case "poisson" if random.rand() < 0.15:
            return 3 + (np.arange(n) < random.randint(3))
        case "poisson":
            return random.poisson(np.exp(first.clip(-9, 9) + random.choice([-3, -1.5, 0, 8])))
        case "cox":
            times = np.exp(first.clip(-20, 20))
            times = np.ceil(times) if random.rand() < 0.3 else times
            return np.column_stack([times, random.rand(n) < random.choice([0.15, 0.7, 1])])
        case "multinomial":
            return noisy.argmax(axis=1)
        case "mgaussian":
            return noisy
    return first.round() if random.rand() < 0.3 else first


def _calls(family: str, X: Floats, y: Any, seed: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    shared: dict[str, Any] = {"family": family, "seed": seed, "nfolds": min(len(X), 10), "n_jobs": 1}
    yield "glmnet", lambda: gs.glmnet(X, y, family=family).beta
    yield "cv_glmnet", lambda: gs.cv_glmnet(X, y, **shared).cvm
    if family in _WITH_ADAPTIVE_LASSO:
        yield "adaptive_lasso", lambda: gs.adaptive_lasso(X, y, **shared).effects
        yield "stable_ranking", lambda: gs.stable_ranking(X, y, n_boot=_RESAMPLES, **shared).effects


def try_problem(seed: int) -> Iterator[Outcome]:
    """Make the problem with this seed, and put it through each call."""
    random = np.random.RandomState(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    X = _inputs(random)
    for name, call in _calls(family, X, _response(family, X, random), seed):
        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("error")
            warnings.simplefilter("always", gs.FitWarning)
            try:
                ending = "finite" if np.isfinite(call()).all() else "not finite"
            except gs.InputError:
                ending = "refused"
        if ending == "finite" and any(one.category is gs.ConvergenceWarning for one in caught):
            ending = "warned"
        yield Outcome(f"{family} {name}", ending, time.process_time() - start)


def main(count: int = 2000, first: int = 0) -> None:
    """Print how each kind of call ended, and its longest time in CPU seconds."""
    for seed in range(3 * len(FAMILIES)):
        list(try_problem(seed))  # compiles
    endings: dict[str, Counter[str]] = {}
    slowest: dict[str, tuple[float, int]] = {}
    for seed in range(first, first + count):
        for outcome in try_problem(seed):
            endings.setdefault(outcome.call, Counter())[outcome.ending] += 1
            slowest[outcome.call] = max(slowest.get(outcome.call, (0.0, 0)), (outcome.seconds, seed))
    print("| Call | Finite | With a convergence warning | Refused | Not finite | Longest (seed) |\n" + "|---" * 6 + "|")
    for call, counts in endings.items():
        cells = " | ".join(str(counts[ending]) for ending in ("finite", "warned", "refused", "not finite"))
        seconds, seed = slowest[call]
        print(f"| {call} | {cells} | {seconds:.2f} ({seed}) |")


if __name__ == "__main__":
    typer.run(main)
