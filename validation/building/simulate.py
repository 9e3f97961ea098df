"""Run the office's design in EnergyPlus: python -m validation.building.simulate

It takes about two core-hours, resumes where it stopped, and skips the runs that are stored already. To rerun them
all, delete the stored files first.
"""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from joblib.externals.loky import get_reusable_executor

import pyglmsens as gs
from pyglmsens.data import office
from validation.building.energyplus import annual_energy

WHOLE_YEARS = Path(__file__).with_name("whole_years.csv")
_BATCH = 200  # EnergyPlus leaks memory, so workers are replaced after this many runs


def simulate(design: pd.DataFrame, stored: Path, whole_year: bool) -> None:
    """Store only the outputs, in the design's order: the inputs follow from the seed."""
    outputs = list(pd.read_csv(stored, float_precision="round_trip").energy_mwh) if stored.exists() else []
    while len(outputs) < len(design):
        batch = design.iloc[len(outputs) : len(outputs) + _BATCH]
        with tempfile.TemporaryDirectory() as scratch:
            runs = gs.run(partial(annual_energy, whole_year=whole_year), batch, Path(scratch) / "runs.csv")
        if runs.run_error.notna().any():
            raise RuntimeError(runs.run_error.dropna().iloc[0])
        outputs += list(runs.energy_mwh.round(6))
        gs.write_table(pd.DataFrame({"energy_mwh": outputs}), stored)
        get_reusable_executor().shutdown()
        print(f"{stored.name}: {len(outputs)} of {len(design)} runs", flush=True)


if __name__ == "__main__":
    design = office.design(gs.InputSpace(office.ranges()))
    simulate(design.head(50), WHOLE_YEARS, whole_year=True)
    simulate(design, office.OUTPUTS, whole_year=False)
