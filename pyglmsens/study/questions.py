"""What a study can ask its surrogate: by how much inputs matter, in what way, and how likely a response is."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.result import Result
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.curves import Curves, response_curves
from pyglmsens.study.effects import input_effects
from pyglmsens.study.output import OutputDistribution, output_distribution
from pyglmsens.study.shares import tables
from pyglmsens.study.shares.fixing import fixable_inputs
from pyglmsens.study.shares.population import Population
from pyglmsens.study.shares.tables import Groups, Rows, Shares
from pyglmsens.surrogate.model import Surrogate
from pyglmsens.surrogate.search.choice import FoundModel
from pyglmsens.tables.names import Names, find_names

if TYPE_CHECKING:
    from pyglmsens.experiment.sampling import InputsLike
    from pyglmsens.experiment.space import InputSpace


class SurrogateQuestions(Result, ABC):
    """The methods of :class:`Study` that need only its surrogate, its runs and its held-out predictions."""

    response: str
    problem: Problem
    surrogate: Surrogate
    search: FoundModel | None
    held_out: Floats
    cv_error: float
    centres: Floats
    options: dict[str, Any]
    distributions: "InputSpace | None"
    groups: dict[str, list[str]] | None

    @property
    @abstractmethod
    def seed(self) -> int: ...

    @abstractmethod
    def require(self, supported: bool, what: str) -> None: ...

    @serial_blas
    def shares(self, *, groups: Groups | None = None) -> Shares:
        """Give every input a share of the variance, of whichever kind the inputs allow.

        These are total Sobol' indices if the inputs are independent and Shapley effects if not, for the study's
        distributions or else for the runs.

        Parameters
        ----------
        groups : mapping from names to inputs, optional
            As for :meth:`sobol`.

        Returns
        -------
        Shares

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 60, seed=1)
        >>> X["twice_b"] = 2 * X.b
        >>> shares = gs.analyze(X, 2 * X.a + X.b, degree=1, n_boot=0, seed=1).shares()
        >>> shares.kind, shares.table.share.round(1).tolist()
        ('shapley', [0.8, 0.1, 0.1])
        """
        self.require(self.problem.family.supports_variance_shares, "Shares of the variance")
        rows = self._rows(groups)
        try:
            return tables.suitable_shares(self._own_population, rows, self.response)
        except InputError:  # the distributions hold a level that no run had
            return tables.suitable_shares(replace(self._own_population, space=None), rows, self.response)

    @serial_blas
    def sobol(self, inputs: "InputsLike | None" = None, *, groups: Groups | None = None) -> pd.DataFrame:
        """Return first-order and total Sobol' indices, with 95% intervals.

        Parameters
        ----------
        inputs : InputSpace, a mapping from names to distributions, or the path of a file of inputs, optional
            By default the study's distributions, or without those the runs. Correlated inputs are refused unless
            they are in one group: use :meth:`shapley`.
        groups : mapping from names to inputs, optional
            Such as ``{"walls": ["wall_*"]}``. A group takes the place of its inputs. By default the study's groups;
            ``{}`` gives every input its own row.

        Returns
        -------
        DataFrame
            ``first`` is the share of the variance that an input causes alone, and ``total`` includes its interactions.
            ``first_lower``, ``first_upper``, ``total_lower`` and ``total_upper`` allow for the sampling of the runs,
            and for the share that the fit leaves unexplained, which is ``.attrs["unexplained"]``.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> inputs = {"a": (-1, 1), "b": (-1, 1), "c": (-1, 1)}
        >>> X = gs.sample(inputs, 60, seed=1)
        >>> study = gs.analyze(X, 3 * X.a * X.b + X.c, interactions=True, n_boot=0, seed=1)
        >>> study.sobol(inputs).total.round(2).to_dict()
        {'a': 0.75, 'b': 0.75, 'c': 0.25}
        >>> study.sobol(inputs, groups={"both": ["a", "b"]})["first"].round(2).to_dict()
        {'both': 0.75, 'c': 0.25}
        """
        return tables.sobol_table(self._population(inputs, "Sobol' indices"), self._rows(groups))

    @serial_blas
    def shapley(self, inputs: "InputsLike | None" = None, *, groups: Groups | None = None) -> pd.DataFrame:
        """Return Shapley effects: shares of the variance that add up, even if inputs are correlated.

        Inputs that vary together split the credit, so one that the simulator ignores can have a share.

        Parameters
        ----------
        inputs : InputSpace, a mapping from names to distributions, or the path of a file of inputs, optional
            By default the study's distributions, or without those the runs and their correlations.
        groups : mapping from names to inputs, optional
            As for :meth:`sobol`. A group's share is the sum of its inputs' shares.

        Returns
        -------
        DataFrame
            ``share``, and the ends of its 95% interval, ``lower`` and ``upper``. The inputs' shares and
            ``.attrs["unexplained"]`` add up to 1.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> inputs = gs.InputSpace.normal({"a": 0, "b": 0, "c": 0}, [[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]])
        >>> X = gs.sample(inputs, 60, seed=1)
        >>> gs.analyze(X, X.a + X.b + X.c, degree=1, n_boot=0, seed=1).shapley(inputs).share.round(3).tolist()
        [0.25, 0.375, 0.375]
        """
        return tables.shapley_table(self._population(inputs, "Shapley effects"), self._rows(groups))

    @serial_blas
    def can_fix(self, loss: float = 0.01, *, inputs: "InputsLike | None" = None) -> list[str]:
        """List the inputs that can all be held at their nominal values, for a given loss of variance.

        The unexplained share counts against the loss, since it could belong to these inputs. It counts several times
        over for an input that is correlated with one in the fit, and an alias of such an input is never listed.
        Nor is an input that is constant in the runs, since they say nothing about it.

        Parameters
        ----------
        loss : float
            The most that the mean squared change in the response may be, as a share of its variance.
        inputs : InputSpace, a mapping from names to distributions, or the path of a file of inputs, optional
            By default the study's distributions, or without those the runs. Nominal values are those given to
            :func:`analyze`, or else those of the distributions, or else the means. Text is held at its likeliest level.

        Returns
        -------
        list of str
            In the order of the columns.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 60, seed=1)
        >>> study = gs.analyze(X, 20 * X.a + 4 * X.b + X.c, degree=1, n_boot=0, seed=1)
        >>> study.can_fix(), study.can_fix(loss=0.1)
        (['c'], ['b', 'c'])
        """
        if not 0 < checks.real_number(loss, "loss") < 1:
            raise InputError(f"loss is a share of the variance, so it must lie between 0 and 1; got {loss}.")
        population = self._population(inputs, "Shares of the variance")
        return fixable_inputs(population, loss, self.centres, centres_are_nominal=bool(self.options.get("nominal")))

    @serial_blas
    def curves(self, names: Names | None = None, *, top: int = 6) -> Curves:
        """Show in what way inputs matter: the mean response as each moves through its range, with a 95% band.

        Parameters
        ----------
        names : names of inputs, optional
            By default the inputs with the largest effects.
        top : int
            How many of those to take.

        Returns
        -------
        Curves
            ``.plot()`` draws them with the runs behind, and ``gs.plots.plot_pair`` maps the strongest pair.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (-1, 1), "b": (0, 1)}, 60, seed=1)
        >>> curves = gs.analyze(X, 5 * X.a**2 + X.b, degree=2, n_boot=0, seed=1).curves()
        >>> curves.names, bool(abs(curves["a"]["mean"].idxmin()) < 0.05)
        (['a', 'b'], True)
        """
        top = checks.whole_number(top, "top", least=1)
        known = self.problem.inputs.names
        shown = [known.index(name) for name in find_names(names, known, "draw a curve for")]
        if not shown:
            sizes = input_effects(self.surrogate, self.problem).effect.abs().to_numpy()
            count = min(top, len(self.surrogate.used_inputs) or top)
            shown = np.argsort(-sizes, kind="stable")[:count].tolist()
        return response_curves(self._own_population, self.response, shown)

    @serial_blas
    def propagate(
        self, inputs: "InputsLike | None" = None, *, n: int = 2**15, seed: int | None = None
    ) -> OutputDistribution:
        """Return the distribution of the response, with the fit's error included.

        Parameters
        ----------
        inputs : InputSpace, a mapping from names to distributions, or the path of a file of inputs, optional
            With any correlations. By default the study's distributions, or without those the runs. If the study has
            an offset, describe that too, under its column's name or as ``offset``.
        n : int
            The number of draws.
        seed : int, optional
            By default the study's.

        Returns
        -------
        OutputDistribution

        Examples
        --------
        >>> import pyglmsens as gs
        >>> inputs = {"a": (0, 1), "b": (0, 1)}
        >>> X = gs.sample(inputs, 40, seed=1)
        >>> output = gs.analyze(X, X.a + X.b, degree=1, n_boot=0, seed=1).propagate(inputs)
        >>> round(output.exceedance(1.8).estimate, 2)
        0.02
        """
        return output_distribution(
            self._population(inputs, "Output distributions"),
            response=self.response,
            offset=self.options.get("offset") or "offset",
            n=checks.whole_number(n, "n", least=2),
            seed=checked_seed(self.seed if seed is None else seed),
        )

    @cached_property
    def _own_population(self) -> Population:
        return Population(
            surrogate=self.surrogate,
            runs=self.problem.without_unweighted_rows(),
            held_out=self.held_out[self.problem.weighted_rows],
            cv_error=self.cv_error,
            space=self.distributions,
            fold_surrogates=() if self.search is None else tuple(self.search.fold_surrogates),
        )

    def _population(self, inputs: "InputsLike | None", what: str) -> Population:
        self.require(self.problem.family.supports_variance_shares, what)
        population = self._own_population
        if inputs is not None:
            from pyglmsens.experiment.sampling import as_space  # scipy.stats is slow to load

            population = replace(population, space=as_space(inputs))
        population.check_distributions()
        tables.warn_of_aliases(population)
        return population

    def _rows(self, groups: Groups | None) -> Rows:
        return tables.rows_for(self.groups if groups is None else groups, self.problem.inputs)
