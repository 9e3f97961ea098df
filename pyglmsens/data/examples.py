"""The example behind ``pyglmsens demo``."""

import numpy as np
import pandas as pd

DESCRIPTION = (
    "Demo data: 400 generated runs of a building-like formula with 190 inputs. They come from no real simulator."
)
RESPONSE = "energy_kwh_m2"

# Range, and the change in the response from its low end to its high end.
_BUILDING = {
    "heating_setpoint": (19, 23, 24.0),
    "infiltration_ach": (0.1, 0.6, 19.0),
    "window_u_value": (1.2, 3.0, 13.0),
    "cooling_setpoint": (23, 27, -10.0),
    "lighting_w_m2": (6, 12, 8.0),
    "wall_insulation_m": (0.05, 0.25, -6.0),
    "window_solar_gain": (0.25, 0.65, 4.0),
    "roof_insulation_m": (0.1, 0.3, -1.5),
    "ground_reflectance": (0.1, 0.3, 0.0),
    "wall_density": (1400, 2200, 0.0),
}
_ZONE = {"equipment_w_m2": (5, 15), "people_per_m2": (0.03, 0.1), "furniture_kg_m2": (10, 50)}
_SERVER_ROOMS = {"zone07_equipment_w_m2": 5.0, "zone31_equipment_w_m2": 3.0}


def demo_runs() -> pd.DataFrame:
    """Return a Latin hypercube of runs in which ten inputs matter."""
    random, n = np.random.RandomState(1), 400
    zones = {f"zone{k:02}_{name}": span for k in range(1, 61) for name, span in _ZONE.items()}
    inputs = _BUILDING | {name: (*span, _SERVER_ROOMS.get(name, 0.0)) for name, span in zones.items()}
    low, high, swing = np.array(list(inputs.values())).T
    shares = (random.uniform(size=(n, len(inputs))).argsort(axis=0) + random.uniform(size=(n, len(inputs)))) / n
    energy = 120 + (shares - 0.5) @ swing + 6 * (shares[:, 0] - 0.5) * (shares[:, 1] - 0.5) + random.normal(0, 0.5, n)
    runs = pd.DataFrame(low + shares * (high - low), columns=list(inputs))
    return pd.concat([runs, pd.Series(energy, name=RESPONSE)], axis=1)
