"""Small pieces of sentences."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from unicodedata import combining, normalize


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


def collation_key(text: str) -> tuple[list[tuple[int, str]], str, str]:
    """Sort text as R does in ordinary locales: by its letters, then their accents, and only then lower case first.

    >>> sorted(["Pass", "fail", "pass", "2", "_x"], key=collation_key)
    ['_x', '2', 'fail', 'pass', 'Pass']
    """
    folded = normalize("NFKD", text).casefold()
    unaccented = [character for character in folded if not combining(character)]
    # Punctuation comes before digits, and digits before letters.
    letters = [(character.isalnum() + character.isalpha(), character) for character in unaccented]
    return letters, folded, text.swapcase()
