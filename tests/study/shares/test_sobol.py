from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import pyglmsens as gs
from tests.study.shares.known import FUEL_PIN, ISHIGAMI, ISHIGAMI_INDICES, exactly, fitted, ishigami, peak_temperature

BOTH = ["first", "total"]


def holds(indices, truth, kind):
    return ((indices[f"{kind}_lower"] <= truth) & (truth <= indices[f"{kind}_upper"])).to_numpy()


def test_indices_of_a_polynomial_equal_their_closed_form():
    inputs = {"a": stats.norm(1, 2), "b": stats.expon(), "c": stats.randint(0, 4)}
    indices = fitted(lambda X: X.a * X.b + X.a**2 + X.c, inputs, degree=2, interactions=True).sobol(inputs)
    # With a = 1 + s and b = 1 + t, y = 3 s + s^2 + t + s t + c.
    first = np.array([9 * 4 + 2 * 16, 1, 1.25])
    assert_allclose(indices["first"], first / (first.sum() + 4), rtol=1e-7)
    assert_allclose(indices.total, (first + np.array([4, 4, 0])) / (first.sum() + 4), rtol=1e-7)


@pytest.mark.parametrize(("inputs", "tolerance"), [(ISHIGAMI, 1e-3), (None, 5e-3)])
def test_indices_of_a_polynomial_for_ishigamis_function_equal_their_closed_form(inputs, tolerance):
    study = fitted(ishigami, ISHIGAMI, 500, degree=12, interactions=True)
    assert_allclose(study.sobol(inputs)[BOTH], ISHIGAMI_INDICES, atol=tolerance)


def test_a_surrogate_without_a_closed_form_gets_indices_and_intervals_that_hold_them():
    study = exactly(ishigami, ISHIGAMI)
    indices = study.sobol(ISHIGAMI)
    assert_allclose(indices[BOTH], ISHIGAMI_INDICES, atol=4e-3)
    assert holds(indices, ISHIGAMI_INDICES[:, 1], "total").all()
    assert (indices.total_upper - indices.total_lower).max() < 0.012
    assert_allclose(study.shares().table.share, study.sobol().total)


@pytest.mark.parametrize("make", [exactly, lambda *given: fitted(*given, interactions=True)])
def test_a_groups_total_index_counts_an_interaction_once(make):
    inputs = dict.fromkeys(["wall_1", "wall_2", "roof", "floor"], stats.norm())
    study = make(lambda X: X.wall_1 + X.wall_1 * X.wall_2 + X.wall_2 * X.roof + X.floor, inputs)
    indices = study.sobol(inputs, groups={"walls": ["wall_*"], "top": ["wall_2", "roof"]})
    assert list(indices.index) == ["walls", "top", "floor"]
    assert_allclose(indices[BOTH], np.array([[2, 3], [1, 2], [1, 1]]) / 4, atol=0.01)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [({"g": ["z"]}, "no column 'z'"), ({"g": []}, "is empty"), ({"a": ["b"]}, "Rename"), (["a"], "must map")],
)
def test_bad_groups_are_refused_with_their_cause(groups, cause):
    with pytest.raises(gs.InputError, match=cause):
        fitted(lambda X: X.a + X.b).sobol(groups=groups)


@pytest.mark.parametrize("make", [exactly, fitted])
def test_levels_fixed_values_and_uneven_steps_are_weighed_as_given(make):
    inputs = {"wall": ["brick", "glass", "timber"], "gap": [0.05, 0.1, 2.5], "a": (0, 1), "open": [False, True]}
    effects = {"brick": 0.0, "glass": 3.0, "timber": 1.0}
    study = make(lambda X: X.wall.map(effects).astype(float) + X.gap + X.a + X.open, inputs)
    other = {"wall": {"timber": 3, "glass": 1}, "gap": {0.05: 1, 2.5: 1}, "a": 0.3, "open": {False: 9, True: 1}}
    variances = np.array([4 * 3 / 16, 2.45**2 / 4, 0, 0.09])
    assert_allclose(study.sobol(other).total, variances / variances.sum(), atol=2e-3)
    with pytest.raises(gs.InputError, match="steel, which no run had"):
        study.sobol(inputs | {"wall": ["brick", "steel"]})
    with pytest.raises(gs.InputError, match="no distribution for 'gap'"):
        study.sobol({"a": (0, 1), "open": [False, True]})


def test_the_unexplained_share_is_stated_and_could_belong_to_any_input(runs):
    indices = gs.analyze(*runs, degree=1, n_boot=0, seed=1).sobol()
    unexplained = indices.attrs["unexplained"]
    assert indices["first"].sum() + unexplained == pytest.approx(1)
    assert unexplained == pytest.approx(0.09 / 5.09, abs=0.01)
    assert "% unexplained" in str(indices)
    assert (indices.total_upper >= indices.total + unexplained).all()


def test_the_intervals_of_a_plane_hold_what_it_misses():
    indices = fitted(ishigami, ISHIGAMI).sobol(ISHIGAMI)
    assert indices.total["b"] < 0.05
    assert holds(indices, ISHIGAMI_INDICES[:, 0], "first").all()
    assert holds(indices, ISHIGAMI_INDICES[:, 1], "total").all()


@pytest.mark.parametrize(("noise", "copies"), [(0.0, 1), (0.5, 1), (0.5, 4)])
def test_intervals_hold_the_sampling_of_random_runs_and_count_copies_once(noise, copies):
    covered = []
    for seed in range(40):
        random = np.random.RandomState(seed)
        X = random.normal(size=(60, 2))
        y = X @ [2, 1] + noise * random.normal(size=60)
        study = gs.analyze(X.repeat(copies, axis=0), y.repeat(copies), degree=1, n_boot=0, seed=1)
        covered += list(holds(study.shares().table.add_prefix("total_"), np.array([4, 1]) / (5 + noise**2), "total"))
    assert np.mean(covered) >= 0.88


