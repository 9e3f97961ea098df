"""From whatever a simulator returns or raises to one entry of the runner's file."""

import dataclasses
import math
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pyglmsens.base.words import listed, printable
from pyglmsens.tables.journal import ERROR, RUN, SECONDS
from pyglmsens.tables.numbers import read_number

Simulator: TypeAlias = Callable[[pd.Series], object]

LONGEST_REASON = 500  # characters
_SEPARATORS_AND_QUOTES = str.maketrans(',;|"', "   '")
_NO_NUMBER = re.compile(r"[+-]?(nan|inf|infinity)|\*{3,}", re.IGNORECASE)  # Fortran prints stars for an overflow


class RunError(RuntimeError):
    """A run failed, for a reason that the message gives in full."""


@dataclasses.dataclass(frozen=True)
class Entry:
    run: int  # the row of the design, from 1
    outputs: dict[str, float]
    error: str  # empty unless the run failed
    seconds: float


def evaluate(simulator: Simulator, row: pd.Series) -> Entry:
    """Make the run whose number is the row's name. A failure is an entry like any other."""
    run = int(row.name)
    taken = {RUN, ERROR, SECONDS, *map(tidy_name, row.index)}
    start = time.perf_counter()
    try:
        outputs = _named_outputs(simulator(row), taken)
    except RunError as failure:
        return failed_entry(run, str(failure), time.perf_counter() - start)
    except (Exception, SystemExit) as failure:
        return failed_entry(run, f"{type(failure).__name__}: {failure}", time.perf_counter() - start)
    seconds = time.perf_counter() - start
    if not_finite := [name for name, value in outputs.items() if not math.isfinite(value)]:
        entry = failed_entry(run, f"No finite value of {listed(not_finite)}", seconds)
        return dataclasses.replace(entry, outputs=outputs | dict.fromkeys(not_finite, math.nan))
    return Entry(run, outputs, "", seconds)


def failed_entry(run: int, reason: str, seconds: float) -> Entry:
    # One line of plain ASCII that needs no quoting, so that the file stays readable wherever a crash cuts it.
    line = " ".join(reason.translate(_SEPARATORS_AND_QUOTES).split())[:LONGEST_REASON]
    return Entry(run, {}, printable(line).encode("ascii", "backslashreplace").decode(), seconds)


def timed_out(seconds: float) -> str:
    return f"Timed out after {seconds:g} s"


def tidy_name(name: object) -> str:
    """Return a name as it will be read back from a file."""
    return " ".join(str(name).split())


def free_name(name: str, taken: Collection[str]) -> str:
    """An output whose name is in use is still the result of a finished run, so it is renamed and not lost."""
    while name in taken:
        name += "_out"
    return name


def _named_outputs(returned: object, taken: set[str]) -> dict[str, float]:
    if returned is None:
        raise RunError("The simulator returned None")
    parts = _parts(returned)
    if parts is None:
        items = list(_flattened(returned))
        parts = {"y": items[0] if len(items) == 1 else items}
    # Names that the simulator gave come first, so that none is displaced by a name that is made here.
    own: dict[object, str] = {}
    for key in parts:
        own[key] = free_name(tidy_name(key) or "y", taken)
        if _is_single(parts[key]):
            taken.add(own[key])
    outputs = {}
    for key, value in parts.items():
        for name, leaf in _leaves(own[key], value):
            label = name if _is_single(value) else free_name(name, taken)
            taken.add(label)
            if (number := number_in(leaf)) is not None:
                outputs[label] = number
    if not outputs:
        raise RunError("The simulator gave no number")
    return outputs


def _parts(value: Any) -> Mapping[Any, Any] | None:
    """Return the named parts of a value, if it has any."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, pd.DataFrame):
        return _parts(value.iloc[0]) if len(value) == 1 else value.to_dict("list")
    if isinstance(value, pd.Series):
        return value.to_dict() if value.index.is_unique else None
    if isinstance(value, complex | np.complexfloating):
        return {"real": value.real, "imag": value.imag}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def _is_single(value: object) -> bool:
    return not _is_sequence(value) and _parts(value) is None


def _flattened(value: Any) -> Iterator[object]:
    if not _is_sequence(value):
        yield value
        return
    for item in np.ravel(value) if hasattr(value, "ndim") else value:
        yield from _flattened(item) if _parts(item) is None else [item]


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    """Name the single values inside a value: ``T1``, ``T2`` for a sequence, and ``results.peak`` for a mapping."""
    # A Series inside a mapping is a profile, whose values are numbered.
    parts = None if isinstance(value, pd.Series) else _parts(value)
    if parts is not None:
        for key, part in parts.items():
            yield from _leaves(f"{name}.{tidy_name(key)}", part)
    elif _is_sequence(value):
        for position, item in enumerate(_flattened(value), 1):
            yield from _leaves(f"{name}{position}", item)
    else:
        yield name, value


def number_in(value: Any) -> float | None:
    """Return NaN for a number that is missing, and None for text or anything else that was never meant as one."""
    if value is None or value is pd.NA:
        return math.nan
    if isinstance(value, str):
        return math.nan if _NO_NUMBER.fullmatch(value.strip()) else read_number(value.strip(), ".")
    try:
        return float(value)
    except OverflowError:
        return math.nan
    except (TypeError, ValueError):
        return None
