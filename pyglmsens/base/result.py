"""The base of all results."""

from pathlib import Path
from typing import Any

import numpy as np

from pyglmsens.base.output import FilePath
from pyglmsens.base.summary import Summary


class Result:
    """A frozen result: its arrays are read-only, and ``summary`` decides how it is shown."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def plot(self, *, ax: Any = None, **options: Any) -> Any:
        """Draw the result's main figure.

        Parameters
        ----------
        ax : Axes, optional
        **options
            Those of its function in ``gs.plots``.

        Returns
        -------
        Axes, or a list of them

        Examples
        --------
        >>> import pyglmsens as gs
        >>> cell = gs.datasets.pin_cell(runs=50)
        >>> ax = gs.glmnet(cell.X, cell.y).plot()
        """
        from pyglmsens.present.plots import plot

        return plot(self, ax=ax, **options)

    def to_r(self, folder: FilePath, *, overwrite: bool = False) -> Path:
        """Write the data and an R script that reproduces this result and checks it.

        Parameters
        ----------
        folder : str or Path
        overwrite : bool
            Whether files that are already there may be replaced.

        Returns
        -------
        Path
            The script, for ``Rscript``.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> cell = gs.datasets.pin_cell(runs=50)
        >>> gs.cv_glmnet(cell.X, cell.y, seed=1).to_r("replay").name
        'reproduce.R'
        """
        from pyglmsens.present.r_export import export

        return export(self, folder, overwrite)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