def test_a_latin_hypercube_is_charged_little_for_the_sampling_of_its_inputs():
    indices = fitted(lambda X: X.a + X.b).sobol()
    assert holds(indices, [0.5, 0.5, 0], "total").all()
    assert (indices.total_upper - indices.total_lower).max() < 0.01


def test_an_error_that_only_the_folds_disagreement_shows_widens_the_intervals():
    def with_corner(height):
        return lambda X: X.a + X.b + height * ((X.a > 0.9) & (X.b > 0.9))

    inputs = dict.fromkeys("ab", (0, 1))
    X = gs.sample(inputs, 60, seed=1).query("a < 0.9 or b < 0.9")
    search = SimpleNamespace(fold_surrogates=[exactly(with_corner(height), X).surrogate for height in (0, -1, 1)])
    indices = replace(exactly(with_corner(3), X), search=search).sobol(inputs)
    assert (indices.total > 0.55).all()
    assert holds(indices, 0.5, "total").all()


def test_weights_count_runs_and_an_offset_is_set_aside():
    X = pd.DataFrame({"a": [0.0, 1.0] * 30, "b": np.repeat([0.0, 1.0, 2.0], 20)})
    weights = np.where(X.a == 1, 3.0, 1.0) * (X.b < 2)
    offset = np.sin(np.arange(60.0))
    study = gs.analyze(X, X.a + X.b + offset, weights=weights, offset=offset, degree=1, n_boot=0, seed=1)
    assert_allclose(study.sobol().total, [3 / 7, 4 / 7], atol=1e-6)


def test_correlated_inputs_are_refused_indices_unless_they_are_in_one_group():
    space = gs.InputSpace.normal({"a": 1, "b": 2, "c": 0}, [[1, 1.2, 0], [1.2, 4, 0], [0, 0, 5.8]])
    for study in (make(lambda X: 3 * X.a - X.b + X.c, space) for make in (fitted, exactly)):
        for inputs in (None, space):
            with pytest.raises(gs.InputError, match=r"'a' and 'b' have correlation 0\.[56].*shapley"):
                study.sobol(inputs)
            assert_allclose(study.sobol(inputs, groups={"pair": ["a", "b"]})[BOTH], 0.5, atol=0.02)


def test_fractions_of_a_mixture_are_refused_indices():
    fractions = np.random.RandomState(0).dirichlet(np.ones(8), 200)
    with pytest.raises(gs.InputError, match=r"need independent inputs.*mixture"):
        gs.analyze(fractions, fractions[:, :4].sum(axis=1), degree=1, n_boot=0, seed=1).sobol()


def test_many_weak_correlations_are_refused_indices():
    random = np.random.RandomState(0)
    X = random.normal(size=(200, 40)) + 0.25 * random.normal(size=(200, 1))
    with pytest.raises(gs.InputError, match="need independent inputs"):
        gs.analyze(X, X.sum(axis=1), degree=1, n_boot=0, seed=1).sobol()


def test_distributions_that_part_aliases_get_a_warning_and_no_bounds():
    X = gs.sample({"a": (0, 1), "c": (0, 1)}, 50, seed=1).assign(b=lambda X: 1 - X.a)
    study = gs.analyze(X, X.a + X.c, degree=1, n_boot=0, seed=1)
    with pytest.warns(gs.FitWarning, match="cannot tell the effects of a, b apart"):
        indices = study.sobol(dict.fromkeys("abc", (0, 1)))
    assert indices.loc["b", ["total_lower", "total_upper"]].tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(1, 7))
def test_the_tail_of_a_polynomial_does_not_take_over_the_variance(seed):
    X = gs.sample(FUEL_PIN, 200, seed=seed)
    study = gs.analyze(X, peak_temperature(X), degree=4, interactions=True, n_boot=0, seed=1)
    indices = study.sobol(FUEL_PIN).loc[["power", "gap", "k"]]
    truth = [0.50, 0.28, 0.20]
    assert_allclose(indices.total / (1 - indices.attrs["unexplained"]), truth, atol=0.025)
    assert holds(indices, truth, "total").all()
    output = study.propagate(FUEL_PIN)
    assert output.sd == pytest.approx(121, rel=0.02 + indices.attrs["unexplained"])
    assert output.samples.min() > X.inlet.max()
    chance = output.exceedance(1700)
    assert chance.lower <= 0.016 <= chance.upper


@settings(max_examples=10)
@given(st.lists(st.floats(0.1, 1), min_size=2, max_size=4))
def test_indices_of_a_product_equal_their_closed_form(sizes):
    inputs = {f"x{j}": (-1, 1) for j in range(len(sizes))}
    indices = exactly(lambda X: (1 + X * sizes).prod(axis=1), inputs, 20).sobol(inputs)
    first = np.square(sizes) / 3
    whole = (1 + first).prod()
    assert_allclose(indices[BOTH], np.column_stack([first, first * whole / (1 + first)]) / (whole - 1), atol=0.015)


def test_a_study_says_when_a_level_that_no_run_had_sets_its_distributions_aside():
    X = gs.sample({"a": (0, 1), "wall": ["brick", "timber"]}, 20, seed=1)
    with pytest.warns(gs.FitWarning, match="steel, which no run had. So the shares are those of the runs"):
        gs.analyze(X, X.a, degree=1, n_boot=0, distributions={"a": (0, 1), "wall": ["brick", "steel"]})
