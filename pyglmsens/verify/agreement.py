"""The checks that compare one cross-validated path from each side."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.base.summary import number
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult
from pyglmsens.verify.distances import Yardstick, largest, relative
from pyglmsens.verify.tolerances import EXACT, Precision
from pyglmsens.verify.verdict import Check, Subject, any_failed, in_doubt

_CLEARLY_FURTHER = 3.0  # times as far from the optimum
_AT_OPTIMUM = 1e-8  # a violation too small to blame
_SHORTEST_STOPPED_PATH = 3  # for a shorter one, glmnet reports a placeholder as the first lambda


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair:
    """The same cross-validation by the native engine and by R. Both have kept their held-out predictions."""

    name: str
    problem: Problem
    ours: CVResult
    theirs: CVResult
    precision: Precision
    r_drew_folds: bool  # what R was handed is not checked, since that check could not fail
    r_found_lambdas: bool = True
    r_stopped: str = ""  # R's warning, if it did not converge
    most: int | None = None  # lambdas to compare

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick(self.problem, self.ours.measure, self.ours.fit)

    @property
    def shared(self) -> int:
        """How many lambdas both sides reached."""
        count = min(len(self.ours.lambdas[: self.most]), len(self.theirs.lambdas))
        return 0 if self.r_stopped and count < _SHORTEST_STOPPED_PATH else count

    @property
    def predictions(self) -> tuple[Floats, Floats]:
        assert self.ours.fit_preval is not None
        assert self.theirs.fit_preval is not None
        return self.ours.fit_preval[..., : self.shared], self.theirs.fit_preval[..., : self.shared]

    @cached_property
    def converged(self) -> int:
        """How many lambdas both solved on every training set. Where a solver gave up, its last fit is repeated."""
        if not self.r_stopped:
            return self.shared
        ours, theirs = self.predictions
        count = max(self.shared - 1, 0)  # a repeat that starts at the last point does not show
        for fold in np.unique(self.theirs.foldid[self.theirs.foldid > 0]):
            held = self.theirs.foldid == fold
            ends = {_last_change(ours[held]), _last_change(theirs[held])}
            if len(ends) > 1:
                count = min(count, *ends) if min(ends) >= _SHORTEST_STOPPED_PATH else 0
        return count


def _last_change(predictions: Floats) -> int:
    """Return the first point from which the predictions (rows, ..., lambdas) stay as they are."""
    changes = np.diff(predictions).any(axis=tuple(range(predictions.ndim - 1)))
    return int(np.flatnonzero(changes).max(initial=-1)) + 1


def _setup_checks(pair: Pair) -> list[Check]:
    checks = []
    if pair.r_drew_folds:
        folds = Check(
            name=f"{pair.name}: folds",
            subject=Subject.DRAWS,
            difference=int(np.count_nonzero(pair.ours.foldid != pair.theirs.foldid)),
            tolerance=EXACT.value,
            detail="Rows in another fold.",
            meaning="R drew other folds from the same seed, so the held-out errors cannot match",
        )
        checks.append(folds)
    if pair.r_found_lambdas:
        lambdas = pair.ours.lambdas[: pair.shared]
        sequence = Check(
            name=f"{pair.name}: lambda sequence",
            subject=Subject.LAMBDAS,
            difference=relative(lambdas, pair.theirs.lambdas[: pair.shared], lambdas),
            tolerance=pair.precision.errors,
            detail="Relative.",
            meaning="The two sides start from different penalties, so they did not see the same data or options",
        )
        checks.append(sequence)
    return checks


def _length_check(pair: Pair) -> Check:
    ours = len(pair.ours.lambdas)
    theirs = len(pair.theirs.lambdas)
    # Another length is harmless only if nothing changes along the extra points.
    longer = pair.ours if ours > theirs else pair.theirs
    extra = longer.cvm[min(ours, theirs) - 1 :]
    return Check(
        name=f"{pair.name}: path length",
        subject=Subject.LENGTH,
        difference=abs(ours - theirs),
        tolerance=EXACT.value,
        detail=f"{ours} here and {theirs} in R.",
        meaning="The two paths end at different lambdas",
        gap=pair.yardstick.errors_apart(extra, extra[:1], extra[:1]),
        tie=pair.precision.tie,
    )


def support_gap(ours: Floats, theirs: Floats, yardstick: Yardstick) -> float:
    """Return the largest effect that is 0 on the other side, relative to the largest of all."""
    differing = (ours != 0) != (theirs != 0)
    return relative(ours[differing], theirs[differing], max(largest(ours, theirs), yardstick.floor))


def _fit_checks(pair: Pair) -> list[Check]:
    def sizes(cv: CVResult) -> Floats:
        effects = np.abs(pair.yardstick.effects(cv.fit.beta[..., : pair.shared]))
        return effects.max(axis=0) if effects.ndim == 3 else effects

    ours = sizes(pair.ours)
    theirs = sizes(pair.theirs)
    coefficients = Check(
        name=f"{pair.name}: coefficients",
        subject=Subject.FIT,
        difference=pair.yardstick.paths_apart(pair.ours.fit, pair.theirs.fit, pair.shared),
        tolerance=pair.precision.coefficients,
        detail="Along the path, standardised, relative to the largest.",
        meaning="At the same lambdas the two sides find different coefficients",
    )
    supports = Check(
        name=f"{pair.name}: supports",
        subject=Subject.FIT,
        difference=int(np.count_nonzero((ours != 0) != (theirs != 0))),
        tolerance=EXACT.value,
        detail="Coefficients that are 0 on one side only.",
        meaning="At some lambda the two sides select different columns",
        gap=support_gap(ours, theirs, pair.yardstick),
        tie=pair.precision.tie,
    )
    return [coefficients, supports]


def prediction_check(pair: Pair) -> Check:
    ours, theirs = (predictions[..., : pair.converged] for predictions in pair.predictions)
    return Check(
        name=f"{pair.name}: held-out predictions",
        subject=Subject.HELD_OUT,
        difference=pair.yardstick.predictions_apart(ours, theirs, pair.ours.foldid),
        tolerance=pair.precision.coefficients,
        detail="Relative to their spread.",
        meaning="The fits to all rows agree, but those to some training set predict differently",
    )


def curve_checks(pair: Pair) -> list[Check]:
    points = slice(pair.converged)
    cvm = pair.ours.cvm[points]
    curve = Check(
        name=f"{pair.name}: CV curve",
        subject=Subject.HELD_OUT,
        difference=pair.yardstick.errors_apart(cvm, pair.theirs.cvm[points], cvm),
        tolerance=pair.precision.errors,
        detail="Relative, beyond the rounding of the predictions.",
        meaning="The fits agree, but the two sides score their held-out predictions differently",
    )
    spread = replace(
        curve,
        name=f"{pair.name}: CV standard error",
        difference=pair.yardstick.errors_apart(pair.ours.cvsd[points], pair.theirs.cvsd[points], cvm),
        detail="Relative to the curve.",
    )
    return [curve, spread]


def _relaxed_checks(pair: Pair) -> list[Check]:
    ours = pair.ours
    theirs = pair.theirs
    if not (ours.relaxed and theirs.relaxed and ours.fit.relaxed and theirs.fit.relaxed):
        return []
    mixes = ours.relaxed.cvm[:, : pair.converged]
    refits = Check(
        name=f"{pair.name}: relaxed coefficients",
        subject=Subject.CHOICE,
        difference=pair.yardstick.paths_apart(ours.fit.relaxed, theirs.fit.relaxed, pair.shared),
        tolerance=pair.precision.coefficients,
        detail="Of the refits without a penalty.",
        meaning="The penalised fits agree, but their refits without a penalty do not",
    )
    curves = replace(
        refits,
        name=f"{pair.name}: relaxed CV curve",
        difference=pair.yardstick.errors_apart(mixes, theirs.relaxed.cvm[:, : pair.converged], mixes),
        tolerance=pair.precision.errors,
        detail="Relative, over every gamma.",
    )
    return [refits, curves]


def _choice_check(pair: Pair, rule: str, ours: int, theirs: int, gaps: list[float]) -> Check:
    return Check(
        name=f"{pair.name}: {rule}",
        subject=Subject.CHOICE,
        difference=abs(ours - theirs),
        tolerance=EXACT.value,
        detail=f"Position {ours + 1} here and {theirs + 1} in R.",
        meaning=f"The two sides choose different values of {rule}",
        gap=max(gaps) if max(ours, theirs) < pair.shared else None,
        tie=pair.precision.tie,
    )


def lambda_min_check(pair: Pair) -> Check:
    """The gap is that between the errors at the two choices."""
    ours = pair.ours.index_min
    theirs = pair.theirs.index_min
    errors = [cv.cvm.take([ours, theirs], mode="clip") for cv in (pair.ours, pair.theirs)]
    gaps = [pair.yardstick.errors_apart(both[:1], both[1:], both[:1]) for both in errors]
    return _choice_check(pair, "lambda.min", ours, theirs, gaps)


def _lambda_1se_check(pair: Pair) -> Check:
    """The gap is that between the error at the earlier choice and the limit that it must not pass."""
    ours = pair.ours.index_1se
    theirs = pair.theirs.index_1se
    gaps = []
    for cv in (pair.ours, pair.theirs):
        limits = cv.cvlo if cv.measure.is_gain else cv.cvup
        error = cv.cvm[[min(ours, theirs)]]
        gaps.append(pair.yardstick.errors_apart(error, limits[[cv.index_min]], error))
    return _choice_check(pair, "lambda.1se", ours, theirs, gaps)


def _with_convergence(pair: Pair, checks: list[Check]) -> list[Check]:
    """What R solved stays a strict comparison. What rests on the whole path cannot be decided."""
    doubt = (
        f"R did not converge in {pair.name}, so the fits were compared at the first {pair.shared} of "
        f"{len(pair.ours.lambdas)} lambdas and the errors at the first {pair.converged}."
    )
    if pair.shared == 0:
        doubt = f"R did not converge in {pair.name}, and stopped too early for any comparison."
    stop = Check(
        name=f"{pair.name}: R converged",
        subject=Subject.LENGTH,
        difference=1,
        tolerance=EXACT.value,
        detail=pair.r_stopped,
        meaning="R did not converge",
        doubt=doubt,
    )
    if pair.converged == 0:
        checks = [check for check in checks if check.subject is not Subject.HELD_OUT]
    if pair.shared == 0:
        checks = [check for check in checks if check.subject not in (Subject.LAMBDAS, Subject.FIT)]
    return [stop, *in_doubt(checks, doubt, Subject.LENGTH, Subject.CHOICE)]


def path_checks(pair: Pair, *more: Check) -> list[Check]:
    """Return the checks in the order of cause and effect, so that the first failure explains the others."""
    checks = [
        *_setup_checks(pair),
        *_fit_checks(pair),
        prediction_check(pair),
        *curve_checks(pair),
        _length_check(pair),
        *_relaxed_checks(pair),
        lambda_min_check(pair),
        *more,
    ]
    return _with_convergence(pair, checks) if pair.r_stopped else checks


def glmnet_checks(pair: Pair) -> list[Check]:
    return path_checks(pair, _lambda_1se_check(pair))


def with_blame(checks: list[Check], ours: float, theirs: float) -> list[Check]:
    """Say in each failure of the fit to all rows which side is further from the optimum, given their violations."""
    if theirs > max(_CLEARLY_FURTHER * ours, _AT_OPTIMUM):
        blame = f"; R's fit is further from the optimum, by {number(theirs, 2)} against {number(ours, 2)}"
    elif ours > max(_CLEARLY_FURTHER * theirs, _AT_OPTIMUM):
        blame = f"; the fit of pyglmsens is further from the optimum, by {number(ours, 2)} against {number(theirs, 2)}"
    else:
        return checks

    def is_of_the_fit(check: Check) -> bool:
        return any_failed([check], Subject.LAMBDAS, Subject.FIT)

    return [replace(check, meaning=check.meaning + blame) if is_of_the_fit(check) else check for check in checks]
