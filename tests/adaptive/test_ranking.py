import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from pyglmsens.problem.random import RRandom
from validation.simulate import sparse_linear


@pytest.mark.parametrize("tuning", ["foldwise", "glmnet", "paper"])
def test_each_resample_is_a_weighted_fit_to_its_distinct_rows(runs, tuning):
    X, y = runs
    ranking, stream = gs.stable_ranking(X, y, n_boot=4, tuning=tuning, seed=3), RRandom(3)
    for drawn, effects, selected in zip(ranking.resamples, ranking.effects, ranking.selections, strict=True):
        assert_array_equal(drawn, stream.resample(60))
        rows, counts = np.unique(drawn, return_counts=True)
        foldid = stream.permutation(len(rows)) % 10
        fit = gs.adaptive_lasso(X.iloc[rows], y.iloc[rows], weights=counts, foldid=foldid, tuning=tuning)
        assert_allclose(effects, fit.effects, atol=1e-12)
        assert list(X.columns[selected]) == fit.selected


def test_the_table_ranks_by_frequency_and_then_by_size(runs):
    X, y = runs
    ranking = gs.stable_ranking(X.iloc[:, ::-1], y, n_boot=25, seed=1)
    table = ranking.table
    assert list(table.index[:2]) == ["x1", "x2"]
    assert table.frequency.is_monotonic_decreasing
    assert_allclose(table.frequency[X.columns[::-1]], ranking.selections.mean(axis=0))
    assert_allclose(table.frequency_se[X.columns[::-1]], ranking.selections.std(axis=0) / 5)


def test_copies_of_a_row_do_not_leak_into_selections_on_pure_noise():
    data = sparse_linear(100, 200, 0, 0.5, 1)
    assert gs.stable_ranking(data.X, data.y, n_boot=40, seed=1).selections.sum(axis=1).mean() < 5


@pytest.mark.parametrize("tuning", ["foldwise", "glmnet", "paper"])
def test_three_rows_can_be_resampled(tuning):
    ranking = gs.stable_ranking([[1.0, 4], [2, 1], [4, 2]], [1, 2, 4.1], nfolds=3, n_boot=30, tuning=tuning, seed=1)
    assert np.isfinite(ranking.effects).all()
    assert ranking.table.index[0] == "V1"


@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("backend", ["native", pytest.param("r", marks=pytest.mark.live_r)])
def test_a_rare_outcome_does_not_lower_a_decisive_inputs_frequency(backend):
    X = np.random.RandomState(0).normal(size=(100, 3))
    y = np.argsort(np.argsort(-X[:, 0])) < 4
    X[y, 0] += 1
    ranking = gs.stable_ranking(X, y, family="binomial", n_boot=12, seed=1, backend=backend)
    assert 0 < ranking.fitted.sum() < 12
    assert ranking.table.frequency["V1"] == 1
    assert f"only {ranking.fitted.sum()} of the resamples" in str(ranking)


def test_three_events_can_be_cross_validated_from_any_seed():
    X, y = np.random.RandomState(0).normal(size=(60, 2)), np.arange(60) < 3
    for seed in range(20):
        assert len(set(gs.adaptive_lasso(X, y, family="binomial", seed=seed).foldid[y])) == 3
