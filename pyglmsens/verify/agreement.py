"""Checks that the native engine and R agree. Each gives a measured difference, a tolerance and a verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.arrays import ROUNDING, Floats
from pyglmsens.base.words import counted, listed
from pyglmsens.families.measures import Measure
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath
from pyglmsens.verify.ties import differ_only_where_tied
from pyglmsens.verify.tolerances import ADAPTIVE, EXACT, ITERATED, MIRROR, NOISE_FLOOR, TIE


@dataclass(frozen=True)
class Check:
    name: str
    difference: float
    tolerance: float
    detail: str  # what the difference measures
    gap: float | None = None  # if a choice differs: how close it was
    tie: float = TIE.value  # the largest gap that counts as a tie

    @property
    def verdict(self) -> str:
        if self.difference <= self.tolerance:
            return "pass"
        return "near-tie" if self.gap is not None and self.gap <= self.tie else "FAIL"


def _relative(ours: Floats, theirs: Floats, size: Floats | float) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        differences = np.where(ours == theirs, 0.0, np.abs(ours - theirs) / size)
    return float(np.nan_to_num(differences, nan=np.inf, posinf=np.inf).max(initial=0.0))


def _largest(*values: Floats) -> float:
    return float(max(np.abs(one).max(initial=0.0) for one in values))


class Yardstick:
    """Puts coefficients and errors on scales that do not depend on the data's units."""

    def __init__(self, problem: Problem, measure: Measure, path: GlmnetPath) -> None:
        shares = problem.weights / problem.weights.sum()
        self.scales, self.means = problem.column_scales(), shares @ problem.X
        self.y_scale, self.y_mean = problem.response_scale(), 0.0
        if problem.family.is_gaussian:
            self.y_mean = float(shares @ problem.response)
        self.family, self.is_gain = problem.family, measure.is_gain
        self.power = 2 if problem.family.is_gaussian and measure.key != "mae" else 1
        self.tie = TIE.value if problem.family.is_gaussian else ITERATED.value / 10
        self.floor = NOISE_FLOOR.value * self.y_scale
        # A prediction is a sum of terms that may be far larger than the spread, and has their rounding error.
        self.rounding = ROUNDING * (abs(self.y_mean) + float((np.abs(self.means) @ np.abs(path.beta)).max()))

    def tolerance(self, gaussian: float, coefficients: bool) -> float:
        return gaussian if self.family.is_gaussian else ITERATED.value / (1 if coefficients else 10)

    def effects(self, path: GlmnetPath, points: slice) -> Floats:
        effects = path.beta[..., points] * self.scales[:, None]
        # Only differences between classes have a meaning.
        return effects - effects.mean(axis=0) if self.family.name == "multinomial" else effects

    def sizes(self, path: GlmnetPath, points: slice) -> Floats:
        """Return one size for each column and lambda, however many responses there are."""
        effects = self.effects(path, points)
        return effects if effects.ndim == 2 else np.abs(effects).max(axis=0)

    def coefficient_difference(self, ours: GlmnetPath, theirs: GlmnetPath, points: slice) -> float:
        effects = self.effects(ours, points), self.effects(theirs, points)
        size = max(_largest(*effects), NOISE_FLOOR.value * self.y_scale)
        level = size + abs(self.y_mean) + np.abs(self.means) @ np.abs(ours.beta[..., points])
        return max(_relative(*effects, size), _relative(ours.a0[..., points], theirs.a0[..., points], level))

    def error_difference(self, ours: Floats, theirs: Floats, cvm: Floats) -> float:
        """Relative to the error itself, beyond what the predictions' own rounding explains."""
        residual = np.abs(cvm) ** (1 / self.power)
        slope = np.maximum(residual, self.rounding) ** (self.power - 1)
        excess = np.maximum(np.abs(ours - theirs) - self.power * self.rounding * slope, 0.0)
        return _relative(excess, 0 * excess, (residual + self.floor) * slope)


