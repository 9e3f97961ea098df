"""A search picks terms for fitting these very runs, so their residuals understate the error."""

from typing import TYPE_CHECKING

import numpy as np

from pyglmsens.study.inference.background import Background

if TYPE_CHECKING:
    from pyglmsens.study.study import Study


def held_out_noise(study: "Study", background: Background) -> float:
    """Return one run's error under a found model, as held-out runs show it, on the background's scale; or else 0."""
    found = study.search
    if found is None or found.is_plane or not study.problem.family.is_least_squares:
        return 0.0
    unexplained = min(found.cv_error / found.null_error, 1.0)
    # A prediction's error also holds that of the coefficients, which a standard error would then count twice.
    return float(np.sqrt(unexplained * background.free.freedom) / background.regression.n_runs)
