"""What degree="auto" finds, on runs whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.preparation import check_and_prepare
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.search.candidates import fit_formulas
from pyglmsens.surrogate.search.choice import find_model
from pyglmsens.surrogate.search.folds import Folds
from pyglmsens.surrogate.search.ranking import rank_by_search
from pyglmsens.surrogate.search.rival import fit_kriging
from pyglmsens.surrogate.search.training import Logs, Training, at_most


def uniform(runs, inputs=4, seed=1):
    names = [*"abcd", *(f"inert{j}" for j in range(inputs))][:inputs]
    return pd.DataFrame(np.random.default_rng(seed).uniform(1, 3, (runs, inputs)), columns=names)


def noise(runs, size):
    return size * np.random.default_rng(99).standard_normal(runs)


def found(X, y, *, backend="native", n_jobs=1, **data):
    problem = check_and_prepare(X, y, **data)
    return find_model(problem, plan_block_folds(problem, nfolds=5, seed=1), backend, n_jobs)


def estimates(model):
    formula = model.formula
    return {formula.terms.names[term]: formula.estimates[term] for term in formula.used_terms}


def predict(model, X):
    return model.surrogate.evaluate(model.problem.inputs.matrix(X))


def unexplained(model, truth, fresh):
    return np.mean((predict(model, fresh) - truth(fresh)) ** 2) / np.var(truth(fresh))


def ishigami(X):
    a, b, c = (np.pi * (X[name] - 2) for name in "abc")
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def bump(X):
    return 1 / (0.3 + (X.a + X.b - 4) ** 2 + 0.5 * (X.a - X.c) ** 2) - 1


def test_ishigamis_function_is_found_among_a_hundred_inputs():
    model = found(uniform(250, 100), ishigami(uniform(250, 100)))
    assert unexplained(model, ishigami, uniform(2000, 100, seed=2)) < 1e-5
    assert model.surrogate.used_inputs.tolist() == [0, 1, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_power_law_gives_its_exponents_and_keeps_its_sign_everywhere(sign):
    X = uniform(40)
    model = found(X, sign * 3 * X.a**2 / np.sqrt(X.b))
    assert estimates(model) == pytest.approx({"log(a)": 2, "log(b)": -0.5}, rel=1e-6)
    assert_allclose(predict(model, X * 2), sign * 12 * X.a**2 / np.sqrt(2 * X.b), rtol=1e-6)
    assert (sign * predict(model, 100 * (X - 2)) > 0).all()


def test_a_fit_on_the_log_scale_predicts_the_mean_and_not_the_median():
    X = uniform(600, 2)
    model = found(X, X.a**6 * np.exp(noise(600, 0.6)))
    assert model.formula.scale.is_log
    ratio = np.mean(model.formula.evaluate(X.to_numpy()) / X.a**6)
    assert ratio == pytest.approx(np.exp(0.6**2 / 2), rel=0.07)


def test_a_square_has_the_coefficient_of_the_plain_power():
    X = uniform(40)
    assert estimates(found(X, 3 * X.a**2 - 2 * X.a * X.b))["a^2"] == pytest.approx(3, rel=1e-6)


def test_a_jump_is_found_and_named_by_its_place():
    X = uniform(150).eval("a = a * 20000")
    model = found(X, X.b - 3 + 2 * (X.a > 40_000) + noise(150, 0.02))
    assert estimates(model)["a>40000"] == pytest.approx(2, abs=0.03)


def test_a_held_out_run_beside_a_jump_does_not_unseat_an_exact_formula():
    X = gs.sample({"power": (2e4, 6e4), "flow": (1, 3), "paint": (0, 1)}, 120, seed=1)
    study = gs.analyze(X, 30 * (X.power > 4e4) - 20 * (X.flow - 2) ** 2, seed=1, n_boot=0)
    assert study.surrogate is study.formula


def test_a_change_of_slope_is_found():
    X = uniform(150)
    model = found(X, X.b - 2 + 3 * np.maximum(X.a - 2.4, 0) + noise(150, 0.01))
    (hinge,) = (factor for factor in model.formula.terms.factors if factor.kind == "hinge")
    assert hinge.threshold == pytest.approx(2.4, abs=0.03)
    assert estimates(model)[hinge.name("a")] == pytest.approx(1.5, rel=0.05)


def test_inputs_that_act_only_through_a_product_are_found_among_many():
    X = uniform(200, 300)
    assert estimates(found(X, (X.inert7 - 2) * (X.inert200 - 2) + noise(200, 0.1)))["inert7:inert200"] > 0.9


def test_kriging_takes_over_where_no_few_terms_will_do():
    model = found(uniform(120), bump(uniform(120)))
    fresh = uniform(2000, seed=2)
    assert model.kriging_share >= 0.8
    assert model.surrogate.used_inputs.tolist() == [0, 1, 2]
    assert unexplained(model, bump, fresh) < np.mean((model.formula.evaluate(fresh.to_numpy()) - bump(fresh)) ** 2) / (
        3 * bump(fresh).var()
    )


@pytest.mark.parametrize("size", [0, 0.3])
def test_a_plane_stays_the_plane_of_degree_1(size):
    X = uniform(80, 8)
    y = 2 * X.a - X.b + noise(80, size)
    default, plane = (gs.analyze(X, y, seed=1, n_boot=5, **options) for options in ({}, {"degree": 1}))
    assert_array_equal(default.fit.beta, plane.fit.beta)
    assert_array_equal(default.ranking.effects, plane.ranking.effects)
    assert default.cv_rmse == plane.cv_rmse


@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_stays_a_plane_that_claims_nothing(seed):
    model = found(uniform(60, 10, seed), np.random.default_rng(seed + 10).lognormal(0, 0.3, 60))
    assert model.is_plane
    assert model.cv_error > 0.85 * model.null_error


def test_no_search_sees_the_runs_that_judge_it():
    X = uniform(60)
    problem = check_and_prepare(X, bump(X))
    folds = Folds(problem, plan_block_folds(problem, nfolds=5, seed=1).draw(60))
    spoilt = check_and_prepare(X, np.where(folds.foldid == 2, 1000.0, bump(X)))
    model = found(X, bump(X))
    others, foldid = Folds(spoilt, folds.lasso_foldid).training(2)
    alone = fit_formulas(others, foldid, "native", Workers())
    kriging = fit_kriging(Training(others), alone.found, Workers())
    held = problem.X[model.foldid == 2]
    share = model.kriging_share
    expected = (1 - share) * alone.formula.evaluate(held) + share * kriging.evaluate(held)
    assert_allclose(model.held_out[model.foldid == 2], expected, rtol=1e-9)


def test_replicates_do_not_flatter_the_reported_error():
    points = uniform(40, 8)
    X = pd.concat([points] * 5, ignore_index=True)

    def truth(X):
        return ishigami(X) + 3 * X.d

    model = found(X, truth(X) + noise(200, 0.01))
    fresh = uniform(2000, 8, seed=2)
    assert (model.foldid.reshape(5, 40) == model.foldid[:40]).all()
    assert 0.4 < model.cv_error / np.mean((predict(model, fresh) - truth(fresh)) ** 2) < 2.5


def test_resamples_find_curved_inputs_and_not_inert_ones():
    X = uniform(150, 12)
    frequency = rank_by_search(found(X, ishigami(X) + noise(150, 0.5)), 20, n_jobs=1).table.frequency
    assert frequency[["a", "b"]].min() == 1
    assert frequency.drop(["a", "b", "c"]).max() <= 0.3


def test_a_term_that_only_the_whole_search_found_raises_no_frequency():
    X = uniform(100)
    y = (X.a - 2) ** 2 + noise(100, 0.05)
    honest = found(X, y)
    misled = found(X, y + (X.c - 2) * (X.d - 2))
    assert "c:d" in estimates(misled)
    with_true_runs = type(misled)(**vars(misled) | {"problem": honest.problem})
    assert rank_by_search(with_true_runs, 10, n_jobs=1).table.frequency[["c", "d"]].max() <= 0.2


def with_text(runs, seed=1):
    stream = np.random.default_rng(seed)
    return uniform(runs, 3, seed).assign(kind=stream.choice(list("pqr"), runs), side=stream.choice(list("uv"), runs))


def by_level(X):
    return np.sin(3 * X.a) * (X.kind == "q") + bump(X) * (1 + (X.side == "u"))


def test_a_curve_may_differ_by_level():
    def truth(X):
        return (X.a - 2) ** 2 * (X.kind == "q") - X.b * (X.side == "u")

    assert unexplained(found(with_text(80), truth(with_text(80))), truth, with_text(500, seed=2)) < 1e-8


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.assign(a=X.a * 1e-40, b=X.b * 3.7e40),
        lambda X: X.replace({"p": "z", "q": "x", "r": "y", "u": "w"}),
    ],
    ids=["units", "levels"],
)
def test_units_and_the_order_of_levels_change_nothing(change):
    X = with_text(100)
    fresh = with_text(50, seed=2)
    first, second = found(X, by_level(X)), found(change(X), by_level(X))
    assert first.kriging_share > 0
    assert_allclose(predict(second, change(fresh)), predict(first, fresh), atol=1e-6)
    assert second.cv_error == pytest.approx(first.cv_error, rel=1e-6)


def test_threads_change_nothing():
    X = uniform(60)
    one, two = (found(X, bump(X), n_jobs=n_jobs) for n_jobs in (1, 2))
    assert_array_equal(one.held_out, two.held_out)
    assert_array_equal(rank_by_search(one, 4, n_jobs=1).effects, rank_by_search(two, 4, n_jobs=2).effects)


def test_runs_without_weight_play_no_part():
    X = uniform(60)
    weights = np.arange(60) % 3
    y = np.where(weights > 0, X.a**2 / X.b, -5.0)
    model = found(X, y, weights=weights)
    assert estimates(model) == pytest.approx({"log(a)": 2, "log(b)": -1}, rel=1e-6)
    assert_array_equal(np.isnan(model.held_out), weights == 0)


def test_a_sample_of_many_runs_takes_no_logarithm_that_one_of_the_others_lacks():
    X = uniform(200)
    X.loc[np.setdiff1d(np.arange(200), at_most(50, 200))[0], "a"] = -1.0
    sample = Training(check_and_prepare(X, X.b)).sampled(50)
    assert (sample.problem.X > 0).all()
    assert sample.logged(Logs(of_response=True, of_inputs=True)).tolist() == [False, True, True, True]


def test_an_offset_is_no_part_of_the_formula():
    X = uniform(60)
    model = found(X, X.a**2 + np.exp(X.b), offset=np.exp(X.b))
    assert model.surrogate.used_inputs.tolist() == [0]
    assert_allclose(model.held_out, X.a**2 + np.exp(X.b), rtol=1e-6)


def test_a_forced_input_keeps_its_slope_and_an_excluded_one_stays_out():
    X = uniform(100)
    model = found(X, 4 * (X.a - 2) ** 2 + (X.d - 2) ** 2 + noise(100, 0.1), penalty_factor=[1, 0, 1, np.inf])
    assert {"a^2", "b"} <= set(estimates(model))
    assert 3 not in model.surrogate.used_inputs


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_families_with_a_link_get_the_search_for_terms(family):
    X = uniform(400)
    stream = np.random.default_rng(5)
    eta = 4 * (X.a - 2) ** 2 + X.b - 3
    y = {
        "binomial": stream.random(400) < 1 / (1 + np.exp(-eta)),
        "poisson": stream.poisson(np.exp(eta)),
        "cox": np.column_stack([stream.exponential(np.exp(-eta)), np.ones(400)]),
    }[family]
    model = found(X, y, family=family)
    assert estimates(model)["a^2"] == pytest.approx(4, rel=0.3)
    assert model.errors["plane"] == pytest.approx(model.null_error, rel=0.25)  # so both are in the same units


def test_counts_that_are_a_plane_on_the_log_scale_stay_one():
    X = uniform(150)
    assert found(X, np.random.default_rng(5).poisson(np.exp(2 * X.a - 1)), family="poisson").is_plane


def test_an_outcome_too_rare_to_judge_a_search_stays_a_plane():
    model = found(uniform(60), np.arange(60) < 3, family="binomial")
    assert model.is_plane
    assert model.fold_surrogates == ()


def test_high_powers_do_not_explode_beyond_the_runs():
    X = uniform(100, 2)
    formula = found(X, np.sin(6 * X.a)).formula
    assert formula.terms.orders[formula.used_terms].max() >= 9
    assert np.abs(formula.evaluate(np.array([[0.0, 2], [3.5, 2], [5, 2]]))).max() < 8


@pytest.mark.live_r
def test_the_same_search_with_rs_lasso_gives_the_same_model():
    X = uniform(50)
    y = (X.a - 2) ** 2 + np.sin(2 * X.b) + noise(50, 0.05)
    ours, in_r = found(X, y), found(X, y, backend="r")
    assert estimates(in_r) == pytest.approx(estimates(ours), rel=1e-6)
    assert_allclose(in_r.held_out, ours.held_out, atol=1e-6)
    ranking = rank_by_search(ours, 3, n_jobs=1)
    assert_allclose(ranking.again(3, "r").effects, ranking.effects, atol=1e-6)
