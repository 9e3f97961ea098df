"""A ten-storey office in Chicago as EnergyPlus input: 45 by 30 m, with nine zones a storey and ideal loads."""

from collections.abc import Iterator, Mapping
from itertools import product

from pyglmsens.datasets.office import STOREYS, ZONES, zone_name

Values = Mapping[str, float]
Point = tuple[float, float, float]

# The lines between zones and the height of a storey, in metres.
_X = (0, 5, 40, 45)
_Y = (0, 5, 25, 30)
_HEIGHT = 3.5
# A week from each season, each starting on a Sunday so that warm-up leaves the building as a weekend would.
WEEKS = ((1, 15), (4, 16), (7, 16), (10, 15))
METERS = (
    "InteriorLights:Electricity",
    "InteriorEquipment:Electricity",
    "Heating:EnergyTransfer",
    "Cooling:EnergyTransfer",
)


def _object(*fields: object) -> str:
    return ",".join(f"{field:.10g}" if isinstance(field, float) else str(field) for field in fields) + ";"


def _schedule(name: str, open_hours: float, closed: float, weekend: float) -> str:
    weekdays = ("For: Weekdays", "Until: 7:00", closed, "Until: 19:00", open_hours, "Until: 24:00", closed)
    others = ("For: AllOtherDays", "Until: 7:00", closed, "Until: 19:00", weekend, "Until: 24:00", closed)
    return _object("Schedule:Compact", name, "any", "Through: 12/31", *weekdays, *others)


def _settings(x: Values, whole_year: bool) -> Iterator[str]:
    yield _object("Version", "25.2")
    yield _object("Timestep", 1)
    yield _object("ConvergenceLimits", 60)
    yield _object("SimulationControl", "No", "No", "No", "No", "Yes")
    yield _object("Building", "office", x["orientation_deg"], "City", 0.5, 0.5, "MinimalShadowing", 25, 1)
    yield _object("SurfaceConvectionAlgorithm:Inside", "Simple")
    yield _object("SurfaceConvectionAlgorithm:Outside", "SimpleCombined")
    yield _object("OutputControl:Files", "No", "Yes", *["No"] * 29)  # only the meters
    yield _object("ScheduleTypeLimits", "any")
    yield _object("GlobalGeometryRules", "LowerLeftCorner", "Counterclockwise", "Relative")
    periods = [((1, 1), (12, 31))] if whole_year else [((month, day), (month, day + 6)) for month, day in WEEKS]
    for k, (first, last) in enumerate(periods):
        yield _object("RunPeriod", f"period{k}", *first, "", *last, "", "Sunday", "No", "No")
    yield _object("Site:GroundTemperature:BuildingSurface", *[x["ground_temperature_c"]] * 12)
    yield _object("Site:GroundReflectance", *[x["ground_reflectance"]] * 12)
    yield _object("Schedule:Constant", "always", "any", 1)
    yield _object("Schedule:Constant", "dual_setpoint", "any", 4)
    yield _schedule("occupied", 1, 0, x["weekend_occupancy"])
    for meter in METERS:
        yield _object("Output:Meter:MeterFileOnly", meter, "RunPeriod")


def _constructions(x: Values) -> Iterator[str]:
    concrete = x["concrete_conductivity_w_mk"], x["concrete_density_kg_m3"], 900
    insulation = x["insulation_conductivity_w_mk"], 30, 1400
    materials = {
        "cladding": (0.02, 0.7, 1600, 850, 0.9, x["wall_solar_absorptance"]),
        "membrane": (0.01, 0.2, 1100, 1400, 0.9, x["roof_solar_absorptance"]),
        "wall_concrete": (x["wall_concrete_m"], *concrete),
        "slab": (x["slab_thickness_m"], *concrete),
        "wood": (0.04, 0.15, 600, 1600),
        **{f"{part}_insulation": (x[f"{part}_insulation_m"], *insulation) for part in ("wall", "roof", "ground")},
    }
    for name, properties in materials.items():
        yield _object("Material", name, "MediumRough", *properties)
    yield _object("Material:NoMass", "stud_wall", "Smooth", x["partition_resistance_m2k_w"])
    layers = {
        "wall": ("cladding", "wall_insulation", "wall_concrete"),
        "roof": ("membrane", "roof_insulation", "slab"),
        "ground": ("ground_insulation", "slab"),
        "deck": ("slab",),
        "partition": ("stud_wall",),
        "furniture": ("wood",),
    }
    for name, outside_in in layers.items():
        yield _object("Construction", name, *outside_in)


def _surface(zone: str, part: str, kind: str, construction: str, beyond: str, corners: list[Point]) -> str:
    """``beyond`` is Outdoors, Ground, or the name of the same surface in the next zone."""
    boundary = (beyond, "") if beyond in ("Outdoors", "Ground") else ("Surface", beyond)
    exposure = ("SunExposed", "WindExposed") if beyond == "Outdoors" else ("NoSun", "NoWind")
    vertices = (value for corner in corners for value in corner)
    return _object(
        "BuildingSurface:Detailed",
        f"{zone}_{part}",
        kind,
        construction,
        zone,
        "",
        *boundary,
        *exposure,
        "",
        4,
        *vertices,
    )


