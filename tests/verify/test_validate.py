from itertools import product

import numpy as np
import pytest
from scipy import linalg

import pyglmsens as gs
from pyglmsens.mirror.cv_task import cv_task
from pyglmsens.mirror.glmnet import mirror_problem
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.verify.compare_glmnet import compare_glmnet
from pyglmsens.verify.verdict import outcome_of
from validation.suite import run as suite
from validation.suite.family_cases import family_data, family_object_cases, survival_cases

pytestmark = pytest.mark.live_r
quietly = pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")


def test_a_pass_names_the_threshold_what_was_left_out_and_whose_script_r_ran(runs):
    result = gs.validate(*runs, degree=1, n_boot=0, thresh=1e-9, seed=1)
    assert result.outcome == "passed"
    assert result.verdict.endswith("checks at thresh=1e-09. R did not check: the ranking.")
    assert any("our own script on top of glmnet" in note for note in result.notes)
    assert not any("own script" in note for note in gs.validate(*runs, n_boot=0, tuning="glmnet", seed=1).notes)


def test_what_r_was_handed_is_not_listed_as_a_check(runs):
    rows = np.arange(60)
    checks = gs.validate(*runs, foldid=rows % 4, blocks=rows % 12, lambdas=[1, 0.1], n_boot=0).checks
    assert not checks.index.str.contains("folds|blocks|glmnet: lambda sequence").any()


@quietly
def test_r_draws_the_folds_that_spread_a_rare_outcome_out(runs):
    y = np.isin(np.arange(60), [3, 17, 29, 41])
    folds = (FoldPlan(3, None, seed) for seed in range(50))
    seed = next(plan.seed for plan in folds if np.bincount(plan.draw(60)[y]).max() > 2)
    checks = gs.validate(runs[0].iloc[:, :2], y, family="binomial", nfolds=3, n_boot=0, seed=seed).checks
    assert checks.passed.all()
    assert list(checks.index[checks.index.str.endswith("folds")]) == ["adaptive stage 1: folds"]


def test_when_r_stops_at_maxit_the_converged_part_is_compared_and_the_outcome_is_inconclusive(runs):
    result = gs.validate(*runs, maxit=60, n_boot=0, seed=1)
    assert (result.outcome, result.passed) == ("inconclusive", False)
    assert "R did not converge" in result.verdict
    assert result.checks.passed[["glmnet: coefficients", "glmnet: CV curve"]].all()


@pytest.mark.parametrize("maxit", [3, 100, 300, 1000])
def test_wherever_r_stops_its_last_fit_is_not_taken_for_a_solution(maxit):
    X, y = family_data("cox", 90, 3, 1)
    task = cv_task(mirror_problem(X, y, family="cox"), maxit=maxit, nfolds=3, seed=1)
    assert outcome_of(compare_glmnet(task, None).findings.checks) == "inconclusive"


def test_a_path_that_ends_at_pmax_as_asked_passes(runs):
    assert gs.validate(*runs, pmax=3, n_boot=0, seed=1).passed


def test_cox_passes_on_columns_with_large_means_and_shows_what_a_plain_call_gives():
    X, y = family_data("cox", 100, 4, 6)
    X[:, 0] += 1970
    offset = np.sin(np.arange(100)) / 3
    result = gs.validate(X, y, family="cox", offset=offset, nfolds=3, n_boot=1, seed=1)
    assert result.passed, result
    assert "thresh=1e-16" in result.verdict
    plain = gs.cv_glmnet(X, y, family="cox", offset=offset, nfolds=3, seed=1, backend="r")
    assert np.array_equal(result.r_default.cvm, plain.cvm)
    assert any("A plain call of cv.glmnet" in note and "centred" in note for note in result.notes)


