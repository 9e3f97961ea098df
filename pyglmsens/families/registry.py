"""The families, by name."""

from typing import Protocol

from pyglmsens.base.checks import choice
from pyglmsens.base.errors import InputError
from pyglmsens.families.binomial import Binomial
from pyglmsens.families.cox import Cox
from pyglmsens.families.family import Family
from pyglmsens.families.gaussian import Gaussian
from pyglmsens.families.glm import from_statsmodels
from pyglmsens.families.mgaussian import MultiGaussian
from pyglmsens.families.multinomial import Multinomial
from pyglmsens.families.poisson import Poisson

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        Binomial(),
        Poisson(),
        Multinomial(),
        MultiGaussian(),
        Cox(),
    )
}

# The options that choose a variant of a family, with their values. The first is the default.
_VARIANTS = {"type_multinomial": ("ungrouped", "grouped"), "cox_ties": ("breslow", "efron")}


class StatsmodelsFamily(Protocol):
    """Such as ``statsmodels.api.families.Gamma()``."""

    link: object
    variance: object


def family_named(
    name: str | StatsmodelsFamily, type_multinomial: str = "ungrouped", cox_ties: str = "breslow"
) -> Family:
    """Return the family that these arguments of ``glmnet`` ask for."""
    if isinstance(name, type):
        raise InputError(f"family must be an instance, so write {name.__name__}() with the parentheses.")
    is_object = hasattr(name, "link") and hasattr(name, "variance")
    family = from_statsmodels(name) if is_object else FAMILIES[choice(name, "family", FAMILIES)]
    for option, value in {"type_multinomial": type_multinomial, "cox_ties": cox_ties}.items():
        if choice(value, option, _VARIANTS[option]) == _VARIANTS[option][0]:
            continue
        variant = family.with_option(option, value)
        if variant is None:
            raise InputError(f"{option} has no meaning for the {family.name} family.")
        family = variant
    return family
