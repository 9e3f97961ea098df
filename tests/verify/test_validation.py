import json
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import linalg
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.r import session
from pyglmsens.verify import agreement, optimality
from validation.suite import run as suite
from validation.suite.cases import stored_cases

live = pytest.mark.live_r


def plant(monkeypatch, sent=None, returned=None):
    """Put a fault between the bridge and R."""
    call = session.call

    def faulty(name, arguments):
        found = call(name, arguments if sent is None else sent(name, dict(arguments)))
        return found if returned is None else returned(name, found)

    monkeypatch.setattr(session, "call", faulty)


@pytest.fixture
def command(runs, tmp_path):
    runs[0].assign(y=runs[1]).to_csv(tmp_path / "runs.csv", index=False)

    def run(*flags):
        fixed = ["validate", str(tmp_path / "runs.csv"), "-y", "y", "--seed", "1", "--n-boot", "3", "--json"]
        done = CliRunner().invoke(app, [*fixed, *flags])
        return done.exit_code, {row["check"] for row in json.loads(done.stdout)["checks"] if not row["passed"]}

    return run


@live
def test_the_command_passes_and_writes_its_report(command, tmp_path):
    assert command("--report", str(tmp_path / "report.html")) == (0, set())
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.index("PASSED") < page.index("<table") < page.index("<img") < page.index("SHA-256")
    assert "http" not in page.replace("http-equiv", "").split("<img")[0]


@live
def test_a_scaled_response_is_caught_and_blamed_on_r(command, monkeypatch):
    plant(monkeypatch, lambda name, arguments: arguments | ({"y": arguments["y"] * 1.001} if "y" in arguments else {}))
    status, failed = command()
    assert status == 1
    assert failed >= {"glmnet: lambda sequence", "glmnet: coefficients", "ranking: effects", "optimality: adaptive, R"}
    assert not any("native" in name or "folds" in name for name in failed)


@live
def test_a_shifted_fold_is_caught(command, monkeypatch):
    plant(monkeypatch, returned=lambda name, found: np.roll(found, 1) if name == "seeded_folds" else found)
    status, failed = command()
    assert status == 1
    assert failed >= {"glmnet: folds", "glmnet: CV curve"}
    assert "glmnet: coefficients" not in failed


@live
def test_a_dropped_penalty_factor_is_caught_and_blamed_on_r(runs, monkeypatch):
    plant(
        monkeypatch, lambda name, arguments: arguments | {"penalty.factor": None} if name == "cv_glmnet" else arguments
    )
    result = gs.validate(*runs, penalty_factor={"x1": 3}, n_boot=0, seed=1)
    assert not result.passed
    assert not result.checks.passed[["glmnet: lambda sequence", "glmnet: coefficients", "optimality: glmnet, R"]].any()
    assert result.checks.passed["optimality: glmnet, native"]


@live
def test_dropped_adaptive_weights_are_caught_in_stage_2(command, monkeypatch):
    plant(monkeypatch, lambda name, arguments: arguments | {"gamma": 1e-9} if name == "adaptive_lasso" else arguments)
    status, failed = command()
    assert status == 1
    assert "adaptive stage 2: coefficients" in failed
    assert not any("stage 1" in name for name in failed)


@live
def test_swapped_ranks_are_caught(command, monkeypatch):
    plant(
        monkeypatch, returned=lambda name, found: found[[1, 0, *range(2, 8)]] if name == "resample_effects" else found
    )
    assert command() == (1, {"ranking: effects", "ranking: rank order"})


@live
def test_a_lost_selection_is_not_excused_as_a_tie(command, monkeypatch):
    plant(
        monkeypatch, returned=lambda name, found: found * (np.arange(8) != 1) if name == "resample_effects" else found
    )
    assert command()[1] >= {"ranking: selected sets", "ranking: frequencies"}


