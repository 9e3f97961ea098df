import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyglmsens as gs
from validation.simulate import sparse_linear

LM = """function(x, y, w) {
    x <- matrix(x, length(y)); fit <- lm(y ~ x, weights = w); table <- summary(fit)$coefficients
    x <- x[, !is.na(coef(fit))[-1]]
    u <- drop(scale(fitted(fit))); r <- weighted.residuals(fit)
    list(
        table = cbind(table, confint(fit)[rownames(table), ]), r2 = summary(fit)$r.squared,
        influence = cbind(hatvalues(fit), cooks.distance(fit), rstudent(fit), rstandard(fit)),
        loo = weighted.mean((residuals(fit) / (1 - hatvalues(fit)))^2, w),
        vif = diag(solve(cov.wt(x, w, cor = TRUE)$cor)),
        kappa = sqrt(kappa(cov.wt(x, w, cor = TRUE)$cor, exact = TRUE)),
        tests = c(
            length(y) * summary(lm(r^2 ~ u))$r.squared, shapiro.test(rstandard(fit))$statistic,
            anova(fit, lm(y ~ x + I(u^2) + I(u^3), weights = w))$F[2]
        )
    )
}"""


@pytest.mark.live_r
@pytest.mark.parametrize("variant", ["plain", "weights", "aliased", "units"])
def test_least_squares_equals_lm(variant):
    from rpy2 import robjects

    data, weights = sparse_linear(70, 6, 4, 0.8, 1, correlation=0.7), np.ones(70)
    X, y = data.X.copy(), data.y + 0.1 * data.y**2
    if variant == "weights":
        weights = np.linspace(0.2, 4, 70)
    if variant == "aliased":
        X[:, 3] = X[:, 0] - 2 * X[:, 1] + 1
    if variant == "units":
        X = X * [1e12, 1e-12, 1, 1, 1, 1] + [0, 0, 1e4, 0, 0, 0]
    r = {
        k: np.array(v) for k, v in robjects.r(LM)(*map(robjects.FloatVector, (X.ravel(order="F"), y, weights))).items()
    }
    fit = gs.least_squares(X, y, weights=weights)
    ours = {
        "table": fit.table.dropna(),
        "r2": fit.r2,
        "influence": fit.influence[["leverage", "cooks_distance", "studentized", "standardized"]],
        "loo": fit.loo_error,
        "vif": fit.vif[np.isfinite(fit.vif)],
        "kappa": fit.condition_number,
        "tests": fit.tests.statistic,
    }
    for name, values in ours.items():
        assert_allclose(values, r[name], rtol=1e-8, err_msg=name)
    assert fit.aliases == ({"V4": ["V1", "V2"]} if variant == "aliased" else {})


def test_closed_forms_equal_refits_without_each_row(runs):
    X, y = runs
    fit, design = gs.least_squares(X, y), np.column_stack([np.ones(60), X])
    errors = [y[i] - design[i] @ np.linalg.lstsq(np.delete(design, i, 0), y.drop(i))[0] for i in range(60)]
    assert_allclose(fit.influence.loo_residual, errors)
    assert_allclose(fit.influence.studentized, fit.results.get_influence().resid_studentized_external)
    assert "x1" in str(fit.results.summary())
    assert fit.findings == ()


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (
            lambda X, y: (X.assign(x3=X.x3.mask(X.index == 17, 9)), y.mask(y.index == 17, 15)),
            "Row 17 dominates the fit",
        ),
        (lambda X, y: (X, y + 3 * y.index.isin([4])), "Row 4 lies far from the fit"),
        (lambda X, y: (X, y + X.x1**2), "curve with x1.*degree=2"),
        (lambda X, y: (X, 2 * X.x1 + np.exp(X.x1) * (y - 2 * X.x1 + X.x2)), "scatter changes"),
        (
            lambda X, y: (X.assign(near=X.x1 + 0.01 * X.x1[::-1].to_numpy() ** 3), y),
            "effects of (near, x1|x1, near) are uncertain",
        ),
        (lambda X, y: (X.assign(once=X.index == 5), y), "Row 5 alone determines a term"),
        (lambda X, y: (X, X.x1), "exact"),
    ],
)
def test_a_planted_fault_gets_its_sentence(runs, change, finding):
    assert re.search(finding, " ".join(gs.least_squares(*change(*runs)).findings))


def test_too_few_rows_are_refused(runs):
    with pytest.raises(gs.InputError, match="needs at least 10 rows"):
        gs.least_squares(runs[0][:9], runs[1][:9])


def test_after_selection_least_squares_has_no_p_values():
    data = sparse_linear(100, 200, 3, 0.9, 2)
    found = gs.analyze(data.X, data.y, degree=1, n_boot=0, seed=1).diagnostics()
    assert found.full is None
    assert (list(found.refit.table), found.refit.results) == (["estimate"], None)
    assert list(np.flatnonzero(found.inference.p_value < 0.05 / 200)) == list(np.flatnonzero(data.beta))


def test_intervals_are_on_the_scale_of_relative_estimates(runs):
    X, y = runs
    study = gs.analyze(X - 5, y + 100, nominal=np.full(8, -5.0), n_boot=0, seed=1)
    interval = study.diagnostics().inference.loc["x1"]
    assert interval.lower < 2 * -5 / 100 < interval.upper < interval.lower + 0.02


def test_a_doubled_file_gives_the_p_values_of_the_single_one(runs):
    X, y = runs
    studies = (gs.analyze(np.tile(X, (k, 1)), np.tile(y, k), degree=1, n_boot=0, seed=1) for k in (1, 2))
    single, doubled = (study.diagnostics() for study in studies)
    assert_allclose(doubled.inference, single.inference)
    assert_allclose(doubled.full.table, single.full.table)


def test_terms_that_a_search_found_get_no_least_squares_p_values():
    X = gs.sample({"a": (1, 3), "b": (1, 3), "c": (1, 3)}, 50, seed=1)
    y = X.a**2 * X.b * np.exp(np.random.RandomState(0).normal(0, 0.01, 50))
    checked = gs.analyze(X, y, n_boot=0, seed=1).diagnostics()
    assert list(checked.full.table) == ["estimate"]
    assert checked.refit.coef()["log(a)"] == pytest.approx(2, abs=0.03)
    assert checked.inference.lower["log(a)"] < 2 < checked.inference.upper["log(a)"]
