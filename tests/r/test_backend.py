import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.genmod.families import Gamma, links

import pyglmsens as gs
from pyglmsens.r import installation, session
from validation.simulate import sparse_linear
from validation.suite.cases import make_case

live = pytest.mark.live_r
CASE = make_case("correlated", "defaults", seed=1)
ROWS, COLUMNS = np.arange(100), np.arange(20)
MIRROR_OPTIONS = {
    "alpha": 0.3,
    "weights": 1.0 + ROWS % 3,
    "offset": np.sin(ROWS),
    "penalty_factor": COLUMNS % 4,
    "exclude": ["V2", 5, 7, 11],
    "lambdas": [0.01, 0.3, 0.1],
    "nlambda": 17,
    "lambda_min_ratio": 0.2,
    "standardize": False,
    "intercept": False,
    "lower_limits": -0.05,
    "upper_limits": 0.05,
    "dfmax": 4,
    "pmax": 8,
    "thresh": 1e-4,
    "maxit": 200,
    "type_gaussian": "naive",
    "nfolds": 4,
    "foldid": ROWS % 6,
    "type_measure": "mae",
    "grouped": False,
    "alignment": "fraction",
    "keep": True,
    "seed": 2,
}
ADAPTIVE_OPTIONS = [
    {"tuning": "glmnet"},
    {"tuning": "paper", "nfolds": 3},
    {"gamma": 2},
    {"weights": ROWS % 3},
    {"nfolds": 4},
    {"foldid": ROWS % 6},
    {"seed": 2},
]


def curve(cv):
    kept = [] if cv.fit_preval is None else np.nan_to_num(cv.fit_preval).ravel()
    return np.concatenate([cv.lambdas, cv.cvm, cv.cvsd, cv.fit.a0, cv.fit.beta.ravel(), cv.fit.dev_ratio, kept])


def same(a, b):
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-8, atol=1e-10)


@live
@pytest.mark.filterwarnings("ignore::pyglmsens.ConvergenceWarning")
@pytest.mark.parametrize("name", MIRROR_OPTIONS)
def test_every_option_of_the_mirror_reaches_r(name):
    # The two orders of iteration differ most for ridge with an unpenalised column.
    plain = {"seed": 1} | ({"alpha": 0, "penalty_factor": COLUMNS % 4} if name == "type_gaussian" else {})
    options = plain | {name: MIRROR_OPTIONS[name]}
    in_r = curve(gs.cv_glmnet(CASE.X, CASE.y, backend="r", **options))
    assert same(in_r, curve(gs.cv_glmnet(CASE.X, CASE.y, **options)))
    assert not same(in_r, curve(gs.cv_glmnet(CASE.X, CASE.y, **plain)))


@live
@pytest.mark.parametrize("options", ADAPTIVE_OPTIONS, ids=lambda options: next(iter(options)))
def test_every_option_of_the_adaptive_lasso_reaches_r(options):
    def numbers(**options):
        fit, ranking = (
            gs.adaptive_lasso(CASE.X, CASE.y, **options),
            gs.stable_ranking(CASE.X, CASE.y, n_boot=3, **options),
        )
        return np.concatenate([curve(fit.initial), curve(fit.cv), 1 / fit.penalty_factor]), ranking.effects

    in_r, native = numbers(backend="r", **{"seed": 1, **options}), numbers(**{"seed": 1, **options})
    for theirs, ours, plain in zip(in_r, native, numbers(seed=1), strict=True):
        assert same(theirs, ours)
        assert not same(theirs, plain)


