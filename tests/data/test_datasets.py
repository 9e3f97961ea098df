import pytest

import pyglmsens as gs
from pyglmsens.data import office


def test_the_buildings_outputs_belong_to_its_rebuilt_inputs():
    data = gs.datasets.building()
    assert list(data.X) == data.inputs.names
    assert data.X.shape == (len(data.y), 1106)
    # Outputs paired with the wrong rows would be noise.
    assert gs.analyze(data.X[-400:], data.y[-400:], n_boot=0, seed=1).cv_r2 > 0.5


def test_inputs_other_than_those_simulated_are_refused(monkeypatch):
    monkeypatch.setattr(office, "SEED", office.SEED + 1)
    with pytest.raises(RuntimeError, match="not those that were simulated"):
        gs.datasets.building()
