from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyglmsens as gs
from pyglmsens.verify import agreement
from pyglmsens.verify.compare_ranking import ranking_checks
from pyglmsens.verify.distances import Yardstick
from pyglmsens.verify.tolerances import BY_SAME_STEPS
from pyglmsens.verify.verdict import Check, Subject, in_doubt, outcome_of


def check(difference):
    return Check(name="a", subject=Subject.FIT, difference=difference, tolerance=1e-8, detail="", meaning="")


@given(st.lists(st.floats(min_value=0) | st.just(np.nan) | st.just(1e-9), max_size=4))
def test_a_doubt_never_makes_a_pass(differences):
    checks = [check(difference) for difference in differences]
    all_agree = bool(checks) and all(difference <= 1e-8 for difference in differences)
    assert outcome_of(in_doubt(checks, "A cause.")) == ("passed" if all_agree else "inconclusive")


def test_a_failure_outweighs_a_doubt():
    assert outcome_of([*in_doubt([check(1)], "A cause."), check(1)]) == "failed"


@pytest.mark.parametrize(("gap", "verdict"), [(1e-12, "near-tie"), (1e-5, "FAIL")])
def test_another_choice_of_lambda_is_a_near_tie_only_if_the_errors_are_equal(runs, gap, verdict):
    cv = gs.cv_glmnet(*runs, seed=1)
    ours, theirs = cv.cvm.copy(), cv.cvm.copy()
    ours[cv.index_min + 1] = cv.cvm[cv.index_min] * (1 + gap)
    theirs[cv.index_min + 1] = cv.cvm[cv.index_min] * (1 - gap)
    sides = {"ours": replace(cv, cvm=ours), "theirs": replace(cv, cvm=theirs)}
    pair = agreement.Pair(name="glmnet", problem=cv.task.problem, precision=BY_SAME_STEPS, r_drew_folds=True, **sides)
    found = agreement.lambda_min_check(pair)
    assert (found.verdict, found.gap) == (verdict, pytest.approx(gap, rel=0.01))


@pytest.mark.parametrize(("size", "verdict"), [(1e-15, "near-tie"), (1e-7, "FAIL")])
def test_another_selection_is_a_near_tie_only_at_the_level_of_rounding(runs, size, verdict):
    ours = gs.stable_ranking(*runs, n_boot=3, seed=1)
    theirs = replace(ours, effects=np.where(ours.effects == 0, size, ours.effects))
    yardstick = Yardstick(ours.task.problem, ours.task.problem.family.measure())
    verdicts = {one.name: one.verdict for one in ranking_checks(ours, theirs, yardstick, lambda position: "")}
    assert verdicts["ranking: selected sets"] == verdicts["ranking: frequencies"] == verdict
