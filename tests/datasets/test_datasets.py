import pytest

import pyglmsens as gs
from pyglmsens.datasets import office, triga


def test_the_buildings_outputs_belong_to_its_rebuilt_inputs():
    data = gs.datasets.building()
    assert list(data.X) == data.inputs.names
    assert data.X.shape == (8000, 1106)
    # Outputs paired with the wrong rows would be noise.
    assert gs.analyze(data.X[-400:], data.y[-400:], n_boot=0, seed=1).cv_r2 > 0.5


def test_inputs_other_than_those_simulated_are_refused(monkeypatch):
    monkeypatch.setattr(office, "SEED", office.SEED + 1)
    with pytest.raises(RuntimeError, match="not those that were simulated"):
        gs.datasets.building()


@pytest.mark.parametrize("runs", [50, 100, 150, 200, 250, 299, 2000])
def test_each_pin_cell_design_is_whole_and_obeys_physics(runs):
    data = gs.datasets.pin_cell(runs=runs)
    assert data.X.shape == (runs, 23)
    assert ((data.X / data.inputs.nominal - 1).abs() <= 0.15).all(axis=None)
    fit = gs.least_squares(data.X, data.y)
    assert fit.r2 > 0.97
    assert fit.coef().enrichment > 0 > fit.coef().erbium_share


def test_an_unknown_design_is_refused_with_the_choices():
    with pytest.raises(gs.InputError, match="50, 100, 150, 200, 250, 299, 2000"):
        gs.datasets.pin_cell(runs=60)


def test_the_stored_runs_are_small():
    assert sum(file.stat().st_size for file in triga.outputs(50).parent.iterdir()) < 2e6


@pytest.mark.live_r
@pytest.mark.parametrize(("name", "options"), [("building", {}), ("pin_cell", {"degree": 2, "interactions": True})])
def test_r_agrees_on_the_simulators_runs(name, options):
    data = getattr(gs.datasets, name)()
    assert gs.validate(data.X[:100], data.y[:100], n_boot=1, seed=1, **options).passed
