import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pyglmsens as gs
from tests.study.shares.known import FUEL_PIN, fitted, peak_temperature


def test_correlations_are_honoured_and_extrapolation_is_pointed_out():
    space = gs.InputSpace.normal({"a": 1, "b": 2}, [[1, 1.2], [1.2, 4]])
    study = fitted(lambda X: 3 * X.a - X.b, space)
    output = study.propagate(space)
    truth = stats.norm(1, (9 + 4 - 6 * 1.2) ** 0.5)
    assert_allclose([output.mean, output.sd, output.quantile(0.95)], [1, truth.std(), truth.ppf(0.95)], rtol=3e-3)
    with pytest.warns(gs.FitWarning, match="extrapolation: a"):
        study.propagate({"a": (0, 20), "b": (1, 2)})


def test_noise_is_in_the_distribution():
    noise = stats.norm.ppf((np.random.RandomState(0).permutation(1000) + 0.5) / 1000)
    inputs = {"a": stats.norm()}
    output = fitted(lambda X: X.a + noise, inputs, 1000).propagate(inputs)
    assert output.fitted.std() == pytest.approx(1, abs=0.06)
    assert output.sd == pytest.approx(2**0.5, abs=0.05)
    chance = output.exceedance(stats.norm(0, 2**0.5).isf(0.05))
    assert 0.02 < chance.lower < 0.05 < chance.upper < 0.1
    assert chance.estimate == pytest.approx(0.05, abs=2 * (0.05 / 1000) ** 0.5)


def test_a_plane_does_not_lose_the_tail_of_a_curved_response():
    chances = []
    for seed in range(1, 7):
        X = gs.sample(FUEL_PIN, 200, seed=seed)
        chances.append(fitted(peak_temperature, X).propagate(FUEL_PIN).exceedance(1700))
    assert all(chance.lower <= 0.016 <= chance.upper for chance in chances)
    assert np.mean([chance.estimate for chance in chances]) == pytest.approx(0.016, abs=0.004)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_fits_error_never_changes_the_sign_of_a_response(sign):
    inputs = dict.fromkeys("ab", stats.norm())
    output = fitted(lambda X: sign * np.exp(X.a + X.b / 2), inputs).propagate(inputs)
    assert (sign * output.fitted).min() < 0 < (sign * output.samples).min()


def test_a_margin_that_no_run_used_up_can_still_be():
    inputs = {"load": stats.norm()}
    study = fitted(lambda X: 2.9 - X.load, inputs, 50)
    assert study.problem.y.min() > 0
    assert 1 - study.propagate(inputs).probability_above(0) == pytest.approx(stats.norm.sf(2.9), rel=0.05)


def test_without_distributions_a_probability_is_as_uncertain_as_a_count_of_the_runs():
    chance = fitted(lambda X: X.a, {"a": (0, 1)}, 100).propagate().exceedance(0.9)
    assert_allclose(chance, [0.1, *stats.binomtest(10, 100).proportion_ci()], atol=1e-3)


def test_a_fit_that_overshoots_a_plateau_does_not_insist_on_passing_it():
    inputs = {"a": (0, 1)}
    chance = fitted(lambda X: np.minimum(X.a, 0.6), inputs, 100, degree=3).propagate(inputs).exceedance(0.6)
    assert chance.lower == 0 < chance.estimate


def test_a_limit_that_nothing_reaches_is_not_called_impossible():
    chance = fitted(lambda X: X.a, {"a": (0, 1)}).propagate({"a": (0, 1)}, n=1000).exceedance(5)
    assert_allclose(chance, [0, 0, 1 - 0.025 ** (1 / 1000)])


def test_levels_are_drawn_as_given_and_runs_by_their_weights():
    X = pd.DataFrame({"wall": ["brick", "glass", "timber"] * 10, "a": np.linspace(0, 1, 30)})
    y = 10.0 * (X.wall == "glass") + X.a
    study = gs.analyze(X, y, weights=np.where(X.wall == "glass", 2, 1), degree=1, n_boot=0, seed=1)
    assert study.propagate().probability_above(5) == pytest.approx(0.5, abs=1e-3)
    given = study.propagate({"wall": {"glass": 1, "timber": 9}, "a": 0.5})
    assert given.mean == pytest.approx(1.5, abs=1e-2)


def test_an_offset_is_part_of_the_response():
    table = gs.sample({"a": (0, 1), "base": (100, 101)}, 50, seed=1).assign(y=lambda X: X.a + X.base)
    study = gs.analyze(table, "y", offset="base", degree=1, n_boot=0, seed=1)
    assert study.propagate().mean == pytest.approx(table.y.mean(), abs=1e-3)
    assert study.propagate({"a": (0, 1), "base": 7}).mean == pytest.approx(7.5, abs=1e-3)
    with pytest.raises(gs.InputError, match="give 'base' a distribution"):
        study.propagate({"a": (0, 1)})


def test_a_studys_own_distributions_and_groups_are_the_default():
    narrow = {"a": (0.25, 0.75), "b": (0, 1), "c": (0, 1)}
    wide = dict.fromkeys("abc", (0, 1))
    study = fitted(lambda X: 2 * X.a + X.b + X.c, wide, distributions=narrow, groups={"rest": ["b", "c"]})
    assert study.propagate().sd == pytest.approx(0.5, rel=1e-3)
    assert study.sobol().total.to_dict() == pytest.approx({"rest": 2 / 3, "a": 1 / 3})
    assert_allclose(study.shares(groups={}).table.share, 1 / 3)
