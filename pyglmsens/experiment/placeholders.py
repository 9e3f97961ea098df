"""Placeholders such as ``{{radius}}`` and ``{{radius:10.4f}}``, in a template or a command."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import suggestion
from pyglmsens.problem.columns import cell
from pyglmsens.tables.journal import RUN

PLACEHOLDER = re.compile(r"\{\{([^{}\n]+)\}\}")


def values_of(row: pd.Series) -> dict[str, object]:
    """Return what placeholders can name: the inputs, and the run's number."""
    return {RUN: row.name, **row.to_dict()}


def filled(text: str, values: Mapping[str, object]) -> str:
    """Replace every placeholder, in one pass, so that a value is never read as one."""

    def value(found: re.Match[str]) -> str:
        name, style = _name_and_style(found[1], values)
        return format(values[name], style)

    return PLACEHOLDER.sub(value, text)


def checked_names(text: str, where: str, design: pd.DataFrame) -> set[str]:
    """Return the inputs that a text names, having made sure that every run can fill it."""
    known = {RUN, *design.columns}
    used = set()
    for inside in dict.fromkeys(PLACEHOLDER.findall(text)):
        name, style = _name_and_style(inside, known)
        said = f"{where} holds {{{{{inside}}}}}"
        if name not in known:
            raise InputError(f"{said}, but that is not an input. {suggestion(name, design.columns)}")
        column = design[name] if name in design else pd.Series([1])
        if column.isna().any():
            raise InputError(f"{said}, but {cell(name, column.index, column.isna().argmax())} is empty. Fill it in.")
        for example in (column if column.dtype.kind == "O" else column.head(1)).tolist():
            try:
                format(example, style)
            except (TypeError, ValueError) as error:
                raise InputError(f"{said}, but {example!r} cannot be written in that format ({error}).") from error
        used.add(name)
    return used - {RUN}


def _name_and_style(inside: str, known: Collection[str]) -> tuple[str, str]:
    """A name may itself hold a colon, as in ``in:radius``."""
    inside = inside.strip()
    name, _, style = inside.rpartition(":")
    if inside not in known and name.strip() in known:
        return name.strip(), style
    return inside, ""
