"""Several responses side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pyglmsens.present.plots.canvas import COLOURS, GREY, checked, label, panel
from pyglmsens.study.several import Studies

_LEAST_SHARE = 0.005  # of some response, for an input to have a colour of its own
_MOST_LABELS = 30
_FEW_RESPONSES = 4


@checked
def plot_responses(studies: Studies, *, ax: Axes | None = None, top: int = 7) -> Axes:
    """Draw the leading inputs' shares of the variance, stacked, along the responses.

    Shares that include interactions can add up to more than 100%.

    Parameters
    ----------
    studies : Studies
    ax : Axes, optional
    top : int
        How many inputs have a colour of their own.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pyglmsens as gs
    >>> runs = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    >>> series = {f"t{t}": runs.a + t * runs.b for t in range(5)}
    >>> ax = gs.plots.plot_responses(gs.analyze(runs.assign(**series), "t*", n_boot=0, seed=1))
    """
    studies.require_shares()
    shares = studies.by_response("share").loc[studies.table.index]
    leaders = shares[shares.max(axis=1) >= _LEAST_SHARE].head(top)
    ax = panel(ax, (8, 4.2))
    places = np.arange(len(studies))
    width = 0.8 if len(places) <= _MOST_LABELS else 1.0
    layers = [
        (label(name, 24), row.to_numpy(), COLOURS[k % len(COLOURS)]) for k, (name, row) in enumerate(leaders.iterrows())
    ]
    others = shares.drop(leaders.index).sum().to_numpy()
    unexplained = np.clip([1 - study.cv_r2 for study in studies.values()], 0, 1)
    layers += [
        layer
        for layer in (("other inputs", others, GREY), ("unexplained", unexplained, "#E3E7EC"))
        if layer[1].max() >= _LEAST_SHARE
    ]
    bottom = np.zeros(len(places))
    bars = []
    for _, heights, colour in layers:
        bars.append(ax.bar(places, heights, width, bottom=bottom, color=colour))
        bottom = bottom + heights
    labelled = places[:: -(-len(places) // _MOST_LABELS)]
    names = [label(name, 22) for name in studies]
    upright = sum(map(len, names)) > 60
    ax.set_xticks(labelled, [names[k] for k in labelled], rotation=90 if upright else 0, fontsize=8)
    margin = max(0.6, (_FEW_RESPONSES - len(places)) / 2 + 0.6)
    ax.set(xlim=(-margin, len(places) - 1 + margin), ylabel="Share of the variance")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(
        bars[::-1],
        [layer[0] for layer in layers[::-1]],
        fontsize=8,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    return ax
