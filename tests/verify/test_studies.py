import numpy as np
import pytest

import pyglmsens as gs
from pyglmsens.adaptive.lasso import fit_adaptive
from pyglmsens.adaptive.ranking import whole_effects
from pyglmsens.verify import compare_ranking
from pyglmsens.verify.studies import of_study

pytestmark = pytest.mark.live_r

SETTINGS = {"degree": 1, "n_boot": 0, "nfolds": 4, "seed": 1}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"weights": 1 + np.arange(60) % 2}, "other runs"),
        ({"degree": 2}, "other terms"),
        ({"seed": 2}, "seed 2"),
        ({"nfolds": 5}, "other folds"),
        ({"tuning": "glmnet"}, "another tuning"),
        ({"gamma": 2}, "another tuning"),
        ({"penalty_factor": {"x1": 2}}, "other penalty factors"),
        ({"blocks": np.arange(60) // 2}, "other blocks"),
    ],
)
def test_a_report_refuses_the_validation_of_other_data_or_another_model(runs, tmp_path, other, cause):
    validation = gs.validate(*runs, **SETTINGS | other)
    with pytest.raises(gs.InputError, match=f"not of this study.*{cause}"):
        gs.analyze(*runs, **SETTINGS).report(tmp_path / "study.html", validation=validation)
    assert not list(tmp_path.iterdir())


def test_the_verdict_names_a_method_that_r_did_not_check_however_the_validation_was_made(runs):
    study = gs.analyze(*runs, **SETTINGS | {"method": "omp", "n_boot": 5})
    for validation in (study.validate(n_boot=2), of_study(gs.validate(*runs, **SETTINGS | {"n_boot": 2}), study)):
        assert f"R did not check: the study's own fit ({study.fit.method})" in validation.verdict
        assert "the last 3 of 5 resamples" in validation.verdict
        assert of_study(validation, study).verdict == validation.verdict


def test_r_replays_the_study_s_own_fit(runs):
    X = runs[0].assign(wall=np.tile(["brick", "timber", "steel"], 20))
    study = gs.analyze(X, runs[1], interactions=["x1", "x2", "wall"], n_boot=2, seed=1)
    validation = study.validate(n_boot=2)
    assert validation.passed, validation
    np.testing.assert_allclose(validation.r.adaptive.beta, study.fit.beta, atol=1e-9)
    np.testing.assert_allclose(validation.r.ranking.effects, study.ranking.effects, atol=1e-9)


def test_of_a_searched_model_r_replays_the_lasso_and_the_verdict_names_the_rest(runs):
    X = runs[0].iloc[:, :3]
    study = gs.analyze(X, X.x1 * X.x2 + X.x3**2 + 0.05 * np.sin(np.arange(60)), n_boot=1, seed=1)
    validation = study.validate(n_boot=1)
    assert not study.search.is_plane
    assert validation.passed, validation
    np.testing.assert_allclose(validation.r.adaptive.beta, study.fit.beta, atol=1e-9)
    assert "the search for terms" in validation.verdict
    assert ("kriging" in validation.verdict) == (study.search.kriging_share > 0)
    ranking = validation.native.ranking
    refit = fit_adaptive(compare_ranking._resample_task(ranking, 0), "native", 1)
    np.testing.assert_allclose(whole_effects(refit.task.problem, refit.effects[None])[0], ranking.input_sizes[0])
    assert "ranking: resamples" not in validation.checks.index
    assert "the search for terms" in gs.validate(X, runs[1], n_boot=0, seed=1).verdict
