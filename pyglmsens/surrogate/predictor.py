"""A surrogate with all that it needs to predict new runs, and nothing of the runs' files."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.notes import option
from pyglmsens.base.summary import Summary, number, percent
from pyglmsens.base.words import counted, listed
from pyglmsens.families.registry import family_named
from pyglmsens.problem.columns import as_table, is_sparse
from pyglmsens.problem.responses import checked_rows, numbers_per_row
from pyglmsens.surrogate.model import Surrogate

# How far beyond the runs a prediction may go unremarked, as a share of their range. Fresh draws from the runs' own
# distributions often lie a little outside.
MARGIN = 0.25


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictor:
    """A study's model, as :func:`load` returns it.

    Attributes
    ----------
    response : str
    inputs : list of str
        The columns that :meth:`predict` needs.
    cv_r2 : float
        The share of the variance, or of the deviance, that it explained in held-out runs.
    n_runs : int

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
    >>> model = gs.load(gs.analyze(X, 2 * X.a + X.b, n_boot=0).save("model.json"))
    >>> model.inputs, model.n_runs
    (['a', 'b'], 30)
    """

    response: str
    family: str
    quantity: str  # what predictions are, in words
    surrogate: Surrogate
    lowest: Floats  # by column, over the runs
    highest: Floats
    has_offset: bool
    offset_column: str | None
    n_runs: int
    cv_error: float
    cv_r2: float

    @property
    def inputs(self) -> list[str]:
        return list(self.surrogate.inputs.names)

    def predict(self, X: TableLike, *, offset: VectorLike | None = None) -> Floats:
        """Predict new runs, as ``Study.predict`` does.

        Parameters
        ----------
        X : array or DataFrame
            A DataFrame's columns are matched by name.
        offset : (n,) array
            Needed if the study had one, unless X has the column that it came from.

        Returns
        -------
        (n,) array

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> model = gs.load(gs.analyze(X, 2 * X.a + X.b, n_boot=0).save("model.json"))
        >>> model.predict([[0.25, 0.5]]).round(6).tolist()
        [1.0]
        """
        encoded = self.surrogate.inputs.matrix(X)
        if is_sparse(encoded):
            encoded = as_table(encoded).toarray()
        self._warn_if_outside(encoded)
        predicted = self.surrogate.evaluate(encoded) + self._offset(X, encoded, offset)
        return family_named(self.family).mean(predicted)

    def _offset(self, X: TableLike, encoded: Floats, offset: VectorLike | None) -> Floats | float:
        if offset is None and isinstance(X, pd.DataFrame):
            offset = X.get(self.offset_column)
        if offset is None and self.has_offset:
            cure = f"add the column '{self.offset_column}'" if self.offset_column else f"pass {option('offset')}"
            raise InputError(f"The study had an offset, so {cure} for these runs.")
        if offset is None:
            return 0.0
        if not self.has_offset:
            raise InputError(f"The study had no offset, so leave out {option('offset')}.")
        return numbers_per_row(offset, "offset", checked_rows(X if isinstance(X, pd.DataFrame) else encoded))

    def _warn_if_outside(self, encoded: Floats) -> None:
        margin = MARGIN * (self.highest - self.lowest) + 1e-9 * np.abs(self.highest)
        outside = (encoded < self.lowest - margin) | (encoded > self.highest + margin)
        if not outside.any():
            return
        names = self.surrogate.inputs.column_names
        ranges = [
            f"{names[j]} (fitted from {number(self.lowest[j])} to {number(self.highest[j])})"
            for j in np.flatnonzero(outside.any(axis=0))
        ]
        warn(
            f"For {outside.any(axis=1).sum()} of {counted(len(encoded), 'row')} the prediction is an extrapolation, "
            f"far outside the runs in {listed(ranges, 3)}."
        )

    def summary(self) -> Summary:
        used = counted(len(self.surrogate.used_inputs), "input")
        heading = f"A model of {self.quantity} from {self.n_runs} runs, which uses {used} of {len(self.inputs)}"
        return Summary([heading, f"In held-out runs it explained {percent(max(self.cv_r2, 0.0))}."])

    def __repr__(self) -> str:
        return self.summary().text()
