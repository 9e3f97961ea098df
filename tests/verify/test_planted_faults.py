import json

import numpy as np
import pytest
from scipy import linalg
from sklearn import datasets
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.verify import compare_glmnet

pytestmark = [pytest.mark.live_r, pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")]

HADAMARD = linalg.hadamard(16)[:, 1:]


def failures(result):
    assert result.outcome == "failed", result
    return set(result.checks.index[result.checks.verdict == "FAIL"])


def scaled(key, factor, stage=None):
    def fault(found):
        if stage is None:
            return found | {key: found[key] * factor}
        return found | {stage: found[stage] | {key: found[stage][key] * factor}}

    return fault


@pytest.fixture(params=["aliased", "two-level"])
def tied_runs(request, runs):
    if request.param == "aliased":
        return runs[0].assign(copy=2 * runs[0].x1)[["x1", "copy", *runs[0].columns[1:]]], runs[1]
    return HADAMARD, 3 * HADAMARD[:, 0] + 2 * HADAMARD[:, 1] + np.random.RandomState(1).normal(size=16)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        ("adaptive_lasso", {"returned": scaled("cvm", 5, "final")}),
        ("adaptive_lasso", {"returned": scaled("cvsd", 1.001, "initial")}),
        ("adaptive_lasso", {"returned": scaled("beta", 0.999, "final")}),
        ("adaptive_lasso", {"sent": lambda arguments: arguments | {"gamma": 1.01}}),
        ("cv_glmnet", {"returned": scaled("cvm", 5), "times": 1}),
        ("cv_glmnet", {"returned": scaled("cvm", 1.000001)}),
        ("cv_glmnet", {"returned": scaled("beta", 0.92), "times": 1}),
        ("resample_effects", {"returned": lambda effects: effects * 1.001}),
    ],
    ids=["curve", "spread", "slopes", "gamma", "first curve", "slight curve", "first slopes", "resample"],
)
def test_several_solutions_excuse_no_fault(tied_runs, plant, function, fault):
    plant(function, **fault)
    assert failures(gs.validate(*tied_runs, n_boot=int(function == "resample_effects"), nfolds=5, seed=1))


def test_without_a_fault_several_solutions_are_compared_by_objective_and_fitted_values(tied_runs):
    result = gs.validate(*tied_runs, n_boot=0, seed=1)
    assert result.outcome != "failed", result
    compared = result.checks[result.checks.index.str.endswith(("objective", "fitted values"))]
    assert len(compared) == 2
    assert compared.passed.all()
    assert "near-tie" not in result.verdict
    assert any("alias" in part or "equally good" in part for part in result.left_out)


def test_a_scaled_response_is_blamed_on_r(runs, plant):
    plant(None, sent=lambda arguments: arguments | ({"y": arguments["y"] * 1.01} if "y" in arguments else {}))
    result = gs.validate(*runs, n_boot=1, seed=1)
    failed = failures(result)
    assert failed >= {"glmnet: lambda sequence", "glmnet: coefficients", "ranking: effects", "optimality: adaptive, R"}
    assert not any("native" in name or "folds" in name for name in failed)
    assert "did not see the same data or options; R's fit is further from the optimum" in result.verdict


def test_our_shrunken_coefficients_are_blamed_on_us_and_pass_no_check_of_their_own(runs, monkeypatch):
    cross_validate = compare_glmnet.cross_validate

    def shrunken(task, backend, n_jobs):
        cv = cross_validate(task, backend, n_jobs)
        if backend == "native":
            object.__setattr__(cv.fit, "beta", 0.92 * cv.fit.beta)
        return cv

    monkeypatch.setattr(compare_glmnet, "cross_validate", shrunken)
    result = gs.validate(*runs, n_boot=0, seed=1)
    assert failures(result) == {"glmnet: coefficients"}
    assert "the fit of pyglmsens is further from the optimum" in result.verdict
    assert not result.checks.index.str.startswith("optimality: glmnet").any()


