"""Validating a study, and making sure that a validation shown with a study is of that study."""

from dataclasses import replace

import numpy as np

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.task import AdaptiveTask, adaptive_task
from pyglmsens.base.errors import InputError
from pyglmsens.problem.folds import FEWEST_FOLDS, plan_block_folds
from pyglmsens.study.study import Study
from pyglmsens.verify.compare_all import compare_engines
from pyglmsens.verify.compare_glmnet import trainable_task
from pyglmsens.verify.distances import largest, relative
from pyglmsens.verify.tolerances import SAME_OPTIMUM
from pyglmsens.verify.validation import Validation

SEARCH = "the search for terms that analyze makes by default"


def _adaptive_task(study: Study) -> AdaptiveTask:
    """Return the adaptive Lasso that is the study's fit or, under another method, that ranks its inputs."""
    if isinstance(study.fit, AdaptiveFit) and study.fit.task is not None:
        return study.fit.task
    plan = plan_block_folds(study.expanded, study.options["nfolds"], None, study.seed)
    return adaptive_task(study.expanded, plan, study.options["tuning"])


def _mismatch(validation: Validation, study: Study) -> str | None:
    """Name the first thing in which the validation is not of this study."""
    checked = validation.native.adaptive
    if checked is None or checked.task is None or checked.task.given.family != study.problem.family:
        return "another family"
    ours = _adaptive_task(study)
    theirs = checked.task
    if ours.given.fingerprint() != theirs.given.fingerprint():
        return "other runs or other terms"
    if ours.options != theirs.options:
        return "another tuning"
    if not np.array_equal(ours.given.penalty_factor, theirs.given.penalty_factor):  # type: ignore[arg-type]
        return "other penalty factors"
    if not np.array_equal(ours.problem.block_of_row, theirs.problem.block_of_row):
        return "other blocks"
    if ours.plan.seed != theirs.plan.seed:
        return f"seed {theirs.plan.seed}, and the study has seed {ours.plan.seed}"
    if not np.array_equal(ours.plan.draw(ours.problem.n_rows), theirs.plan.draw(ours.problem.n_rows)):
        return "other folds"
    if isinstance(study.fit, AdaptiveFit):
        effects = study.fit.effects
        fits = [side.adaptive for side in (validation.native, validation.r) if side.adaptive]
        size = max(largest(effects), ours.problem.response_scale())
        if all(relative(effects, fit.effects, size) > SAME_OPTIMUM.value for fit in fits):
            return "other coefficients"
    return None


def parts_beyond_r(study: Study) -> list[str]:
    """Name what R has no counterpart of."""
    parts = []
    if not isinstance(study.fit, AdaptiveFit):
        parts.append(f"the study's own fit ({study.fit.method})")
    if study.search is not None:
        parts.append(SEARCH)
    if study.search is not None and not study.search.is_plane:
        parts.append(
            "the study's error, which allows for that search (R replayed the adaptive Lasso on the terms found)"
        )
    if study.surrogate is not study.formula:
        parts.append("the kriging in the study's predictions")
    return [*parts, "the shares, intervals and p-values"]


def _unchecked_resamples(validation: Validation, study: Study) -> list[str]:
    if study.ranking is None or validation.r.ranking is None or study.ranking.n_boot <= validation.r.ranking.n_boot:
        return []
    return [f"the last {study.ranking.n_boot - validation.r.ranking.n_boot} of {study.ranking.n_boot} resamples"]


def of_study(validation: Validation, study: Study) -> Validation:
    """Refuse a validation of other data or of another model. Else return it, naming what R did not check here."""
    if not isinstance(validation, Validation):
        raise InputError(f"validation must be the result of study.validate(); got {type(validation).__name__}.")
    if mismatch := _mismatch(validation, study):
        raise InputError(f"This validation is not of this study: it has {mismatch}. Pass study.validate() instead.")
    return replace(validation, left_out_of_model=(*parts_beyond_r(study), *_unchecked_resamples(validation, study)))


def validate_study(study: Study, n_boot: int, n_jobs: int | None) -> Validation:
    adaptive = _adaptive_task(study)
    nfolds = max(adaptive.plan.nfolds, FEWEST_FOLDS)
    task = trainable_task(adaptive.given, nfolds=nfolds, seed=study.seed, penalty_factor=adaptive.given.penalty_factor)
    result = compare_engines(task, adaptive, runs=study.problem, n_boot=n_boot, n_jobs=n_jobs, search=study.search)
    return of_study(replace(result, response=study.response, sources=study.provenance.files), study)
