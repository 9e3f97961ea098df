"""Finding the columns that a user names."""

import re
from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.base.words import suggestion

Names = str | Iterable[str]


def find_names(
    wanted: Names | None, known: Sequence[str], role: str, *, hint: str = "", only_by_name: Collection[str] = ()
) -> list[str]:
    """Look up names, forgiving letter case and stray spaces.

    Commas separate names and ``*`` stands for any text, unless a name is spelt just so. No other character is special,
    since brackets are common in names. No pattern brings in those that are ``only_by_name``.

    >>> find_names("IN:*, t [K]", ["in:a", "in:b", "T [K]", "T K"], "use")
    ['in:a', 'in:b', 'T [K]']
    """
    if wanted is None:
        return []
    exact = set(known)
    by_plain_name: dict[str, list[str]] = {}
    for name in known:
        by_plain_name.setdefault(_plain(name), []).append(name)

    def spelt(name: str) -> list[str]:
        matches = [name] if name in exact else by_plain_name.get(_plain(name), [])
        if len(matches) > 1:
            raise InputError(f"'{name}' could mean {' or '.join(matches)}. Type it with its exact letter case.")
        return matches

    found = []
    for given in map(str, [wanted] if isinstance(wanted, str) else wanted):
        for name in [given] if spelt(given) else given.split(","):
            matches = spelt(name) or _matching(name, known)
            if not matches:
                raise InputError(f"There is no column '{name}' to {role}. {suggestion(name, known)}{hint}")
            found += spelt(name) or [match for match in matches if match not in only_by_name]
    return list(dict.fromkeys(found))


def find_columns(wanted: Names | None, table: pd.DataFrame, role: str, only_by_name: Collection[str] = ()) -> list[str]:
    """Look up a table's columns as :func:`find_names` does."""
    lines_were_skipped = table.index.name == "line" and len(table) > 0 and table.index[0] > 2
    hint = f" If the names are on another line, give its number to {option('header_line')}."
    return find_names(
        wanted, table.columns.tolist(), role, hint=hint if lines_were_skipped else "", only_by_name=only_by_name
    )


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def _matching(pattern: str, known: Sequence[str]) -> list[str]:
    """Return the names that fit a pattern. Letter case counts, unless nothing fits then."""
    if "*" not in pattern:
        return []
    first, *middle, last = map(re.escape, pattern.strip().split("*"))
    # Atomic groups never backtrack, so many stars cost no more than one.
    expression = first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}"
    exact = [name for name in known if re.fullmatch(expression, name, re.DOTALL)]
    return exact or [name for name in known if re.fullmatch(expression, name, re.DOTALL | re.IGNORECASE)]
