"""Run the office's design in EnergyPlus: python -m validation.studies.building.simulate

It takes about two core-hours, resumes where it stopped, and skips the runs that are stored already. To rerun them
all, delete the stored files first.
"""

from functools import partial
from pathlib import Path

import pyglmsens as gs
from pyglmsens.datasets import office
from validation.studies.building.energyplus import annual_energy
from validation.studies.stored_runs import complete

WHOLE_YEARS = Path(__file__).with_name("whole_years.csv")

if __name__ == "__main__":
    design = office.design(gs.InputSpace(office.ranges()))
    complete(partial(annual_energy, whole_year=True), design.head(50), WHOLE_YEARS)
    complete(annual_energy, design, office.OUTPUTS)
