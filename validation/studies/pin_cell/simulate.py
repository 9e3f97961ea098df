"""Run the pin cell's designs in OpenMC: python -m validation.studies.pin_cell.simulate

It needs conda-forge's openmc, and OPENMC_CROSS_SECTIONS set to a library such as docs/pin-cell.md describes. It takes
about three core-hours, and skips the runs that are stored already. To rerun them all, delete the stored files first.
"""

import pandas as pd

from pyglmsens.datasets import triga
from validation.studies.pin_cell import differences
from validation.studies.pin_cell.model import multiplication
from validation.studies.stored_runs import complete


def _with_settings(design: pd.DataFrame, batches: int) -> pd.DataFrame:
    """Give each run its own noise. OpenMC takes a few consecutive seeds for its streams, hence the tens."""
    return design.assign(batches=batches, seed=10 * (10_000 * len(design) + design.index))


if __name__ == "__main__":
    for runs, batches in {triga.REFERENCE_RUNS: 60, **dict.fromkeys(triga.SMALL_RUNS, 80)}.items():
        complete(multiplication, _with_settings(triga.design(runs), batches), triga.outputs(runs))
    steps = differences.design()
    complete(multiplication, _with_settings(steps.assign(**differences.FIXED), 2000), differences.OUTPUTS)
