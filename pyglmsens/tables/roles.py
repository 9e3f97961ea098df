"""Which columns of a table are the inputs, which the responses, and which have another role."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Kind, Note, option
from pyglmsens.base.output import FilePath
from pyglmsens.base.words import listed
from pyglmsens.tables.failures import Code
from pyglmsens.tables.labels import empty_and_labels
from pyglmsens.tables.names import Names, find_columns

OTHER_ROLES = ("blocks", "weights", "offset")
_INPUT_PREFIX = "in:"
_OUTPUT_PREFIX = "out:"


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """What the caller says of the columns. The last three are a column's name, or a value for each run."""

    inputs: Names | None = None
    ignore: Names | None = None
    responses: pd.DataFrame | FilePath | None = None
    failed: Code | Iterable[Code] | None = None
    blocks: str | ArrayLike | Literal[False] | None = None
    weights: str | ArrayLike | None = None
    offset: str | ArrayLike | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Roles:
    """The names of a table's columns, by role."""

    inputs: list[str]
    responses: list[str]
    ignored: list[str]
    others: dict[str, str]  # the column that gives the blocks, the weights or the offset
    asked_inputs: list[str] | None  # as the caller wrote them, patterns and all
    are_inputs_stated: bool  # by the caller or by their names, and not just what was left
    notes: tuple[Note, ...]

    def options_for(self, response: str, candidates: list[str]) -> dict[str, Any]:
        """Return the options that give these inputs to one of the responses alone."""
        others = [name for name in self.responses if name != response and name in candidates]
        is_joint = response not in self.responses
        ignored = self.ignored if is_joint else [*self.ignored, *others]
        return {"inputs": self.asked_inputs, "ignore": ignored or None, **self.others}


def assign_roles(table: pd.DataFrame, candidates: list[str], responses: list[str], selection: Selection) -> Roles:
    """Choose the inputs. Unless the caller lists them, they are the ``candidates`` that have no other role."""
    others = _other_roles(table, selection)
    ignored = find_columns(selection.ignore, table, "ignore")
    notes = [Note(f"Ignored as asked: {listed(ignored)}.", Kind.AS_ASKED)] if ignored else []
    taken = {*ignored, *responses}
    free = _in_order(table, set(candidates) - taken - set(others.values()))
    empty, labels = empty_and_labels(table[free])
    usable = _in_order(table, set(free) - {*empty, *labels})

    asked = None
    if selection.inputs is not None:
        asked = [selection.inputs] if isinstance(selection.inputs, str) else list(map(str, selection.inputs))
        marked = {name for name in free if _has_prefix(name, _INPUT_PREFIX)} - set(empty)
        only_by_name = set(table.columns) - set(usable) - marked
        inputs = _in_order(table, set(find_columns(asked, table, "use as an input", only_by_name)) - taken)
    elif inputs := [name for name in free if _has_prefix(name, _INPUT_PREFIX) and name not in empty]:
        if unmarked := _in_order(table, set(free) - set(inputs)):
            notes.append(Note(f"The inputs are the columns marked {_INPUT_PREFIX}. Left out: {listed(unmarked)}."))
    else:
        outputs = [name for name in usable if _has_prefix(name, _OUTPUT_PREFIX)]
        inputs = _in_order(table, set(usable) - set(outputs))
        notes += _left_out(empty=empty, labels=labels, outputs=outputs)
    return Roles(
        inputs=inputs,
        responses=responses,
        ignored=ignored,
        others=others,
        asked_inputs=asked,
        are_inputs_stated=asked is not None or any(_has_prefix(name, _INPUT_PREFIX) for name in inputs),
        notes=tuple(notes),
    )


def _in_order(table: pd.DataFrame, names: set[str]) -> list[str]:
    return [name for name in table.columns.tolist() if name in names]


def _has_prefix(name: str, prefix: str) -> bool:
    return name.casefold().startswith(prefix)


def _other_roles(table: pd.DataFrame, selection: Selection) -> dict[str, str]:
    named = {}
    for role in OTHER_ROLES:
        if isinstance(given := getattr(selection, role), str):
            found = find_columns(given, table, f"use as the {role}")
            if len(found) > 1:
                raise InputError(f"{option(role)} takes one column; got {listed(found)}.")
            named[role] = found[0]
    return named


def _left_out(*, empty: list[str], labels: list[str], outputs: list[str]) -> list[Note]:
    notes = []
    if empty:
        notes.append(Note(f"Empty, so left out: {listed(empty)}."))
    if labels:
        notes.append(
            Note(f"Left out as run numbers or labels: {listed(labels)}. To use one, name it among the inputs.")
        )
    if outputs:
        notes.append(Note(f"Left out as outputs, being marked {_OUTPUT_PREFIX} {listed(outputs)}."))
    return notes
