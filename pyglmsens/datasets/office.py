"""The 1106 uncertain inputs of a generated ten-storey office. Each is uniform between its two values."""

from pathlib import Path

import pandas as pd

from pyglmsens.experiment.sampling import sample
from pyglmsens.experiment.space import InputSpace

RUNS, SEED = 8000, 2017
CHECKSUM = "8eeb49f8f8a281695cca02788c99f611ccca33745dd52b1c8799f04d2ab43291"
OUTPUTS = Path(__file__).with_name("stored") / "building.csv"

STOREYS = range(1, 11)
# Each storey is a three by three grid of zones, listed here by row from the south-west.
ZONES = ("sw", "s", "se", "w", "core", "e", "nw", "n", "ne")

_BUILDING = {
    "orientation_deg": (-15, 15),
    "ground_reflectance": (0.15, 0.3),
    "ground_temperature_c": (16, 20),
    "wall_insulation_m": (0.07, 0.1),
    "insulation_conductivity_w_mk": (0.033, 0.042),
    "wall_concrete_m": (0.12, 0.18),
    "wall_solar_absorptance": (0.5, 0.8),
    "roof_insulation_m": (0.12, 0.18),
    "roof_solar_absorptance": (0.4, 0.8),
    "ground_insulation_m": (0.03, 0.08),
    "slab_thickness_m": (0.1, 0.16),
    "concrete_density_kg_m3": (2000, 2400),
    "concrete_conductivity_w_mk": (1.4, 2.0),
    "partition_resistance_m2k_w": (0.15, 0.4),
    "window_u_w_m2k": (2.2, 2.6),
    "window_solar_gain": (0.36, 0.44),
    "infiltration_factor": (0.9, 1.1),
    "heating_setpoint_c": (20.5, 21.5),
    "heating_setback_c": (15, 17),
    "cooling_setpoint_c": (24.5, 25.5),
    "cooling_setback_c": (28, 30),
    "heat_recovery": (0.45, 0.55),
    "boiler_efficiency": (0.84, 0.9),
    "chiller_cop": (3.0, 3.4),
    "weekend_occupancy": (0.05, 0.15),
    "equipment_latent_fraction": (0.0, 0.04),
}
_STOREY = {"night_lighting_fraction": (0.02, 0.25), "night_equipment_fraction": (0.15, 0.55)}
_ZONE = {
    "lighting_w_m2": (5, 15),
    "equipment_w_m2": (5, 20),
    "people_per_m2": (0.03, 0.09),
    "activity_w": (100, 140),
    "ventilation_l_s_person": (7, 13),
    "infiltration_ach": (0.1, 0.5),
    "heating_offset_k": (-1.5, 1.5),
    "cooling_offset_k": (-1.5, 1.5),
    "furniture_m2_per_m2": (0.5, 2.0),
    "equipment_radiant_fraction": (0.2, 0.5),
}
_FACADE = {"glazed_fraction": (0.25, 0.6), "window_u_factor": (0.75, 1.25)}


def zone_name(storey: int, zone: str) -> str:
    return f"f{storey:02}_{zone}"


def ranges() -> dict[str, tuple[float, float]]:
    found: dict[str, tuple[float, float]] = dict(_BUILDING)
    for storey in STOREYS:
        found |= {f"f{storey:02}_{name}": span for name, span in _STOREY.items()}
        for zone in ZONES:
            own = _ZONE if zone == "core" else _ZONE | _FACADE
            found |= {f"{zone_name(storey, zone)}_{name}": span for name, span in own.items()}
    return found


def design(inputs: InputSpace) -> pd.DataFrame:
    """Rebuild the Latin hypercube that was simulated."""
    return sample(inputs, RUNS, seed=SEED)
