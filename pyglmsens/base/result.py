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
        """Draw the result's main figure, on ``ax`` if given, and return the axes."""
        from pyglmsens.present.plots import plot

        return plot(self, ax=ax, **options)

    def to_r(self, folder: FilePath, *, overwrite: bool = False) -> Path:
        """Write the data and an R script that reproduces this result and checks it. Return the script's path."""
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
