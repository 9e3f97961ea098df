"""Dependent runs are found from X, and stay together in all of our own procedures."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pyglmsens as gs
from pyglmsens.adaptive import in_r
from pyglmsens.methods.names import METHODS
from pyglmsens.problem.preparation import check_and_prepare
from validation.studies import dependent_runs
from validation.studies.dependent_runs import DESIGNS

BACKENDS = ["native", pytest.param("r", marks=pytest.mark.live_r)]


def prepared(X):
    return check_and_prepare(X, np.arange(len(X)))


def are_whole(blocks, parts):
    return pd.Series(parts).groupby(blocks).nunique().max() == 1


@pytest.mark.parametrize("name", DESIGNS)
@given(seed=st.integers(0, 999))
def test_a_designs_blocks_are_found_in_any_order_of_the_runs(name, seed):
    random = np.random.RandomState(seed)
    X, blocks = DESIGNS[name](random)
    order = random.permutation(len(X))
    assert_array_equal(prepared(X[order]).blocks, pd.factorize(blocks[order])[0])


def independent_designs(random):
    yield random.rand(200, 1)
    yield random.rand(500, 2)
    yield np.unique(random.rand(300, 3).round(2), axis=0)
    yield np.column_stack([random.rand(200), random.randint(0, 20, 200)])
    yield np.column_stack([random.rand(200), random.randint(0, 2, (200, 4))])
    yield np.array(list(product(range(3), range(4), range(5))))
    yield gs.finite_difference_design(dict.fromkeys("abcdef", 1.0))
    yield pd.DataFrame({"site": list("abcdefghijkl") * 5})


@given(st.integers(0, 999))
def test_independent_runs_have_no_blocks_however_few_their_levels(seed):
    for X in independent_designs(np.random.RandomState(seed)):
        assert prepared(X).blocks is None


def test_in_a_replicated_factorial_only_identical_runs_share_a_block():
    cells = np.array(list(product(range(3), range(4))))
    assert_array_equal(prepared(np.tile(cells, (3, 1))).blocks, np.tile(np.arange(12), 3))
    assert prepared(np.tile(cells[:8], (3, 1))).blocks is None


def test_chance_repeats_among_few_levels_are_no_blocks():
    X = np.random.RandomState(0).randint(0, 6, (400, 4))
    assert len(np.unique(X, axis=0)) < 370
    assert prepared(X).blocks is None


def test_a_text_input_and_an_alias_each_count_as_one_input():
    points = pd.DataFrame(np.random.RandomState(0).rand(20, 3), columns=list("abc"))
    sites = pd.concat([points.assign(site=name) for name in "wxyz"], ignore_index=True)
    hours = pd.concat([points.assign(hours=t, minutes=60 * t) for t in range(4)], ignore_index=True)
    for X in (sites, hours):
        assert_array_equal(prepared(X).blocks, np.tile(np.arange(20), 4))


@pytest.mark.live_r
def test_r_finds_the_same_blocks():
    random = np.random.RandomState(1)
    for X in [*(design(random)[0] for design in DESIGNS.values()), *independent_designs(random)]:
        assert_array_equal(in_r.find_blocks(prepared(X)), prepared(X).block_of_row)


def noise(family, random):
    if family == "cox":
        return np.column_stack([random.exponential(size=60), random.rand(60) < 0.8])
    return {"binomial": random.rand(60) < 0.5, "poisson": random.poisson(2, 60), "gaussian": random.randint(0, 6, 60)}[
        family
    ]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_tripled_noise_explains_nothing_in_any_family(family):
    random = np.random.RandomState(0)
    X, y, rows = random.normal(size=(60, 40)), noise(family, random), np.tile(np.arange(60), 3)
    study = gs.analyze(X[rows], y[rows], family=family, degree=1, n_boot=10, seed=1)
    assert study.cv_r2 < 0.1
    assert study.table.frequency.max() < 0.8
    assert "60 blocks" in str(study)


def test_identical_sparse_rows_share_a_fold():
    X = sparse.random_array((60, 40), density=0.3, rng=0).tocsr()
    rows = np.tile(np.arange(60), 3)
    assert are_whole(rows, gs.adaptive_lasso(X[rows], np.sin(rows**2), seed=1).foldid)


@pytest.mark.parametrize("method", METHODS)
def test_no_method_takes_replicates_for_evidence(method):
    random = np.random.RandomState(3)
    X, y = np.tile(random.normal(size=(24, 30)), (3, 1)), np.tile(random.normal(size=24), 3)
    assert getattr(gs, method)(X, y, seed=1).cv_error > 0.7 * y.var()


def test_least_squares_leaves_a_block_out_whole(runs):
    X, y = runs
    blocks = np.arange(60) // 10
    design = np.column_stack([np.ones(60), X])
    expected = design[:10] @ np.linalg.lstsq(design[10:], y[10:])[0]
    assert_allclose(gs.ols(X, y, blocks=blocks, seed=1).held_out[:10], expected)


def test_exact_copies_give_the_ranking_and_the_halves_of_the_runs_alone(runs):
    X, y = (part.to_numpy() for part in runs)
    rows = np.tile(np.arange(60), 2)
    once, twice = (gs.stable_ranking(X[some], y[some], n_boot=5, seed=1) for some in (slice(None), rows))
    assert_allclose(twice.effects, once.effects, atol=1e-9)
    once, twice = (gs.stability_selection(X[some], y[some], n_pairs=5, seed=1) for some in (slice(None), rows))
    assert_array_equal(twice.frequencies, once.frequencies)


def test_compare_holds_out_whole_blocks():
    random = np.random.RandomState(0)
    X, y = np.repeat(random.normal(size=(30, 40)), 7, axis=0), np.repeat(random.normal(size=30), 7)
    found = gs.compare(X, y, methods="ols", sizes=[140], repeats=1, seed=1)
    assert found.n_held_out == 49
    assert found.table.rmse.item() > 0.5


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_given_blocks_stay_whole_and_r_draws_the_same(runs, family, backend):
    X, y = runs
    labels = np.random.RandomState(0).choice(list("abcdefghijklmnopqrst"), 60)
    y = y > 0 if family == "binomial" else y
    options = {"family": family, "blocks": "batch", "seed": 1}
    fit = gs.adaptive_lasso(X.assign(batch=labels), y, backend=backend, **options)
    assert are_whole(labels, fit.foldid)
    assert list(fit.coef().index[1:]) == list(X)
    ours, theirs = (
        gs.stable_ranking(X.assign(batch=labels), y, n_boot=2, backend=b, **options) for b in ("native", backend)
    )
    assert ours.resamples.shape == (2, len(set(labels)))
    assert_array_equal(ours.resamples, theirs.resamples)
    assert_allclose(ours.effects, theirs.effects, atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rare", [True, False])
def test_a_rare_class_is_dealt_out_by_blocks(backend, rare):
    blocks = np.arange(60) // 2
    X, y = np.arange(60.0), np.isin(np.arange(60), [20, 30, 40]) == rare
    for seed in range(4):
        foldid = gs.adaptive_lasso(X, y, family="binomial", blocks=blocks, nfolds=3, seed=seed, backend=backend).foldid
        assert are_whole(blocks, foldid)
        assert len(set(foldid[[20, 30, 40]])) == 3


def test_the_mirror_and_blocks_false_keep_rs_folds(runs):
    X, y = (pd.concat([part] * 2, ignore_index=True) for part in runs)
    foldid = gs.cv_glmnet(X, y, seed=1).foldid
    assert not are_whole(np.arange(120) % 60, foldid)
    assert_array_equal(gs.adaptive_lasso(X, y, blocks=False, seed=1).foldid, foldid)
    with pytest.warns(gs.FitWarning, match="foldid parts runs"):
        gs.adaptive_lasso(X, y, foldid=foldid)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": np.arange(60) % 2}, "at least 3 blocks"),
        ({"blocks": np.r_[np.nan, np.arange(59)]}, "blocks, row 0 is empty"),
        ({"blocks": "x9"}, "no column 'x9'"),
        ({"blocks": np.arange(60) // 2, "foldid": np.arange(60) % 3}, "one block into different folds"),
    ],
)
def test_blocks_that_cannot_be_used_are_refused(runs, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.adaptive_lasso(*runs, **options)


@pytest.mark.parametrize("name", ["replicates", "Morris"])
def test_the_reported_error_is_that_of_fresh_runs(name):
    ratio, inert = dependent_runs.judge(name, n_sets=4, n_boot=20, degree=1)
    assert 0.75 <= ratio <= 1.3
    assert inert < 1
