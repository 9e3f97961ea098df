"""Zheng and McClarren's study, on a TRIGA pin cell in OpenMC."""
