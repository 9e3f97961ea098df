"""Notes that results carry, and the wording of options in any message."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import Self


class Kind(Enum):
    """What a note is about. Code asks for the kind, and never reads the words."""

    AS_ASKED = auto()  # something was left out because the caller said so
    DATA = auto()  # something was found in the runs
    BLOCKS = auto()  # dependent runs were found
    REDUNDANCY = auto()  # constant or aliased columns
    FIT = auto()  # a limit of the method or of this fit
    RESIDUALS = auto()  # a general test says that the residuals have some shape


class Note(str):
    """A sentence that knows its kind. To users it is an ordinary string."""

    kind: Kind

    def __new__(cls, text: str, kind: Kind = Kind.DATA) -> Self:
        note = super().__new__(cls, text)
        note.kind = kind
        return note


def without(notes: Iterable[Note], kind: Kind) -> tuple[Note, ...]:
    return tuple(note for note in notes if note.kind is not kind)


_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_ANY_VALUE = object()


@contextmanager
def worded_as_flags() -> Iterator[None]:
    """Make messages name the command line's flags in place of Python's options."""
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def option(name: str, value: object = _ANY_VALUE, *, flag: str | None = None) -> str:
    """Spell an option as the caller would type it. ``flag`` is the command line's name for it, if that differs.

    >>> option("header_line", 0), option("ignore")
    ('header_line=0', 'ignore=')
    >>> with worded_as_flags():
    ...     option("header_line", 0), option("ignore", ["a", "b"]), option("interactions", True)
    ('--header-line 0', '--ignore a,b', '--interactions')
    """
    if not _ON_COMMAND_LINE.get():
        return f"{name}=" if value is _ANY_VALUE else f"{name}={value!r}"
    spelt = "--" + (flag or name).replace("_", "-")
    if value is _ANY_VALUE or value is True:
        return spelt
    return f"{spelt} {_as_typed(value)}"


def _as_typed(value: object) -> str:
    if value is False or value == []:
        return "none"
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    is_plain = all(character.isalnum() or character in "_-+.,=:/" for character in text)
    # Double quotes are the only ones that both POSIX shells and cmd.exe understand.
    return text if is_plain else f'"{text}"'
