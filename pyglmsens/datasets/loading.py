"""Loading the stored runs.

Only the outputs are stored. The inputs are rebuilt from a seed, and checked against the design that was simulated.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.words import listed
from pyglmsens.datasets import office, triga
from pyglmsens.experiment.space import InputSpace


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Stored runs of a real simulator.

    Attributes
    ----------
    X : DataFrame
        A row for each run and a column for each input.
    y : Series
        The response.
    inputs : InputSpace
        The distributions that X was drawn from.
    description : str

    Examples
    --------
    >>> import pyglmsens as gs
    >>> print(gs.datasets.pin_cell(runs=50).description)
    50 OpenMC 0.16.0 runs of a TRIGA pin cell, ...
    """

    X: pd.DataFrame
    y: pd.Series
    inputs: InputSpace
    description: str

    def __repr__(self) -> str:
        return self.description


def checksum(design: pd.DataFrame) -> str:
    """Hash a design in single precision, so that a last digit that rounds another way does not count."""
    return hashlib.sha256(np.ascontiguousarray(design, "<f4").data).hexdigest()


def _verified(design: pd.DataFrame, expected: str) -> pd.DataFrame:
    if checksum(design) != expected:
        raise RuntimeError("The rebuilt inputs are not those that were simulated. Reinstall pyglmsens.")
    return design


def building() -> Dataset:
    """Return EnergyPlus runs of a ten-storey office with 1106 uncertain inputs, and its annual energy use.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pyglmsens as gs
    >>> gs.datasets.building().X.shape
    (8000, 1106)
    """
    inputs = InputSpace(office.ranges())
    y = pd.read_csv(office.OUTPUTS).energy_mwh
    description = (
        f"{len(y)} EnergyPlus 25.2 runs of a generated ten-storey office in Chicago (TMY3 weather), with "
        f"{len(inputs.names)} uncertain inputs from a Latin hypercube. energy_mwh is the energy bought for lighting, "
        "equipment, heating and cooling, simulated for a week of each season and scaled to a year."
    )
    design = _verified(office.design(inputs), office.CHECKSUM)
    return Dataset(X=design, y=y, inputs=inputs, description=description)


def pin_cell(*, runs: int = triga.REFERENCE_RUNS) -> Dataset:
    """Return OpenMC runs of a TRIGA pin cell with 23 uncertain inputs, and its multiplication factor k.

    Parameters
    ----------
    runs : 50, 100, 150, 200, 250, 299 or 2000
        Each size is a separate Latin hypercube.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pyglmsens as gs
    >>> gs.datasets.pin_cell(runs=100).X.shape
    (100, 23)
    """
    if runs not in triga.CHECKSUMS:
        raise InputError(f"No design has {runs!r} runs. Choose from: {listed(sorted(triga.CHECKSUMS))}.")
    outputs = pd.read_csv(triga.outputs(int(runs)))
    description = (
        f"{len(outputs)} OpenMC 0.16.0 runs of a TRIGA pin cell, with 6 geometric and 17 material inputs from a Latin "
        f"hypercube within {triga.SPREAD:.0%} of their nominal values. k is the lattice's multiplication factor, with "
        f"Monte Carlo noise of {outputs.k_sd.mean():.4f}. The cross sections mix ENDF/B-VII.1, FENDL-3.1d, JENDL-3.3 "
        "and TENDL-2019 at 294 K, and suit no safety calculation."
    )
    design = _verified(triga.design(int(runs)), triga.CHECKSUMS[runs])
    return Dataset(X=design, y=outputs.k, inputs=triga.inputs(), description=description)