def test_a_shifted_fold_fails_the_command(runs, plant, tmp_path):
    plant("seeded_folds", returned=lambda folds: np.roll(folds, 1))
    runs[0].assign(y=runs[1]).to_csv(tmp_path / "runs.csv", index=False)
    done = CliRunner().invoke(app, ["validate", str(tmp_path / "runs.csv"), "-y", "y", "--n-boot", "0", "--json"])
    record = json.loads(done.stdout)
    failed = {row["check"] for row in record["checks"] if not row["passed"]}
    assert done.exit_code == 1
    assert failed >= {"glmnet: folds", "glmnet: CV curve"}
    assert "glmnet: coefficients" not in failed
    assert "R drew other folds" in record["verdict"]


@pytest.mark.parametrize(("function", "check"), [("cv_glmnet", "glmnet"), ("adaptive_lasso", "adaptive stage 1")])
@pytest.mark.parametrize("dropped", ["penalty.factor", "offset", "weights"])
def test_an_option_that_does_not_reach_r_is_caught(runs, plant, function, check, dropped):
    plant(function, sent=lambda arguments: arguments | {dropped: None})
    options = {"penalty_factor": {"x1": 3}, "offset": np.sin(np.arange(60)), "weights": 1 + np.arange(60) % 3}
    assert f"{check}: coefficients" in failures(gs.validate(*runs, n_boot=0, nfolds=3, seed=1, **options))


def test_dropped_adaptive_weights_are_caught_in_stage_2(runs, plant):
    plant("adaptive_lasso", sent=lambda arguments: arguments | {"gamma": 1e-9})
    failed = failures(gs.validate(*runs, n_boot=0, seed=1))
    assert "adaptive stage 2: coefficients" in failed
    assert not any("stage 1" in name for name in failed)


def test_other_blocks_are_caught(runs, plant):
    X, y = np.repeat(runs[0][:20].to_numpy(), 3, axis=0), np.repeat(runs[1][:20].to_numpy(), 3) + np.sin(np.arange(60))
    assert gs.validate(X, y, n_boot=1, seed=1).passed
    plant("find_blocks", returned=lambda blocks: np.arange(1, 61))
    assert failures(gs.validate(X, y, n_boot=0, seed=1)) == {"adaptive: blocks"}


def test_swapped_ranks_are_caught(runs, plant):
    plant("resample_effects", returned=lambda effects: effects[[1, 0, *range(2, 8)]])
    assert failures(gs.validate(*runs, n_boot=3, seed=1)) == {"ranking: effects", "ranking: rank order"}


def test_a_lost_selection_is_not_excused_as_a_tie(runs, plant):
    plant("resample_effects", returned=lambda effects: effects * (np.arange(8) != 1))
    assert failures(gs.validate(*runs, n_boot=2, seed=1)) >= {"ranking: selected sets", "ranking: frequencies"}


@pytest.mark.parametrize(("key", "check"), [("beta", "glmnet: coefficients"), ("cvm", "glmnet: CV curve")])
def test_a_fault_in_the_converged_part_fails_although_r_stopped(runs, plant, key, check):
    plant("cv_glmnet", returned=scaled(key, 1.001))
    assert check in failures(gs.validate(*runs, maxit=60, n_boot=0, seed=1))


@pytest.mark.parametrize(("x_shift", "y_shift"), [(1.7e9, 0), (0, 1e9)])
def test_huge_offsets_pass_and_still_let_a_small_fault_show(runs, plant, x_shift, y_shift):
    X, y = runs[0].assign(x1=runs[0].x1 + x_shift), runs[1] + y_shift
    result = gs.validate(X, y, n_boot=1, seed=1)
    assert result.passed, result
    plant("cv_glmnet", returned=scaled("cvm", 1.0002))
    assert "glmnet: CV curve" in failures(gs.validate(X, y, n_boot=0, seed=1))


@pytest.mark.parametrize("fault", [scaled("cvm", 1.000001), scaled("a0", 1.000001)], ids=["curve", "intercepts"])
def test_classes_that_nearly_separate_pass_and_excuse_no_fault(plant, fault):
    X, y = datasets.load_iris(return_X_y=True)
    assert gs.validate(X, y, family="multinomial", seed=1).passed
    plant("cv_glmnet", returned=fault)
    assert failures(gs.validate(X, y, family="multinomial", seed=1))
