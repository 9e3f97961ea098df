"""One cell of an endless hexagonal lattice of TRIGA pins, in OpenMC.

From the axis outwards: a zirconium rod, a gap, U-ZrH fuel with erbium, a gap, steel cladding and water.
"""

import tempfile
from collections.abc import Mapping
from itertools import accumulate

import openmc
import pandas as pd
from openmc.data import atomic_mass, atomic_weight, isotopes

Values = Mapping[str, float]
_PARTICLES = 1000  # in each batch
_SETTLING = 3  # batches; neutrons cross so small a cell many times, so the source settles at once
_LAYERS = ("rod_radius_cm", "inner_gap_cm", "fuel_thickness_cm", "outer_gap_cm", "clad_thickness_cm")


def _isotopes(element: str, **fixed: float) -> dict[str, float]:
    """Return atom shares: those given, and the other natural isotopes in their usual proportions."""
    others = {name: share for name, share in isotopes(element) if name not in fixed}
    scale = (1 - sum(fixed.values())) / sum(others.values())
    return {name: share * scale for name, share in others.items()} | fixed


def _material(density: float, *parts: tuple[float, Values], bound: tuple[str, ...] = ()) -> openmc.Material:
    """Mix elements, each given as its share of the mass and its isotopes' atom shares."""
    material = openmc.Material()
    material.set_density("g/cm3", density)
    for mass, atoms in parts:
        weight = sum(share * atomic_mass(name) for name, share in atoms.items())
        for name, share in atoms.items():
            material.add_nuclide(name, mass * share / weight)
    for table in bound:
        material.add_s_alpha_beta(table)
    return material


def _fuel(x: Values) -> openmc.Material:
    hydride = 1 - x["uranium_share"] - x["erbium_share"] - x["oxygen_share"]
    hydrogen = x["hydrogen_per_zirconium"] * atomic_weight("H") / atomic_weight("Zr")  # by mass of zirconium
    # The library lacks Er168. Er170, which absorbs as little, stands for it and for the two rare isotopes.
    erbium = {"Er166": x["er166_share"], "Er167": x["er167_share"], "Er170": 1 - x["er166_share"] - x["er167_share"]}
    return _material(
        x["fuel_density_g_cm3"],
        (x["uranium_share"], {"U235": x["enrichment"], "U238": 1 - x["enrichment"]}),
        (hydride / (1 + hydrogen), _isotopes("Zr", Zr91=x["fuel_zr91_share"])),
        (hydride * hydrogen / (1 + hydrogen), {"H1": 1}),
        (x["erbium_share"], erbium),
        (x["oxygen_share"], {"O16": 1}),
        bound=("c_H_in_ZrH", "c_Zr_in_ZrH"),
    )


def geometry(x: Values) -> openmc.Geometry:
    rod = _material(x["rod_density_g_cm3"], (1, _isotopes("Zr", Zr91=x["rod_zr91_share"])))
    gas = _material(x["gap_density_g_cm3"], (1, {"H1": 1}))
    steel = _material(
        x["clad_density_g_cm3"],
        (1 - x["chromium_share"], _isotopes("Fe", Fe54=x["fe54_share"])),
        (x["chromium_share"], _isotopes("Cr", Cr53=x["cr53_share"])),
    )
    water = _material(x["water_density_g_cm3"], (1, {"H1": 2 / 3, "O16": 1 / 3}), bound=("c_H_in_H2O",))
    radii = list(accumulate(x[layer] for layer in _LAYERS))
    edge = 2 * (radii[-1] + x["water_thickness_cm"]) / 3**0.5
    rings = openmc.model.subdivide([openmc.ZCylinder(r=radius) for radius in radii])
    rings[-1] &= -openmc.model.HexagonalPrism(edge_length=edge, boundary_type="reflective")
    fills = (rod, gas, _fuel(x), gas, steel, water)
    return openmc.Geometry([openmc.Cell(fill=fill, region=ring) for fill, ring in zip(fills, rings, strict=True)])


def multiplication(row: pd.Series) -> dict[str, float]:
    """Return k and its standard deviation. Beside the inputs, the row gives a ``seed`` and ``batches``."""
    settings = openmc.Settings(
        particles=_PARTICLES,
        batches=int(row.batches) + _SETTLING,
        inactive=_SETTLING,
        seed=int(row.seed),
        survival_biasing=True,  # less variance in the same time
        source=openmc.IndependentSource(space=openmc.stats.Point((1.2, 0, 0))),
        output={"summary": False, "tallies": False},
        sourcepoint={"write": False},
    )
    openmc.reset_auto_ids()
    with tempfile.TemporaryDirectory() as folder:
        result = openmc.Model(geometry(row.to_dict()), settings=settings).run(cwd=folder, threads=1, output=False)
        with openmc.StatePoint(result) as state:
            return {"k": state.keff.nominal_value, "k_sd": state.keff.std_dev}