def _geometry(x: Values, storey: int, column: int, row: int) -> Iterator[str]:
    place = ZONES[3 * row + column]
    low = (storey - 1) * _HEIGHT
    high = storey * _HEIGHT
    zone = zone_name(storey, place)
    plan = [(_X[column + i], _Y[row + j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
    below = ("ground", "Ground") if storey == STOREYS[0] else ("deck", f"{zone_name(storey - 1, place)}_ceiling")
    above = (
        ("Roof", "roof", "Outdoors")
        if storey == STOREYS[-1]
        else ("Ceiling", "deck", f"{zone_name(storey + 1, place)}_floor")
    )
    yield _surface(zone, "floor", "Floor", *below, [(*point, low) for point in reversed(plan)])
    yield _surface(zone, "ceiling", *above, [(*point, high) for point in plan])
    for side, (right, up) in enumerate(((0, -1), (1, 0), (0, 1), (-1, 0))):
        a = plan[side]
        b = plan[(side + 1) % 4]
        corners = [(*a, low), (*b, low), (*b, high), (*a, high)]
        if 0 <= column + right < 3 and 0 <= row + up < 3:
            beyond = f"{zone_name(storey, ZONES[3 * (row + up) + column + right])}_wall{(side + 2) % 4}"
            yield _surface(zone, f"wall{side}", "Wall", "partition", beyond, corners)
            continue
        yield _surface(zone, f"wall{side}", "Wall", "wall", "Outdoors", corners)
        # A band of glazing along 96% of the wall.
        length = 0.96 * (abs(b[0] - a[0]) + abs(b[1] - a[1]))
        height = x[f"{zone}_glazed_fraction"] * _HEIGHT / 0.96
        yield _object(
            "Window",
            f"{zone}_window{side}",
            f"{zone}_glazing",
            f"{zone}_wall{side}",
            "",
            1,
            length / 48,
            0.8,
            length,
            height,
        )


def _zone(x: Values, storey: int, column: int, row: int) -> Iterator[str]:
    zone = zone_name(storey, ZONES[3 * row + column])
    level = f"f{storey:02}"
    area = (_X[column + 1] - _X[column]) * (_Y[row + 1] - _Y[row])

    def own(name: str) -> float:
        return x[f"{zone}_{name}"]

    yield _object("Zone", zone)
    yield from _geometry(x, storey, column, row)
    if (column, row) != (1, 1):
        yield _object(
            "WindowMaterial:SimpleGlazingSystem",
            f"{zone}_glass",
            x["window_u_w_m2k"] * own("window_u_factor"),
            x["window_solar_gain"],
        )
        yield _object("Construction", f"{zone}_glazing", f"{zone}_glass")
    yield _object("InternalMass", f"{zone}_furniture", "furniture", zone, "", area * own("furniture_m2_per_m2"))
    yield _object("Schedule:Constant", f"{zone}_activity", "any", own("activity_w"))
    yield _object(
        "People",
        f"{zone}_people",
        zone,
        "occupied",
        "People",
        area * own("people_per_m2"),
        "",
        "",
        0.3,
        "",
        f"{zone}_activity",
    )
    yield _object(
        "Lights",
        f"{zone}_lights",
        zone,
        f"{level}_lighting",
        "LightingLevel",
        area * own("lighting_w_m2"),
        "",
        "",
        0,
        0.4,
        0.2,
    )
    fractions = x["equipment_latent_fraction"], own("equipment_radiant_fraction")
    yield _object(
        "ElectricEquipment",
        f"{zone}_plugs",
        zone,
        f"{level}_equipment",
        "EquipmentLevel",
        area * own("equipment_w_m2"),
        "",
        "",
        *fractions,
    )
    leaks = own("infiltration_ach") * x["infiltration_factor"]
    yield _object(
        "ZoneInfiltration:DesignFlowRate", f"{zone}_leaks", zone, "always", "AirChanges/Hour", "", "", "", leaks
    )

    for mode in ("heating", "cooling"):
        setback = x[f"{mode}_setback_c"]
        yield _schedule(f"{zone}_{mode}", x[f"{mode}_setpoint_c"] + own(f"{mode}_offset_k"), setback, setback)
    yield _object("ThermostatSetpoint:DualSetpoint", f"{zone}_setpoints", f"{zone}_heating", f"{zone}_cooling")
    yield _object(
        "ZoneControl:Thermostat",
        f"{zone}_thermostat",
        zone,
        "dual_setpoint",
        "ThermostatSetpoint:DualSetpoint",
        f"{zone}_setpoints",
    )
    # Heat recovery is modelled as ventilating with that much less outdoor air.
    fresh_air = area * own("people_per_m2") * own("ventilation_l_s_person") / 1000 * (1 - x["heat_recovery"])
    yield _object("ZoneVentilation:DesignFlowRate", f"{zone}_fresh_air", zone, "occupied", "Flow/Zone", fresh_air)
    yield _object("ZoneHVAC:IdealLoadsAirSystem", f"{zone}_loads", "", f"{zone}_supply")
    yield _object(
        "ZoneHVAC:EquipmentList",
        f"{zone}_hvac",
        "SequentialLoad",
        "ZoneHVAC:IdealLoadsAirSystem",
        f"{zone}_loads",
        1,
        1,
    )
    yield _object(
        "ZoneHVAC:EquipmentConnections", zone, f"{zone}_hvac", f"{zone}_supply", "", f"{zone}_air", f"{zone}_return"
    )


def input_file(x: Values, whole_year: bool) -> str:
    objects = [*_settings(x, whole_year), *_constructions(x)]
    for storey, use in product(STOREYS, ("lighting", "equipment")):
        night = x[f"f{storey:02}_night_{use}_fraction"]
        objects.append(_schedule(f"f{storey:02}_{use}", 0.9, night, night + (0.9 - night) * x["weekend_occupancy"]))
    for storey, column, row in product(STOREYS, range(3), range(3)):
        objects += _zone(x, storey, column, row)
    return "\n".join(objects) + "\n"
