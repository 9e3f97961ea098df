"""Distributions written as text, such as ``normal`` with ``mean=20 sd=2``."""

import math
import re
from collections.abc import Callable
from inspect import signature

from scipy import stats

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import suggestion
from pyglmsens.experiment.marginals import Description, Frozen, Level, uniform
from pyglmsens.problem.columns import SWITCHES
from pyglmsens.tables.numbers import read_number


def _lognormal(*, mean: float, sd: float) -> Frozen:
    log_variance = math.log1p((sd / mean) ** 2)
    log_sd = math.copysign(math.sqrt(log_variance), sd)  # a negative sd stays impossible
    return stats.lognorm(log_sd, scale=mean / math.exp(log_variance / 2))


_PLAIN: dict[str, Callable[..., Frozen]] = {
    "uniform": uniform,
    "normal": lambda mean, sd: stats.norm(mean, sd),
    "lognormal": _lognormal,  # by name only, since many would read two bare numbers as those of the logarithm
    "loguniform": lambda low, high: stats.loguniform(low, high),
    "triangular": lambda low, mode, high: stats.triang((mode - low) / (high - low), low, high - low),
    "truncated_normal": lambda mean, sd, low, high: stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd),
    "integer": lambda low, high: stats.randint(low, high + 1),
}
_PLAIN_FORM_OF = {"truncnorm": "truncated_normal", "lognorm": "lognormal", "triang": "triangular", "randint": "integer"}
_KIND_SYNONYMS = {"gaussian": "normal", "categorical": "levels", "choice": "levels", "constant": "fixed"}
_PARAMETER_SYNONYMS = {"min": "low", "max": "high", "std": "sd"}


def parse_distribution(kind: str, parameters: str) -> Description:
    """Read levels, a fixed value, or a distribution with a plain name or any of SciPy's."""
    kind = kind.strip().lower().replace(" ", "_")
    kind = _KIND_SYNONYMS.get(kind, kind)
    if kind == "fixed":
        return _typed([parameters.strip()])[0]
    if kind == "levels":
        return _levels(parameters)
    in_scipy = isinstance(getattr(stats, kind, None), stats.rv_continuous | stats.rv_discrete)
    if kind not in _PLAIN and not in_scipy:
        close = suggestion(kind, [*_PLAIN, "levels", "fixed"])
        raise InputError(f"There is no distribution '{kind}'. {close} Names in scipy.stats work too.")
    bare, named = _numbers(parameters)
    as_in_scipy = kind not in _PLAIN or (in_scipy and any(_spelt(name) in ("loc", "scale") for name in named))
    # SciPy, SALib and R each order a distribution's parameters in their own way, except for the normal one.
    if as_in_scipy and bare and kind != "norm":
        raise InputError(f"Programs disagree on what '{parameters}' means for {kind}. Write {_scipy_usage(kind)}")
    make = getattr(stats, kind) if as_in_scipy else _PLAIN[kind]
    # Letter case is forgiven, unless it tells SciPy's own names apart, as in hypergeom's n and N.
    exact = _scipy_parameters(kind) if as_in_scipy else []
    named = {name if name in exact else _spelt(name): value for name, value in named.items()}
    try:
        return make(*bare, **named)
    except (TypeError, ValueError, ZeroDivisionError) as error:
        usage = _scipy_usage(kind) if as_in_scipy else _plain_usage(kind)
        raise InputError(f"'{parameters}' does not describe a {kind} distribution, which needs {usage}") from error


def parse_value(text: str) -> float:
    if text.lower().lstrip("+-") == "inf":
        return float(text)
    value = read_number(text, ".")
    if value is None or ("," in text and value != read_number(text, ",")):
        raise InputError(
            f"'{text}' is not plainly a number. Write it with a decimal point and without thousands marks."
        )
    return value


def _spelt(parameter: str) -> str:
    return _PARAMETER_SYNONYMS.get(parameter.lower(), parameter.lower())


def _plain_usage(kind: str) -> str:
    return " ".join(f"{name}=..." for name in signature(_PLAIN[kind]).parameters)


def _scipy_parameters(kind: str) -> list[str]:
    family = getattr(stats, kind)
    names = [*re.findall(r"\w+", family.shapes or ""), "loc"]
    if isinstance(family, stats.rv_continuous):
        names.append("scale")
    return names


def _scipy_usage(kind: str) -> str:
    usage = " ".join(f"{name}=..." for name in _scipy_parameters(kind)) + f" as scipy.stats.{kind} names them"
    if plain := _PLAIN_FORM_OF.get(kind):
        return f"{usage}, or use {plain} with {_plain_usage(plain)}"
    return f"{usage}."


def _tidy(text: str) -> str:
    text = text.strip()
    if text.startswith(("(", "[")) and text.endswith((")", "]")):
        text = text[1:-1].strip()
    return re.sub(r"\s*=\s*", "=", text)


def _numbers(text: str) -> tuple[list[float], dict[str, float]]:
    text = _tidy(text)
    # Where spaces, semicolons or names separate the values, a comma between digits belongs to its number.
    between = r"[\s;]+|,(?!\d)|(?<!\d)," if re.search(r"[\s;=]", text) else ","
    bare = []
    named = {}
    for part in filter(None, re.split(between, text)):
        name, _, value = part.rpartition("=")
        if name:
            named[name] = parse_value(value)
        else:
            bare.append(parse_value(value))
    return bare, named


def _split_levels(text: str) -> list[str]:
    """Split at semicolons, or else at commas that cannot be decimal marks, or else at spaces, or else at any comma."""
    for between in (";", r",(?!\d)|(?<!\d),", r"\s+"):
        if re.search(between, text):
            return re.split(between, text)
    return text.split(",")


def _levels(text: str) -> dict[Level, float]:
    """Read ``brick timber``, or with weights ``brick=0.7 timber=0.3``."""
    parts = [part.strip() for part in _split_levels(_tidy(text)) if part.strip()]
    if not any("=" in part for part in parts):
        parts = [f"{part}=1" for part in parts]
    if not parts or not all("=" in part for part in parts):
        raise InputError(f"'{text}' does not list levels. Write brick timber, or with weights brick=0.7 timber=0.3.")
    labels, _, weights = zip(*(part.rpartition("=") for part in parts), strict=True)
    levels = dict(zip(_typed([label.strip("\"'") for label in labels]), map(parse_value, weights), strict=True))
    if len(levels) < len(parts):
        raise InputError(f"'{text}' lists a level twice. If levels hold spaces, put semicolons between them.")
    return levels


def _typed(labels: list[str]) -> list[Level]:
    """Return numbers if all the labels are numbers, True and False if all are those, and otherwise the text."""
    if all(read_number(label, ".") is not None for label in labels):
        return [parse_value(label) for label in labels]
    if all(label.casefold() in SWITCHES for label in labels):
        return [SWITCHES[label.casefold()] for label in labels]
    return list(labels)
