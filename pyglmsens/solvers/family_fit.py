"""Setting up the reweighting loop for a family, and reading off its solutions."""

import math

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families.kernels import EVERY_RESPONSE, Rows, evaluate
from pyglmsens.problem.options import PathOptions
from pyglmsens.solvers import memory, reweighted
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.groups import new_groups
from pyglmsens.solvers.model import Traits, new_model
from pyglmsens.solvers.newton import new_newton, room_needed
from pyglmsens.solvers.rules import HUGE_LAMBDA, SOLVED
from pyglmsens.solvers.screening import new_screen
from pyglmsens.solvers.solutions import Solved, coefficients_in, new_trace, penalty_for, reported_lambdas, rules_for
from pyglmsens.solvers.sweeps import new_sweeps

_R_LEAST_PROBABILITY = 1e-9
_LEAST_TOLERANCE = 1e-28  # relative to the gradients' scale; squared steps below it are rounding error
_NULL_TOLERANCE = 1e-24  # likewise, for the intercepts of the null model
_MOST_NULL_PASSES = 100_000
_LARGEST_FACTOR = 1000  # with more columns that may be free at once, descent is quicker than Newton's method


class FamilyFit:
    """A fit by reweighted least squares that can be led further down its path.

    It follows R's steps if the family does, unless it is to be ``exact``. Then the penalty factors are also taken as
    they stand, without R's rescaling.
    """

    def __init__(
        self, design: Design, sub: Subproblem, options: PathOptions, stop: Ints, *, exact: bool = False
    ) -> None:
        family = self._family = design.problem.family
        self._design = design
        self._sub = sub
        self._rules = rules_for(design, sub, options)
        responses = family.n_responses or 1
        n = len(design.rows)
        weights = self._weights = sub.train.weights[:n]
        follows_r = family.follows_r_steps and not exact

        self._units = np.ones(responses)
        if options.standardize_response:
            variances = self._response_variances()
            self._units[variances > 0] = np.sqrt(variances[variances > 0])
        y = design.y / self._units if options.standardize_response else design.y
        offset = None if design.offset is None else design.offset / self._units

        room = memory.vectors(3 * responses, n).reshape(3, responses, -1)
        rows = family.rows(y, sub.train.weights, room, _R_LEAST_PROBABILITY if follows_r else 0.0)
        traits = Traits(
            has_intercept=family.has_intercept and options.intercept,
            grouped=family.grouped,
            guarded=not follows_r,
            saturated=family.least_loss(rows),
            gradient_scale=family.gradient_scale(y, offset, weights),
        )
        factors = options.penalty_factor if exact else options.rescaled_factors
        self._model = new_model(rows, traits, penalty_for(sub, factors, options), stop)
        if offset is not None:
            rows.eta[:, :n] = offset.T
        self._inner = self._inner_solver(rows, options, exact)
        self._screen = new_screen(sub.train, responses)
        self._fit_null(y)

    def _fit_null(self, y: Floats) -> None:
        """Fit the intercepts alone, and set the tolerance from that model's deviance."""
        screen = self._screen
        train = self._sub.train
        model = self._model._replace(rows=self._model.rows._replace(least_probability=0.0))
        tally = model.tally
        traits = model.traits
        eta = model.rows.eta
        if traits.has_intercept:
            model.theta[:, -1] = self._family.null_levels(y, self._weights) - eta @ train.weights
            eta += model.theta[:, -1:]
        tally["loss"] = tally["null_loss"] = evaluate(model.rows, EVERY_RESPONSE)
        if traits.has_intercept and self._design.offset is not None:
            # With an offset they have no closed form, so solve at one lambda without any column.
            screen.bars[:] = np.inf
            tally["tolerance"] = _NULL_TOLERANCE * traits.gradient_scale**2
            guarded = model._replace(traits=traits._replace(guarded=True))
            rules = self._rules._replace(maxit=_MOST_NULL_PASSES, step=0.0)
            reweighted.follow_path(train, screen, guarded, self._inner, rules, new_trace(np.zeros(1), len(eta)), np.inf)
            tally["null_loss"] = tally["loss"]
            tally["passes"] = 0
            tally["status"] = SOLVED
        screen.bars[: model.theta.shape[1] - 1] = model.penalty.factors[:-1]
        tally["watched"] = np.inf
        # R's threshold is relative to half the deviance, but in a quadratic family to the whole of one response's.
        share = 2 / len(eta) if self._family.is_quadratic else 1.0
        tolerance = share * self._rules.thresh * (tally["null_loss"] - traits.saturated)
        tally["tolerance"] = max(tolerance, _LEAST_TOLERANCE * traits.gradient_scale**2)

    def _inner_solver(self, rows: Rows, options: PathOptions, exact: bool) -> reweighted.Inner:
        family = self._family
        train = self._sub.train
        if family.grouped:
            return new_groups(train, len(rows.eta), is_exact=family.is_quadratic)
        has_small_factor = room_needed(train, options.alpha) <= min(_LARGEST_FACTOR, len(train.weights) + 2)
        if exact or (has_small_factor and not family.follows_r_steps):
            return new_newton(train, rows, options.alpha)
        is_bounded = family.has_classes and options.type_logistic == "modified.Newton"
        is_shiftable = family.only_differences_matter
        return new_sweeps(train, self._sub.held_out, len(rows.eta), bounded=is_bounded, shiftable=is_shiftable)

    def _response_variances(self) -> Floats:
        y = self._design.y
        offset = self._design.offset
        response = y if offset is None else y - offset
        return self._weights @ (response - self._weights @ response) ** 2

    @property
    def null_deviance(self) -> float:
        if self._family.is_quadratic:  # R reports this one centred and unscaled, whatever the options
            return float(self._response_variances().sum())
        return max(2 * float(self._model.tally["null_loss"] - self._model.traits.saturated), 0.0)

    def lambda_max(self) -> float:
        """Fit the unpenalised columns, and return the smallest lambda at which no other joins them."""
        self.follow(np.full(1, HUGE_LAMBDA))
        return float(self._model.tally["previous_lambda"])

    def follow(self, lambdas: Floats, ceiling: float = math.inf) -> Solved:
        """Solve at these lambdas, or as many automatic ones, until a fit explains more than ``ceiling``."""
        model = self._model
        sub = self._sub
        responses = len(self._units)
        trace = new_trace(lambdas.copy(), model.theta.size)
        count, status = reweighted.follow_path(sub.train, self._screen, model, self._inner, self._rules, trace, ceiling)
        lambdas = reported_lambdas(trace.lambdas, count, is_automatic=self._rules.step > 0)
        count = len(lambdas)
        columns = model.active[: model.tally["active"]].copy()
        theta = coefficients_in(trace, count, (len(columns) + 1) * responses).reshape(count, -1, responses)
        theta *= self._units
        levels = theta[:, 0]
        effects = theta[:, 1:].transpose(0, 2, 1)
        # Where intercepts are free to shift, R has none for a Cox model, and makes those of the classes sum to 0.
        if self._family.only_differences_matter or not self._family.has_intercept:
            intercepts = levels - effects @ (sub.centres[columns] / sub.scales[columns])
            levels = levels - intercepts.mean(axis=1, keepdims=True)
        return Solved(
            sub=sub,
            lambdas=lambdas,
            columns=columns,
            effects=effects,
            levels=levels,
            explained=trace.explained[:count],
            null_deviance=self.null_deviance,
            passes=int(model.tally["passes"]),
            status=status,
        )
