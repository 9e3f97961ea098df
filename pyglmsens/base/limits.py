"""The size limits. Each is checked before the memory is asked for."""

from pyglmsens.base.errors import InputError

MOST_CELLS = 250_000_000  # 2 GB of numbers; a fit needs about three times that
MOST_TERMS = 1_000_000
MOST_LAMBDAS = 100_000
MOST_FILE_BYTES = 1_000_000_000  # of text, which takes about ten times that to read


def require_room(cells: int, what: str, cure: str) -> None:
    """Refuse an array of more than ``MOST_CELLS`` numbers."""
    if cells > MOST_CELLS:
        raise InputError(
            f"{what} would take {cells:,} numbers ({8e-9 * cells:,.1f} GB), and the limit is {MOST_CELLS:,}. {cure}"
        )