def _choice(name: str, ours: CVResult, theirs: CVResult, yardstick: Yardstick, one_se: bool = False) -> Check:
    chosen = [cv.index_1se if one_se else cv.index_min for cv in (ours, theirs)]
    detail = f"Position {chosen[0] + 1} here and {chosen[1] + 1} in R."
    if chosen[0] == chosen[1]:
        return Check(name, 0, EXACT.value, detail)
    gaps = []
    for cv in (ours, theirs):
        at = np.minimum(chosen, len(cv.cvm) - 1)
        pair = (
            (cv.cvm[[at.min()]], (cv.cvlo if yardstick.is_gain else cv.cvup)[[cv.index_min]])
            if one_se
            else (cv.cvm[at[:1]], cv.cvm[at[1:]])
        )
        gaps.append(yardstick.error_difference(*pair, pair[0]))
    return Check(name, abs(chosen[0] - chosen[1]), EXACT.value, detail, max(gaps), yardstick.tie)


def _support(name: str, ours: Floats, theirs: Floats, yardstick: Yardstick) -> Check:
    differing = (ours != 0) != (theirs != 0)
    size = max(_largest(ours, theirs), NOISE_FLOOR.value * yardstick.y_scale)
    gap = _relative(ours[differing], theirs[differing], size) if differing.any() else None
    return Check(
        name, int(differing.sum()), EXACT.value, "Coefficients that are 0 on one side only.", gap, yardstick.tie
    )


def _length(name: str, ours: CVResult, theirs: CVResult, yardstick: Yardstick) -> Check:
    lengths = len(ours.lambdas), len(theirs.lambdas)
    gap = None
    if lengths[0] != lengths[1]:
        # Harmless only if nothing changes along the extra points.
        longer, last = ours if lengths[0] > lengths[1] else theirs, min(lengths) - 1
        gap = yardstick.error_difference(longer.cvm[last:], longer.cvm[[last]], longer.cvm[[last]])
    return Check(
        name, abs(lengths[0] - lengths[1]), EXACT.value, f"{lengths[0]} here and {lengths[1]} in R.", gap, yardstick.tie
    )


def _curve(prefix: str, ours: CVResult, theirs: CVResult, yardstick: Yardstick, tolerance: float) -> list[Check]:
    shared = slice(min(len(ours.lambdas), len(theirs.lambdas)))
    cvm, lambdas = ours.cvm[shared], ours.lambdas[shared]
    differences = {
        "lambda sequence": (_relative(lambdas, theirs.lambdas[shared], lambdas), "Relative."),
        "coefficients": (
            yardstick.coefficient_difference(ours.fit, theirs.fit, shared),
            "Along the path, standardised, relative to the largest.",
        ),
        "CV curve": (yardstick.error_difference(cvm, theirs.cvm[shared], cvm), "Relative."),
        "CV standard error": (
            yardstick.error_difference(ours.cvsd[shared], theirs.cvsd[shared], cvm),
            "Relative to the curve.",
        ),
    }
    if ours.relaxed and theirs.relaxed and ours.fit.relaxed and theirs.fit.relaxed:
        mixes = ours.relaxed.cvm[:, shared], theirs.relaxed.cvm[:, shared]
        refits = yardstick.coefficient_difference(ours.fit.relaxed, theirs.fit.relaxed, shared)
        differences["relaxed coefficients"] = refits, "Of the refits without a penalty."
        differences["relaxed CV curve"] = yardstick.error_difference(*mixes, mixes[0]), "Relative, over every gamma."
    return [
        Check(f"{prefix}: folds", int((ours.foldid != theirs.foldid).sum()), EXACT.value, "Rows in another fold."),
        _length(f"{prefix}: path length", ours, theirs, yardstick),
        *(
            Check(f"{prefix}: {name}", found, yardstick.tolerance(tolerance, "coefficients" in name), detail)
            for name, (found, detail) in differences.items()
        ),
        _support(
            f"{prefix}: supports", yardstick.sizes(ours.fit, shared), yardstick.sizes(theirs.fit, shared), yardstick
        ),
        _choice(f"{prefix}: lambda.min", ours, theirs, yardstick),
    ]


def mirror_checks(ours: CVResult, theirs: CVResult, yardstick: Yardstick) -> list[Check]:
    one_se = _choice("glmnet: lambda.1se", ours, theirs, yardstick, one_se=True)
    return [*_curve("glmnet", ours, theirs, yardstick, MIRROR.value), one_se]


