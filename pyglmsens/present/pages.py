"""What all reports share: templates, and figures as embedded images."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from pyglmsens.base.summary import Table, number

TEMPLATES = Environment(
    loader=PackageLoader("pyglmsens.present"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["number"] = number
TEMPLATES.globals["now"] = lambda: datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")


@dataclass(frozen=True)
class Captioned:
    cells: Table
    caption: str


@dataclass(frozen=True)
class Picture:
    caption: str
    source: str  # a data URL


def picture(caption: str, draw: Callable[..., object], height: float = 3.4, grid: tuple[int, int] = (1, 1)) -> Picture:
    """Draw on fresh axes, away from pyplot and its global state."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, height), layout="constrained")
    draw(ax=figure.subplots(*grid))
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return Picture(caption, "data:image/png;base64," + base64.b64encode(image.getvalue()).decode())
