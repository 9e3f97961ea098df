"""The building study of Lin and Yu (2017), on an office of our own in EnergyPlus."""