@pytest.mark.parametrize(("gap", "verdict"), [(1e-12, "near-tie"), (1e-5, "FAIL")])
def test_another_choice_of_lambda_is_a_near_tie_only_if_the_errors_are_equal(runs, gap, verdict):
    cv = gs.cv_glmnet(*runs, seed=1)
    sides = []
    for sign in (1, -1):
        cvm = cv.cvm.copy()
        cvm[cv.index_min + 1] = cvm[cv.index_min] * (1 + sign * gap)
        sides.append(replace(cv, cvm=cvm))
    checks = agreement.mirror_checks(*sides, agreement.Yardstick(cv.task.problem, cv.task.cv.measure, cv.fit))
    found = next(one for one in checks if one.name == "glmnet: lambda.min")
    assert (found.verdict, found.gap) == (verdict, pytest.approx(gap, rel=0.01))


def test_a_selection_at_rounding_level_is_a_near_tie(runs):
    ours = gs.stable_ranking(*runs, n_boot=3, seed=1)
    theirs = replace(ours, effects=np.where(ours.effects == 0, 1e-15, ours.effects))
    yardstick = agreement.Yardstick(ours.task.problem, ours.task.problem.family.measure(), gs.glmnet(*runs))
    verdicts = {one.name: one.verdict for one in agreement.ranking_checks(ours, theirs, yardstick, None)}
    assert verdicts["ranking: selected sets"] == verdicts["ranking: frequencies"] == "near-tie"


@pytest.mark.parametrize("case", stored_cases()[6:19], ids=str)
def test_the_distance_from_optimality_tells_a_solution_from_a_near_miss(case):
    path = gs.glmnet(case.X, case.y, **case.options, thresh=1e-24, maxit=10**7)
    task = path.task
    assert optimality.mirror_violation(task.problem, task.options, path) < 1e-9
    assert optimality.mirror_violation(task.problem, task.options, replace(path, beta=path.beta * 0.999)) > 1e-5


@live
def test_a_cut_of_the_suite_passes(tmp_path, runs):
    runs[0].assign(y=runs[1]).to_csv(tmp_path / "own.csv", index=False)
    with pytest.raises(suite.typer.Exit) as ended:
        suite.main(tmp_path / "suite.html", folder=tmp_path, every=11, n_boot=1, n_jobs=1)
    assert ended.value.exit_code == 0
    assert "own.csv, y" in (tmp_path / "suite.html").read_text("utf-8")


@live
@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_lasso_with_many_solutions_is_shown_as_a_tie(seed):
    X = linalg.hadamard(16)[:, 1:]
    result = gs.validate(X, 3 * X[:, 0] + 2 * X[:, 1] + np.random.RandomState(seed).normal(size=16), n_boot=3, seed=1)
    assert result.passed, result
    assert "near-tie" in result.verdict


@live
@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("factors", [4, 5])
def test_a_response_orthogonal_to_every_input_passes(factors):
    X = np.array(list(product([-1, 1], repeat=factors)))
    result = gs.validate(X, X[:, 0] * X[:, 1], n_boot=0, seed=1)
    assert list(result.r.cv.lambdas) == list(result.native.cv.lambdas) == [0]
    assert result.passed, result


@live
@pytest.mark.parametrize(("x_shift", "y_shift"), [(1.7e9, 0), (0, 1e9)])
def test_huge_offsets_pass_and_still_let_a_small_fault_show(runs, monkeypatch, tmp_path, x_shift, y_shift):
    X, y = runs[0].assign(x1=runs[0].x1 + x_shift), runs[1] + y_shift
    result = gs.validate(X, y, n_boot=1, seed=1)
    assert result.passed, result
    assert subprocess.run(["Rscript", result.to_r(tmp_path)], capture_output=True).returncode == 0
    plant(
        monkeypatch,
        returned=lambda name, found: found | {"cvm": found["cvm"] * 1.0002} if name == "cv_glmnet" else found,
    )
    assert not gs.validate(X, y, n_boot=0, seed=1).checks.passed["glmnet: CV curve"]
