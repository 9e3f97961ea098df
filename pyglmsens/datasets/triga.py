"""The 23 uncertain inputs of a TRIGA pin cell, and the designs on which it was simulated."""

from pathlib import Path

import pandas as pd

from pyglmsens.experiment.sampling import sample
from pyglmsens.experiment.space import InputSpace

SPREAD = 0.15  # each input is uniform within this share of its nominal value
REFERENCE_RUNS = 2000
SMALL_RUNS = (50, 100, 150, 200, 250, 299)
CHECKSUMS = {
    2000: "ec0e048ecd46bef8ceeb0a1cfb81970a530b714a907fe9ea70641a3ff07b6c6c",
    50: "de340a7e6620f0f5d6069e3791e65ca7852c4f2e7c11b7d576398b652676cf27",
    100: "f69069626d1dd62db0479ef0879c315b96b41415357f541ad40534dfa866fa67",
    150: "49af5904daee2140d10127dd1ead2dedf7bcf9188a7e05c3afa06dac9c82cabd",
    200: "218d9a22289e0b3d6928e5e01ba3cfeaf585ec4ae9aeb59b87b40c860d1ff3c8",
    250: "a7f9fa04179841f887e00a6acdb35a79bf3488111ce4a5a5b8fb8547019de826",
    299: "61a34aaa5dbec452c43649e806e765ddaa9571f849dd5bd01e11d96b98169be2",
}

# Thicknesses and not radii, so that no sample makes two layers overlap. Shares of an element are by mass, and of an
# isotope by atoms.
NOMINAL = {
    "rod_radius_cm": 0.285,
    "inner_gap_cm": 0.0325,
    "fuel_thickness_cm": 1.5,
    "outer_gap_cm": 0.005,
    "clad_thickness_cm": 0.051,
    "water_thickness_cm": 0.3015,
    "rod_density_g_cm3": 6.5,
    "fuel_density_g_cm3": 7.2,
    "gap_density_g_cm3": 0.0001,
    "clad_density_g_cm3": 7.9,
    "water_density_g_cm3": 0.998,
    "uranium_share": 0.3,
    "enrichment": 0.197,
    "hydrogen_per_zirconium": 1.6,
    "erbium_share": 0.009,
    "oxygen_share": 0.001,
    "chromium_share": 0.19,
    "er166_share": 0.335,
    "er167_share": 0.229,
    "fuel_zr91_share": 0.112,
    "rod_zr91_share": 0.112,
    "cr53_share": 0.095,
    "fe54_share": 0.058,
}


def inputs() -> InputSpace:
    return InputSpace({name: (value * (1 - SPREAD), value * (1 + SPREAD)) for name, value in NOMINAL.items()})


def design(runs: int) -> pd.DataFrame:
    """Rebuild the Latin hypercube of this size that was simulated."""
    return sample(inputs(), runs, seed=runs)


def outputs(runs: int) -> Path:
    return Path(__file__).with_name("stored") / f"pin_cell_{runs}.csv"