def test_columns_are_chosen_as_for_analyze(runs):
    table = runs[0].assign(y=runs[1], site=np.arange(60) // 4, w=1 + np.arange(60) % 2, base=np.cos(np.arange(60)))
    table.loc[7, "y"] = -999
    table["wall"] = np.tile(["brick", "timber", "steel"], 20)
    options = {"failed": -999, "blocks": "site", "weights": "w", "offset": "base", "seed": 1}
    result = gs.validate(table, "y", n_boot=1, **options)
    assert result.passed, result
    study = gs.analyze(table, "y", degree=1, n_boot=0, **options)
    np.testing.assert_allclose(result.r.adaptive.beta, study.fit.beta, atol=1e-9)
    assert result.r.cv.fit.names[-2:] == gs.glmnet(table[["x1", "wall"]], runs[1]).names[-2:]


@quietly
def test_a_choice_that_several_solutions_change_is_inconclusive():
    X = linalg.hadamard(16)[:, 1:]
    result = gs.validate(X, 3 * X[:, 0] + 2 * X[:, 1] + np.random.RandomState(0).normal(size=16), n_boot=4, seed=1)
    assert not np.allclose(result.native.ranking.effects, result.r.ranking.effects)
    assert result.outcome == "inconclusive"
    assert "several solutions" in result.verdict


@quietly
@pytest.mark.parametrize("factors", [4, 5])
def test_a_response_orthogonal_to_every_input_passes(factors):
    X = np.array(list(product([-1, 1], repeat=factors)))
    result = gs.validate(X, X[:, 0] * X[:, 1], n_boot=0, seed=1)
    assert list(result.r.cv.lambdas) == list(result.native.cv.lambdas) == [0]
    assert result.passed, result


def test_a_cut_of_the_suite_passes(tmp_path, runs):
    runs[0].assign(y=runs[1]).to_csv(tmp_path / "own.csv", index=False)
    with pytest.raises(suite.typer.Exit) as ended:
        suite.main(tmp_path / "suite.html", folder=tmp_path, every=41, n_boot=1, n_jobs=1)
    assert ended.value.exit_code == 0
    assert "own.csv, y" in (tmp_path / "suite.html").read_text("utf-8")


@quietly
def test_aliases_in_a_training_set_that_move_the_errors_are_inconclusive():
    X = np.sign(np.random.RandomState(69).normal(size=(12, 25)))
    task = cv_task(mirror_problem(X, X[:, 0] - 0.7 * X[:, 1] + np.sin(np.arange(12))), nfolds=4, seed=1)
    verdicts = {check.name: check.verdict for check in compare_glmnet(task, None).findings.checks}
    assert verdicts["glmnet with aliases: CV curve"] == "inconclusive"
    assert "FAIL" not in verdicts.values()


@pytest.mark.parametrize("case", [*survival_cases(), *family_object_cases()], ids=str)
def test_strata_start_times_and_family_objects_pass_at_the_optimum(case):
    result = gs.validate(case.X, case.y, n_boot=0, seed=1, **case.options)
    assert result.passed, result
    assert result.checks.passed["optimality: glmnet, R"]


@quietly
def test_if_nothing_enters_on_all_rows_both_sides_give_the_null_model_s_deviance():
    random = np.random.RandomState(0)
    X, y = random.normal(size=(16, 6)), np.arange(16) % 2
    result = gs.validate(X, y, family="binomial", foldid=np.arange(16) // 4, n_boot=0)
    assert result.passed, result
    assert list(result.r.adaptive.cv.lambdas) == [0]
    assert result.native.adaptive.cv_error == pytest.approx(2 * np.log(2))


def cox_doubts(seed):
    X = linalg.hadamard(16)[:, 1:11]
    random = np.random.RandomState(seed)
    y = np.column_stack([np.ceil(3 * random.exponential(np.exp(X[:, 0]))), random.uniform(size=16) < 0.8])
    task = cv_task(mirror_problem(X, y, family="cox"), nfolds=4, nlambda=20, lambda_min_ratio=0.01, seed=1)
    return [check.doubt for check in compare_glmnet(task, None).findings.checks if not check.passed]


@pytest.mark.parametrize(("seed", "cause"), [(10, "its own answer moves"), (39, "several solutions")])
def test_cox_fits_that_differ_for_a_cause_that_can_be_shown_are_inconclusive(seed, cause):
    doubts = cox_doubts(seed)
    assert all(doubts)
    assert any(cause in doubt for doubt in doubts)
