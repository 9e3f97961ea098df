"""Distributions written as text, such as ``normal`` with ``mean=20 sd=2``."""

import math
import re
from collections.abc import Callable
from inspect import signature
from typing import Any

from scipy import stats

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import suggestion
from pyglmsens.tables.numbers import read_number


def _lognormal(*, mean: float, sd: float) -> Any:
    spread = math.log1p((sd / mean) ** 2)
    return stats.lognorm(math.copysign(spread**0.5, sd), scale=mean / math.exp(spread / 2))


_PLAIN: dict[str, Callable[..., Any]] = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "normal": lambda mean, sd: stats.norm(mean, sd),
    "lognormal": _lognormal,  # by name only, since many would read two bare numbers as those of the logarithm
    "loguniform": lambda low, high: stats.loguniform(low, high),
    "triangular": lambda low, mode, high: stats.triang((mode - low) / (high - low), low, high - low),
    "truncated_normal": lambda mean, sd, low, high: stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd),
    "integer": lambda low, high: stats.randint(low, high + 1),
}
_SYNONYMS = {"min": "low", "max": "high", "std": "sd", "gaussian": "normal"}


def parse_value(text: str) -> float:
    if text.lower().lstrip("+-") == "inf":
        return float(text)
    value = read_number(text, ".")
    if value is None or ("," in text and value != read_number(text, ",")):
        raise InputError(
            f"'{text}' is not plainly a number. Write it with a decimal point and without thousands marks."
        )
    return value


def _numbers(text: str) -> tuple[list[float], dict[str, float]]:
    text = re.sub(r"\s*=\s*", "=", text.strip(" ()[]"))
    # Where spaces, semicolons or names separate the values, a comma between digits belongs to its number.
    between = r"[\s;]+|,(?!\d)|(?<!\d)," if re.search(r"[\s;=]", text) else ","
    parts = [part.rpartition("=") for part in re.split(between, text) if part]
    named = {_SYNONYMS.get(name.lower(), name.lower()): parse_value(value) for name, _, value in parts if name}
    return [parse_value(value) for name, _, value in parts if not name], named


def parse_distribution(kind: str, parameters: str) -> Any:
    """Return a frozen scipy.stats distribution, from one of the plain names or any of SciPy's own."""
    kind = kind.strip().lower().replace(" ", "_")
    kind = _SYNONYMS.get(kind, kind)
    family = getattr(stats, kind, None)
    if kind not in _PLAIN and not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(
            f"There is no distribution '{kind}'. {suggestion(kind, _PLAIN)} Names in scipy.stats work too."
        )
    positional, named = _numbers(parameters)
    try:
        as_in_scipy = kind not in _PLAIN or (family is not None and {"loc", "scale"} & set(named))
        return (family if as_in_scipy else _PLAIN[kind])(*positional, **named)  # type: ignore[misc]
    except (TypeError, ValueError, ZeroDivisionError) as error:
        wanted = f"the arguments of scipy.stats.{kind}"
        if kind in _PLAIN:
            wanted = " ".join(f"{name}=..." for name in signature(_PLAIN[kind]).parameters)
        raise InputError(f"'{parameters}' does not describe a {kind} distribution, which needs {wanted}") from error
