import pickle
import subprocess

import numpy as np
import pytest
from scipy import sparse
from statsmodels.genmod import families

import pyglmsens as gs
from validation.suite.family_cases import family_data

ROWS = np.arange(60)
RESULTS = {
    "glmnet": lambda X, y: gs.glmnet(X, y, alpha=0.5, offset=np.sin(ROWS), exclude=[3], upper_limits=1.5, thresh=1e-9),
    "cv_glmnet": lambda X, y: gs.cv_glmnet(X, y, weights=ROWS % 3, type_measure="mae"),
    "own folds": lambda X, y: gs.cv_glmnet(X, y, foldid=ROWS % 4, lambdas=[1, 0.1, 0.01]),
    "adaptive_lasso": lambda X, y: gs.adaptive_lasso(X, y, weights=ROWS % 3, gamma=2, seed=-3),
    "stable_ranking": lambda X, y: gs.stable_ranking(X, y, n_boot=2, foldid=ROWS % 4, seed=1),
    "analyze": lambda X, y: gs.analyze(X, y, degree=2, n_boot=2, seed=1),
    "searched": lambda X, y: gs.analyze(X.iloc[:, :3], y + X.x1 * X.x2, n_boot=1, seed=1),
    "levels, blocks and an offset": lambda X, y: gs.validate(
        X.assign(wall=["brick", "timber", "steel"] * 20), y, offset=np.sin(ROWS), blocks=ROWS // 3, n_boot=1, seed=1
    ),
    "huge means": lambda X, y: gs.validate(X.assign(x1=X.x1 + 1.7e9), y + 1e9, n_boot=1, seed=1),
    "sparse and relaxed": lambda X, y: gs.cv_glmnet(sparse.csc_array(X * (X > 0)), y, relax=True, nfolds=3, seed=1),
    "binomial": lambda X, y: gs.validate(
        *family_data("binomial", 90, 4, 1), family="binomial", nfolds=3, n_boot=1, seed=1
    ),
    "poisson": lambda X, y: gs.glmnet(*family_data("poisson", 60, 4, 1), family="poisson", offset=np.sin(ROWS)),
    "multinomial": lambda X, y: gs.cv_glmnet(*family_data("multinomial", 120, 4, 1), family="multinomial", seed=1),
    "mgaussian": lambda X, y: gs.glmnet(*family_data("mgaussian", 60, 4, 1), family="mgaussian", offset=X.iloc[:, :3]),
    "strata and start times": lambda X, y: gs.glmnet(
        X, np.column_stack([ROWS % 2, 2 + np.exp(y / 4 + np.sin(ROWS)), ROWS % 5 > 0]), family="cox", strata=ROWS % 3
    ),
    "family object": lambda X, y: gs.glmnet(X, np.exp(y / 4), family=families.Gamma(families.links.Log()), nlambda=9),
    "cox": lambda X, y: gs.cv_glmnet(
        X + 100, np.column_stack([np.exp(y / 4 + np.sin(ROWS)), ROWS % 5 > 0]), family="cox", seed=1
    ),
}


def rscript(script):
    return subprocess.run(["Rscript", script], capture_output=True, encoding="utf-8", cwd=script.parent.parent)


@pytest.mark.live_r
@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_r_alone_reproduces_a_stored_result(make, runs, tmp_path):
    done = rscript(pickle.loads(pickle.dumps(make(*runs))).to_r(tmp_path / "for R"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": pass") >= 1
    assert "PASSED" in done.stdout


@pytest.mark.live_r
def test_the_script_fails_if_our_numbers_are_wrong(runs, tmp_path):
    script = gs.adaptive_lasso(*runs, seed=1).to_r(tmp_path / "ours")
    gs.adaptive_lasso(runs[0], runs[1] * 1.001, seed=1).to_r(tmp_path / "other")
    (tmp_path / "other" / "expected_fit.csv").replace(tmp_path / "ours" / "expected_fit.csv")
    done = rscript(script)
    assert done.returncode == 1
    assert "FAILED" in done.stdout


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
def test_the_script_is_inconclusive_if_r_does_not_converge(runs, tmp_path):
    done = rscript(gs.glmnet(*runs, maxit=30).to_r(tmp_path / "ours"))
    assert done.returncode == 3
    assert "INCONCLUSIVE" in done.stdout


@pytest.mark.live_r
def test_column_names_stay_text(runs, tmp_path):
    names = ['"); file.create("ran"); c("', "=1+1 `a` \\ $x", "débit\nfile.create('ran')", "\U0001d70c"]
    X = runs[0].set_axis([*names, *"abcd"], axis=1)
    script = gs.adaptive_lasso(X, runs[1], seed=1).to_r(tmp_path / "ours")
    with script.open("a") as extended:
        extended.write("cat(unlist(lapply(colnames(x)[1:4], utf8ToInt)))")
    done = rscript(script)
    assert done.stdout.endswith(" ".join(str(ord(letter)) for letter in "".join(names)))
    assert not list(tmp_path.rglob("ran"))
    assert "=1+1" not in (tmp_path / "ours" / "data.csv").read_text()


def test_the_data_are_those_of_the_fit_and_no_file_is_overwritten(runs, tmp_path):
    X = runs[0].to_numpy(copy=True)
    fit = gs.cv_glmnet(X, runs[1])
    X[:] = 0
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(gs.InputError, match=r"already holds data\.csv"):
        fit.to_r(tmp_path)
    assert (tmp_path / "data.csv").read_text() == "mine"
    fit.to_r(tmp_path, overwrite=True)
    assert np.array_equal(np.loadtxt(tmp_path / "data.csv", delimiter=",", skiprows=1)[:, 2:], runs[0])
