"""What the residuals of a study with chosen terms show that those have missed."""

from typing import TYPE_CHECKING

import numpy as np

from pyglmsens.base.arrays import Ints
from pyglmsens.problem.problem import NONE
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.shape import Shape, find_missed
from pyglmsens.surrogate.listing import HIGHEST_DEGREE

if TYPE_CHECKING:
    from pyglmsens.study.study import Study

_LARGEST_REFIT = 1500  # terms


def refit_terms(study: "Study") -> Ints:
    """Return the selected terms, or as many of the largest as least squares can check."""
    count = min(np.count_nonzero(study.fit.beta), 2 * (study.problem.n_blocks - 1) // 3, _LARGEST_REFIT)
    return np.sort(np.argsort(-np.abs(study.fit.effects), kind="stable")[:count])


@serial_blas
def advice(study: "Study") -> tuple[str, ...]:
    if study.search is not None or not study.problem.family.supports_residual_checks:
        return ()
    # Dependent runs are no new evidence, and would make every finding look surer.
    problem = study.problem.without_unweighted_rows().one_run_per_block()
    roots = np.sqrt(problem.weights)
    columns = np.column_stack([np.ones(problem.n_rows), study.terms.values(problem.X, refit_terms(study))])
    basis = np.linalg.qr(columns * roots[:, None])[0]
    centred = (problem.response - np.average(problem.response, weights=problem.weights)) * roots
    terms, places = np.nonzero(study.terms.columns != NONE)
    sizes = np.bincount(study.terms.columns[terms, places], np.abs(study.fit.effects)[terms], problem.n_columns)
    degree = study.options["degree"]
    missed = find_missed(problem, basis, centred - basis @ (centred @ basis), sizes, degree)
    # An option that is already in use cannot be the cure.
    tried = {Shape.INTERACTION: study.options["interactions"] is True, Shape.CURVE: degree > HIGHEST_DEGREE - 2}
    return tuple(one.sentence for one in missed if not tried.get(one.shape))
