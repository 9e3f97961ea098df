"""What every plot shares."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast, get_args

import numpy as np
from matplotlib.axes import Axes

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import printable

Plot = TypeVar("Plot", bound=Callable[..., Any])

# Okabe and Ito's colours, which stay distinct in colour blindness.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
GREY = "#9AA3AE"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, "#000000", "#8C6D31")
_FEWEST_ROWS = 4  # of room, so that one bar does not fill a plot


def panels(ax: Any, rows: int, columns: int, size: tuple[float, float]) -> list[Axes]:
    """Return the caller's axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(rows, columns, figsize=size, layout="constrained")[1]
    found = list(np.ravel(np.asarray(ax, dtype=object)))
    if len(found) != rows * columns:
        raise InputError(f"This plot has {rows * columns} panels, so ax must hold that many axes; got {len(found)}.")
    for one in found:
        one.spines[["top", "right"]].set_visible(False)
    return found


def panel(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    return panels(ax, 1, 1, size)[0]


def label(name: object, most: int = 34) -> str:
    """Shorten a name in the middle, since both ends tell names apart, and keep ``$`` from starting mathematics."""
    text = printable(str(name))
    if len(text) > most:
        text = text[: most // 2] + "…" + text[-(most - most // 2 - 1) :]
    return text.replace("$", r"\$")


def name_rows(ax: Axes, names: Iterable[object]) -> Any:
    """Label rows from the top down, and return their positions."""
    labels = [label(name) for name in names]
    rows = np.arange(len(labels))
    ax.set_yticks(rows, labels, fontsize=9)
    ax.set_ylim(max(len(labels), _FEWEST_ROWS) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return rows


def height_for(rows: int) -> float:
    return 1.1 + 0.22 * max(rows, 5)


def count_title(ax: Axes, shown: int, total: int, noun: str) -> None:
    if shown < total:
        ax.set_title(f"The first {shown} of {total} {noun}", fontsize=9, loc="left")


def scatter(ax: Axes, x: Any, y: Any) -> None:
    crowded = len(x) > 500
    ax.plot(x, y, ".", color=BLUE, markersize=3 if crowded else 6, alpha=0.45 if crowded else 0.7, markeredgewidth=0)


def checked(plot: Plot) -> Plot:
    """Make a plot refuse a result of another type than its annotation names, and say which it takes."""
    wanted = next(iter(plot.__annotations__.values()))

    @wraps(plot)
    def guarded(result: object, *others: Any, **options: Any) -> Any:
        if not isinstance(result, wanted):
            kinds = " or ".join(kind.__name__ for kind in get_args(wanted) or [wanted])
            hint = (
                " A study's fit is study.fit, and its stages are .initial and .cv." if hasattr(result, "cv_r2") else ""
            )
            raise InputError(f"{plot.__name__} draws a {kinds}, not a {type(result).__name__}.{hint}")
        return plot(result, *others, **options)

    return cast(Plot, guarded)
