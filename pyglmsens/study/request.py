"""What ``analyze`` was asked for: checked, and as plain values that can be printed as a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.notes import option
from pyglmsens.base.words import in_words, listed
from pyglmsens.families.registry import family_named
from pyglmsens.methods.names import ADAPTIVE_LASSO
from pyglmsens.problem.columns import level_positions
from pyglmsens.problem.problem import Problem
from pyglmsens.study.preparing import Prepared
from pyglmsens.surrogate.listing import TermOptions, origin, paired_columns, thresholds
from pyglmsens.tables.names import Names, find_names
from pyglmsens.tables.runs import Runs

if TYPE_CHECKING:
    from pyglmsens.experiment.sampling import InputsLike
    from pyglmsens.experiment.space import InputSpace

AUTO = "auto"


def is_automatic(degree: int | str | None, **choices: object) -> bool:
    """Tell whether to search for the model. ``choices`` are the options by which a caller chooses it instead."""
    given = [name for name, value in choices.items() if value is not None]
    if degree is None:
        return not given
    if not isinstance(degree, str):
        return False
    if degree != AUTO:
        raise InputError(f"degree must be a whole number or '{AUTO}'; got '{degree}'.")
    if given:
        raise InputError(
            f"{option('degree', AUTO)} finds the terms and the method itself, so it cannot go with {in_words(given)}. "
            "Leave those out, or give the degree as a number."
        )
    return True


def read_distributions(distributions: "InputsLike | None") -> "InputSpace | None":
    if distributions is None:
        return None
    from pyglmsens.experiment.sampling import as_space  # scipy.stats is slow to load

    return as_space(distributions)


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """The options that every response shares."""

    family: str | None
    is_automatic: bool
    terms: TermOptions  # the inputs alone, if it is automatic
    always: Names | None
    distributions: "InputSpace | None"
    groups: Mapping[str, Names] | None
    method: str
    y_nominal: float | Mapping[str, float] | None
    n_boot: int
    tuning: str
    nfolds: int | None
    seed: int
    n_jobs: int | None
    backend: str

    def family_of(self, runs: Runs) -> str:
        """Return the response's family, and refuse options that it does not support."""
        name = self.family or ("binomial" if runs.is_failure_flag else "gaussian")
        family = family_named(name)
        if not family.supports_adaptive_lasso:
            raise InputError(f"A study cannot have the {name} family. Use gaussian, binomial, poisson or cox.")
        if self.method != ADAPTIVE_LASSO and not family.is_least_squares:
            raise InputError(f"The {name} family has only the adaptive Lasso. Leave out {option('method')}.")
        if self.terms.nominal is not None and not family.supports_relative_estimates:
            raise InputError(f"The {name} family has no relative estimates. Leave out {option('nominal')}.")
        return name


def checked_groups(groups: Mapping[str, Names] | None, names: Sequence[str]) -> dict[str, list[str]] | None:
    if groups is None:
        return None
    if not isinstance(groups, Mapping):
        raise InputError("groups must map each group's name to its inputs, as in {'walls': ['wall_*']}.")
    return {str(name): find_names(members, names, f"put in the group '{name}'") for name, members in groups.items()}


def require_distributions(space: "InputSpace | None", problem: Problem) -> None:
    """Refuse now, and not after the long fit. A text or constant input keeps what it has in the runs."""
    if space is None:
        return
    inputs = problem.inputs
    exempt = {*inputs.levels, *problem.constant_inputs}
    missing = [f"'{name}'" for i, name in enumerate(inputs.names) if i not in exempt and name not in space.names]
    if missing:
        raise InputError(
            f"There is no distribution for {listed(missing)}. Describe every input, or leave these out with "
            f"{option('ignore')}."
        )
    for position, levels in inputs.levels.items():
        name = inputs.names[position]
        given = [str(level) for level in space.levels.get(name, ())]
        if unseen := list(compress(given, level_positions(given, levels) < 0)):
            warn(
                f"The distribution of '{name}' has {listed(unseen, 3)}, which no run had. So the shares are those of "
                "the runs, and not of the distributions."
            )


def _plain_term_options(given: TermOptions, data: Prepared) -> dict[str, Any]:
    problem = data.problem
    inputs = data.problem.inputs
    nominal: Any = None
    if isinstance(given.nominal, str | PathLike):
        nominal = Path(given.nominal).name
    elif data.is_relative:
        centres = origin(problem, data.options.nominal)[0][inputs.first_columns[:-1]].tolist()
        nominal = {name: centres[i] for i, name in enumerate(inputs.names) if i not in inputs.levels}
    interactions: Any = given.interactions is not None and given.interactions is not False
    if given.interactions is not None and not isinstance(given.interactions, bool):
        paired = np.unique(inputs.input_of_column[paired_columns(given.interactions, inputs)])
        interactions = [inputs.names[i] for i in paired] or False
    steps = {inputs.column_names[j]: value for j, value in thresholds(problem, given.steps).items()}
    return {"degree": given.degree, "interactions": interactions, "steps": steps or None, "nominal": nominal}


def plain_options(request: Request, runs: Runs, data: Prepared, y_nominal: float | None) -> dict[str, Any]:
    """Return the options as plain values, which can be printed as a call."""
    return {
        "family": request.family,
        **_plain_term_options(request.terms, data),
        **({"degree": AUTO} if request.is_automatic else {}),
        "always": find_names(request.always, data.problem.inputs.names, "keep always") or None,
        "method": request.method,
        "y_nominal": None if request.y_nominal is None else y_nominal,
        "n_boot": request.n_boot,
        "tuning": request.tuning,
        "nfolds": request.nfolds,
        "backend": request.backend,
        "blocks": False if runs.blocks is False else None,
        **runs.selection,
    }
