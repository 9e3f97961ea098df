"""Run a design through the package's runner, and keep only the outputs: the inputs follow from a seed."""

import tempfile
from pathlib import Path

import pandas as pd

import pyglmsens as gs
from pyglmsens.experiment.outputs import Simulator
from pyglmsens.tables.journal import ERROR, RUN, SECONDS

_BATCH = 100  # runs; EnergyPlus leaks memory, and each batch gets new processes


def complete(simulator: Simulator, design: pd.DataFrame, stored: Path) -> None:
    """Add the runs that the file lacks, in the design's order."""
    outputs = pd.read_csv(stored) if stored.exists() else pd.DataFrame()
    while len(outputs) < len(design):
        with tempfile.TemporaryDirectory() as scratch:
            runs = gs.run(simulator, design.iloc[len(outputs) :].head(_BATCH), Path(scratch) / "runs.csv")
        if runs.run_error.notna().any():
            raise RuntimeError(runs.run_error.dropna().iloc[0])
        found = runs.drop(columns=[*design.columns, RUN, ERROR, SECONDS])
        outputs = pd.concat([outputs, found.round(6)], ignore_index=True)
        gs.write_table(outputs, stored)
        print(f"{stored.name}: {len(outputs)} of {len(design)} runs", flush=True)
