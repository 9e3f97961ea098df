"""Checks of single options."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real

import numpy as np

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import suggestion


def whole_number(value: object, name: str, least: int | None = None) -> int:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole:
        raise InputError(f"{name} must be a whole number; got {value!r}.")
    number = int(value)  # type: ignore[call-overload]
    if least is not None and number < least:
        raise InputError(f"{name} must be at least {least}; got {number}.")
    return number


def real_number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}.")
    return float(value)


def positive_number(value: object, name: str) -> float:
    number = real_number(value, name)
    if number <= 0:
        raise InputError(f"{name} must be above 0; got {number}.")
    return number


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def choice(value: object, name: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{name} cannot be {value!r}. {suggestion(str(value), known)}")
    return value


def known_options(caller: str, given: Collection[str], *takers: Callable[..., object]) -> None:
    """Refuse, as Python would, an option that none of ``takers`` has, and suggest one that they do."""
    known = [option for function in takers for option in function.__kwdefaults__ or {}]
    for name in given:
        if name not in known:
            raise TypeError(f"{caller}() got an unexpected keyword argument '{name}'. {suggestion(name, known)}")
