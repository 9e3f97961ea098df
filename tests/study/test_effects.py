"""Effects mean what they say."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyglmsens as gs


@pytest.mark.parametrize(("degree", "interactions"), [(1, False), (2, False), (2, True), (3, True), (4, True)])
def test_stress_falls_with_thickness_and_width_in_every_fit(degree, interactions):
    X = pd.DataFrame(product(range(1, 7), [100, 400, 700, 1000], [20, 40, 60]), columns=["thickness", "load", "width"])
    y = X.load / (X.width * X.thickness**2)
    table = gs.analyze(X, y, degree=degree, interactions=interactions, n_boot=0, seed=1).table.loc[X.columns]
    assert list(np.sign(table.effect)) == [-1, 1, -1]
    assert list(table.direction) == ["falls", "rises", "falls"]


def test_an_input_without_an_average_slope_has_no_direction():
    X = gs.sample(dict.fromkeys("abcde", (-1, 1)), 150, seed=1)
    table = gs.analyze(X, X.a**2 + X.b * X.c - X.d, degree=2, interactions=True, n_boot=0, seed=1).table.loc[X.columns]
    assert list(table.direction) == ["mixed", "mixed", "mixed", "falls", "none"]
    assert_allclose(table.effect, [(4 / 45) ** 0.5, 1 / 3, 1 / 3, -(3**-0.5), 0], atol=0.03)


@pytest.mark.parametrize("backend", ["native", pytest.param("r", marks=pytest.mark.live_r)])
def test_ties_go_by_the_whole_effect_and_not_by_powers_that_cancel(backend):
    X = gs.sample({"steady": (-1, 1), "wavy": (-1, 1)}, 150, seed=1)
    table = gs.analyze(X, 4 * X.steady + np.sin(4 * X.wavy), degree=5, n_boot=3, seed=1, backend=backend).table
    assert list(table.index) == ["steady", "wavy"]
    assert_allclose(table.mean_abs_effect, [4 / 3**0.5, np.sin(4 * X.wavy).std()], rtol=0.1)


def sites(order):
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.normal(size=(96, 4))).add_prefix("x")
    site = random.permutation(list("ABCDEFGH") * 12)
    y = 0.5 * X.x0 + 1.5 * (site == "A") + random.normal(size=96)
    return X.assign(site=pd.Categorical(site, list(order))), y


@pytest.mark.parametrize("method", ["adaptive_lasso", "ols", "omp", "ridge", "bayesian_ridge"])
def test_nothing_depends_on_which_level_comes_first(method):
    first, second = (gs.analyze(*sites(order), method=method, n_boot=10, seed=1) for order in ("ABCDEFGH", "HBCDEFGA"))
    pd.testing.assert_frame_equal(first.table, second.table)
    pd.testing.assert_frame_equal(first.coefficients, second.coefficients)
    assert first.table.frequency["site"] >= 0.9


@pytest.mark.live_r
def test_r_picks_the_same_solution_among_equally_common_levels():
    X, y = sites("ABCDEFGH")
    y = y + 3 * X.site.cat.codes
    assert_allclose(gs.adaptive_lasso(X, y, seed=1, backend="r").beta, gs.adaptive_lasso(X, y, seed=1).beta, atol=1e-6)


def test_two_levels_give_one_effect_in_either_order(runs):
    X, y = runs
    door = np.where(np.arange(60) % 2, "open", "shut")
    first, second = (
        gs.analyze(X.assign(door=pd.Categorical(door, order)), y + (door == "open"), n_boot=5, seed=1).table
        for order in (["open", "shut"], ["shut", "open"])
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(("scale", "degree"), [(1e-60, 3), (1e24, 7), (1e-100, 2)])
def test_high_powers_have_the_same_effects_at_any_scale(scale, degree):
    u, b = np.random.RandomState(0).rand(2, 60)
    plain, scaled = (
        gs.analyze(pd.DataFrame({"a": u * unit, "b": b}), u**3 + b, degree=degree, n_boot=2, seed=1)
        for unit in (1, scale)
    )
    assert_allclose(scaled.coefficients.effect, plain.coefficients.effect, atol=1e-6)
    assert_allclose(scaled.table.effect, plain.table.effect, atol=1e-6)
    assert scaled.coefficients.estimate["a^2"] * scale**2 == pytest.approx(plain.coefficients.estimate["a^2"])
    assert scaled.advice == plain.advice


def test_options_in_unusual_forms_are_accepted_or_refused_plainly(runs):
    study = gs.analyze(*runs, interactions=None, steps=pd.Series({"x1": 0.0}), n_boot=0, seed=1)
    assert study.coefficients.index[-1] == "x1>0"
    assert gs.analyze(*runs, interactions="x1, X2", n_boot=0, seed=1).coefficients.index[-1] == "x1:x2"
    with pytest.raises(gs.InputError, match="tuning cannot be 'best'"):
        gs.analyze(*runs, method="ols", tuning="best", n_boot=0)
