import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import pyglmsens as gs
from validation.simulate import sparse_linear

mpl.use("Agg")


@pytest.fixture(scope="module")
def made():
    data = sparse_linear(90, 1106, 6, 0.97, 0)
    names = [f"storey {j // 90} $\\zone{{{j}$ infiltration coefficient of the outer wall, no. {j}" for j in range(1106)]
    X, y = pd.DataFrame(data.X, columns=names), data.y + 10
    small = X.iloc[:, np.flatnonzero(data.beta)]
    study = gs.analyze(X, y, degree=2, interactions=list(small), n_boot=4, seed=1)
    return X, y, small, study, gs.compare(X, y, methods=["omp", "lasso"], repeats=1, reference=data.beta, seed=1)


# Each plot, and the grid of axes that it takes.
PLOTS = {
    "path": (lambda X, y, small, study, both, ax: gs.glmnet(X, y).plot(ax=ax), (1, 1)),
    "path to zero": (lambda X, y, small, study, both, ax: gs.glmnet(small, y, lambdas=[1, 0.1, 0]).plot(ax=ax), (1, 1)),
    "cv": (lambda X, y, small, study, both, ax: gs.cv_glmnet(X, y, seed=1).plot(ax=ax), (1, 1)),
    "stages": (lambda X, y, small, study, both, ax: study.fit.plot(ax=ax), (1, 2)),
    "ranking": (lambda X, y, small, study, both, ax: study.ranking.plot(ax=ax), (1, 1)),
    "stability": (lambda X, y, small, study, both, ax: gs.stability_selection(X, y, n_pairs=3).plot(ax=ax), (1, 1)),
    "tornado": (lambda X, y, small, study, both, ax: study.plot(ax=ax), (1, 1)),
    "fit": (lambda X, y, small, study, both, ax: gs.ridge(X, y).plot(ax=ax), (1, 1)),
    "interactions": (lambda X, y, small, study, both, ax: gs.plots.plot_interactions(study, ax=ax), (1, 1)),
    "reference": (
        lambda X, y, small, study, both, ax: gs.plots.plot_reference(study, gs.ols(small, y).coef()[1:], ax=ax),
        (1, 1),
    ),
    "sobol": (lambda X, y, small, study, both, ax: gs.plots.plot_sobol(study, ax=ax), (1, 1)),
    "distribution": (lambda X, y, small, study, both, ax: study.propagate().plot(ax=ax), (1, 1)),
    "predictions": (lambda X, y, small, study, both, ax: gs.plots.plot_predictions(study, ax=ax), (1, 1)),
    "residuals": (lambda X, y, small, study, both, ax: gs.least_squares(small, y).plot(ax=ax), (2, 2)),
    "comparison": (lambda X, y, small, study, both, ax: both.plot(ax=ax), (1, 3)),
    "roc": (lambda X, y, small, study, both, ax: gs.plots.plot_roc(both, ax=ax), (1, 1)),
    "design": (lambda X, y, small, study, both, ax: gs.plots.plot_design(X, ax=ax), (4, 4)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("draw", "grid"), PLOTS.values(), ids=PLOTS)
def test_a_plot_draws_on_the_axes_given_and_touches_nothing_global(made, draw, grid):
    figure, settings, open_figures = Figure((9, 7), layout="constrained"), dict(mpl.rcParams), pyplot.get_fignums()
    axes = figure.subplots(*grid)
    assert list(np.ravel(draw(*made, axes))) == list(np.ravel(axes))
    figure.draw_without_rendering()
    first = np.ravel(axes)[0]
    assert first.has_data()
    assert len(first.get_yticklabels()) <= 26
    assert first.get_position().width > 0.5 / grid[1]
    assert (dict(mpl.rcParams), pyplot.get_fignums()) == (settings, open_figures)


def test_a_tornado_shows_the_effects_in_order(runs):
    fit = gs.ols(*runs)
    ax = fit.plot()
    pyplot.close(ax.figure)
    assert [bar.get_width() for bar in ax.patches] == sorted(fit.effects, key=abs, reverse=True)
    assert [tick.get_text() for tick in ax.get_yticklabels()[:2]] == ["x1", "x2"]


def test_a_tornado_says_that_its_effects_are_on_the_log_scale():
    X = gs.sample({"a": (1, 3), "b": (1, 2)}, 40, seed=1)
    study = gs.analyze(X, X.a**2.5 / X.b, n_boot=0, seed=1)
    assert "the logarithm of y" in study.plot(ax=Figure().subplots()).get_xlabel()