def excused(checks: list[Check], gap: float, cause: str) -> list[Check]:
    """Trace the failures among ``checks`` to an earlier near-tie."""
    return [replace(one, gap=gap, detail=f"{one.detail} {cause}") if one.verdict == "FAIL" else one for one in checks]


def adaptive_checks(ours: AdaptiveFit, theirs: AdaptiveFit, yardstick: Yardstick) -> list[Check]:
    first = _curve("adaptive stage 1", ours.initial, theirs.initial, yardstick, ADAPTIVE.value)
    second = _curve("adaptive stage 2", ours.cv, theirs.cv, yardstick, ADAPTIVE.value)
    assert ours.task is not None
    task, failed = ours.task, [one.name for one in first if one.verdict == "FAIL"]
    if (
        failed
        and task.problem.family.is_gaussian
        and not task.problem.is_sparse
        and task.options.tuning != "glmnet"
        and not any("folds" in name or "sequence" in name for name in failed)
        and differ_only_where_tied(task.given, ours.initial, theirs.initial, task.options.tuning)
    ):
        return excused(first + second, 0.0, "The Lasso has more than one solution on these rows.")
    # Stage 2's weights come from the lambda that stage 1 chose.
    if first[-1].verdict == "near-tie" and first[-1].gap is not None:
        second = excused(second, first[-1].gap, "This follows from the near-tie in stage 1.")
    return first + second


def ranking_checks(
    ours: Ranking, theirs: Ranking, yardstick: Yardstick, refitted: Callable[[int], list[Check]]
) -> list[Check]:
    """Compare two rankings. ``refitted(b)`` compares whole fits to resample b, to trace why it differs."""
    tolerance = yardstick.tolerance(ADAPTIVE.value, coefficients=True)
    selected = (ours.effects != 0) != (theirs.effects != 0)
    size = np.maximum(np.abs(ours.effects).max(axis=1, keepdims=True), NOISE_FLOOR.value * yardstick.y_scale)
    apart = np.array([_relative(a, b, s) for a, b, s in zip(ours.effects, theirs.effects, size, strict=True)])
    differing = np.flatnonzero(selected.any(axis=1) | (apart > tolerance))
    gaps = []
    for b in differing.tolist():
        gap = _support("", ours.effects[b], theirs.effects[b], yardstick).gap if apart[b] <= tolerance else None
        if gap is None:
            checks = refitted(b)
            ties = [one.gap for one in checks if one.verdict == "near-tie" and "supports" not in one.name]
            gap = None if not ties or any(one.verdict == "FAIL" for one in checks) else ties[0]
        gaps.append(np.inf if gap is None else gap)
        if gap is None:
            break
    traced = max(gaps) if gaps and np.isfinite(gaps).all() else None
    which = f" They are numbers {listed(differing + 1)}." if len(differing) else ""

    table, other = ours.table, theirs.table
    moved = table.index != other.index
    columns = ["frequency", "mean_abs_effect"]
    # Inputs may swap places only if they are level on both counts.
    swapped = table[columns].to_numpy()[moved], table.loc[other.index[moved], columns].to_numpy()
    swap_gap = _relative(*swapped, np.array([1.0, table.mean_abs_effect.max()]))
    found = [
        Check("ranking: resamples", int((ours.resamples != theirs.resamples).sum()), EXACT.value, "Draws that differ."),
        Check(
            "ranking: selected sets",
            int(selected.any(axis=1).sum()),
            EXACT.value,
            f"Of {counted(ours.n_boot, 'resample')}, those that select differently.{which if selected.any() else ''}",
            traced,
        ),
        Check("ranking: effects", apart.max(), tolerance, "In each resample, relative to its largest.", traced),
        Check(
            "ranking: frequencies",
            float((table.frequency - other.frequency).abs().max()),
            EXACT.value,
            "The largest difference.",
            traced,
        ),
        Check(
            "ranking: rank order",
            int(moved.sum()),
            EXACT.value,
            "Inputs in another place.",
            (swap_gap if traced is None else min(swap_gap, traced)) if moved.any() else None,
        ),
    ]
    return [replace(one, tie=yardstick.tie) for one in found]
