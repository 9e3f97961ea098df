"""How far apart two results are, on scales that do not depend on the data's units."""

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Floats, Ints
from pyglmsens.families.measures import Measure
from pyglmsens.problem.problem import Problem
from pyglmsens.results.path import GlmnetPath
from pyglmsens.verify.tolerances import NOISE_FLOOR


def relative(ours: Floats, theirs: Floats, size: Floats | float) -> float:
    """Return the largest difference as a share of ``size``. A NaN on either side counts as infinitely far."""
    with np.errstate(divide="ignore", invalid="ignore"):
        differences = np.where(ours == theirs, 0.0, np.abs(ours - theirs) / size)
    return float(np.nan_to_num(differences, nan=np.inf, posinf=np.inf).max(initial=0.0))


def largest(*values: Floats) -> float:
    return float(max(np.abs(one).max(initial=0.0) for one in values))


class Yardstick:
    """Measures differences between fits to one problem. ``path`` is any of them, and shows the size of rounding."""

    def __init__(self, problem: Problem, measure: Measure, path: GlmnetPath | None = None) -> None:
        shares = problem.weights / problem.weights.sum()
        self.family = problem.family
        self.scales = problem.column_scales()
        self.y_scale = problem.response_scale()
        self.floor = NOISE_FLOOR.value * self.y_scale
        self._mean_sizes = np.abs(shares @ problem.X)
        self._y_level = abs(float(shares @ problem.response)) if self.family.is_least_squares else 0.0
        self._errors_are_squares = self.family.is_least_squares and measure.key != "mae"
        # A prediction is a sum of terms that may be far larger than the spread, and has their rounding error.
        largest_terms = 0.0 if path is None else largest(self._mean_sizes @ np.abs(path.beta))
        self.rounding = ROUNDING * (self._y_level + largest_terms)

    def effects(self, beta: Floats) -> Floats:
        """Standardise coefficients, whose last two axes are the columns and the lambdas."""
        effects = beta * self.scales[:, None]
        return effects - effects.mean(axis=0) if self.family.only_differences_matter else effects

    def effects_apart(self, ours: Floats, theirs: Floats) -> float:
        """Compare standardised coefficients, relative to the largest."""
        return relative(ours, theirs, max(largest(ours, theirs), self.floor))

    def paths_apart(self, ours: GlmnetPath, theirs: GlmnetPath, count: int) -> float:
        """Compare the coefficients and intercepts at the first ``count`` lambdas."""
        our_effects = self.effects(ours.beta[..., :count])
        their_effects = self.effects(theirs.beta[..., :count])
        size = max(largest(our_effects, their_effects), self.floor)
        level = size + self._y_level + self._mean_sizes @ np.abs(ours.beta[..., :count])
        intercepts = relative(ours.a0[..., :count], theirs.a0[..., :count], level)
        return max(self.effects_apart(our_effects, their_effects), intercepts)

    def predictions_apart(self, ours: Floats, theirs: Floats, foldid: Ints) -> float:
        """Compare linear predictors (rows, ..., lambdas) relative to their spread. Fold 0 holds the rows to skip."""
        worst = 0.0
        used = ours[foldid > 0]
        size = max(largest(used - used.mean(axis=0)), self.y_scale)
        for fold in np.unique(foldid[foldid > 0]):
            differences = ours[foldid == fold] - theirs[foldid == fold]
            if self.family.only_differences_matter:
                differences -= differences.mean(axis=1, keepdims=True)
            if not self.family.has_intercept:
                differences -= differences.mean(axis=0)  # only one row's risk beside another's has a meaning
            worst = max(worst, relative(self._beyond(differences, self.rounding), np.zeros(1), size))
        return worst

    def errors_apart(self, ours: Floats, theirs: Floats, cvm: Floats) -> float:
        """Compare relative to the error ``cvm``, beyond what the predictions' own rounding explains."""
        if not self._errors_are_squares:
            return relative(self._beyond(ours - theirs, self.rounding), np.zeros(1), np.abs(cvm) + self.floor)
        residual = np.sqrt(np.abs(cvm))
        slope = np.maximum(residual, self.rounding)
        excess = self._beyond(ours - theirs, 2 * self.rounding * slope)
        return relative(excess, np.zeros(1), (residual + self.floor) * slope)

    @staticmethod
    def _beyond(differences: Floats, allowance: Floats | float) -> Floats:
        return np.maximum(np.abs(differences) - allowance, 0.0)