@live
def test_plain_glmnet_gives_the_second_stage_without_any_finishing():
    from rpy2 import robjects

    data = sparse_linear(80, 30, 5, 0.9, 2)
    fit = gs.adaptive_lasso(data.X, data.y, seed=1)
    solve = robjects.r("""function(x, y, pf, lambda) as.vector(stats::coef(suppressWarnings(glmnet::glmnet(
        matrix(x, length(y)), y, penalty.factor = pf,
        lambda = lambda * mean(ifelse(is.finite(pf), pf, 1)), thresh = 1e-22
    ))))""")
    vectors = map(robjects.FloatVector, (data.X.ravel(order="F"), data.y, fit.penalty_factor))
    assert_allclose(solve(*vectors, fit.cv.lambda_min), fit.coef(), atol=1e-9)


AWKWARD = {
    "one input": lambda X, y: (X[["x1"]], y, {}),
    "rounding": lambda X, y: (X.assign(c=np.where(X.index % 2, 0.3, 0.1 + 0.2)), y, {}),
    "rounding in one fold": lambda X, y: (X.assign(c=np.where(X.index % 2, 0.3, 0.1 + 0.2) + (X.index == 3)), y, {}),
    "only constants": lambda X, y: (X * 0, y, {}),
    "constant y": lambda X, y: (X, y * 0 + 2, {}),
    "y constant in one fold": lambda X, y: (X, 1.0 * (X.index == 3), {}),
    "few rows": lambda X, y: (X[:5], y[:5], {}),
    "weightless fold": lambda X, y: (X, y, {"weights": X.index % 5 > 0, "foldid": X.index % 5}),
    "text": lambda X, y: (X.assign(fuel=["a", "b", "c"] * 20), y, {}),
}


@live
@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_awkward_inputs_give_the_same_result_in_r(runs, change):
    X, y, options = change(*runs)
    result = gs.validate(X, y, n_boot=2, seed=1, **options)
    assert result.passed, result


@live
@pytest.mark.parametrize("factors", [[np.inf] * 8, [0, 0] + [np.inf] * 6])
def test_nothing_to_penalise_gives_the_same_result_in_r(runs, factors):
    ours, theirs = (
        gs.cv_glmnet(*runs, penalty_factor=factors, seed=1, thresh=1e-22, backend=b) for b in ("native", "r")
    )
    assert same(curve(ours), curve(theirs))


@live
def test_studies_and_estimators_use_r_when_asked(runs, monkeypatch):
    called, call = set(), session.call
    monkeypatch.setattr(session, "call", lambda name, arguments: called.add(name) or call(name, arguments))
    ours, theirs = (gs.analyze(*runs, n_boot=2, seed=1, backend=backend) for backend in ("native", "r"))
    assert str(ours) == str(theirs)
    for estimator in (gs.GlmnetRegressor(random_state=1), gs.GlmnetRegressor(s=0.1), gs.AdaptiveLasso(random_state=1)):
        expected = estimator.fit(*runs).coef_
        assert_allclose(estimator.set_params(backend="r").fit(*runs).coef_, expected, atol=1e-12)
    assert called >= {"glmnet_path", "cv_glmnet", "adaptive_lasso", "resample_effects"}


@live
def test_warnings_and_errors_of_r_become_pythons(runs, capfd):
    with pytest.warns(gs.ConvergenceWarning, match=r"R: .*\d+th lambda value not reached after maxit=20"):
        gs.glmnet(*runs, maxit=20, backend="r")
    with pytest.raises(gs.RError, match="Unknown tuning"):
        session.call("adaptive_lasso", {"x": runs[0].to_numpy(), "y": runs[1].to_numpy(), "tuning": "other"})
    assert capfd.readouterr() == ("", "")


