"""Ridge regression at any penalty from one decomposition, with leave-one-out residuals in closed form."""

import numpy as np

from pyglmsens.base.arrays import Floats

_WORST_CONDITION = 1e7  # of a Gram matrix whose eigenvectors still have eight good digits


def _decomposed(Z: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, the nonzero singular values and V of centred columns."""
    n, p = Z.shape
    # The smaller Gram matrix is several times quicker than an SVD. With n <= p, centring leaves it one zero.
    values, vectors = np.linalg.eigh(Z.T @ Z if n > p else Z @ Z.T)
    values = values[int(n <= p) :]
    vectors = vectors[:, int(n <= p) :]
    if values[0] * _WORST_CONDITION > values[-1]:
        singular = np.sqrt(values)
        other = (Z if n > p else Z.T) @ (vectors / singular)
        return (other, singular, vectors) if n > p else (vectors, singular, other)
    U, singular, Vt = np.linalg.svd(Z, full_matrices=False)
    kept = singular > 1e-10 * singular[0]
    return U[:, kept], singular[kept], Vt[kept].T


class Spectrum:
    """Penalties are added to the diagonal of Z'Z."""

    def __init__(self, Z: Floats, y: Floats) -> None:
        self.U, self.singular, self.V = _decomposed(Z)
        self.values = self.singular**2
        self.along = self.U.T @ y
        self.rank = len(self.values)
        self._squares = self.U**2
        # What no column can reach: of the response, and of each row's own indicator.
        self._room = 1 - 1 / len(y) - self._squares.sum(axis=1)
        self._room[self._room < 1e-8] = 0.0
        self.rest = np.where(self._room > 0, y - self.U @ self.along, 0.0)

    def solutions(self, penalties: Floats) -> Floats:
        """Return coefficients, columns by penalties."""
        return self.V @ ((self.singular * self.along)[:, None] / (self.values[:, None] + penalties))

    def leave_one_out(self, penalties: Floats) -> tuple[Floats, Floats]:
        """Return each row's residual when it is left out, and 1 less its leverage, as rows by penalties."""
        # A vanishing penalty, unlike none, also defines the fit without a row that only its own column explains.
        penalties = np.maximum(penalties, 1e-30)
        shrinkage = penalties / (self.values[:, None] + penalties)
        room = self._room[:, None] + self._squares @ shrinkage
        return (self.rest[:, None] + self.U @ (self.along[:, None] * shrinkage)) / room, room
