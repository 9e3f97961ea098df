"""Where a verdict is decided: for one check, and for a whole validation.

A difference passes only if it is within its tolerance, or is a choice between alternatives that are measurably equal.
A known cause, such as R stopping early, can make a larger one inconclusive. It never makes it pass.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from pyglmsens.base.summary import number
from pyglmsens.base.words import counted

PASS, NEAR_TIE, INCONCLUSIVE, FAIL = "pass", "near-tie", "inconclusive", "FAIL"


class Subject(Enum):
    """What a check is about, which decides the causes that can account for a difference."""

    DRAWS = auto()  # blocks, folds and resamples
    LAMBDAS = auto()
    FIT = auto()  # coefficients on all rows
    HELD_OUT = auto()  # predictions and errors of the training sets
    LENGTH = auto()  # where the path ends
    CHOICE = auto()  # what is picked or built from the above
    REFEREE = auto()  # a side against the mathematics


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    subject: Subject
    difference: float
    tolerance: float
    detail: str  # what the difference measures
    meaning: str  # what it would mean if this were the first check to fail
    gap: float | None = None  # if a choice differs: how far apart the alternatives were
    tie: float = 0.0  # the largest gap that counts as a tie
    doubt: str = ""  # why a difference here would not show that either side is wrong

    @property
    def verdict(self) -> str:
        if self.difference <= self.tolerance:
            return PASS
        if self.gap is not None and self.gap <= self.tie:
            return NEAR_TIE
        return INCONCLUSIVE if self.doubt else FAIL

    @property
    def passed(self) -> bool:
        return self.verdict in (PASS, NEAR_TIE)


@dataclass
class Findings:
    """What comparing some part has shown."""

    checks: list[Check] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # phrases that name what was not compared
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.checks += other.checks
        self.left_out += other.left_out
        self.notes += other.notes


def any_failed(checks: Iterable[Check], *subjects: Subject) -> bool:
    """Tell whether some check fails, among those about ``subjects`` if any are named."""
    return any(check.verdict == FAIL and (check.subject in subjects or not subjects) for check in checks)


def in_doubt(checks: Iterable[Check], doubt: str, *subjects: Subject) -> list[Check]:
    """Make the failures about ``subjects`` inconclusive."""
    return [replace(check, doubt=doubt) if any_failed([check], *subjects) else check for check in checks]


def outcome_of(checks: Sequence[Check]) -> str:
    if any_failed(checks):
        return "failed"
    return "passed" if checks and all(check.passed for check in checks) else "inconclusive"


def verdict_in_words(checks: Sequence[Check], glmnet_version: str, thresh: float, left_out: Sequence[str]) -> str:
    """Say what the outcome is, at which threshold, why if it is no pass, and what was not compared."""
    verdicts = [check.verdict for check in checks]
    sides = f"pyglmsens and R's glmnet {glmnet_version}"
    scope = f"{len(checks)} checks at thresh={thresh:g}"
    if FAIL in verdicts:
        first = checks[verdicts.index(FAIL)]
        size = f'"{first.name}" is off by {number(first.difference, 2)}, where {number(first.tolerance, 2)} is allowed'
        words = f"FAILED: {sides} disagree in {verdicts.count(FAIL)} of {scope}. {first.meaning} ({size})."
    elif INCONCLUSIVE in verdicts:
        doubt = checks[verdicts.index(INCONCLUSIVE)].doubt
        agreeing = len(checks) - verdicts.count(INCONCLUSIVE)
        words = f"INCONCLUSIVE: {sides} agree in {agreeing} of {scope}, and the rest cannot be decided. {doubt}"
    elif NEAR_TIE in verdicts:
        ties = counted(verdicts.count(NEAR_TIE), "near-tie")
        words = f"PASSED: {sides} agree in all {scope}, apart from {ties} that rounding decided."
    else:
        words = f"PASSED: {sides} agree in all {scope}."
    return f"{words} R did not check: {'; '.join(left_out)}." if left_out else words
