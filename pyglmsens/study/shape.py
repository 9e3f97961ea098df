"""What a fit's residuals show that it has missed: a curve, an interaction or a jump."""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.notes import option
from pyglmsens.problem.problem import Problem

_CHANCE = 0.005  # of a false alarm, for each kind, over all its candidates
_WORTHWHILE = 0.05  # the share of the residual variance that one term must explain
_GOOD_ENOUGH = 1e-3  # residuals this small beside the response's spread call for no more terms
_LEADERS = 25  # columns that are tried in pairs and for jumps
_CURVES = 2000  # columns that are tried for powers
_FEWEST_BESIDE_JUMP = 5


class Shape(Enum):
    CURVE = auto()
    INTERACTION = auto()
    JUMP = auto()


@dataclass(frozen=True)
class Missed:
    shape: Shape
    names: tuple[str, ...]
    value: float  # the power of a curve, or the place of a jump
    gain: float  # the share of the residual variance that it would explain
    p_value: float  # corrected for the number of candidates

    @property
    def sentence(self) -> str:
        name = self.names[0]
        share = f"{self.gain:.0%} of what is left"
        if self.shape is Shape.JUMP:
            cure = option("steps", {name: self.value}, flag="step")
            return f"The response jumps where {name} passes {self.value:.15g}, which explains {share}: try {cure}."
        if self.shape is Shape.CURVE:
            power = round(self.value)
            return f"The residuals curve with {name}^{power}, which explains {share}: try {option('degree', power)}."
        return f"{' and '.join(self.names)} interact, which explains {share}: try {option('interactions', True)}."


def simplest_between(low: float, high: float) -> float:
    """Return the number with the fewest digits that separates two values."""
    middle = (low + high) / 2
    for digits in range(1, 17):
        rounded = float(f"{middle:.{digits}g}")
        if low <= rounded < high:
            return rounded
    return middle


class _Scan:
    """Added-variable tests against a fit with the orthonormal basis ``Q``, whose rows carry root weights."""

    def __init__(self, problem: Problem, Q: Floats, residual: Floats) -> None:
        self.X = problem.X
        self.names = problem.inputs.column_names
        self.roots = np.sqrt(problem.weights)
        self.Q = Q
        self.residual = residual / np.linalg.norm(residual)

    def _best(self, pulls: Floats, lengths: Floats, inside: Floats) -> tuple[int, float, float]:
        """Return the best candidate, its gain and its corrected p-value, from its products with residual and fit."""
        from scipy import special

        room = lengths - np.square(inside).sum(axis=1)
        gains = np.minimum(pulls**2 / np.where(room > 1e-9 * lengths, room, np.inf), 1.0)
        best = int(gains.argmax())
        freedom = len(self.Q) - self.Q.shape[1] - 1
        return (
            best,
            float(gains[best]),
            min(1.0, len(gains) * float(special.betainc(freedom / 2, 0.5, 1 - gains[best]))),
        )

    def _best_column(self, candidates: Floats) -> tuple[int, float, float]:
        candidates = candidates * self.roots[:, None]
        return self._best(self.residual @ candidates, np.square(candidates).sum(axis=0), candidates.T @ self.Q)

    def _standardised(self, columns: Any) -> Floats:
        centred = self.X[:, columns] - self.X[:, columns].mean(axis=0)
        centred /= np.abs(centred).max(axis=0)  # so that squares stay within range
        return centred / centred.std(axis=0)

    def curve(self, columns: Ints, power: int) -> Missed:
        # With lower powers taken out, a column's own slope cannot pass for a curve.
        basis = [np.ones((len(self.X), len(columns)))]
        u = self._standardised(columns)
        for _ in range(power):
            higher = basis[-1] * u
            for lower in basis:
                higher -= lower * (higher * lower).mean(axis=0)
            size = np.sqrt(np.square(higher).mean(axis=0))
            basis.append(higher / np.where(size > 1e-7, size, np.inf))
        best, gain, p_value = self._best_column(basis[-1])
        return Missed(Shape.CURVE, (self.names[columns[best]],), power, gain, p_value)

    def interaction(self, pairs: list[tuple[int, int]]) -> Missed:
        first, second = np.array(pairs).T
        best, gain, p_value = self._best_column(self._standardised(first) * self._standardised(second))
        return Missed(Shape.INTERACTION, tuple(self.names[j] for j in sorted(pairs[best])), 0, gain, p_value)

    def jump(self, column: int, tried: int) -> Missed | None:
        order = np.argsort(self.X[:, column], kind="stable")
        values = self.X[order, column]
        roots = self.roots[order]
        cuts = np.flatnonzero(np.diff(values) > 0)
        cuts = cuts[(cuts >= _FEWEST_BESIDE_JUMP - 1) & (cuts < len(values) - _FEWEST_BESIDE_JUMP)]
        if len(cuts) < _FEWEST_BESIDE_JUMP:
            return None
        sums = (
            np.cumsum(part, axis=0)[cuts]
            for part in (self.residual[order] * roots, roots**2, self.Q[order] * roots[:, None])
        )
        best, gain, p_value = self._best(*sums)
        place = simplest_between(*values[cuts[best] : cuts[best] + 2].tolist())
        return Missed(Shape.JUMP, (self.names[column],), place, gain, min(1.0, p_value * tried))


def find_missed(problem: Problem, Q: Floats, residual: Floats, sizes: Floats, degree: int = 1) -> list[Missed]:
    """Return the clear findings, largest first. ``sizes`` says which of the problem's columns matter most."""
    order = np.argsort(-np.abs(sizes), kind="stable")
    order = order[~np.isin(order, problem.redundancy.constant)]
    noise = np.linalg.norm(residual) / np.linalg.norm(np.sqrt(problem.weights))
    if len(Q) - Q.shape[1] < 10 or not len(order) or noise <= _GOOD_ENOUGH * problem.response_scale():
        return []
    scan = _Scan(problem, Q, residual)
    leaders = order[:_LEADERS].tolist()
    owner = problem.inputs.input_of_column
    found = [max((scan.curve(order[:_CURVES], degree + k) for k in (1, 2)), key=lambda one: one.gain)]
    if pairs := [(a, b) for a, b in combinations(leaders, 2) if owner[a] != owner[b]]:
        found.append(scan.interaction(pairs))
    jumps = [one for j in leaders if (one := scan.jump(j, len(leaders)))]
    smooth = max(found[0].gain, scan.curve(order[:_CURVES], 1).gain)
    # A jump also fits part of any curve, and a curve part of any jump, so only the clearer of the two is told.
    if jumps and (jump := max(jumps, key=lambda one: one.gain)).gain > max(1.5 * smooth, 4 * _WORTHWHILE):
        found = [jump, *(one for one in found if one.names != jump.names)]
    clear = [one for one in found if one.p_value < _CHANCE and one.gain >= _WORTHWHILE]
    return sorted(clear, key=lambda one: -one.gain)
