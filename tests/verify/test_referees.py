from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

import pyglmsens as gs
from pyglmsens.families.registry import family_named
from pyglmsens.mirror.glmnet import mirror_problem
from pyglmsens.verify import optimality
from pyglmsens.verify.losses import loss_and_gradient
from validation.suite.cases import stored_cases
from validation.suite.family_cases import VARIANTS, family_data


@pytest.mark.parametrize("case", stored_cases()[6:19], ids=str)
def test_the_referee_tells_a_solution_from_a_near_miss(case):
    path = gs.glmnet(case.X, case.y, **case.options, thresh=1e-24, maxit=10**7)
    best = optimality.glmnet_solutions(path.task.problem, path.task.options, path)
    near = replace(best, beta=best.beta * 0.999)
    assert best.violation() < 1e-9
    assert near.violation() > 1e-5
    assert (near.objectives() >= best.objectives() - 1e-14).all()
    assert near.objectives()[-1] > best.objectives()[-1]


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_each_gradient_is_the_slope_of_its_loss(variant):
    random = np.random.RandomState(0)
    problem = mirror_problem(*family_data(variant["family"], 40, 3, 1), **variant)
    weights = random.uniform(size=40) * (np.arange(40) > 2)
    eta, direction = random.normal(size=(2, problem.family.n_responses or 1, 40, 3))
    up, down = (loss_and_gradient(problem, eta + step * direction, weights)[0] for step in (1e-6, -1e-6))
    pulls = loss_and_gradient(problem, eta, weights)[1]
    assert_allclose((down - up) / 2e-6, (pulls * direction).sum(axis=(0, 1)), rtol=1e-6)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_the_cox_loss_with_strata_and_start_times_is_that_of_statsmodels(ties):
    X, y = family_data("cox", 80, 3, 1)
    starts, strata = np.floor(y[:, 0] * (np.arange(80) % 3) / 3), np.arange(80) % 2
    problem = mirror_problem(X, y, family="cox")
    problem = replace(problem, y=np.column_stack([y, starts, strata]), family=family_named("cox", cox_ties=ties))
    # statsmodels has a row at risk at its start time, and we only after it.
    model = PHReg(y[:, 0], X, y[:, 1], entry=starts + 0.5, strata=strata, ties=ties)
    beta = np.array([[0, 0.3], [0, -0.2], [0, 0.5]])
    loss, pulls = loss_and_gradient(problem, (X @ beta)[None], np.ones(80))
    assert_allclose(loss[0] - loss[1], model.loglike(beta[:, 1]) - model.loglike(beta[:, 0]))
    assert_allclose(X.T @ pulls[0, :, 1], model.score(beta[:, 1]))
