from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs


def drawn(draw, width=6.4):
    figure = Figure((width, 4.2), layout="constrained")
    ax = draw(figure.subplots())
    figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("width", [3.5, 6.4])
@pytest.mark.parametrize("unit", [3e-5, 1, 7e5])
@pytest.mark.parametrize("ratio", [0.6, 0.3, 0.1, 0.02, 1e-4])
def test_lambda_labels_are_there_and_apart(runs, ratio, unit, width):
    X, y = runs
    ax = drawn(lambda ax: gs.glmnet(X, y * unit, lambda_min_ratio=ratio, nlambda=10).plot(ax=ax), width)
    low, high = sorted(ax.get_xlim())
    labels = [
        one for one in ax.get_xticklabels(which="both") if one.get_text() and low <= one.get_position()[0] <= high
    ]
    spans = sorted(tuple(one.get_window_extent().intervalx) for one in labels)
    assert len(spans) >= (2 if width > 6 else 1)
    assert all(left[1] < right[0] for left, right in pairwise(spans))


@pytest.mark.parametrize("width", [3.5, 6.4])
@pytest.mark.parametrize("part", [lambda cv: cv, lambda cv: cv.fit], ids=["cv", "path"])
def test_the_legend_lies_inside_the_axes_and_above_every_curve(runs, part, width):
    X, y = runs
    cv = gs.cv_glmnet(X.add_prefix("the thickness of wall "), y, relax=True, nlambda=20, seed=1)
    ax = drawn(lambda ax: part(cv).plot(ax=ax), width)
    legend = ax.get_legend().get_window_extent()
    assert legend.x1 <= ax.bbox.x1
    assert legend.y0 >= max(line.get_window_extent().y1 for line in ax.lines)


def test_a_path_is_drawn_against_the_norm_or_the_deviance_at_any_gamma(runs):
    fit = gs.glmnet(*runs, relax=True)
    mixed = (fit.beta + fit.relaxed.beta) / 2
    by_norm = drawn(lambda ax: fit.plot(ax=ax, xvar="norm", gamma=0.5)).lines[0]
    assert_allclose(by_norm.get_xydata().T, [np.abs(mixed).sum(axis=0), mixed[0]])
    by_deviance = drawn(lambda ax: fit.plot(ax=ax, xvar="dev")).lines[0]
    assert_array_equal(by_deviance.get_xydata().T, [fit.dev_ratio, fit.beta[0]])


def test_each_class_can_have_its_own_panel(runs):
    X, y = runs
    fit = gs.glmnet(X, pd.qcut(y, 3, ["low", "middle", "high"]), family="multinomial", lambdas=[0.2, 0.1])
    high = fit.plot(ax=Figure().subplots(3), type_coef="coef", label=False)[2]
    assert_array_equal(high.lines[0].get_ydata(), fit.beta[2, 0])
    assert (high.get_ylabel(), high.get_legend()) == ("Coefficient for high", None)


def test_survival_is_drawn_in_steps_from_certainty():
    curves = pd.DataFrame({"a": [0.8, 0.5], "b": [0.9, 0.7]}, index=[2.0, 5.0])
    line = drawn(lambda ax: gs.plots.plot_survival(curves, ax=ax)).lines[0]
    assert line.get_xydata().tolist() == [[0, 1], [2, 0.8], [5, 0.5]]
    assert line.get_drawstyle() == "steps-post"