@live
@pytest.mark.parametrize("seeded", [True, False])
def test_a_users_r_session_is_neither_changed_nor_consulted(runs, seeded):
    from rpy2.robjects import r

    expected = curve(gs.cv_glmnet(*runs, seed=1, lower_limits=0, thresh=1e-9))
    state = r("""function() {
        seed <- globalenv()$.Random.seed
        control <- glmnet::glmnet.control()  # this call itself starts the generator
        if (is.null(seed)) rm(".Random.seed", envir = globalenv())
        deparse(list(RNGkind(), seed, options(), ls(globalenv()), search(), control))
    }""")
    r("""suppressWarnings(RNGkind("Wichmann-Hill", sample.kind = "Rounding")); set.seed(5)
         glmnet::glmnet.control(fdev = 0.01, devmax = 0.5)
         sample.int <- function(...) stop("mine"); options(warn = 2)""")
    if not seeded:
        r("rm(.Random.seed)")
    try:
        before = list(state())
        assert same(curve(gs.cv_glmnet(*runs, seed=1, lower_limits=0, thresh=1e-9, backend="r")), expected)
        assert list(state()) == before
    finally:
        r(
            """options(warn = 0); RNGkind("default", "default", "default")
             glmnet::glmnet.control(factory = TRUE); rm(sample.int)"""
        )


@live
def test_calls_from_threads_keep_their_own_seeds(runs):
    with warnings.catch_warnings(), ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda seed: gs.cv_glmnet(*runs, seed=seed, backend="r"), range(12)))
    for seed, cv in enumerate(found):
        assert same(curve(cv), curve(gs.cv_glmnet(*runs, seed=seed)))


@live
def test_the_scripts_rank_a_csv_file_without_python(runs, tmp_path):
    table = runs[0].assign(fuel=["b", "a", "c"] * 20, y=runs[1].mask(runs[1].index == 4))
    table.to_csv(tmp_path / "runs.csv", index=False)
    command = ["Rscript", installation.SCRIPTS / "rank_inputs.R", tmp_path / "runs.csv", "y", "7", "4"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    study = gs.analyze(table, "y", n_boot=4, seed=7)
    assert f"{study.fit.cv_error:.10g}" in printed
    rows = [line.split() for line in printed.splitlines()[-9:]]
    assert_array_equal([row[1] for row in rows], study.ranking.table.index)
    assert_allclose([float(row[2]) for row in rows], study.ranking.table.frequency)


def run_without(part, tmp_path, *command):
    hide = {"R": "", "rpy2": "sys.modules['rpy2'] = None", "glmnet": ""}[part]
    environment = dict(os.environ)
    if part == "R":
        environment["R_HOME"] = str(tmp_path / "nowhere")
    if part == "glmnet":
        # A broken package of that name comes first on R's search path.
        (tmp_path / "glmnet").mkdir(exist_ok=True)
        (tmp_path / "glmnet" / "DESCRIPTION").write_text("Package: glmnet\nVersion: 0.1\n")
        environment["R_LIBS"] = str(tmp_path)
    script = f"import sys; {hide or 'pass'}; from pyglmsens.cli import main; main()"
    return subprocess.run([sys.executable, "-c", script, *command], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("part", ["R", "rpy2", pytest.param("glmnet", marks=live)])
def test_a_missing_part_is_named_with_its_cure(part, runs, tmp_path):
    runs[0].to_csv(tmp_path / "runs.csv", index=False)
    done = run_without(part, tmp_path, "validate", str(tmp_path / "runs.csv"), "-y", "x1")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{part} was not found. {installation.CURES[part]}" in done.stderr
    assert installation.CURES[part] in run_without(part, tmp_path, "doctor").stdout


@live
def test_a_family_objects_path_that_r_cuts_short_is_returned_with_rs_warning():
    random = np.random.RandomState(0)
    X = random.normal(size=(60, 5))
    y = random.gamma(4, np.exp(X[:, 0] / 2) / 4)
    whole = gs.glmnet(X, y, family=Gamma(links.Log()), backend="r")
    with pytest.warns(gs.FitWarning, match="maxit"):
        short = gs.glmnet(X, y, family=Gamma(links.Log()), maxit=whole.npasses // 2, backend="r")
    assert 1 < len(short.lambdas) < len(whole.lambdas)
    assert_allclose(short.beta[:, :-1], whole.beta[:, : len(short.lambdas) - 1])
