"""What is a column's own, and not shared with columns that are correlated with it.

Only that part can tell a column's effect from those of its neighbours (Zhang and Zhang, 2014).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.study.inference.background import EXPLAINED
from pyglmsens.study.inference.regression import batches, dots, lengths

_CHANCE = 0.05  # that a column which is independent of all others is given a neighbour
_MOST_NEIGHBOURS = 12
_SPARE_RUNS = 4
# A probe keeps enough of the shared part to meet its column this much more fully. That gains power, and lets through
# some of whatever the background fit has missed of the neighbours' effects.
_SHARPENING = 0.35


@dataclass(frozen=True, eq=False)
class Pool:
    """The columns among which neighbours are sought."""

    columns: Floats  # each of length 1 or else 0
    groups: Ints  # a column's neighbours are never of its own group
    n_independent: float

    def own_parts(self, vectors: Floats, groups: Ints) -> tuple[Floats, Ints]:
        """Return what least squares on its neighbours leaves of each vector, and how many they are."""
        own = vectors.copy()
        counts = np.zeros(len(vectors), np.int64)
        for batch in batches(len(vectors), max(len(self.columns), vectors.shape[1])):
            own[batch], counts[batch] = self._take_out_neighbours(vectors[batch], groups[batch])
        return own, counts

    def correlated_with(self, vectors: Floats) -> Bools:
        """Mark the columns that are closer to any of these vectors than chance would bring them."""
        return (np.abs(vectors @ self.columns.T) > self._least_correlation(0)).any(axis=0)

    def _least_correlation(self, taken: int) -> float:
        freedom = max(self.n_independent - 2 - taken, 1)
        t = -special.stdtrit(freedom, _CHANCE / 2 / len(self.columns))
        return float(t / np.sqrt(t**2 + freedom))

    def _take_out_neighbours(self, own: Floats, groups: Ints) -> tuple[Floats, Ints]:
        """Take out one neighbour after another, for as long as the closest is closer than chance would bring."""
        counts = np.zeros(len(own), np.int64)
        going = np.flatnonzero(own.any(axis=1))
        taken: list[Floats] = []  # at each step, the new direction of each vector that is still going
        # The squared length of each column of the pool that the neighbours so far leave.
        room = (groups[going, None] != self.groups).astype(np.float64)
        pulls = own[going] @ self.columns.T
        for step in range(min(_MOST_NEIGHBOURS, int(self.n_independent) - _SPARE_RUNS)):
            if not pulls.size:
                break
            squares = dots(own[going], own[going])[:, None]
            gains = pulls**2 / np.where(room > EXPLAINED, room, np.inf)
            # A column that would leave nothing is no neighbour. It is held fixed, as least squares does with an alias.
            gains[gains > squares - EXPLAINED**2 - EXPLAINED * squares] = 0.0
            closest = gains.argmax(axis=1)
            goes_on = gains.max(axis=1) > squares[:, 0] * self._least_correlation(step) ** 2
            going = going[goes_on]
            taken = [directions[goes_on] for directions in taken]

            new = self.columns[closest[goes_on]]
            for earlier in taken:
                new -= dots(new, earlier)[:, None] * earlier
            new /= lengths(new)[:, None]
            taken.append(new)
            along = dots(own[going], new)[:, None]
            own[going] -= along * new
            counts[going] += 1
            overlaps = new @ self.columns.T
            room = room[goes_on] - overlaps**2
            pulls = pulls[goes_on] - along * overlaps
        return own, counts


def sharpened(vectors: Floats, own: Floats) -> Floats:
    """Give each vector's own part a little of the rest back."""
    shared = vectors - own
    own_squares = dots(own, own)
    share = _SHARPENING * own_squares / np.maximum(dots(shared, shared), np.maximum(own_squares, EXPLAINED))
    return own + share[:, None] * shared
