import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.test_docs import ROOT, run_blocks


@pytest.mark.skipif(not (shutil.which("ngspice") or os.environ.get("CI")), reason="ngspice is not installed")
def test_the_manual_goes_from_inputs_through_ngspice_to_a_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_blocks(ROOT / "docs" / "external-program.md", capsys)
    runs = pd.read_csv("runs.csv")
    assert list(runs.run) == list(range(1, 81))
    # The textbook gain, which leaves out the transistor's own resistance, is a little higher.
    ideal = 1 / (1 / runs.r_collector + 1 / runs.r_load) / runs.r_emitter
    assert_allclose(runs.gain / ideal, 0.85, atol=0.12)
    assert "r_collector" in Path("amplifier.html").read_text("utf-8")
