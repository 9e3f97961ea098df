"""Runs of real simulators that come with the package.

Only the outputs are stored. The inputs are rebuilt from a seed, and checked against the design that was simulated.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyglmsens.data import office
from pyglmsens.data.space import InputSpace


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    X: pd.DataFrame
    y: pd.Series
    inputs: InputSpace
    description: str

    def __repr__(self) -> str:
        return self.description


def checksum(design: pd.DataFrame) -> str:
    """Hash a design in single precision, so that a last digit that rounds another way does not count."""
    return hashlib.sha256(np.ascontiguousarray(design, "<f4").data).hexdigest()


def building() -> Dataset:
    """Return EnergyPlus runs of a ten-storey office with 1106 uncertain inputs, and its annual energy use."""
    inputs = InputSpace(office.ranges())
    design, y = office.design(inputs), pd.read_csv(office.OUTPUTS).energy_mwh
    if checksum(design) != office.CHECKSUM:
        raise RuntimeError("The rebuilt inputs are not those that were simulated. Reinstall pyglmsens.")
    description = (
        f"{len(y)} EnergyPlus 25.2 runs of a generated ten-storey office in Chicago (TMY3 weather), with "
        f"{design.shape[1]} uncertain inputs from a Latin hypercube. energy_mwh is the energy bought for lighting, "
        "equipment, heating and cooling, simulated for a week of each season and scaled to a year."
    )
    return Dataset(design.head(len(y)), y, inputs, description)
