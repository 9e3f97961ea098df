"""The surrogates that a careful user would otherwise fit. Each returns its predictions of the fresh runs."""

import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, stats
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from pyglmsens.base.arrays import Floats
from validation.benchmarks.surrogates.problems import Problem, Split

MOST_CHAOS_TERMS = 3000
Q_NORMS = (0.5, 0.75, 1.0)
HIGHEST_CHAOS_DEGREE = 20
CHAOS_PATIENCE = 2  # degrees without gain, after which a q-norm is given up
# One evaluation of scikit-learn's likelihood takes runs^2 * inputs cells. Only the widest problems meet this limit.
KRIGING_CELLS = 1.2e9
FEWEST_KRIGING_EVALUATIONS = 40


def _chaos_variables(split: Split) -> tuple[Floats, Floats, list[bool]]:
    """Map each input to a standard uniform or normal variable, and say which are uniform.

    An input of any other or unknown distribution is taken as whichever of the two is likelier.
    """
    both = np.vstack([split.X, split.fresh_X]).astype(float)
    given = both[: len(split.X)]
    uniform = []
    for j, distribution in enumerate(split.distributions):
        if distribution == "lognormal":
            both[:, j] = np.log(both[:, j])
        x = given[:, j]
        if distribution in ("uniform", "normal", "lognormal"):
            uniform.append(distribution == "uniform")
        else:
            uniform.append(-np.log(np.ptp(x)) > stats.norm(x.mean(), x.std()).logpdf(x).mean())
        if uniform[-1]:
            both[:, j] = 2 * (both[:, j] - x.min()) / np.ptp(x) - 1
        else:
            both[:, j] = (both[:, j] - x.mean()) / x.std()
    return given, both[len(given) :], uniform


def _basis_size(inputs: int, degree: int, q_norm: float) -> int:
    """Count the terms whose powers have a q-norm of at most ``degree``, giving up once there are too many."""

    def count(first_input: int, room: float) -> int:
        total = 1
        for j in range(first_input, inputs if room >= 1 else 0):
            for power in range(1, int(room ** (1 / q_norm)) + 1):
                total += count(j + 1, room - power**q_norm)
                if total > MOST_CHAOS_TERMS:
                    return total
        return total

    return count(0, degree**q_norm + 1e-9)


def chaos(split: Split) -> Floats:
    """OpenTURNS' sparse chaos by LARS, with the degree and q-norm of least corrected leave-one-out error."""
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    ot.TBB.Disable()
    given, fresh, uniform = _chaos_variables(split)
    inputs = given.shape[1]
    families = [ot.LegendreFactory() if is_uniform else ot.HermiteFactory() for is_uniform in uniform]
    y = (split.y - split.y.mean()) / split.y.std()

    def fit(q_norm: float, size: int) -> tuple[float, Any]:
        if size == inputs + 1 or q_norm == 1:
            order = ot.LinearEnumerateFunction(inputs)
        else:
            order = ot.HyperbolicAnisotropicEnumerateFunction(inputs, q_norm)
        basis = ot.OrthogonalProductPolynomialFactory(families, order)
        lars = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
        strategies = (ot.FixedStrategy(basis, size), ot.LeastSquaresStrategy(lars))
        algorithm = ot.FunctionalChaosAlgorithm(given, y[:, None], basis.getMeasure(), *strategies)
        algorithm.run()
        result = algorithm.getResult()
        return min(result.getErrorHistory()), result.getMetaModel()

    fits = [fit(1.0, inputs + 1)]
    for q_norm in Q_NORMS:
        errors = [fits[0][0]]
        for degree in range(2, HIGHEST_CHAOS_DEGREE + 1):
            size = _basis_size(inputs, degree, q_norm)
            # With a q-norm of 0.5, products first appear at degree 4.
            stalled = degree > 4 and len(errors) - 1 - np.argmin(errors) >= CHAOS_PATIENCE
            if size > MOST_CHAOS_TERMS or stalled:
                break
            try:
                fits.append(fit(q_norm, size))
            except (RuntimeError, TypeError):  # how OpenTURNS refuses a basis with dependent columns
                break
            errors.append(fits[-1][0])
    _, model = min(fits, key=lambda one: one[0])
    return np.ravel(model(fresh)) * split.y.std() + split.y.mean()


def kriging(split: Split) -> Floats:
    """scikit-learn's Gaussian process: Matern 5/2 with a length for each input, and a nugget."""
    runs, inputs = split.X.shape
    evaluations = max(int(KRIGING_CELLS / (runs**2 * inputs)), FEWEST_KRIGING_EVALUATIONS)

    def minimise(objective: Callable[..., Any], start: Floats, bounds: Floats) -> tuple[Floats, float]:
        options = {"maxfun": evaluations}
        found = optimize.minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
        return found.x, found.fun

    lengths = np.full(inputs, np.sqrt(inputs))
    kernel = ConstantKernel(1.0, (1e-3, 1e5)) * Matern(lengths, (1e-2, 1e4), nu=2.5) + WhiteKernel(1e-2, (1e-10, 1.0))
    model = GaussianProcessRegressor(kernel, normalize_y=True, optimizer=minimise)
    centres = split.X.mean()
    scales = split.X.std()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit((split.X - centres) / scales, split.y)
    return model.predict((split.fresh_X - centres) / scales)


def boosting(split: Split) -> Floats:
    """scikit-learn's gradient boosting, with 400 trees."""
    model = GradientBoostingRegressor(n_estimators=400, learning_rate=0.05, subsample=0.7, random_state=0)
    standard = (split.y - split.y.mean()) / split.y.std()
    # Trees take values closer than 1e-7 as equal, and some inputs are smaller than that.
    scales = split.X.std()
    model.fit(split.X / scales, standard)
    return model.predict(split.fresh_X / scales) * split.y.std() + split.y.mean()


PEERS = {"chaos": chaos, "kriging": kriging, "boosting": boosting}


def peer_result(peer: str, problem: Problem, design: int, folder: Path, cache: Path) -> dict[str, float]:
    """Return a peer's unexplained share and CPU seconds. Peers take long, so results are kept in ``cache``."""
    stored = cache / f"{problem.name} {design} {peer}.json"
    if not stored.exists():
        split = problem.split(design, folder)
        started = time.process_time()
        predicted = PEERS[peer](split)
        result = {"unexplained": split.unexplained(predicted), "seconds": time.process_time() - started}
        cache.mkdir(parents=True, exist_ok=True)
        stored.write_text(json.dumps(result))
    return json.loads(stored.read_text())
