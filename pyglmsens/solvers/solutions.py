"""One training set's solutions along a path, and the settings that ``glmnet``'s options give its solver."""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.options import PathOptions
from pyglmsens.results.path import GlmnetPath
from pyglmsens.runtime.jit import kernel
from pyglmsens.solvers import memory
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.memory import unsigned
from pyglmsens.solvers.rules import SOLVED, Penalty, Rules, Trace

# R's defaults for the last lambda over the first, and its floor.
_WIDE_RATIO, _TALL_RATIO, _LEAST_RATIO = 0.01, 1e-4, 1e-6


@dataclass(frozen=True, eq=False)
class Solved:
    """Standardised solutions."""

    sub: Subproblem
    lambdas: Floats
    columns: Ints
    effects: Floats  # (lambdas, responses, columns)
    levels: Floats  # (lambdas, responses): the linear predictor at the columns' centres
    explained: Floats
    null_deviance: float  # per unit of weight
    passes: int = 0
    status: int = SOLVED

    def as_path(self, design: Design, relaxed: "Solved | None" = None) -> GlmnetPath:
        problem = design.problem
        family = design.problem.family
        a0, beta = self.sub.coefficients(self.columns, self.effects, self.levels)
        if family.n_responses is None:
            a0 = a0[0]
            beta = beta[0]
        return GlmnetPath(
            lambdas=self.lambdas,
            a0=a0 if family.has_intercept else np.zeros_like(a0),
            beta=beta,
            dev_ratio=self.explained,
            nulldev=self.null_deviance * float(problem.weights.sum()),
            npasses=self.passes,
            inputs=problem.inputs,
            family=family,
            has_offset=problem.offset is not None,
            relaxed=relaxed.as_path(design) if relaxed else None,
        )


def rules_for(design: Design, sub: Subproblem, options: PathOptions) -> Rules:
    ratio = options.lambda_min_ratio
    if ratio is None:
        ratio = _WIDE_RATIO if design.training_rows(sub) < len(options.penalty_factor) else _TALL_RATIO
    step = max(ratio, _LEAST_RATIO) ** (1 / max(options.nlambda - 1, 1))
    return Rules(
        alpha=options.alpha,
        thresh=options.thresh,
        maxit=options.maxit,
        dfmax=options.dfmax,
        pmax=options.pmax,
        fdev=0.0 if options.has_sign_constraint else options.fdev,  # which can hold the fit still for a while
        devmax=options.devmax,
        mnlam=options.mnlam,
        stopping=design.problem.family.stopping,
        screened=options.type_gaussian == "naive",
        step=step if options.lambdas is None else 0.0,
    )


def penalty_for(sub: Subproblem, factors: Floats, options: PathOptions, y_unit: float = 1.0) -> Penalty:
    factors = sub.usable(factors)
    if not options.has_limits:
        return Penalty(factors, options.lower_limits, options.upper_limits)
    to_unit = np.where(np.isinf(factors), 1.0, sub.scales[:-1] / y_unit)
    return Penalty(factors, options.lower_limits * to_unit, options.upper_limits * to_unit)


def new_trace(lambdas: Floats, width: int) -> Trace:
    """Make room for a path. The first point reads as an empty model until it is solved."""
    return Trace(
        lambdas=lambdas,
        explained=np.zeros(len(lambdas)),
        coefficients=memory.matrix(len(lambdas), width),
        sizes=np.zeros(len(lambdas), np.int64),
    )


@kernel
def _copy_points(coefficients: Floats, sizes: Ints, unit: float, out: Floats) -> None:
    for k in range(len(out)):
        size = min(sizes[k], out.shape[1])
        source = coefficients[k]
        target = out[k]
        for a in range(size):
            target[a] = source[a] * unit
        for a in range(size, len(target)):
            target[unsigned(a)] = 0.0


def coefficients_in(trace: Trace, count: int, width: int, unit: float = 1.0) -> Floats:
    """Return the first ``count`` points in this unit, with zeros for the columns that became active only later."""
    points = np.empty((count, width))
    _copy_points(trace.coefficients, trace.sizes, unit, points)
    return points


def reported_lambdas(lambdas: Floats, count: int, is_automatic: bool) -> Floats:
    """Return the first ``count`` lambdas as R reports them. With none solved, that is one empty model at Inf."""
    if count == 0:
        return np.full(1, np.inf)
    lambdas = lambdas[:count].copy()
    if is_automatic and count > 2:
        lambdas[0] = lambdas[1] * (lambdas[1] / lambdas[2])
    return lambdas
