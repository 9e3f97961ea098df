"""Small pieces of sentences."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def listed(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, counting those that do not fit."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def in_words(items: Sequence[str]) -> str:
    """Join items as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that points from an unknown name to the known ones."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {listed(known, 12)}."


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
