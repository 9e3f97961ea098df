import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import special

import pyglmsens as gs
from tests.study.shares.known import exactly, fitted

FOUR = dict.fromkeys("abcd", (-1, 1))


def test_a_curve_is_the_mean_response_with_the_input_set_in_every_run():
    study = exactly(lambda X: np.exp(X.a) * (2 + X.b) + X.c, FOUR, 100, unused=("d",))
    curves = study.curves()
    assert curves.names == ["a", "b", "c"]
    _, b, c, _ = study.problem.X.mean(axis=0)
    curve = curves["a"]
    for column in curve:
        assert_allclose(curve[column], np.exp(curve.index) * (2 + b) + c)


def test_the_map_is_of_the_pair_that_interacts_and_not_of_the_leaders():
    study = fitted(lambda X: 5 * X.a + 4 * X.b + 2 * X.c + X.c * X.d, FOUR, interactions=True)
    pair = study.curves().pair
    assert (pair.columns.name, pair.index.name) == ("c", "d")
    assert_allclose(pair, np.outer(2 + pair.index, pair.columns), atol=0.01)
    assert fitted(lambda X: X.a + 3 * X.b + 2 * X.c, FOUR).curves().pair.columns.name == "b"


def test_a_band_holds_the_true_curve():
    covered = []
    widths = []
    for seed in range(20):
        noise = np.random.RandomState(seed).normal(0, 0.3, 200)
        X = gs.sample(FOUR, 200, seed=seed)
        curve = gs.analyze(X, X.a + X.a**2 + noise, degree=2, n_boot=0, seed=1).curves("a")["a"]
        truth = curve.index + curve.index**2
        covered.append(((curve.lower <= truth) & (truth <= curve.upper)).mean())
        widths.append((curve.upper - curve.lower).median())
    assert np.mean(covered) > 0.9
    assert np.mean(widths) < 0.25


def test_a_band_widens_where_the_fit_misses_a_bend():
    curve = fitted(lambda X: X.a + X.a**2, FOUR).curves()["a"]
    middle = curve.iloc[len(curve) // 2]
    assert middle["mean"] == pytest.approx(1 / 3, abs=0.02)
    assert middle.lower < 0.06


def test_text_has_a_mean_for_each_level_and_an_offset_is_included():
    X = pd.DataFrame({"wall": ["brick", "glass", "timber"] * 10, "a": np.linspace(0, 1, 30)})
    offset = 100 + np.cos(np.arange(30.0))
    y = X.wall.map({"brick": 0, "glass": 3, "timber": 1}).astype(float) + X.a + offset
    curve = gs.analyze(X, y, offset=offset, degree=1, n_boot=0, seed=1).curves()["wall"]
    level = 0.5 + offset.mean()
    assert curve["mean"].to_dict() == pytest.approx({"brick": level, "glass": level + 3, "timber": level + 1})


def other_family(family):
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.uniform(-1, 1, (1000, 2)), columns=["a", "b"])
    eta = 2 * X.a + X.b
    responses = {
        "binomial": random.rand(1000) < special.expit(eta),
        "poisson": random.poisson(np.exp(eta)),
        "cox": np.column_stack([random.exponential(np.exp(-eta)), np.ones(1000)]),
    }
    return gs.analyze(X, responses[family], family=family, degree=1, n_boot=0, seed=1)


@pytest.mark.parametrize(
    ("family", "truth"),
    [
        ("binomial", lambda a: (np.logaddexp(0, 2 * a + 1) - np.logaddexp(0, 2 * a - 1)) / 2),
        ("poisson", lambda a: np.exp(2 * a) * np.sinh(1)),
        ("cox", lambda a: np.exp(2 * a)),
    ],
)
def test_other_families_are_shown_on_the_scale_of_their_mean(family, truth):
    curve = other_family(family).curves()["a"]
    expected = truth(curve.index.to_numpy())
    assert_allclose(curve["mean"], expected, rtol=0.25)
    assert ((curve.lower <= expected) & (expected <= curve.upper)).mean() > 0.9
    assert curve.lower.min() >= 0


def test_an_unknown_name_is_refused():
    study = fitted(lambda X: X.a)
    with pytest.raises(gs.InputError, match="no column 'z'"):
        study.curves("z")
    with pytest.raises(gs.InputError, match="no curve for 'b'"):
        study.curves()["b"]
    with pytest.raises(gs.InputError, match="needs two inputs"):
        gs.plots.plot_pair(study)


def test_the_plots_show_the_tables_numbers():
    study = fitted(lambda X: X.a * X.b + 2 * X.c, FOUR, interactions=True)
    curves = study.curves()
    axes = curves.plot()
    assert [ax.get_xlabel() for ax in axes] == curves.names
    runs, line = axes[0].lines
    assert_allclose(runs.get_ydata(), study.problem.y)
    assert_allclose(line.get_ydata(), curves["c"]["mean"])
    assert len({ax.get_ylim() for ax in axes}) == 1
    shares = study.shares()
    bars = shares.plot().containers[1]
    assert_allclose(bars.datavalues, shares.table.share.nlargest(3))
    assert [text.get_text() for text in study.propagate().plot().get_legend().texts][:2] == ["model", "runs"]
    pyplot.close("all")
